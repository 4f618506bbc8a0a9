//! What can be tested of the Arm target on any host. `.ci/platforms` runs its code.

use super::{ARMV8, NEON};

#[test]
fn random_programs_can_be_encoded() {
    NEON.assert_encodes(0..50);
    ARMV8.assert_encodes(50..100);
}
