//! Instruction selection, behind one interface, and the choice among what a processor runs.

use warpweft_backend::{Error, Result};

use crate::allocate::{Allocated, Constraints};
use crate::executable::Image;
use crate::layout::Ring;
use crate::machine::{Code, Description};
use crate::{arm, x86};

/// One instruction set at one width of vector.
pub trait Target: Constraints + Sync {
    fn description(&self) -> &Description;

    fn emit(&self, code: &Code, allocated: &Allocated, ring: &Ring) -> Image;
}

pub struct InstructionSet {
    /// As `WARPWEFT_CPU_TARGET` spells it.
    pub name: &'static str,
    /// From the widest vectors to those of one quad, each half as wide as the one before.
    pub targets: &'static [&'static dyn Target],
    pub is_supported: fn() -> bool,
}

/// Of those that one processor may run, the best comes first.
static INSTRUCTION_SETS: [&InstructionSet; 4] = [&x86::AVX512, &x86::AVX2, &arm::NEON, &arm::ARMV8];

const VARIABLE: &str = "WARPWEFT_CPU_TARGET";

impl InstructionSet {
    /// The one that the environment names, or else the best, if this processor runs any.
    pub fn chosen() -> Result<Option<&'static Self>> {
        let name = std::env::var_os(VARIABLE).unwrap_or_default();
        Self::named(&name.to_string_lossy())
    }

    fn named(name: &str) -> Result<Option<&'static Self>> {
        let supported = || INSTRUCTION_SETS.into_iter().filter(|set| (set.is_supported)());
        if name.is_empty() {
            return Ok(supported().next());
        }
        if let Some(set) = supported().find(|set| set.name.eq_ignore_ascii_case(name)) {
            return Ok(Some(set));
        }
        let names: Vec<_> = supported().map(|set| format!("`{}`", set.name)).collect();
        let choices = match names.is_empty() {
            true => "no target".into(),
            false => format!("only {}", names.join(" and ")),
        };
        Err(Error::Unavailable(format!(
            "{VARIABLE} is {name:?}, but this processor runs {choices}"
        )))
    }

    /// The words in its widest vectors.
    pub fn words(&self) -> usize {
        self.targets[0].description().words
    }

    pub fn target(&self, words: usize) -> &'static dyn Target {
        self.targets[(self.words() / words).ilog2() as usize]
    }
}

#[cfg(test)]
mod tests {
    use warpweft_backend::{DeviceKind, Info};
    use warpweft_differential::{Abilities, generate};

    use super::*;
    use crate::layout::MAX_WIDTH;
    use crate::program::Prepared;

    impl InstructionSet {
        /// Compiles random programs, in any shape. An encoder refuses an operand that does not fit, and an emitter an
        /// operation that its processor lacks. This needs no such processor.
        pub fn assert_encodes(&'static self, seeds: std::ops::Range<u64>) {
            let info = Info::of_host(DeviceKind::Cpu, self.name.into(), MAX_WIDTH as u32);
            for seed in seeds {
                let case = generate(seed, Abilities::of(&info));
                let specialisation = case.specialisation();
                let form = Prepared::new(&case.kernel, &specialisation, self, &info.limits)
                    .unwrap()
                    .general;
                let shapes = form.planner.shapes(form.planner.guess(2), 2);
                let plan =
                    (form.planner).plan(shapes[seed as usize % shapes.len()], &case.grid, &case.grid, &[]);
                assert!(form.compiled(plan, &specialisation).is_ok(), "seed {seed}");
            }
        }
    }

    #[test]
    fn random_programs_can_be_encoded_for_avx512() {
        x86::AVX512.assert_encodes(0..50);
    }

    #[test]
    fn a_name_picks_its_target_if_the_processor_runs_it() {
        for set in INSTRUCTION_SETS {
            match InstructionSet::named(set.name) {
                Ok(found) => assert_eq!(found.map(|found| found.name), Some(set.name)),
                Err(error) => assert!(!(set.is_supported)(), "{error}"),
            }
        }
        let error = InstructionSet::named("avx3").err().unwrap().to_string();
        assert!(error.contains("WARPWEFT_CPU_TARGET is \"avx3\""), "{error}");
    }
}
