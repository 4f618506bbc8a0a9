//! The lane stage: turns the code of one thread into machine code for a gang of them.
//!
//! A value that is the same in every lane, or that steps evenly across them, is kept as a scalar. Any other
//! is kept as vectors, one *part* for each vector's worth of lanes. Where a value is merely likely to step evenly, as a
//! clamped index is, it is kept both ways, with a scalar *slack* that is negative if the even form may be
//! wrong. An access tests the slack, so the usual one is contiguous and the gather is in cold code.

mod arithmetic;
mod barriers;
mod control;
mod linear;
mod memory;
mod phases;
mod quotients;
mod routine;
mod scalar;
mod subgroup;

use std::cell::OnceCell;

use smallvec::SmallVec;
use warpweft_ir::analysis::{Ranges, Uniformity, significant_zero_signs, used_values};
use warpweft_ir::{
    Input, Instruction, Kernel, MathMode, Op, Physical, Scalar, SlotKey, Specialisation, Value,
};

use self::arithmetic::{Pair, wide};
use self::control::{Lanes, Region};
use self::linear::{Guess, Linear};
use self::phases::Phases;
pub use self::quotients::split_quotients;
pub use self::routine::Routines;
use crate::gang::{Arrangement, Plan};
use crate::layout::{self, Layout};
use crate::machine::{
    self, Builder, Class, Code, Condition, Description, Location, MaskOp, Reg, ScalarOp, VectorOp, Width,
};

/// Something for each part.
type Parts<T = Reg> = SmallVec<[T; 4]>;

/// The forms that a value is known in.
#[derive(Clone, Default)]
struct Forms {
    linear: Option<Linear>,
    /// Empty if the linear form is certain and nothing has needed more.
    vectors: Parts<Pair>,
    guess: Guess,
    /// For a `bool`, a bit for each lane, if scalars alone give those.
    bits: Option<Reg>,
}

struct Lowering<'a> {
    m: &'a Builder,
    kernel: &'a Kernel,
    plan: &'a Plan,
    layout: &'a Layout,
    math: MathMode,
    slots: &'a [SlotKey],
    routines: &'a Routines,
    uniformity: Uniformity,
    ranges: Ranges,
    is_used: Vec<bool>,
    /// Worked out at the first minimum or maximum of floats.
    zero_signs: OnceCell<Vec<bool>>,
    forms: Vec<Forms>,
    /// The global id of the gang's first thread, along the row.
    row_position: Reg,
    gang_number: Reg,
    /// Points to the gang's frame.
    frame: Reg,
    lanes: Lanes,
    /// The kernel itself, then each open loop or scope.
    regions: Vec<Region>,
    /// How many enclosing constructs may have set some lanes aside.
    splits: usize,
    /// Whether the gang may have passed a barrier that it has not waited for.
    may_be_ahead: bool,
    phases: Option<&'a Phases<'a>>,
    phases_done: usize,
}

pub struct Lowered {
    pub code: Code,
    /// If the code goes through the gangs of a group by itself, how far apart it takes their frames to be.
    pub frame_size: Option<usize>,
}

