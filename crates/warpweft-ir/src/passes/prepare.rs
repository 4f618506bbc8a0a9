//! The pipeline that every optimised device starts with.

use super::analysis::launch_invariants;
use super::{control, lower, lower_textures, memory, rewrite, settle_comparisons, simplify};
use crate::library::math;
use crate::{Error, Extent, Input, Kernel, MathFn, MathMode, Op, Scalar, Specialisation, Target, Values};

/// The most instructions that one loop is unrolled to.
const UNROLL_BUDGET: usize = 2560;

/// Promoting a pointer reveals the variable that it points to, and unrolling reveals array indices.
const MAX_PROMOTION_ROUNDS: usize = 6;

/// What a device does itself.
#[derive(Clone, Copy)]
pub struct Native {
    /// Whether the device keeps this [`Op::Math`], instead of getting its expansion.
    pub math: fn(MathFn, Scalar) -> bool,
}

/// Optimises a front end's kernel and lowers it to what devices implement. Afterwards:
///
/// - No target is chosen at run time, and there is no [`Op::Texture`] or [`Input::GroupSize`].
/// - No value is narrow. A narrow integer remains only as the type in memory of an access.
/// - Every access is guarded or proved, has no limits to check, and knows its alignment, so its address can be
///   computed in wrapping arithmetic. Windows are folded in, and different resources never overlap.
/// - What remains of [`Op::Math`] is native, or is left for [`hoist`](super::hoist) to take away.
///
/// The device still zeroes the shared and private memory that is accessed.
pub fn prepare(kernel: &Kernel, specialisation: &Specialisation, native: &Native) -> Result<Kernel, Error> {
    let mut kernel = into_values(kernel.clone())?;
    if kernel.body.any(&|op| matches!(op, Op::Texture(_))) {
        kernel = lower_textures(kernel, specialisation)?;
    }
    kernel = lower::widen_narrow_values(kernel)?;
    if specialisation.math == MathMode::Fast {
        kernel = lower::relax_floats(kernel)?;
    }
    kernel = memory::guard_accesses(kernel, specialisation)?;
    memory::merge_aliases(&mut kernel, specialisation);
    kernel = simplify(kernel)?;

    settle_comparisons(&mut kernel);
    kernel = simplify(kernel)?;
    memory::forward_loads(&mut kernel);
    control::move_loop_invariants(&mut kernel);
    kernel = expand_math(kernel, native)?;
    simplify(kernel)
}

/// Turns variables into values, along with everything that makes more of that possible.
fn into_values(mut kernel: Kernel) -> Result<Kernel, Error> {
    fold_sizes(&mut kernel);
    memory::promote_variables(&mut kernel);
    kernel = simplify(kernel)?;
    control::nest_early_exits(&mut kernel);
    kernel = settle_variables(simplify(kernel)?)?;
    if memory::has_chosen_target(&kernel) {
        kernel = settle_variables(simplify(memory::resolve_chosen_targets(kernel)?)?)?;
    }
    kernel = memory::select_in_small_arrays(kernel)?;
    memory::promote_variables(&mut kernel);
    fold_sizes(&mut kernel);
    // Unrolling a loop that has a break leaves a chain of early exits.
    control::nest_early_exits(&mut kernel);
    simplify(kernel)
}

fn settle_variables(mut kernel: Kernel) -> Result<Kernel, Error> {
    for _ in 0..MAX_PROMOTION_ROUNDS {
        if !memory::promote_variables(&mut kernel) && !control::unroll_loops(&mut kernel, UNROLL_BUDGET) {
            break;
        }
        kernel = simplify(kernel)?;
    }
    Ok(kernel)
}

/// Folds the sizes that a front end leaves open, since a launch may choose them.
fn fold_sizes(kernel: &mut Kernel) {
    let mut body = std::mem::take(&mut kernel.body);
    body.walk_mut(&mut |instruction| {
        let bits = match instruction.op {
            Op::Input(Input::GroupSize(axis)) => kernel.group_size[axis as usize].into(),
            Op::Input(Input::LocalId(axis)) if kernel.group_size[axis as usize] == 1 => 0,
            Op::Query(Target::Fixed(id), query) => match kernel.resource(id).fixed_size() {
                Some(size) => Extent::buffer(size.into()).query(query),
                None => return,
            },
            _ => return,
        };
        let ty = kernel.type_of(instruction.results[0]);
        instruction.op = Op::Bitcast(kernel.constant(crate::Constant::from_bits(ty, bits)));
    });
    kernel.body = body;
}

fn expand_math(kernel: Kernel, native: &Native) -> Result<Kernel, Error> {
    if !kernel.body.any(&|op| matches!(op, Op::Math(..))) {
        return Ok(kernel);
    }
    let invariant = launch_invariants(&kernel, false);
    rewrite(kernel, |builder, instruction| {
        let Op::Math(function, operands) = &instruction.op else {
            return None;
        };
        let result = instruction.results[0];
        let stays = invariant[result.index()] || (native.math)(*function, builder.type_of(result));
        (!stays).then(|| Values::from_elem(math::expand(builder, *function, operands), 1))
    })
}
