//! Keeps `id / width` and `id % width` regular, which is how a row of threads finds its place in an image.
//!
//! Unless a multiple of the divisor falls inside the gang, its lanes share one quotient and their remainders
//! step evenly. Written as a choice between that and the real division, this is something that can be
//! guessed.

use rustc_hash::FxHashMap;
use warpweft_ir::passes::rewrite;
use warpweft_ir::{BinaryOp, Builder, Error, Input, Kernel, Op, Scalar, Value, Values};

use super::linear::MAX_STEP;
use crate::gang::Plan;

/// For a kernel whose ids have been derived, before `hoist` turns its divisions into products.
pub fn split_quotients(kernel: Kernel, plan: &Plan) -> Result<Kernel, Error> {
    if !kernel
        .body
        .any(&|op| matches!(op, Op::Binary(BinaryOp::Div | BinaryOp::Rem, ..)))
    {
        return Ok(kernel);
    }
    let (uniformity, width) = (plan.uniformity(&kernel), plan.width() as i64);
    let mut steps = FxHashMap::default();
    kernel.body.walk(&mut |instruction| {
        if let Op::Binary(BinaryOp::Div | BinaryOp::Rem, dividend, divisor) = instruction.op
            && kernel.type_of(dividend).is_word()
            && let Some(step @ 1..=MAX_STEP) = uniformity.step(dividend)
            && uniformity.is_uniform(divisor)
            && kernel
                .constant_of(divisor)
                .is_none_or(|divisor| divisor.as_integer() >= (2 * step * width).into())
        {
            steps.insert(instruction.results[0], step);
        }
    });
    if steps.is_empty() {
        return Ok(kernel);
    }
    rewrite(kernel, |builder, instruction| match instruction.op {
        Op::Binary(op, dividend, divisor) => {
            let step = *steps.get(&instruction.results[0])?;
            Some(Values::from_elem(
                split(builder, op, [dividend, divisor], step, width),
                1,
            ))
        }
        _ => None,
    })
}

fn split(b: &mut Builder, op: BinaryOp, [dividend, divisor]: [Value; 2], step: i64, width: i64) -> Value {
    let ty = b.type_of(dividend);
    let lane = b.input(Input::SubgroupLane);
    let ahead = b.binary_with(BinaryOp::Mul, lane, step);
    let [whole, positive] = [dividend, divisor].map(|value| b.convert(value, Scalar::U32));
    let first = b.sub(whole, ahead);
    let quotient = b.div(first, positive);
    let below = b.mul(quotient, positive);
    let remainder = b.sub(whole, below);

    // Neither operand is negative, and no lane has wrapped.
    let limit = b.constant((ty.range().1 as i64 - step * width) as u32);
    let greater = b.max(first, positive);
    let (is_plain, is_within) = (b.le(greater, limit), b.lt(remainder, positive));
    let is_regular = b.and(is_plain, is_within);
    let regular = b.convert(if op == BinaryOp::Div { quotient } else { remainder }, ty);
    let general = b.binary(op, dividend, divisor);
    b.select(is_regular, regular, general)
}
