//! Finds the values that are the same in a set of threads or step evenly across them, and the regions that
//! those threads leave at different times. Only the threads that reach a point together count there, so a
//! divergent loop's counter is still uniform.

use rustc_hash::FxHashSet;

use super::trailing_zeros;
use crate::{
    Axis, BinaryOp, Block, Constant, Exit, Input, Instruction, Kernel, Label, Op, ResourceId, Scalar,
    SubgroupOp, UnaryOp, Value,
};

const WARP: u32 = 32;

/// How closely the threads in question run together, which decides what else they share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Among {
    /// The lanes of one subgroup, in step. They get one result from a vote, and from a coherent load.
    Subgroup,
    /// The 32 lanes of a subgroup on a GPU, which need not be in step. They get one result from a vote.
    Warp,
    /// They have the same shared memory.
    Group,
    Launch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Shape {
    /// Nothing has reached it yet.
    Unknown,
    /// Each thread has this much more than the one before, in wrapping arithmetic.
    Linear(i64),
    Varying,
}

impl Shape {
    const UNIFORM: Self = Self::Linear(0);

    fn step(self) -> Option<i64> {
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

pub struct Uniformity {
    values: Vec<Shape>,
    divergent: FxHashSet<Label>,
    leaky: FxHashSet<Label>,
}

impl Uniformity {
    /// `input_step` says how much more of an input each thread has than the one before, unless that varies.
    pub fn of(kernel: &Kernel, among: Among, input_step: impl Fn(Input) -> Option<i64>) -> Self {
        let is_own = |id| {
            let resource = kernel.resource(id);
            resource.is_private() || (resource.is_shared() && among == Among::Launch)
        };
        Self::analyse(kernel, among, &input_step, &is_own)
    }

    /// For threads that differ in the inputs that `differs` names, and in the contents of the memories that are
    /// their own.
    pub fn with_own_memory(
        kernel: &Kernel,
        differs: impl Fn(Input) -> bool,
        is_own: impl Fn(ResourceId) -> bool,
    ) -> Self {
        Self::analyse(
            kernel,
            Among::Launch,
            &|input| (!differs(input)).then_some(0),
            &is_own,
        )
    }

    /// For a thread that runs by itself: every value is uniform, and no region diverges.
    pub fn of_one_thread(kernel: &Kernel) -> Self {
        Self {
            values: vec![Shape::UNIFORM; kernel.value_count()],
            divergent: FxHashSet::default(),
            leaky: FxHashSet::default(),
        }
    }

    fn analyse(
        kernel: &Kernel,
        among: Among,
        input_step: &dyn Fn(Input) -> Option<i64>,
        is_own: &dyn Fn(ResourceId) -> bool,
    ) -> Self {
        let of_constant = |value| {
            kernel
                .constant_of(value)
                .map_or(Shape::Unknown, |_| Shape::UNIFORM)
        };
        let mut analysis = Analysis {
            kernel,
            among,
            input_step,
            is_own,
            ends_in_lane: (among == Among::Warp).then(|| ends_in_lane(kernel)),
            found: Self {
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
        analysis.found
    }

    /// For threads of one group that differ in the inputs that `differs` names.
    pub fn differing_in(kernel: &Kernel, differs: impl Fn(Input) -> bool) -> Self {
        Self::of(kernel, Among::Group, |input| (!differs(input)).then_some(0))
    }

    /// For all the threads of one group.
    pub fn within_group(kernel: &Kernel) -> Self {
        Self::differing_in(kernel, |input| {
            input.is_id() && !matches!(input, Input::GroupId(_))
        })
    }

    /// For the lanes of one subgroup of 32, in a kernel whose groups are the hardware's.
    pub fn within_warp(kernel: &Kernel) -> Self {
        Self::of(kernel, Among::Warp, |input| step_in_warp(kernel, input))
    }

    /// For all the threads of a launch.
    pub fn within_launch(kernel: &Kernel) -> Self {
        Self::of(kernel, Among::Launch, |input| (!input.is_id()).then_some(0))
    }

    /// How much more each thread has than the one before, in wrapping arithmetic, unless that varies.
    pub fn step(&self, value: Value) -> Option<i64> {
        self.values[value.index()].step()
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        self.step(value) == Some(0)
    }

    /// Whether threads that enter this region together may take different ways to its end.
    pub fn diverges(&self, op: &Op) -> bool {
        match op {
            Op::If { condition, .. } => !self.is_uniform(*condition),
            _ => op.label().is_some_and(|label| self.is_divergent(label)),
        }
    }

    /// Whether some threads wait for others at the end of this loop or scope.
    pub fn is_divergent(&self, label: Label) -> bool {
        self.divergent.contains(&label)
    }

    /// Whether some threads leave this loop or scope, to its end or beyond, while others stay.
    pub fn is_leaky(&self, label: Label) -> bool {
        self.leaky.contains(&label)
    }
}

/// The step of an arithmetic operation's result, if its operands' steps decide it.
pub fn step_of(kernel: &Kernel, op: &Op, ty: Scalar, step: impl Fn(Value) -> Option<i64>) -> Option<i64> {
    if op.all_operands(|operand| step(operand) == Some(0)) {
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

fn step_in_warp(kernel: &Kernel, input: Input) -> Option<i64> {
    let [width, height, _] = kernel.group_size;
    match input {
        Input::LocalIndex | Input::SubgroupLane => Some(1),
        Input::LocalId(Axis::X) => width.is_multiple_of(WARP).then_some(1),
        Input::LocalId(Axis::Y) => width.is_multiple_of(WARP).then_some(0),
        Input::LocalId(Axis::Z) => (width * height).is_multiple_of(WARP).then_some(0),
        Input::GlobalId(_) => None,
        _ => Some(0),
    }
}

/// For each value, whether its low bits are the thread's lane. Code finds its subgroup by shifting those out.
fn ends_in_lane(kernel: &Kernel) -> Vec<bool> {
    let (zeros, mut found) = (trailing_zeros(kernel), vec![false; kernel.value_count()]);
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        let is_padded =
            |id: Value, padding: Value| found[id.index()] && zeros[padding.index()] >= WARP.ilog2();
        let ends = match *op {
            Op::Input(input) => step_in_warp(kernel, input) == Some(1),
            Op::Convert(a) => found[a.index()] && kernel.type_of(results[0]).is_word(),
            Op::Binary(BinaryOp::Add, a, b) => is_padded(a, b) || is_padded(b, a),
            _ => return,
        };
        found[results[0].index()] = ends;
    });
    found
}

struct Analysis<'a> {
    kernel: &'a Kernel,
    among: Among,
    input_step: &'a dyn Fn(Input) -> Option<i64>,
    is_own: &'a dyn Fn(ResourceId) -> bool,
    /// Present among the lanes of a warp.
    ends_in_lane: Option<Vec<bool>>,
    found: Uniformity,
    /// Each open region, its results, and the splits just inside it.
    regions: Vec<(Label, &'a [Value], usize)>,
    /// How many enclosing constructs may have set some threads aside.
    splits: usize,
    changed: bool,
}

impl<'a> Analysis<'a> {
    fn raise(&mut self, value: Value, shape: Shape) {
        let known = &mut self.found.values[value.index()];
        self.changed |= known.join(shape) != *known;
        *known = known.join(shape);
    }

    fn flow(&mut self, receivers: &[Value], values: &[Value]) {
        for (&receiver, &value) in receivers.iter().zip(values) {
            self.raise(receiver, self.found.values[value.index()]);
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
                    self.changed |= self.found.divergent.insert(*label);
                    self.vary(results);
                }
                (position, splits)
            }
        };
        if self.splits > splits {
            self.found
                .leaky
                .extend(self.regions[first_left..].iter().map(|region| region.0));
        }
    }

    fn instruction(&mut self, Instruction { op, results, .. }: &'a Instruction) {
        match op {
            Op::If { condition, .. } => {
                let diverges = !self.found.is_uniform(*condition);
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
        let splits = usize::from(self.found.is_divergent(label));
        self.splits += splits;
        self.regions.push((label, results, self.splits));
        self.block(body, receivers);
        self.regions.pop();
        self.splits -= splits;
    }

    fn drops_lane(&self, value: Value, count: Value) -> bool {
        let is_long = |count: Constant| (WARP.ilog2()..32).contains(&(count.bits as u32));
        self.ends_in_lane.as_ref().is_some_and(|ends| ends[value.index()])
            && self.found.step(value) == Some(1)
            && self.kernel.constant_of(count).is_some_and(is_long)
    }

    fn leaf_step(&self, op: &Op, ty: Scalar) -> Option<i64> {
        let is_in_step = self.among == Among::Subgroup;
        let are_lanes = is_in_step || self.among == Among::Warp;
        match op {
            Op::Input(input) => (self.input_step)(*input),
            Op::Subgroup(SubgroupOp::Ballot | SubgroupOp::Reduce(_), _) if are_lanes => Some(0),
            Op::Subgroup(SubgroupOp::Shuffle, operands) if self.among == Among::Warp => {
                self.found.is_uniform(operands[1]).then_some(0)
            }
            &Op::Binary(BinaryOp::Shr, a, count) if self.drops_lane(a, count) => Some(0),
            Op::Load(access) if is_in_step || !access.coherent => {
                let is_own = (self.is_own)(op.resource()?);
                (!is_own && op.all_operands(|operand| self.found.is_uniform(operand))).then_some(0)
            }
            _ if op.is_pure() => step_of(self.kernel, op, ty, |value| self.found.step(value)),
            _ => None,
        }
    }
}
