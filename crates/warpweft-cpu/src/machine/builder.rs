//! Writes machine code. A pure operation is computed once, and outside every loop that it does not depend on.

use std::cell::RefCell;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Atomic, Class, Code, Condition, Description, Feature, Instruction, Label, Load, Location, MAX_WORDS, Op,
    QUAD, Reach, Reg, RegInfo, ScalarOp, Store, VectorOp, Width, coalesce, fold, fuse, masks, order, prune,
};

/// An operation with its operands.
type Expression = (Op, [Reg; 4]);

type Words = SmallVec<[u32; MAX_WORDS]>;

/// Its methods take `&self`, so that expressions can nest.
pub struct Builder {
    description: Description,
    state: RefCell<State>,
}

#[derive(Default)]
struct State {
    registers: Vec<RegInfo>,
    origins: Vec<Origin>,
    constants: Vec<u32>,
    vectors: FxHashMap<Words, Reg>,
    /// The constants that repeat one word, which are asked for most.
    splats: FxHashMap<u32, Reg>,
    fixed: FxHashMap<(Class, Location), Reg>,
    available: FxHashMap<Expression, Reg>,
    /// The code outside every loop, then that of each open loop.
    levels: Vec<Level>,
    label_count: u32,
    /// The flags that are known not to be zero here.
    assumed: Vec<Reg>,
}

#[derive(Clone, Copy)]
struct Origin {
    level: usize,
    definition: Option<Expression>,
    /// Whether it is assigned again while others read it.
    changes: bool,
    /// The word that a constant vector repeats.
    word: Option<u32>,
    /// Whether it is a scalar whose high half is zero.
    is_short: bool,
}

#[derive(Default)]
struct Level {
    instructions: Vec<Instruction>,
    /// What this level has made available, in order.
    trail: Vec<Expression>,
    is_cold: bool,
}

/// A register, or a number that stands for a constant one.
pub trait Operand: Copy {
    fn into_reg(self, builder: &Builder, class: Class) -> Reg;
}

impl Operand for Reg {
    fn into_reg(self, _: &Builder, _: Class) -> Reg {
        self
    }
}

impl Operand for i64 {
    fn into_reg(self, builder: &Builder, class: Class) -> Reg {
        match class {
            Class::Scalar => builder.immediate(self),
            Class::Vector | Class::Mask => builder.words(self as u32),
        }
    }
}

/// The address of an access.
#[derive(Clone, Copy)]
pub struct Pointer {
    pub base: Reg,
    index: Reg,
    reach: Reach,
}

impl Pointer {
    pub fn new(base: Reg, displacement: i32) -> Self {
        Self {
            base,
            index: Reg::NONE,
            reach: Reach {
                scale: 1,
                displacement,
            },
        }
    }

    #[must_use]
    pub fn plus(mut self, bytes: usize) -> Self {
        self.reach.displacement += bytes as i32;
        self
    }
}

impl State {
    fn new_register(&mut self, class: Class, home: Option<Location>, level: usize) -> Reg {
        let reg = Reg(self.registers.len() as u32);
        self.registers.push(RegInfo {
            class,
            home: home.unwrap_or(Location::Slot(reg)),
            is_pure: false,
        });
        self.origins.push(Origin {
            level,
            definition: None,
            changes: false,
            word: None,
            is_short: false,
        });
        reg
    }

    fn innermost(&self) -> usize {
        self.levels.len() - 1
    }

    fn push(&mut self, level: usize, result: Reg, (op, operands): Expression) {
        let level = &mut self.levels[level];
        level.instructions.push(Instruction {
            op,
            result,
            operands,
            is_cold: level.is_cold,
        });
    }

    fn forget_since(&mut self, mark: usize) {
        let level = self.innermost();
        for expression in self.levels[level].trail.drain(mark..) {
            self.available.remove(&expression);
        }
    }
}

fn padded(operands: &[Reg]) -> [Reg; 4] {
    std::array::from_fn(|position| operands.get(position).copied().unwrap_or(Reg::NONE))
}

fn without_results(build: impl FnOnce()) -> Vec<Reg> {
    build();
    Vec::new()
}

impl Builder {
    pub fn new(description: Description) -> Self {
        let mut state = State {
            levels: vec![Level::default()],
            ..State::default()
        };
        for home in [
            Location::Nowhere,
            Location::ContextPointer,
            Location::FramePointer,
        ] {
            state.new_register(Class::Scalar, Some(home), 0);
        }
        Self {
            description,
            state: RefCell::new(state),
        }
    }

