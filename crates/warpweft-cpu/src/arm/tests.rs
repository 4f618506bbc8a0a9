//! What can be tested of the Arm target on any host. `.ci/platforms` runs its code.

use warpweft_backend::{DeviceKind, Info};
use warpweft_differential::{Abilities, generate};

use super::{ARMV8, NEON};
use crate::layout::MAX_WIDTH;
use crate::program::Prepared;

/// The encoder refuses an immediate that does not fit, and the emitter an operation that NEON lacks.
#[test]
fn random_programs_can_be_encoded() {
    let info = Info::of_host(DeviceKind::Cpu, "Arm".into(), MAX_WIDTH as u32);
    for (seed, instructions) in (0..100).zip([&NEON, &ARMV8].into_iter().cycle()) {
        let case = generate(seed, Abilities::of(&info));
        let program =
            Prepared::new(&case.kernel, &case.specialisation(), instructions, &info.limits).unwrap();
        let compiled = program.compiled(program.planner.plan(&case.grid, &[]));
        assert!(compiled.is_ok(), "seed {seed}");
    }
}
