//! The pipeline that every optimised device starts with.

use rustc_hash::FxHashMap;

use super::{FixedSizes, control, lower, lower_textures, memory, rewrite, settle_comparisons, simplify};
use crate::analysis::launch_invariants;
use crate::library::math;
use crate::{
    Builder, Error, Extent, Input, Kernel, MAX_INSTRUCTIONS, MathFn, MathMode, Op, Optimised, Scalar,
    Specialisation, Target, Value, Values,
};

/// Promoting a pointer reveals the variable that it points to, and unrolling reveals array indices.
const MAX_PROMOTION_ROUNDS: usize = 6;

/// What a device asks of [`optimise`].
#[derive(Clone, Copy)]
pub struct Tuning {
    /// Whether the device keeps this [`Op::Math`], instead of getting its expansion.
    pub is_native: fn(MathFn, Scalar) -> bool,
    /// The most instructions that a loop is unrolled to, unless that does more than take away its counter.
    pub unroll_budget: usize,
    /// Whether a load that nearly every thread of a loop makes is better made by all than branched around.
    pub speculates_loads: bool,
    /// Whether the device keeps [`Op::Matrix`], instead of getting shuffles and multiply-adds.
    pub has_matrix_units: bool,
}

impl Tuning {
    /// For a GPU that has no function of its own.
    pub const GPU: Self = Self {
        is_native: |_, _| false,
        unroll_budget: control::LOOP_LIMIT,
        speculates_loads: true,
        has_matrix_units: false,
    };
}

/// Optimises a front end's kernel and lowers it to what devices implement. What remains of [`Op::Math`] is
/// native, or is left for [`hoist`](super::hoist) to take away.
pub fn optimise(
    kernel: &Kernel,
    specialisation: &Specialisation,
    tuning: &Tuning,
) -> Result<Optimised, Error> {
    optimise_for(kernel, specialisation, tuning, &FixedSizes::default())
}

/// As [`optimise`], for the launches that have these sizes.
pub fn optimise_for(
    kernel: &Kernel,
    specialisation: &Specialisation,
    tuning: &Tuning,
    sizes: &FixedSizes,
) -> Result<Optimised, Error> {
    let mut kernel = lower::narrow_wide_integers(into_values(kernel.clone(), tuning.unroll_budget, sizes)?)?;
    if !tuning.has_matrix_units {
        lower::expand_matrix_products(&mut kernel);
    }
    if tuning.speculates_loads && control::flatten_edge_tests(&mut kernel) {
        kernel = simplify(kernel)?;
    }
    kernel = lower_textures(kernel, specialisation)?;
    kernel = lower::widen_narrow_values(kernel)?;
    if specialisation.math == MathMode::Fast {
        kernel = lower::relax_floats(kernel)?;
        kernel.is_relaxed = true;
    }
    kernel = memory::guard_accesses(kernel, specialisation)?;
    kernel = memory::apply_shifts(kernel, specialisation)?;
    memory::merge_aliases(&mut kernel, specialisation);
    kernel = simplify(kernel)?;
    // Textures and guards have asked for more sizes.
    if sizes.put_into(&mut kernel) {
        kernel = lower::narrow_wide_integers(settle(simplify(kernel)?)?)?;
    }

    kernel = settle(kernel)?;
    let moved = memory::forward_loads(&mut kernel) | control::move_loop_invariants(&mut kernel);
    if kernel.body.any(&|op| matches!(op, Op::Math(..))) {
        kernel = simplify(expand_math(kernel, tuning)?)?;
    } else if moved {
        kernel = simplify(kernel)?;
    }
    // Tensor cores are so quick that filling their tiles is most of the work, which merged groups can share.
    if kernel.body.any(&|op| matches!(op, Op::Matrix(..))) {
        memory::split_shared_arrays(&mut kernel);
    }
    // A schedule gives ids other meanings.
    kernel.input_bounds.threads = None;
    Optimised::new(kernel)
}

/// A front end's kernel with its variables turned into values, for the analyses to study. Only products of matrices
/// are lowered.
pub fn promote(kernel: &Kernel) -> Result<Kernel, Error> {
    promote_and_unroll(kernel.clone(), 0)
}

/// The same, and loops are unrolled to at most `budget` instructions.
pub(crate) fn promote_and_unroll(kernel: Kernel, budget: usize) -> Result<Kernel, Error> {
    let mut kernel = into_values(kernel, budget, &FixedSizes::default())?;
    if lower::expand_matrix_products(&mut kernel) {
        kernel = simplify(kernel)?;
    }
    Ok(kernel)
}

