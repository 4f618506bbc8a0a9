//! Kernels that show what an unseen one gets. Whoever tunes the compiler does not read, profile or time them
//! until the work is done.

mod hlsl;
mod metal;
mod rust;

use super::Scale;
use crate::suite::Case;

pub fn cases(scale: Scale) -> Vec<Case> {
    let mut cases = hlsl::cases(scale);
    cases.extend(metal::cases(scale));
    cases.extend(rust::cases(scale));
    for case in &mut cases {
        case.is_set_aside = true;
    }
    cases
}
