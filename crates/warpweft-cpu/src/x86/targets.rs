//! What x86-64 processors have, and what their instructions ask of registers.

use super::forms::Size;
use super::{emit, vector};
use crate::allocate::{Allocated, Constraints};
use crate::executable::Image;
use crate::layout::Ring;
use crate::machine::{Code, Description, Feature, Load, Location, MaskOp, Op, ScalarOp, Store, VectorOp};
use crate::target::{InstructionSet, Target};

/// Whether the processor has all these features.
macro_rules! has {
    ($($feature:tt),*) => {{
        #[cfg(target_arch = "x86_64")]
        let has_all = $(is_x86_feature_detected!($feature))&&*;
        #[cfg(not(target_arch = "x86_64"))]
        let has_all = false;
        has_all
    }};
}

pub static AVX2: InstructionSet = InstructionSet {
    name: "avx2",
    targets: &[&YMM, &XMM],
    is_supported: || has!("avx2", "fma", "f16c", "bmi1", "bmi2"),
};

pub static AVX512: InstructionSet = InstructionSet {
    name: "avx512",
    targets: &[&ZMM, &YMM, &XMM],
    is_supported: || (AVX2.is_supported)() && has!("avx512f", "avx512vl", "avx512bw", "avx512dq"),
};

/// All but `rax`, `rbx`, `rsp` and `rbp`.
const SCALARS: u32 = 0b1111_1111_1100_0110;

static XMM: X86 = X86 {
    size: Size::Xmm,
    description: Description {
        words: 4,
        registers: [SCALARS, 0x7fff, 0],
        features: &[Feature::MulShort],
    },
};

static YMM: X86 = X86 {
    size: Size::Ymm,
    description: Description {
        words: 8,
        registers: [SCALARS, 0x7fff, 0],
        features: &[Feature::MulShort, Feature::Gather, Feature::MaskedStore],
    },
};

static ZMM: X86 = X86 {
    size: Size::Zmm,
    description: Description {
        words: 16,
        registers: [SCALARS, 0x7fff_ffff, 0b0111_1110],
        features: &[
            Feature::MulShort,
            Feature::Gather,
            Feature::QuickGather,
            Feature::Scatter,
            Feature::MaskedStore,
            Feature::AnyComparison,
            Feature::Logic,
            Feature::NumberExtremes,
            Feature::Rotate,
            Feature::PermuteTwo,
        ],
    },
};

struct X86 {
    size: Size,
    description: Description,
}

impl Target for X86 {
    fn description(&self) -> &Description {
        &self.description
    }

    fn emit(&self, code: &Code, allocated: &Allocated, ring: &Ring) -> Image {
        emit(self.size, code, allocated, ring)
    }
}

impl Constraints for X86 {
    fn needs_registers(&self, op: Op, places: &[Location; 4]) -> [bool; 4] {
        let is_held = places.map(|place| matches!(place, Location::Register(..)));
        let all_but = |free: usize| std::array::from_fn(|position| position != free);
        match op {
            Op::Vector(VectorOp::Fma { .. } | VectorOp::Logic(_)) => {
                all_but((0..3).rfind(|&position| !is_held[position]).unwrap_or(0))
            }
            Op::Vector(VectorOp::PermuteTwo) => [false, true, false, false],
            Op::Vector(VectorOp::Keep) => all_but(0),
            Op::Vector(_) if op.is_commutative() && is_held[1] => all_but(0),
            Op::Vector(op) if places[1] == Location::Nowhere && vector::reads_memory(op) => all_but(0),
            Op::Vector(_) => all_but(1),
            Op::Mask(op) => [op != MaskOp::FromBits; 4],
            Op::Atomic(..) | Op::Store(Store::Scalar(_), _) => [true, true, true, false],
            Op::Load(..) | Op::Store(..) => [true; 4],
            _ => [false; 4],
        }
    }

    fn overwrites_operand(&self, op: Op) -> bool {
        matches!(
            op,
            Op::Scalar(..)
                | Op::Vector(VectorOp::Fma { .. } | VectorOp::Logic(_) | VectorOp::PermuteTwo)
                | Op::Load(Load::Word(_), _)
        )
    }

    fn can_replace(&self, op: Op, position: usize) -> bool {
        !matches!(
            (op, position),
            (Op::Load(Load::Gather, _), _)
                | (Op::Scalar(ScalarOp::Sub, _), 1)
                | (Op::Vector(VectorOp::PermuteTwo), 2)
        )
    }
}