/// Lowers a kernel whose ids have been [derived](crate::gang::derive_ids). The code calls `routines`.
pub fn lower(
    kernel: &Physical,
    plan: &Plan,
    description: &Description,
    layout: &Layout,
    specialisation: &Specialisation,
    routines: &Routines,
) -> Lowered {
    let m = &Builder::new(*description);
    let mut lowering = Lowering {
        m,
        kernel,
        plan,
        layout,
        math: specialisation.math,
        slots: &specialisation.slots,
        routines,
        uniformity: plan.uniformity(kernel),
        ranges: plan.ranges(kernel),
        is_used: used_values(kernel),
        zero_signs: OnceCell::new(),
        forms: vec![Forms::default(); kernel.value_count()],
        row_position: Reg::NONE,
        gang_number: m.fixed(Location::Frame(layout::GANG_NUMBER)),
        frame: Reg::FRAME,
        lanes: Lanes::all(Reg::NONE),
        regions: Vec::new(),
        splits: 0,
        may_be_ahead: false,
        phases: None,
        phases_done: 0,
    };
    let phases = lowering.find_phases();
    match plan.arrangement {
        Arrangement::Groups if let Some(phases) = &phases => lowering.group(phases),
        Arrangement::Groups if plan.is_whole => lowering.gang(lowering.all_bits()),
        Arrangement::Groups => lowering.gang(m.fixed(Location::Frame(layout::EXISTING_LANES))),
        Arrangement::Rows(axis) => {
            let [first, length] =
                [layout::IDS + 8 * axis as i32, layout::ROW_LENGTH].map(|at| m.fixed(Location::Context(at)));
            let (width, end, done) = (
                plan.width() as i64,
                m.long(ScalarOp::Add, first, length),
                m.new_label(),
            );
            m.repeat(&[first], |position| {
                let next = || m.long(ScalarOp::Add, position[0], width);
                let excess = m.long(ScalarOp::Sub, position[0], m.long(ScalarOp::Sub, end, width));
                let missing = m.long(ScalarOp::Pick(Condition::Greater { signed: true }), excess, 0);
                let existing = m.int(ScalarOp::Shr { signed: false }, lowering.all_bits(), missing);
                lowering.row_position = position[0];
                lowering.gang(if plan.is_whole {
                    lowering.all_bits()
                } else {
                    existing
                });
                m.branch(
                    Condition::GreaterOrEqual { signed: true },
                    Width::W64,
                    next(),
                    end,
                    done,
                );
                vec![next()]
            });
            m.place(done);
        }
    }
    Lowered {
        code: m.finish(),
        frame_size: phases.as_ref().map(|phases| phases.frame_size),
    }
}

fn width_of(ty: Scalar) -> Width {
    if ty.size() == 8 { Width::W64 } else { Width::W32 }
}