    pub fn has(&self, feature: Feature) -> bool {
        self.description.has(feature)
    }

    pub fn mask_class(&self) -> Class {
        self.description.mask_class()
    }

    /// The code, without what nothing uses.
    pub fn finish(&self) -> Code {
        let mut state = self.state.take();
        let mut code = Code {
            description: self.description,
            instructions: state.levels.swap_remove(0).instructions,
            registers: state.registers,
            constants: state.constants,
            label_count: state.label_count as usize,
        };
        prune::prune(&mut code);
        if self.has(Feature::Logic) {
            fuse::fuse_logic(&mut code);
            prune::remove_unused(&mut code);
        }
        order::defer_unary_operations(&mut code);
        coalesce::coalesce(&mut code);
        code
    }

    /// The scalar in a place that does not change while the code runs.
    pub fn fixed(&self, place: Location) -> Reg {
        self.fixed_in(Class::Scalar, place)
    }

    fn fixed_in(&self, class: Class, place: Location) -> Reg {
        let mut state = self.state.borrow_mut();
        if let Some(&reg) = state.fixed.get(&(class, place)) {
            return reg;
        }
        let reg = state.new_register(class, Some(place), 0);
        state.fixed.insert((class, place), reg);
        reg
    }

    pub fn immediate(&self, number: i64) -> Reg {
        self.fixed(Location::Immediate(number))
    }

    pub(super) fn mask_immediate(&self, bits: i64) -> Reg {
        self.fixed_in(Class::Mask, Location::Immediate(bits))
    }

    /// A vector with `word` of each word's number.
    pub fn constant(&self, word: impl FnMut(usize) -> u32) -> Reg {
        let words: Words = (0..self.description.words).map(word).collect();
        let mut state = self.state.borrow_mut();
        if let Some(&reg) = state.vectors.get(&words) {
            return reg;
        }
        let place = Location::Constant(state.constants.len() as u32);
        let reg = state.new_register(Class::Vector, Some(place), 0);
        state.origins[reg.index()].word = words.iter().all(|&word| word == words[0]).then_some(words[0]);
        state.constants.extend(&words);
        state.vectors.insert(words, reg);
        reg
    }

    /// A vector with this in every word.
    pub fn words(&self, word: u32) -> Reg {
        if let Some(&reg) = self.state.borrow().splats.get(&word) {
            return reg;
        }
        let reg = self.constant(|_| word);
        self.state.borrow_mut().splats.insert(word, reg);
        reg
    }

    pub(super) fn constant_of(&self, reg: Reg) -> Option<Words> {
        let state = self.state.borrow();
        let Location::Constant(first) = state.registers[reg.index()].home else {
            return None;
        };
        Some(Words::from_slice(
            &state.constants[first as usize..][..self.description.words],
        ))
    }

    pub fn immediate_of(&self, reg: Reg) -> Option<i64> {
        match self.state.borrow().registers[reg.index()].home {
            Location::Immediate(number) => Some(number),
            _ => None,
        }
    }

    /// The word that a constant vector repeats.
    pub fn word_of(&self, reg: Reg) -> Option<u32> {
        self.state.borrow().origins[reg.index()].word
    }

    pub fn definition_of(&self, reg: Reg) -> Option<Expression> {
        self.state.borrow().origins[reg.index()].definition
    }

    pub fn class_of(&self, reg: Reg) -> Class {
        self.state.borrow().registers[reg.index()].class
    }

    pub fn pure(&self, op: Op, operands: &[Reg]) -> Reg {
        let mut operands = padded(operands);
        let is_constant = |reg| self.immediate_of(reg).is_some() || self.word_of(reg).is_some();
        if op.is_commutative() && is_constant(operands[0]) {
            operands.swap(0, 1);
        }
        let changes = (operands.iter()).any(|reg| self.state.borrow().origins[reg.index()].changes);
        if !changes && let Some(simpler) = fold::fold(self, op, operands) {
            return simpler;
        }
        let (op, operands) = masks::specialise(self, op, operands);
        if changes {
            return self.once(op, &operands);
        }
        let (class, operands) = (
            masks::result_class(self, op),
            masks::converted(self, op, operands),
        );
        let mut state = self.state.borrow_mut();
        if let Some(&reg) = state.available.get(&(op, operands)) {
            return reg;
        }
        let level = operands
            .iter()
            .fold(0, |level, reg| level.max(state.origins[reg.index()].level));
        let level = level.min(state.innermost());
        let result = state.new_register(class, None, level);
        state.registers[result.index()].is_pure = true;
        state.origins[result.index()].definition = Some((op, operands));
        state.available.insert((op, operands), result);
        state.levels[level].trail.push((op, operands));
        state.push(level, result, (op, operands));
        result
    }

