//! Passes from IR to IR that leave only what every shader language can say.

mod arithmetic;
mod inputs;
mod lanes;
mod memory;
mod orderings;
mod pairs;
mod products;
mod rounding;
mod subgroup;
mod views;

use naga::valid::Capabilities;
use warpweft_backend::{Error, Result};
use warpweft_ir::passes::{self, Tuning};
use warpweft_ir::{Instruction, Kernel, MathFn, Op, Scalar};

pub(crate) use self::inputs::{Block as ArgumentBlock, read_launch_from_memory};
pub(crate) use self::lanes::relies_on_32_lanes;
pub(crate) use self::views::{View, Views};
use crate::target::Target;

/// The functions that GPUs have instructions for, and the remainder, which is lowered here. The rest come
/// from the library, with C's edge cases.
pub(crate) const TUNING: Tuning = Tuning {
    is_native: |function, ty| {
        use MathFn::{Cos, Exp, Exp2, Fmod, Log, Log2, Rsqrt, Sin};
        function == Fmod
            || (ty == Scalar::F32 && matches!(function, Sin | Cos | Exp | Exp2 | Log | Log2 | Rsqrt))
    },
    ..Tuning::GPU
};

/// Lowers a kernel that reads its launch from memory. Each access then moves one cell of its resource's view.
pub(crate) fn lower(kernel: Kernel, target: &Target) -> Result<(Kernel, Views)> {
    let kernel = lanes::lower(kernel, target)?;
    check_support(&kernel, target)?;
    let zeroes_shared = target.is_exported || passes::schedule::reads_fresh_shared_memory(&kernel);
    let kernel = arithmetic::expand_math(kernel)?;
    let kernel = orderings::lower(kernel)?;
    let kernel = rounding::lower(kernel, target)?;
    let kernel = subgroup::lower(kernel, target)?;
    let views = Views::choose(&kernel, target);
    let kernel = memory::access_cells(kernel, &views, zeroes_shared, target)?;
    let kernel = arithmetic::lower(kernel, target)?;
    // Most carries are provably zero, since the wide values are mostly sizes and indices.
    let mut kernel = passes::simplify(pairs::split_wide_integers(kernel, target)?)?;
    passes::settle_comparisons(&mut kernel);
    let kernel = products::lower(kernel, target)?;
    Ok((passes::simplify(kernel)?, views))
}

fn check_support(kernel: &Kernel, target: &Target) -> Result<()> {
    let mut refusal = None;
    kernel.body.walk(&mut |instruction| {
        if refusal.is_none()
            && let Some((needed, what)) = requirement(kernel, instruction)
            && !target.has(needed)
        {
            let place = kernel.place(instruction.span);
            refusal = Some(format!(
                "{}`{}` uses {what}, which {} does not support; the `cuda` and `cpu` devices do",
                place.map_or_else(String::new, |place| format!("{place}: ")),
                kernel.name,
                target.name,
            ));
        }
    });
    refusal.map_or(Ok(()), |message| Err(Error::Unsupported(message)))
}

fn requirement(kernel: &Kernel, instruction: &Instruction) -> Option<(Capabilities, &'static str)> {
    let is_double = |value| kernel.type_of(value) == Scalar::F64;
    let has_double = instruction
        .results
        .iter()
        .copied()
        .chain(instruction.op.operands())
        .any(is_double);
    Some(match &instruction.op {
        _ if has_double => (Capabilities::FLOAT64 | Capabilities::SHADER_INT64, "f64"),
        Op::Atomic(_, access, _) if access.element.size() == 8 => (
            Capabilities::SHADER_INT64 | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS,
            "64-bit atomics",
        ),
        _ => return None,
    })
}
