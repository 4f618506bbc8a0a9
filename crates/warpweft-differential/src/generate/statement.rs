//! Statements that hold no others.

use warpweft_ir::{Address, AtomicOp, BinaryOp, Op, Scalar, Values};

use super::memory::{Scalars, TOTAL_KINDS, TOTAL_SIZE};
use super::{Generator, Spread};

const MAX_DEPTH: u32 = 4;
const MAX_LOOP_DEPTH: u32 = 2;

/// Atomics whose order makes no difference to what they leave.
const COMMUTING: [AtomicOp; 5] = [
    AtomicOp::Add,
    AtomicOp::Min,
    AtomicOp::Max,
    AtomicOp::Or,
    AtomicOp::Xor,
];

const ATOMIC_TYPES: [Scalar; 4] = [Scalar::U32, Scalar::I32, Scalar::U64, Scalar::I64];

/// Whether a kind of statement is allowed, its weight, and what builds it.
type Offer<G> = (bool, usize, fn(&mut G));

impl Generator<'_> {
    pub(super) fn statement(&mut self) {
        let (features, context) = (&self.features, &self.context);
        let may_nest = context.depth < MAX_DEPTH;
        let may_loop = may_nest && features.loops && context.loop_depth < MAX_LOOP_DEPTH;
        let may_meet = features.barriers && !context.has_diverged;
        let menu: [Offer<Self>; _] = [
            (true, 8, Self::assignment),
            (true, 4, Self::store),
            (!features.repeats, 3, Self::traffic),
            (!features.repeats, 3, Self::observation),
            (may_nest, 4, Self::branch),
            (may_nest, 1, Self::scope),
            (may_loop, 4, Self::repetition),
            (!context.exits.is_empty(), 3, Self::conditional_exit),
            (features.returns, 1, Self::conditional_exit),
            (may_meet && may_nest && !context.is_exchanging, 6, Self::meeting),
            (may_meet, 1, |this| this.builder.barrier()),
            (may_meet, 4, Self::few_threads),
            (may_meet && may_loop, 2, Self::rounds),
            (features.atomics, 3, Self::tally),
            (features.atomics && !context.is_exchanging, 2, Self::own_atomic),
            (features.atomics, 1, Self::ticket),
            (self.textures.is_some(), 5, Self::look),
            (self.textures.is_some(), 5, Self::paint),
            (self.tiles.is_some() && may_meet, 12, Self::tiling),
            (self.histogram.is_some(), 6, Self::count_in_bins),
            (
                self.histogram.is_some() && may_meet,
                6,
                Self::count_in_shared_bins,
            ),
            (self.histogram.is_some() && may_nest, 3, Self::count_in_a_branch),
            (self.lists.is_some(), 5, Self::append),
            (self.structs.is_some(), 8, Self::store_struct),
            (self.quads.is_some(), 6, Self::update_quad),
            (self.quads.is_some(), 4, Self::add_to_quad),
            (may_loop && features.sweeps, 6, Self::sweep),
            (
                may_loop && features.sweeps && !features.repeats,
                4,
                Self::pointer_walk,
            ),
            (
                may_loop && features.sweeps && !features.repeats,
                4,
                Self::advancing_pointer,
            ),
            (features.sweeps && !features.repeats, 3, Self::neighbours),
            (!features.repeats, 1, Self::range_test),
            (may_loop && features.arrays && !features.repeats, 2, Self::stack),
            (
                may_loop && features.sweeps && !features.repeats,
                6,
                Self::sweep_of_two_axes,
            ),
        ];
        let offered = menu.into_iter().filter(|entry| entry.0);
        let choices: Vec<_> = offered
            .flat_map(|(_, weight, build)| vec![build; weight])
            .collect();
        self.random.pick(&choices)(self);
    }

    /// Most assignments keep something of the old value, so that earlier statements still matter.
    fn assignment(&mut self) {
        let variable = self.random.pick(&self.memory.variables);
        let (spread, depth) = (self.any_spread(), self.random.within(0..=3));
        let mut value = self.expression(variable.ty, spread, depth);
        if !self.random.one_in(3) {
            let old = self.read(&variable);
            let op = if variable.ty == Scalar::Bool {
                BinaryOp::Xor
            } else {
                self.random.pick(&[BinaryOp::Add, BinaryOp::Sub])
            };
            value = self.builder.binary(op, old, value);
        }
        self.assign(&variable, value);
    }

    fn observation(&mut self) {
        let ty = self.any_type();
        let value = self.expression(ty, Spread::Varying, 3);
        self.observe(value);
    }

    pub(super) fn store(&mut self) {
        let ty = self.any_type();
        match self.writable(ty) {
            Some(place) => self.store_to(&place),
            None => self.assignment(),
        }
    }

    /// A run of stores and loads that often meet at the same places.
    fn traffic(&mut self) {
        let ty = self.any_type();
        for _ in 0..self.random.within(2..=6) {
            self.node(|this| {
                if this.random.one_in(2) {
                    this.writable(ty).inspect(|place| this.store_to(place));
                } else if let Some(place) = this.changing(ty, 1, this.context.is_exchanging) {
                    let values = this.builder.load(&place.address, place.ty, place.count as usize);
                    let value = this.random.pick(&values);
                    this.observe(value);
                }
            });
        }
    }

    pub(super) fn store_to(&mut self, place: &Scalars) {
        let mut values = Values::new();
        for _ in 0..place.count {
            let value = self.expression(place.ty, Spread::Varying, 2);
            values.push(self.without_nan(value));
        }
        let access = self.access(place);
        self.builder.emit(Op::Store(access, values), &[]);
    }

    /// One of the cells that only one atomic operation, on one type, ever touches.
    pub(super) fn total(&mut self, is_shared: bool) -> (Address, AtomicOp, Scalar) {
        let kind = self.random.below(if is_shared { 10 } else { TOTAL_KINDS }) as usize;
        let is_usable = self
            .features
            .types
            .contains(&ATOMIC_TYPES[kind / COMMUTING.len()])
            && self.features.is_exact;
        let kind = if is_usable { kind } else { kind % 10 };
        let (op, ty) = (
            COMMUTING[kind % COMMUTING.len()],
            ATOMIC_TYPES[kind / COMMUTING.len()],
        );
        let resource = if is_shared {
            self.memory.shared_totals
        } else {
            self.memory.totals
        };
        let cells = Address::start_of(resource).offset_by(kind as u32 * TOTAL_SIZE);
        let (length, spread) = (TOTAL_SIZE / ty.size(), self.any_spread());
        let index = self.index(length, spread, 1);
        (
            self.builder.element(&cells, index, ty.size(), Some(length)),
            op,
            ty,
        )
    }

    /// An atomic that threads contend for, whose result is ignored.
    fn tally(&mut self) {
        let is_shared = self.features.barriers && !self.context.is_exchanging && self.random.one_in(2);
        let (address, op, ty) = self.total(is_shared);
        let spread = self.any_spread();
        let value = self.expression(ty, spread, 2);
        self.builder.atomic(op, &address, value);
        if self.random.one_in(10) {
            self.builder.fence();
        }
    }

    /// An atomic on this thread's own memory, whose result is therefore known.
    fn own_atomic(&mut self) {
        let ty = self.any_type().widened();
        let ty = if ty.is_float() || !self.features.is_exact {
            Scalar::U32
        } else {
            ty
        };
        let address = self.in_record(ty, 1, false).address;
        let [value, expected] = [(); 2].map(|()| self.expression(ty, Spread::Varying, 1));
        let old = match self.random.below(8) {
            0 => self.builder.compare_exchange(&address, expected, value),
            1 => self
                .builder
                .atomic_update(&address, ty, |builder, old| builder.mul(old, value)),
            2 => self.builder.atomic(AtomicOp::Exchange, &address, value),
            3 => self.builder.atomic(AtomicOp::And, &address, value),
            _ => self.builder.atomic(self.random.pick(&COMMUTING), &address, value),
        };
        self.observe(old);
    }

    /// Threads draw numbers from a counter. Who gets which is open, but the sum of their squares is not.
    fn ticket(&mut self) {
        let counter = Address::start_of(self.memory.totals).offset_by(TOTAL_KINDS * TOTAL_SIZE);
        let one = self.builder.constant(1u32);
        let number = self.builder.atomic(AtomicOp::Add, &counter, one);
        let square = self.builder.mul(number, number);
        let total = self.checksum();
        self.builder.atomic(AtomicOp::Add, &total, square);
    }

    /// A `u32` that is only ever added to.
    pub(super) fn checksum(&self) -> Address {
        Address::start_of(self.memory.totals).offset_by(TOTAL_KINDS * TOTAL_SIZE + 4)
    }
}
