//! Buffers that exist only for atomics: histograms, and the counters that hand out the places of a list.

use warpweft_ir::{Address, AtomicOp, BinaryOp, Builder, Constant, ResourceId, Scalar, Value, Values, eval};

use super::{Features, Generator, Spread};
use crate::Buffer;
use crate::random::Random;

const LIST_COUNT: u32 = 4;
const LIST_LENGTH: u32 = 200;

/// Bins that only one operation ever touches, and whose old values nobody looks at.
#[derive(Clone, Copy)]
pub(super) struct Histogram {
    bins: ResourceId,
    /// A group's own copy, which is free after every statement.
    shared_bins: ResourceId,
    length: u32,
    op: AtomicOp,
    ty: Scalar,
}

impl Histogram {
    pub fn declare(
        builder: &mut Builder,
        random: &mut Random,
        features: &Features,
        buffers: &mut Vec<Buffer>,
    ) -> Self {
        use AtomicOp::{Add, And, Max, Min, Or, Xor};
        let length = random.pick(&[1, 2, 5, 16, 64, 256, 256, 700]);
        let ty = match random.pick(&features.types).widened() {
            ty if ty.size() == 8 && (ty.is_float() || !features.is_exact) => Scalar::U32,
            ty => ty,
        };
        let op = if ty.is_float() {
            Add
        } else {
            random.pick(&[Add, Add, Add, Add, And, Or, Xor, Min, Max])
        };
        let mut buffer = random.buffer(ty.size(), length);
        if ty.is_float() || random.one_in(2) {
            buffer.bytes.fill(0);
        }
        buffers.push(buffer);
        Self {
            bins: builder.buffer("bins", true, ty.size()),
            shared_bins: builder.shared("shared_bins", length * ty.size()),
            length,
            op,
            ty,
        }
    }

    fn bin(self, builder: &mut Builder, resource: ResourceId, index: Value) -> Address {
        builder.element(&Address::start_of(resource), index, self.ty.size(), None)
    }

    /// The value that changes no bin.
    fn identity(self) -> Constant {
        match self.op.operator() {
            Some(operator) if self.ty.is_integer() => eval::identity(operator, self.ty),
            _ => Constant::from_bits(self.ty, 0),
        }
    }
}

/// Lists, each with a counter that moves by `step`.
#[derive(Clone, Copy)]
pub(super) struct Lists {
    counters: ResourceId,
    shared_counters: ResourceId,
    items: ResourceId,
    step: u32,
}

impl Lists {
    pub fn declare(builder: &mut Builder, random: &mut Random, buffers: &mut Vec<Buffer>) -> Self {
        let counters = (0..LIST_COUNT)
            .flat_map(|_| random.below(3).to_le_bytes())
            .collect();
        buffers.extend([Buffer::of(counters), random.buffer(4, LIST_COUNT * LIST_LENGTH)]);
        Self {
            counters: builder.buffer("counters", true, 4),
            shared_counters: builder.shared("shared_counters", 4 * LIST_COUNT),
            items: builder.buffer("items", true, 4),
            step: random.pick(&[1, 1, 1, 3]),
        }
    }
}

impl Generator<'_> {
    /// Several counters in one branch, whose addresses are worked out at its start.
    pub(super) fn count_in_a_branch(&mut self) {
        let Some(histogram) = self.histogram else { return };
        let condition = self.expression(Scalar::Bool, Spread::Varying, 2);
        self.builder.begin_if(condition);
        self.nested(|this| {
            this.context.has_diverged = true;
            let indices = [(); 3].map(|()| this.index(histogram.length, Spread::Uniform, 2));
            for index in indices {
                let amount = this.small(Scalar::U32, Spread::Varying, 3);
                let amount = this.builder.convert(amount, histogram.ty);
                let address = histogram.bin(&mut this.builder, histogram.bins, index);
                this.builder.atomic(histogram.op, &address, amount);
            }
        });
        self.builder.end_if(&[]);
    }

    pub(super) fn count_in_bins(&mut self) {
        if let Some(histogram) = self.histogram {
            self.count_in(histogram, histogram.bins);
        }
    }

    fn count_in(&mut self, histogram: Histogram, resource: ResourceId) {
        let Histogram { length, op, ty, .. } = histogram;
        let index = if self.random.one_in(2) {
            let zero = self.builder.constant(0u32);
            let sample = self.sample(self.memory.thread, 1, zero);
            let bits = self.builder.reinterpret(&[sample], Scalar::U32)[0];
            self.builder
                .binary_with(BinaryOp::Rem, bits, length + self.random.below(2))
        } else {
            self.index(length, Spread::Varying, 1)
        };
        let spread = self.any_spread();
        let amount = match (self.random.one_in(2), ty.is_float()) {
            (true, _) => self.builder.constant(1u32),
            // Small whole numbers, whose sum is the same in any order.
            (false, true) => self.small(Scalar::U32, spread, 3),
            (false, false) => self.expression(ty, spread, 1),
        };
        let (address, amount) = (
            histogram.bin(&mut self.builder, resource, index),
            self.builder.convert(amount, ty),
        );
        self.builder.atomic(op, &address, amount);
    }

    /// The group clears bins of its own, counts in them, and adds them to the buffer's.
    pub(super) fn count_in_shared_bins(&mut self) {
        let Some(histogram) = self.histogram else { return };
        let (bins, identity) = (
            self.shared_among_group(histogram.length),
            self.builder.constant(histogram.identity()),
        );
        self.counted(bins, &[], |this, bin, _| {
            let address = histogram.bin(&mut this.builder, histogram.shared_bins, bin);
            this.builder.store(&address, &[identity]);
            Values::new()
        });
        self.builder.barrier();
        for _ in 0..self.random.within(1..=2) {
            self.node(|this| this.count_in(histogram, histogram.shared_bins));
        }
        self.builder.barrier();
        self.counted(bins, &[], |this, bin, _| {
            let [own, common] = [histogram.shared_bins, histogram.bins]
                .map(|bins| histogram.bin(&mut this.builder, bins, bin));
            let count = this.builder.load(&own, histogram.ty, 1)[0];
            let is_needed = match this.random.one_in(2) {
                true => this.builder.ne(count, identity),
                false => this.builder.constant(true),
            };
            this.builder.when(is_needed, |builder| {
                builder.atomic(histogram.op, &common, count);
            });
            Values::new()
        });
        self.builder.barrier();
    }

    /// Takes the next place of a list and marks it. Who gets which is open, but which are taken is not.
    pub(super) fn append(&mut self) {
        let Some(lists) = self.lists else { return };
        let spread = self.any_spread();
        let list = self.small(Scalar::U32, spread, LIST_COUNT - 1);
        let is_shared = self.features.barriers && self.random.one_in(2);
        let counters = if is_shared {
            lists.shared_counters
        } else {
            lists.counters
        };
        let counter = self.builder.element(&Address::start_of(counters), list, 4, None);
        let step = self.builder.constant(lists.step);
        let place = self.builder.atomic(AtomicOp::Add, &counter, step);
        let mark = self.builder.fma(place, place, list);
        if is_shared {
            // Every group hands out the same places.
            let total = self.checksum();
            self.builder.atomic(AtomicOp::Add, &total, mark);
            return;
        }
        let items = self
            .builder
            .element(&Address::start_of(lists.items), list, 4 * LIST_LENGTH, None);
        let item = self.builder.element(&items, place, 4, Some(LIST_LENGTH));
        self.builder.store(&item, &[mark]);
    }
}
