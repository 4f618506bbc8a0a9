//! Proves, from the sizes of one launch, that no thread of it can fail a check.
//!
//! Most indices follow from the thread's id, a few arguments and the lengths of the buffers. Given those, the
//! ordinary passes settle the checks, and the launch can run code that has none. Its accesses keep their guards.

use super::optimise::into_values;
use super::{FixedSizes, Tuning, rewrite, settle_comparisons, simplify};
use crate::analysis::{Cooperation, Size};
use crate::check::CheckKind;
use crate::{BinaryOp, Constant, Error, Extent, Grid, Input, Instruction, Kernel, Op, Value, Values};

/// Settling one comparison can remove a branch, and so tighten the ranges for the next.
const ROUNDS: usize = 3;

/// A kernel cut down to its checks and what they depend on.
pub struct Prover {
    skeleton: Kernel,
    /// The values that a launch decides, besides those of its grid.
    unknowns: Vec<(Value, Size)>,
}

impl Prover {
    /// For launches of a front end's kernel in groups of this size.
    pub fn new(kernel: &Kernel, group_size: [u32; 3]) -> Result<Self, Error> {
        let mut kernel = kernel.clone();
        kernel.group_size = group_size;
        kernel.add_report();
        // A failed assertion has its log. It needs the report only to release the threads that wait for it.
        let cooperation = Cooperation::of(&kernel);
        let may_wait = cooperation.cooperates || cooperation.signals;
        let bare = rewrite(
            into_values(kernel, Tuning::GPU.unroll_budget, &FixedSizes::default())?,
            |b, instruction| {
                let is_idle = match instruction.op {
                    Op::Check { check, .. } => {
                        b.kernel().checks[check as usize].kind == CheckKind::Logged && !may_wait
                    }
                    _ => instruction.results.is_empty(),
                };
                is_idle.then(Values::new)
            },
        )?;
        let skeleton = simplify(bare)?;
        let mut unknowns = Vec::new();
        if has_checks(&skeleton) {
            skeleton.body.walk(&mut |instruction| {
                let results = instruction.results.iter().enumerate();
                let unknown =
                    |(position, &result)| Some((result, Size::of(&skeleton, instruction, position)?));
                unknowns.extend(results.filter_map(unknown));
            });
        }
        Ok(Self { skeleton, unknowns })
    }

    pub fn reads_uniforms(&self) -> bool {
        (self.unknowns.iter()).any(|(_, unknown)| matches!(unknown, Size::Uniform(..)))
    }

    /// All that a proof depends on, of a launch's bindings and uniform bytes.
    pub fn facts<'a>(
        &'a self,
        uniforms: &'a [u8],
        extent: impl Fn(u32) -> &'a Extent + 'a,
    ) -> impl Iterator<Item = u64> + 'a {
        (self.unknowns.iter()).map(move |(_, size)| size.read(uniforms, &extent).bits)
    }

    /// Whether every check is sure to hold in a launch with these [`facts`](Self::facts). An indirect one has no
    /// `grid`.
    pub fn proves(&self, grid: Option<&Grid>, facts: &[u64]) -> Result<bool, Error> {
        let fact = |value: &Value| {
            let position = self.unknowns.iter().position(|(unknown, _)| unknown == value)?;
            Some(Constant::from_bits(
                self.skeleton.type_of(*value),
                facts[position],
            ))
        };
        let group_size = self.skeleton.group_size;
        let mut kernel = rewrite(self.skeleton.clone(), |b, Instruction { op, results, .. }| {
            let &Op::Input(input) = op else {
                let known = results.iter().map(|result| Some(b.constant(fact(result)?)));
                return known
                    .collect::<Option<Values>>()
                    .filter(|known| !known.is_empty());
            };
            let (grid, id) = (grid?, b.input(input));
            let (axis, size) = match input {
                Input::GlobalId(axis) => (axis as usize, 1),
                Input::GroupId(axis) => (axis as usize, group_size[axis as usize]),
                _ => return Some(Values::from_elem(b.constant(grid.input(input, group_size)?), 1)),
            };
            let id = b.binary_with(BinaryOp::Max, id, grid.start[axis] / size);
            let id = b.binary_with(BinaryOp::Min, id, grid.end[axis].saturating_sub(1) / size);
            Some(Values::from_elem(id, 1))
        })?;
        kernel = simplify(kernel)?;
        for _ in 0..ROUNDS {
            if !has_checks(&kernel) || !settle_comparisons(&mut kernel) {
                break;
            }
            kernel = simplify(kernel)?;
        }
        Ok(!has_checks(&kernel))
    }
}

fn has_checks(kernel: &Kernel) -> bool {
    kernel.body.any(&|op| op.effects().may_fail)
}