impl Lowering<'_> {
    fn type_of(&self, value: Value) -> Scalar {
        self.kernel.type_of(value)
    }

    /// Whether it matters which zero a float is.
    fn needs_zero_sign(&self, value: Value) -> bool {
        let find = || significant_zero_signs(self.kernel, &self.ranges);
        self.math == MathMode::Precise && self.zero_signs.get_or_init(find)[value.index()]
    }

    fn each_part<T>(&self, make: impl FnMut(usize) -> T) -> Parts<T> {
        (0..self.plan.parts()).map(make).collect()
    }

    /// A bit for each lane.
    fn all_bits(&self) -> Reg {
        self.m.immediate((1 << self.plan.width()) - 1)
    }

    /// A vector whose words depend on their lane's number.
    fn by_lane(&self, part: usize, word: impl Fn(usize) -> u32) -> Reg {
        self.m.constant(|lane| word(part * self.plan.words() + lane))
    }

    /// Where a part starts in a row of one word for each lane.
    fn part_start(&self, part: usize) -> usize {
        4 * self.plan.words() * part
    }

    fn linear(&self, value: Value) -> Option<Linear> {
        let Some(constant) = self.kernel.constant_of(value) else {
            return self.forms[value.index()].linear;
        };
        let number = if constant.ty == Scalar::Bool {
            constant.bits.wrapping_neg()
        } else {
            constant.bits
        };
        Some(Linear::certain(self.m, self.m.immediate(number as i64), 0))
    }

    /// The first lane of an integer or `bool` that has a linear form.
    fn base(&self, value: Value) -> Reg {
        self.linear(value)
            .expect("a value of linear shape has that form")
            .base
    }

    fn pair(&self, value: Value, part: usize) -> Pair {
        if let Some(&pair) = self.forms[value.index()].vectors.get(part) {
            return pair;
        }
        let (m, ty) = (self.m, self.type_of(value));
        let Linear { base, step, .. } = self.linear(value).expect("a value has vectors or a linear form");
        if ty == Scalar::Bool && m.mask_class() == Class::Mask && m.immediate_of(base).is_none() {
            return [m.pure(machine::Op::Mask(MaskOp::FromBits), &[base]), Reg::NONE];
        }
        let ramp = |shift: u32| self.by_lane(part, |lane| (step.wrapping_mul(lane as i64) >> shift) as u32);
        let low = m.unary(VectorOp::Splat, base);
        if ty.size() < 8 {
            return [m.vector(VectorOp::Add, low, ramp(0)), Reg::NONE];
        }
        if let Some(bits) = m.immediate_of(base).filter(|_| ty == Scalar::F64) {
            return [arithmetic::double(m, f64::from_bits(bits as u64)); 2];
        }
        let pair = [
            low,
            m.unary(VectorOp::Splat, m.long(ScalarOp::Shr { signed: false }, base, 32)),
        ];
        match step {
            0 => arithmetic::from_words(m, ty, pair),
            _ => wide::add(m, pair, [ramp(0), ramp(32)]),
        }
    }

    /// One part of a value of at most 32 bits.
    fn vector(&self, value: Value, part: usize) -> Reg {
        self.pair(value, part)[0]
    }

    fn define_linear(&mut self, value: Value, base: Reg) {
        let step = self.uniformity.step(value).unwrap_or(0);
        self.forms[value.index()] = Forms {
            linear: Some(Linear::certain(self.m, base, step)),
            ..Forms::default()
        };
    }

    /// A uniform integer or `bool` is taken from the first lane as well.
    fn define_vectors(&mut self, value: Value, mut vectors: Parts<Pair>) {
        let (m, ty) = (self.m, self.type_of(value));
        self.forms[value.index()] = Forms::default();
        if self.uniformity.is_uniform(value) && !ty.is_float() {
            let first = |vector| m.unary(VectorOp::FirstWord, vector);
            let [low, high] = vectors[0];
            let base = if ty.size() == 8 {
                scalar::join(m, first(low), first(high))
            } else {
                first(low)
            };
            self.define_linear(value, base);
        }
        if self.uniformity.is_uniform(value) && ty == Scalar::F64 {
            vectors = self.each_part(|_| [vectors[0][0]; 2]);
        }
        self.forms[value.index()].vectors = vectors;
    }

    fn is_made_as_mask(&self, value: Value) -> bool {
        self.type_of(value) == Scalar::Bool && !self.forms[value.index()].vectors.is_empty()
    }

    /// Lowers an instruction that is no region.
    fn leaf(&mut self, Instruction { op, results, .. }: &Instruction) {
        let fixed = |place| self.m.fixed(place);
        match op {
            Op::Input(input) => {
                let base = match *input {
                    Input::GlobalId(axis) if self.plan.arrangement == Arrangement::Rows(axis) => {
                        self.row_position
                    }
                    Input::GlobalId(axis) | Input::GroupId(axis) => {
                        fixed(Location::Context(layout::IDS + 8 * axis as i32))
                    }
                    Input::SubgroupId => self.gang_number,
                    Input::SubgroupLane => self.m.immediate(0),
                    _ => unreachable!("{input:?} has been derived or hoisted"),
                };
                self.define_linear(results[0], base);
            }
            Op::Argument(offset) => {
                self.define_linear(
                    results[0],
                    fixed(Location::Context(layout::ARGUMENTS + *offset as i32)),
                );
            }
            Op::Load(access) => self.load(access, results),
            Op::Store(access, values) => self.store(access, values),
            Op::Atomic(op, access, operands) => self.atomic(*op, access, operands, results[0]),
            Op::Subgroup(op, operands) => self.subgroup(*op, operands, results[0]),
            Op::Fence => self.m.effect(machine::Op::Fence, &[]),
            Op::Barrier => match self.phases {
                Some(phases) => self.next_phase(phases),
                None => self.pass_barrier(),
            },
            Op::SubgroupBarrier => {}
            _ => self.arithmetic(op, results[0]),
        }
    }

    fn arithmetic(&mut self, op: &Op, result: Value) {
        let ty = self.type_of(result);
        let linear = self.linear_result(op, ty);
        if let Some(linear) = linear.filter(|_| self.uniformity.step(result).is_some()) {
            self.define_linear(result, linear.base);
            // Logic on comparisons of floats is as quick in the vector unit, where a choice among floats wants it.
            if ty == Scalar::Bool && op.all_operands(|operand| self.is_made_as_mask(operand)) {
                self.forms[result.index()].vectors = self.vector_result(op, result);
            }
            return;
        }
        let vectors = self.vector_result(op, result);
        self.define_vectors(result, vectors);
        if self.uniformity.step(result).is_none() {
            self.forms[result.index()].linear = linear.or_else(|| self.likely_linear(op, ty));
            self.forms[result.index()].guess = self.guess_result(op, ty);
            self.forms[result.index()].bits = self.scalar_bits_result(op, ty);
        }
    }
}