    /// An operation that happens exactly here.
    fn once(&self, op: Op, operands: &[Reg]) -> Reg {
        let result = self.variable(masks::result_class(self, op));
        self.assign(result, op, operands);
        result
    }

    /// A register that several paths assign, and that is read by pure operations only once they have met.
    pub fn variable(&self, class: Class) -> Reg {
        let mut state = self.state.borrow_mut();
        let level = state.innermost();
        state.new_register(class, None, level)
    }

    /// A variable that starts as `initial`, and may be assigned at any time.
    pub fn mutable(&self, initial: Reg) -> Reg {
        let variable = self.snapshot(initial);
        self.state.borrow_mut().origins[variable.index()].changes = true;
        variable
    }

    /// The value that a register has now.
    pub fn snapshot(&self, reg: Reg) -> Reg {
        self.once(Op::Copy(self.class_of(reg)), &[reg])
    }

    pub fn assign(&self, variable: Reg, mut op: Op, operands: &[Reg]) {
        if let (Op::Vector(vector_op), Class::Mask) = (op, self.class_of(variable)) {
            op = masks::among_masks(vector_op).map_or(op, Op::Mask);
        }
        self.append(variable, (op, masks::converted(self, op, padded(operands))));
    }

    fn append(&self, result: Reg, expression: Expression) {
        let mut state = self.state.borrow_mut();
        let level = state.innermost();
        state.push(level, result, expression);
    }

    pub fn copy(&self, variable: Reg, value: Reg) {
        self.assign(variable, Op::Copy(self.class_of(variable)), &[value]);
    }

    pub fn effect(&self, op: Op, operands: &[Reg]) {
        self.assign(Reg::NONE, op, operands);
    }

    pub fn scalar(&self, op: ScalarOp, width: Width, a: impl Operand, b: impl Operand) -> Reg {
        let operands = [a.into_reg(self, Class::Scalar), b.into_reg(self, Class::Scalar)];
        self.pure(Op::Scalar(op, width), &operands)
    }

    /// A scalar operation on 32 bits.
    pub fn int(&self, op: ScalarOp, a: impl Operand, b: impl Operand) -> Reg {
        self.scalar(op, Width::W32, a, b)
    }

    /// A scalar operation on 64 bits.
    pub fn long(&self, op: ScalarOp, a: impl Operand, b: impl Operand) -> Reg {
        self.scalar(op, Width::W64, a, b)
    }

    pub fn extend(&self, a: Reg, signed: bool) -> Reg {
        if !signed && self.state.borrow().origins[a.index()].is_short {
            return a;
        }
        self.long(ScalarOp::Extend { signed }, a, Reg::NONE)
    }

    pub fn vector(&self, op: VectorOp, a: impl Operand, b: impl Operand) -> Reg {
        let operands = [a.into_reg(self, Class::Vector), b.into_reg(self, Class::Vector)];
        self.pure(Op::Vector(op), &operands)
    }

    pub fn unary(&self, op: VectorOp, a: Reg) -> Reg {
        self.pure(Op::Vector(op), &[a])
    }

    pub fn select(&self, mask: Reg, when_set: Reg, otherwise: Reg) -> Reg {
        self.pure(Op::Vector(VectorOp::Blend), &[otherwise, when_set, mask])
    }

    /// `pointer`, which has no index yet, moved by `offset`: a 64-bit scalar, or for a gather a vector.
    pub fn indexed(&self, mut pointer: Pointer, offset: Reg) -> Pointer {
        match (self.immediate_of(offset), self.definition_of(offset)) {
            (Some(small @ 0..0x1000_0000), _) => return pointer.plus(small as usize),
            (_, Some((Op::Scalar(ScalarOp::Shl, Width::W64), [index, count, ..]))) => {
                if let Some(count @ 1..=3) = self.immediate_of(count) {
                    (pointer.index, pointer.reach.scale) = (index, 1 << count);
                    return pointer;
                }
            }
            _ => {}
        }
        pointer.index = offset;
        pointer
    }

    pub fn load(&self, load: Load, at: Pointer) -> Reg {
        let loaded = self.once(Op::Load(load, at.reach), &[at.base, at.index]);
        self.state.borrow_mut().origins[loaded.index()].is_short = matches!(load, Load::Scalar(..=4));
        loaded
    }

