//! What AArch64 processors have, and what their instructions ask of registers.

use super::emit;
use crate::allocate::{Allocated, Constraints};
use crate::executable::Image;
use crate::layout::Ring;
use crate::machine::{Code, Description, Feature, Load, Location, Op, VectorOp};
use crate::target::{InstructionSet, Target};

/// Armv8.1 and later: Apple's processors, Neoverse, Snapdragon X, and the Raspberry Pi 5's.
pub static NEON: InstructionSet = InstructionSet {
    name: "neon",
    targets: &[&Arm { has_lse: true }],
    is_supported: || {
        cfg_select! {
            target_arch = "aarch64" => (ARMV8.is_supported)() && std::arch::is_aarch64_feature_detected!("lse"),
            _ => false,
        }
    },
};

/// The same, but that atomics are loops of exclusive loads and stores.
pub static ARMV8: InstructionSet = InstructionSet {
    name: "armv8",
    targets: &[&Arm { has_lse: false }],
    is_supported: || {
        cfg!(all(
            target_arch = "aarch64",
            target_endian = "little",
            target_feature = "neon"
        ))
    },
};

static DESCRIPTION: Description = Description {
    words: 4,
    // `x0` to `x15` and `x22` to `x28`; `v0` to `v29`.
    registers: [0x1fc0_ffff, 0x3fff_ffff, 0],
    features: &[
        Feature::AnyComparison,
        Feature::Rotate,
        Feature::MulHigh,
        Feature::BitOperations,
        Feature::FullConversions,
        Feature::NumberExtremes,
        Feature::Sum,
    ],
};

struct Arm {
    has_lse: bool,
}

impl Target for Arm {
    fn description(&self) -> &Description {
        &DESCRIPTION
    }

    fn emit(&self, code: &Code, allocated: &Allocated, ring: &Ring) -> Image {
        emit(self.has_lse, code, allocated, ring)
    }
}

impl Constraints for Arm {
    fn needs_registers(&self, op: Op, places: &[Location; 4]) -> [bool; 4] {
        match op {
            Op::Vector(_) | Op::Load(..) | Op::Store(..) | Op::Atomic(..) => [true; 4],
            // Most immediates fit in their instruction.
            Op::Scalar(..) | Op::Branch(..) => places.map(|place| !matches!(place, Location::Immediate(_))),
            _ => [false; 4],
        }
    }

    fn overwrites_operand(&self, op: Op) -> bool {
        matches!(
            op,
            Op::Vector(VectorOp::Fma { .. } | VectorOp::Blend) | Op::Load(Load::Word(_), _)
        )
    }

    fn can_replace(&self, op: Op, position: usize) -> bool {
        match op {
            Op::Vector(VectorOp::Fma { .. }) => position == 2,
            Op::Vector(VectorOp::RotateBy(_)) | Op::Atomic(..) => false,
            _ => true,
        }
    }
}
