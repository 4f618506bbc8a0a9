//! Finds the values that are the same in every lane or step evenly across them, and the regions that lanes
//! leave at different times. Only active lanes count, so a divergent loop's counter is still uniform.

use rustc_hash::FxHashSet;
use warpweft_ir::{
    BinaryOp, Block, Bounds, Constant, Exit, Input, Instruction, Kernel, Label, Op, ResourceKind, Scalar,
    SubgroupOp, UnaryOp, Value,
};

use crate::gang::{Arrangement, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Shape {
    /// Nothing has reached it yet.
    Unknown,
    /// Each lane has this much more than the one before, in wrapping arithmetic.
    Linear(i64),
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Linear(0);

    pub fn step(self) -> Option<i64> {
        match self {
            Self::Unknown => Some(0),
            Self::Linear(step) => Some(step),
            Self::Varying => None,
        }
    }

    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, shape) | (shape, Self::Unknown) => shape,
            _ if self == other => self,
            _ => Self::Varying,
        }
    }
}

pub(super) struct Shapes {
    values: Vec<Shape>,
    /// The regions at whose end some lanes wait for others.
    divergent: FxHashSet<Label>,
    /// The regions that some lanes leave, to their end or beyond, while others stay.
    leaky: FxHashSet<Label>,
}

impl Shapes {
    pub fn of(kernel: &Kernel, plan: &Plan) -> Self {
        let of_constant = |value| {
            kernel
                .constant_of(value)
                .map_or(Shape::Unknown, |_| Shape::UNIFORM)
        };
        let mut analysis = Analysis {
            kernel,
            plan,
            shapes: Self {
                values: kernel.values().map(of_constant).collect(),
                divergent: FxHashSet::default(),
                leaky: FxHashSet::default(),
            },
            regions: Vec::new(),
            splits: 0,
            changed: true,
        };
        while std::mem::take(&mut analysis.changed) {
            analysis.block(&kernel.body, &[]);
        }
        analysis.shapes
    }

    pub fn step(&self, value: Value) -> Option<i64> {
        self.values[value.index()].step()
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.step(value) == Some(0)
    }

    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent.contains(&label)
    }

    pub fn is_leaky(&self, label: Label) -> bool {
        self.leaky.contains(&label)
    }
}

/// The step of an arithmetic operation's result, if its operands' steps decide it.
pub(super) fn step_of(
    kernel: &Kernel,
    op: &Op,
    ty: Scalar,
    step: impl Fn(Value) -> Option<i64>,
) -> Option<i64> {
    let mut is_uniform = true;
    op.for_each_operand(|operand| is_uniform &= step(operand) == Some(0));
    if is_uniform {
        return Some(0);
    }
    let number = |value| kernel.constant_of(value).map(|constant| constant.bits as i64);
    let wide = match *op {
        _ if !ty.is_integer() => return None,
        Op::Binary(BinaryOp::Add, a, b) => step(a)?.wrapping_add(step(b)?),
        Op::Binary(BinaryOp::Sub, a, b) => step(a)?.wrapping_sub(step(b)?),
        Op::Binary(BinaryOp::Mul, a, b) => step(a)?.wrapping_mul(number(b)?),
        Op::Binary(BinaryOp::Shl, a, b) => step(a)? << (number(b)? as u32 % ty.bits()),
        Op::Unary(UnaryOp::Neg | UnaryOp::Not, a) => step(a)?.wrapping_neg(),
        Op::Convert(a) | Op::Bitcast(a) if kernel.type_of(a).size() >= ty.size() => step(a)?,
        Op::Select(condition, a, b) if step(condition)? == 0 && step(a) == step(b) => step(a)?,
        _ => return None,
    };
    Some(Constant::from_bits(ty.signed(), wide as u64).as_integer() as i64)
}

struct Analysis<'a> {
    kernel: &'a Kernel,
    plan: &'a Plan,
    shapes: Shapes,
    /// Each open region, its results, and the splits just inside it.
    regions: Vec<(Label, &'a [Value], usize)>,
    /// How many enclosing constructs may have set some lanes aside.
    splits: usize,
    changed: bool,
}

impl<'a> Analysis<'a> {
    fn raise(&mut self, value: Value, shape: Shape) {
        let known = &mut self.shapes.values[value.index()];
        self.changed |= known.join(shape) != *known;
        *known = known.join(shape);
    }

    fn flow(&mut self, receivers: &[Value], values: &[Value]) {
        for (&receiver, &value) in receivers.iter().zip(values) {
            self.raise(receiver, self.shapes.values[value.index()]);
        }
    }

    fn vary(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.raise(value, Shape::Varying));
    }

    fn block(&mut self, block: &'a Block, receivers: &[Value]) {
        block
            .instructions
            .iter()
            .for_each(|instruction| self.instruction(instruction));
        let (first_left, splits) = match &block.exit {
            Exit::Yield(values) => return self.flow(receivers, values),
            Exit::Return => (0, 0),
            Exit::Break(label, values) => {
                let position = self
                    .regions
                    .iter()
                    .rposition(|region| region.0 == *label)
                    .unwrap_or(0);
                let (_, results, splits) = self.regions[position];
                self.flow(results, values);
                if self.splits > splits {
                    self.changed |= self.shapes.divergent.insert(*label);
                    self.vary(results);
                }
                (position, splits)
            }
        };
        if self.splits > splits {
            self.shapes
                .leaky
                .extend(self.regions[first_left..].iter().map(|region| region.0));
        }
    }

    fn instruction(&mut self, Instruction { op, results, .. }: &'a Instruction) {
        match op {
            Op::If { condition, .. } => {
                let diverges = !self.shapes.is_uniform(*condition);
                self.splits += usize::from(diverges);
                op.blocks().for_each(|side| self.block(side, results));
                self.splits -= usize::from(diverges);
                if diverges {
                    self.vary(results);
                }
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                self.flow(parameters, initial);
                self.region(*label, body, parameters, results);
            }
            Op::Scope { label, body } => self.region(*label, body, results, results),
            _ => {
                for &result in results {
                    let step = self.leaf_step(op, self.kernel.type_of(result));
                    self.raise(result, step.map_or(Shape::Varying, Shape::Linear));
                }
            }
        }
    }

    fn region(&mut self, label: Label, body: &'a Block, receivers: &[Value], results: &'a [Value]) {
        let splits = usize::from(self.shapes.is_divergent(label));
        self.splits += splits;
        self.regions.push((label, results, self.splits));
        self.block(body, receivers);
        self.regions.pop();
        self.splits -= splits;
    }

    fn leaf_step(&self, op: &Op, ty: Scalar) -> Option<i64> {
        match op {
            Op::Input(Input::SubgroupLane) => Some(1),
            Op::Input(Input::GlobalId(axis)) => {
                Some((self.plan.arrangement == Arrangement::Rows(*axis)).into())
            }
            Op::Subgroup(SubgroupOp::Ballot | SubgroupOp::Reduce(_), _) => Some(0),
            Op::Subgroup(..) | Op::Atomic(..) => None,
            Op::Load(access) => {
                let resource = self.kernel.resource(access.address.target.fixed()?);
                let is_guard_uniform =
                    !matches!(access.bounds, Bounds::Guarded(guard) if !self.shapes.is_uniform(guard));
                let is_uniform = is_guard_uniform
                    && !matches!(resource.kind, ResourceKind::Private { .. })
                    && access
                        .address
                        .terms
                        .iter()
                        .all(|term| self.shapes.is_uniform(term.index));
                is_uniform.then_some(0)
            }
            _ => step_of(self.kernel, op, ty, |value| self.shapes.step(value)),
        }
    }
}