    /// A vector whose quads each come from a place of their own.
    pub fn load_quads(&self, at: impl Fn(usize) -> Pointer) -> Reg {
        let first = self.load(Load::Quad(0), at(0));
        (1..self.description.words / QUAD).fold(first, |vector, quad| {
            self.load_with(Load::Quad(quad as u8), at(quad), vector)
        })
    }

    /// A vector whose words each come from a place of their own.
    pub fn load_each_word(&self, at: impl Fn(usize) -> Pointer) -> Reg {
        let first = self.load(Load::Splat(Width::W32), at(0));
        (1..self.description.words).fold(first, |vector, word| {
            self.load_with(Load::Word(word as u8), at(word), vector)
        })
    }

    /// A load that has an operand beside its address.
    pub fn load_with(&self, load: Load, at: Pointer, operand: Reg) -> Reg {
        self.once(Op::Load(load, at.reach), &[at.base, at.index, operand])
    }

    pub fn store(&self, store: Store, at: Pointer, value: Reg) {
        self.effect(Op::Store(store, at.reach), &[at.base, at.index, value]);
    }

    pub fn store_masked(&self, store: Store, at: Pointer, value: Reg, mask: Reg) {
        self.effect(Op::Store(store, at.reach), &[at.base, at.index, value, mask]);
    }

    pub fn atomic(&self, op: Atomic, width: Width, at: Pointer, value: Reg, expected: Reg) -> Reg {
        self.once(
            Op::Atomic(op, width, at.reach),
            &[at.base, at.index, value, expected],
        )
    }

    pub fn new_label(&self) -> Label {
        let mut state = self.state.borrow_mut();
        state.label_count += 1;
        Label(state.label_count - 1)
    }

    pub fn place(&self, label: Label) {
        self.effect(Op::Label(label), &[]);
    }

    pub fn jump(&self, label: Label) {
        self.effect(Op::Jump(label), &[]);
    }

    pub fn branch(&self, condition: Condition, width: Width, a: Reg, b: impl Operand, to: Label) {
        let b = b.into_reg(self, Class::Scalar);
        let numbers = fold::number(self, width, a).zip(fold::number(self, width, b));
        if numbers.is_none_or(|(a, b)| condition.holds(a, b)) {
            self.effect(Op::Branch(condition, width, to), &[a, b]);
        }
    }

    /// Jumps if the low 32 bits of `a` are zero.
    pub fn branch_if_zero(&self, a: Reg, to: Label) {
        match self.definition_of(a) {
            _ if self.is_assumed(a) => {}
            Some((Op::Scalar(ScalarOp::Compare(condition), width), [a, b, ..])) => {
                self.branch(condition.negated(), width, a, b, to);
            }
            // Two branches take fewer instructions than making two flags.
            Some((Op::Scalar(ScalarOp::And, Width::W32), [a, b, ..]))
                if self.is_flag(a) && self.is_flag(b) =>
            {
                self.branch_if_zero(a, to);
                self.branch_if_zero(b, to);
            }
            _ => self.branch(Condition::Equal, Width::W32, a, 0, to),
        }
    }

    /// Whether a scalar is a comparison, or a conjunction of a few.
    fn is_flag(&self, reg: Reg) -> bool {
        let is_comparison = |reg| {
            matches!(
                self.definition_of(reg),
                Some((Op::Scalar(ScalarOp::Compare(_), _), _))
            )
        };
        match self.definition_of(reg) {
            Some((Op::Scalar(ScalarOp::And, Width::W32), [a, b, ..])) => is_comparison(a) && is_comparison(b),
            _ => is_comparison(reg),
        }
    }

    /// Takes a flag, which is 32 equal bits, to be set for the rest of the [scope](Self::scoped).
    pub fn assume(&self, flag: Reg) {
        self.state.borrow_mut().assumed.push(flag);
        if let Some((Op::Scalar(ScalarOp::And, Width::W32), [a, b, ..])) = self.definition_of(flag) {
            [a, b]
                .into_iter()
                .filter(|&term| self.is_flag(term))
                .for_each(|term| self.assume(term));
        }
    }

    fn is_assumed(&self, flag: Reg) -> bool {
        /// Only the latest are looked at, so that long code takes no more than its share of time.
        const REMEMBERED: usize = 32;
        self.state
            .borrow()
            .assumed
            .iter()
            .rev()
            .take(REMEMBERED)
            .any(|&known| known == flag)
    }