/// Turns variables into values, along with everything that makes more of that possible.
pub(super) fn into_values(
    mut kernel: Kernel,
    unroll_budget: usize,
    sizes: &FixedSizes,
) -> Result<Kernel, Error> {
    lower::drop_notes(&mut kernel);
    lower::keep_release_checks(&mut kernel);
    fold_sizes(&mut kernel);
    memory::promote_variables(&mut kernel);
    kernel = simplify(kernel)?;
    if sizes.put_into(&mut kernel) {
        kernel = settle(simplify(kernel)?)?;
    }
    if control::nest_early_exits(&mut kernel) {
        kernel = simplify(kernel)?;
    }
    kernel = settle_variables(kernel, unroll_budget)?;
    if memory::has_chosen_target(&kernel) {
        kernel = settle_variables(simplify(memory::resolve_chosen_targets(kernel)?)?, unroll_budget)?;
    }
    let small_arrays = memory::find_small_arrays(&kernel);
    let mut changed = !small_arrays.is_empty();
    if changed {
        kernel = memory::select_in_arrays(kernel, &small_arrays)?;
    }
    changed |= memory::promote_variables(&mut kernel);
    changed |= fold_sizes(&mut kernel);
    // Unrolling a loop that has a break leaves a chain of early exits.
    changed |= control::nest_early_exits(&mut kernel);
    if changed { simplify(kernel) } else { Ok(kernel) }
}

fn settle(mut kernel: Kernel) -> Result<Kernel, Error> {
    if settle_comparisons(&mut kernel) {
        simplify(kernel)
    } else {
        Ok(kernel)
    }
}

fn settle_variables(mut kernel: Kernel, unroll_budget: usize) -> Result<Kernel, Error> {
    for _ in 0..MAX_PROMOTION_ROUNDS {
        if !memory::promote_variables(&mut kernel) && !control::unroll_loops(&mut kernel, unroll_budget) {
            break;
        }
        kernel = simplify(kernel)?;
    }
    Ok(kernel)
}

/// Folds the sizes that a front end leaves open, since a launch may choose them. Returns whether it found any.
fn fold_sizes(kernel: &mut Kernel) -> bool {
    let (mut body, mut changed) = (std::mem::take(&mut kernel.body), false);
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
        changed = true;
    });
    kernel.body = body;
    changed
}

fn expand_math(kernel: Kernel, tuning: &Tuning) -> Result<Kernel, Error> {
    let invariant = launch_invariants(&kernel, false);
    let expands =
        |function, result: Value, ty| !invariant[result.index()] && !(tuning.is_native)(function, ty);
    if least_expansion(&kernel, expands) > MAX_INSTRUCTIONS {
        return Err(Error::TooLarge);
    }
    rewrite(kernel, |builder, instruction| {
        let Op::Math(function, operands) = &instruction.op else {
            return None;
        };
        let result = instruction.results[0];
        expands(*function, result, builder.type_of(result))
            .then(|| Values::from_elem(math::expand(builder, *function, operands), 1))
    })
}

/// No more instructions than the functions that `expands` picks will become. Building too many takes seconds.
fn least_expansion(kernel: &Kernel, expands: impl Fn(MathFn, Value, Scalar) -> bool) -> usize {
    /// No function comes near the limit in this many calls, so an ordinary kernel pays for no trial.
    const FEW_CALLS: usize = 256;
    let mut calls = FxHashMap::<_, usize>::default();
    kernel.body.walk(&mut |instruction| {
        if let (Op::Math(function, operands), &[result]) = (&instruction.op, &instruction.results[..])
            && expands(*function, result, kernel.type_of(result))
        {
            let ends = [operands[0], operands[operands.len() - 1]];
            let form = (
                ends.map(|operand| kernel.constant_of(operand)),
                ends[0] == ends[1],
            );
            *calls
                .entry((*function, kernel.type_of(result), form))
                .or_default() += 1;
        }
    });
    calls.retain(|_, count| *count > FEW_CALLS);
    let mut total = 0;
    for ((function, ty, (constants, are_same)), count) in calls {
        let mut trial = Builder::new("", [1; 3]);
        let [first, last] = constants.map(|constant| match constant {
            Some(constant) => trial.constant(constant),
            None => trial.kernel_mut().new_value(ty),
        });
        let operands = [first, if are_same { first } else { last }];
        math::expand(&mut trial, function, &operands[..function.arity()]);
        total += count
            * trial
                .finish_unverified()
                .map_or(0, |its| its.body.instructions.len());
    }
    total
}