    /// Builds code that control may pass by, so that nothing after it relies on what it computes.
    pub fn scoped<T>(&self, build: impl FnOnce() -> T) -> T {
        let mark = {
            let state = self.state.borrow();
            state.levels[state.innermost()].trail.len()
        };
        let assumptions = self.state.borrow().assumed.len();
        let built = build();
        let mut state = self.state.borrow_mut();
        state.forget_since(mark);
        state.assumed.truncate(assumptions);
        built
    }

    /// The results of `usual`, or of `unusual` if the 64-bit `slack` is negative.
    pub fn either(
        &self,
        slack: Reg,
        usual: impl FnOnce() -> Vec<Reg>,
        unusual: impl FnOnce() -> Vec<Reg>,
    ) -> Vec<Reg> {
        match self.immediate_of(slack) {
            Some(0..) => usual(),
            Some(_) => unusual(),
            None => {
                let test = |cold| self.branch(Condition::Less { signed: true }, Width::W64, slack, 0, cold);
                self.fork(test, usual, unusual)
            }
        }
    }

    /// The same as [`either`](Self::either), for code without results.
    pub fn do_either(&self, slack: Reg, usual: impl FnOnce(), unusual: impl FnOnce()) {
        self.either(slack, || without_results(usual), || without_results(unusual));
    }

    /// The results of `usual`, or of `unusual` if the low 32 bits of `flag` are zero.
    pub fn unless_zero(
        &self,
        flag: Reg,
        usual: impl FnOnce() -> Vec<Reg>,
        unusual: impl FnOnce() -> Vec<Reg>,
    ) -> Vec<Reg> {
        match self.immediate_of(flag).map(|flag| flag as u32) {
            Some(0) => unusual(),
            Some(_) => usual(),
            None if self.is_assumed(flag) => usual(),
            None => self.fork(|cold| self.branch_if_zero(flag, cold), usual, unusual),
        }
    }

    /// Cold code, which `branch_to` jumps to and which comes back here.
    pub fn rarely(&self, branch_to: impl FnOnce(Label), build: impl FnOnce()) {
        self.fork(branch_to, Vec::new, || without_results(build));
    }

    fn fork(
        &self,
        branch_to: impl FnOnce(Label),
        usual: impl FnOnce() -> Vec<Reg>,
        unusual: impl FnOnce() -> Vec<Reg>,
    ) -> Vec<Reg> {
        let [hot, cold, end] = [(); 3].map(|()| self.new_label());
        branch_to(cold);
        self.jump(hot);

        // The cold path comes first in the list, so that values die where the hot path last uses them.
        let was_cold = self.set_cold(true);
        self.place(cold);
        let results: Vec<_> = self.scoped(|| unusual().into_iter().map(|reg| self.snapshot(reg)).collect());
        self.jump(end);
        self.set_cold(was_cold);

        self.place(hot);
        self.scoped(|| {
            for (&result, value) in results.iter().zip(usual()) {
                self.copy(result, value);
            }
        });
        self.place(end);
        results
    }

    pub fn is_cold(&self) -> bool {
        let state = self.state.borrow();
        state.levels[state.innermost()].is_cold
    }

    fn set_cold(&self, is_cold: bool) -> bool {
        let mut state = self.state.borrow_mut();
        let level = state.innermost();
        std::mem::replace(&mut state.levels[level].is_cold, is_cold)
    }

    /// A loop. `body` is given its parameters, and returns their next values, in the same classes. It leaves by
    /// jumping.
    pub fn repeat(&self, initial: &[Reg], body: impl FnOnce(&[Reg]) -> Vec<Reg>) {
        let label = self.new_label();
        {
            let mut state = self.state.borrow_mut();
            let is_cold = state.levels[state.innermost()].is_cold;
            state.levels.push(Level {
                is_cold,
                ..Level::default()
            });
        }
        let parameters: Vec<_> = initial
            .iter()
            .map(|&value| self.variable(self.class_of(value)))
            .collect();
        let carry = |values: &[Reg]| {
            for (&parameter, &value) in parameters.iter().zip(values) {
                self.append(parameter, (Op::Carry, padded(&[value])));
            }
        };
        carry(initial);
        self.effect(Op::Loop(label), &[]);
        carry(&self.scoped(|| body(&parameters)));
        self.effect(Op::Repeat(label), &[]);

        let mut state = self.state.borrow_mut();
        let mut inner = state.levels.pop().unwrap_or_default();
        let level = state.innermost();
        state.levels[level].instructions.append(&mut inner.instructions);
    }
}
