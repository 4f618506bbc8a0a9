//! Atomics, one lane at a time. A group runs on one core, so those on its own memory need no lock. Nor do any
//! when one core has the whole launch.

use warpweft_ir::{Access, AtomicOp, BinaryOp, Instruction, Op, Scalar, Value};

use super::{FIRST_DATA_PLANE, Site, Spaced};
use crate::lanes::routine::plane;
use crate::lanes::{Lowering, arithmetic, scalar, width_of};
use crate::machine::{self, Atomic, Class, Condition, Load, Pointer, Reg, ScalarOp, Store, VectorOp, Width};

const EXPECTED_PLANE: usize = FIRST_DATA_PLANE + 2;
const RESULT_PLANE: usize = FIRST_DATA_PLANE + 4;
const TOTAL_PLANE: usize = FIRST_DATA_PLANE + 6;

/// What one lane does to memory.
#[derive(Clone, Copy)]
pub(super) struct Update {
    pub op: AtomicOp,
    pub ty: Scalar,
    pub value: Reg,
    pub expected: Reg,
}

impl Lowering<'_> {
    pub(in crate::lanes) fn atomic(
        &mut self,
        op: AtomicOp,
        access: &Access,
        operands: &[Value],
        result: Value,
    ) {
        let (m, ty, site) = (self.m, access.element, self.site(access));
        if self.plan.width() == 1 {
            return self.atomic_single(op, access, operands, result);
        }
        if !self.is_used[result.index()] && self.accumulate(op, access, operands) {
            return self.define_vectors(result, self.each_part(|_| [m.words(0); 2]));
        }
        let is_dense =
            |spaced: &Spaced| spaced.step == 4 && ty.size() == 4 && site.is_exclusive && !site.is_private;
        // Others may have the bytes after a binding.
        let site = Site {
            is_padded: site.is_padded && site.is_local,
            ..site
        };
        let one_by_one = || self.update_lanes(op, access, operands, self.is_used[result.index()]);
        let words = match self.spaced(access, site).filter(is_dense).zip(op.operator()) {
            Some((spaced, operator)) => {
                let together = |part| {
                    let at = spaced.first.plus(self.part_start(part));
                    let old = m.load(Load::Vector, at);
                    let new = arithmetic::combine_words(m, operator, ty, old, self.vector(operands[0], part));
                    m.store(
                        Store::Vector,
                        at,
                        m.select(self.permitted_mask(access, part), new, old),
                    );
                    old
                };
                m.either(
                    self.slack_of_start(spaced, site),
                    || self.each_part(together).to_vec(),
                    one_by_one,
                )
            }
            None => one_by_one(),
        };
        let vectors = words
            .chunks(arithmetic::vector_count(ty))
            .enumerate()
            .map(|(part, words)| {
                let masks = arithmetic::masks_for(m, ty, self.guard_mask(access, part));
                let guarded = |half: usize| Some(m.vector(VectorOp::And, *words.get(half)?, masks[half]));
                [0, 1].map(|half| guarded(half).unwrap_or(Reg::NONE))
            });
        self.define_vectors(result, vectors.collect());
    }

    /// Makes an atomic whose old values nobody wants, if there is a quicker way for such. Returns whether there is.
    fn accumulate(&self, op: AtomicOp, access: &Access, operands: &[Value]) -> bool {
        let (m, ty, site) = (self.m, access.element, self.site(access));
        if let (Some(at), Some(operator)) = (self.single_address(access, site), op.operator())
            && ty.is_word()
        {
            let total = self.reduce_active_lanes(operator, operands[0]);
            let (value, expected) = (m.unary(VectorOp::FirstWord, total), Reg::NONE);
            self.if_permitted(
                access,
                || {
                    vec![self.update(
                        site,
                        at,
                        Update {
                            op,
                            ty,
                            value,
                            expected,
                        },
                    )]
                },
                || vec![value],
            );
            return true;
        }
        let is_dense = self.spaced(access, site).is_some_and(|spaced| spaced.step == 4);
        let adds_floats = ty == Scalar::F32 && op == AtomicOp::Add && !site.is_private;
        if adds_floats && site.is_exclusive && !is_dense {
            self.write_offsets(|part| self.offsets(access, part));
            self.write_planes(FIRST_DATA_PLANE, operands[0]);
            self.for_each_lane(self.permitted_bits(access), |lane| {
                let addend = m.load(Load::Splat(Width::W32), self.lane_word(FIRST_DATA_PLANE, lane));
                self.add_float(self.lane_pointer(site, lane), addend);
            });
        } else {
            return false;
        }
        true
    }

    /// Makes the first four instructions as one, if they add to a row of four floats that no other core touches.
    /// Returns whether they do.
    pub(in crate::lanes) fn add_row(&self, instructions: &[Instruction]) -> bool {
        let Some(Op::Atomic(AtomicOp::Add, first, _)) = instructions.first().map(|first| &first.op) else {
            return false;
        };
        let addend = |(Instruction { op, results, .. }, start): (&Instruction, i64)| match op {
            Op::Atomic(AtomicOp::Add, access, addend) if !self.is_used[results[0].index()] => {
                let is_next =
                    access.address == first.address.offset_by(start) && access.bounds == first.bounds;
                (is_next && access.element == Scalar::F32).then_some(addend[0])
            }
            _ => None,
        };
        let addends: Vec<_> = instructions.iter().zip([0, 4, 8, 12]).map_while(addend).collect();
        let site = self.site(first);
        let is_row = addends.len() == 4 && site.is_exclusive && !site.is_private && self.plan.width() > 1;
        if is_row {
            self.add_rows(first, site, &addends);
        }
        is_row
    }

    fn add_rows(&self, access: &Access, site: Site, addends: &[Value]) {
        let (m, rows) = (self.m, plane(FIRST_DATA_PLANE));
        self.write_offsets(|part| self.offsets(access, part));
        for part in 0..self.plan.parts() {
            let words = self.pack(Scalar::F32, addends, part);
            self.store_rows(&words, |lane| rows.plus(16 * (part * self.plan.words() + lane)));
        }
        self.for_each_lane(self.permitted_bits(access), |lane| {
            let (at, row) = (
                self.lane_pointer(site, lane),
                m.indexed(rows, m.long(ScalarOp::Mul, lane, 16)),
            );
            let [old, addend] = [at, row].map(|at| m.load(Load::Quad(0), at));
            m.store(
                Store::Quad(0),
                at,
                arithmetic::combine_words(m, BinaryOp::Add, Scalar::F32, old, addend),
            );
        });
    }

    /// Adds the first word of a vector to memory that no other core touches. Returns the old value, repeated.
    pub(super) fn add_float(&self, at: Pointer, addend: Reg) -> Reg {
        let (m, old) = (self.m, self.m.load(Load::Splat(Width::W32), at));
        m.store(
            Store::Word(0),
            at,
            arithmetic::combine_words(m, BinaryOp::Add, Scalar::F32, old, addend),
        );
        old
    }

    /// Returns the old value.
    pub(super) fn update(&self, site: Site, at: Pointer, update: Update) -> Reg {
        match site.is_exclusive {
            true => self.update_locally(at, if site.is_private { self.pitch() } else { 4 }, update),
            false => self.update_indivisibly(at, update),
        }
    }

    /// Returns the words of the old values, part by part, which mean something only if they `are_wanted`.
    fn update_lanes(&self, op: AtomicOp, access: &Access, operands: &[Value], are_wanted: bool) -> Vec<Reg> {
        let (m, ty, site) = (self.m, access.element, self.site(access));
        let bits = self.permitted_bits(access);
        let is_one_address = access
            .address
            .terms
            .iter()
            .all(|term| self.uniformity.is_uniform(term.index));
        // Lanes that add to one counter take their turns at a local total, which is then added once.
        let counter = self.spaced(access, site).filter(|_| {
            is_one_address && op == AtomicOp::Add && ty.is_integer() && ty.size() == 4 && !site.is_exclusive
        });
        match counter {
            Some(_) => m.store(Store::Scalar(4), plane(TOTAL_PLANE), m.immediate(0)),
            None if site.is_private => self.write_offsets(|part| self.interleaved_offsets(access, 0, part)),
            None => self.write_offsets(|part| self.offsets(access, part)),
        }
        let varying = || operands.iter().zip([FIRST_DATA_PLANE, EXPECTED_PLANE]);
        let is_scalar = |operand: Value| self.uniformity.is_uniform(operand) && !ty.is_float();
        for (&operand, first) in varying().filter(|(operand, _)| !is_scalar(**operand)) {
            self.write_planes(first, operand);
        }

        self.for_each_lane(bits, |lane| {
            let mut scalars = varying().map(|(&operand, first)| match is_scalar(operand) {
                true => self.base(operand),
                false => self.read_lane(first, lane, ty.size() as usize),
            });
            let [value, expected] = [(); 2].map(|()| scalars.next().unwrap_or(Reg::NONE));
            let update = Update {
                op,
                ty,
                value,
                expected,
            };
            let old = match counter {
                Some(_) => self.update_locally(plane(TOTAL_PLANE), 4, update),
                None => self.update(site, self.lane_pointer(site, lane), update),
            };
            for word in 0..arithmetic::vector_count(ty) * usize::from(are_wanted) {
                let piece = m.long(ScalarOp::Shr { signed: false }, old, 32 * word as i64);
                m.store(Store::Scalar(4), self.lane_word(RESULT_PLANE + word, lane), piece);
            }
        });

        let before = counter.map_or(m.immediate(0), |counter| {
            let total = m.load(Load::Scalar(4), plane(TOTAL_PLANE));
            let add = || vec![m.atomic(Atomic::Add, width_of(ty), counter.first, total, Reg::NONE)];
            m.unless_zero(bits, add, || vec![m.immediate(0)])[0]
        });
        let olds = self.read_planes(RESULT_PLANE, ty, |plane, part| {
            m.vector(
                VectorOp::Add,
                self.read_part(plane, part),
                m.unary(VectorOp::Splat, before),
            )
        });
        olds.into_iter()
            .flatten()
            .filter(|&word| word != Reg::NONE)
            .collect()
    }

    /// What memory that held `old` holds after an update.
    fn updated(
        &self,
        old: Reg,
        Update {
            op,
            ty,
            value,
            expected,
        }: Update,
    ) -> Reg {
        let (m, width) = (self.m, width_of(ty));
        match op.operator() {
            Some(_) if ty.is_float() => {
                let [old, value] = [old, value].map(|bits| arithmetic::splat_float(m, ty, bits));
                let sum = arithmetic::combine_words(m, BinaryOp::Add, ty, old, value);
                arithmetic::first_float(m, ty, sum)
            }
            Some(operator) => scalar::binary(m, operator, ty, old, value).unwrap_or(old),
            None if op == AtomicOp::Exchange => value,
            None => {
                let matches = m.scalar(ScalarOp::Compare(Condition::Equal), width, old, expected);
                m.pure(
                    machine::Op::Scalar(ScalarOp::Select, width),
                    &[matches, value, old],
                )
            }
        }
    }

    /// The second word of a 64-bit scalar is `pitch` bytes after the first. Returns the old value.
    fn update_locally(&self, at: Pointer, pitch: usize, update: Update) -> Reg {
        let (m, is_wide) = (self.m, update.ty.size() == 8);
        let mut old = m.load(Load::Scalar(4), at);
        if is_wide {
            old = scalar::join(m, old, m.load(Load::Scalar(4), at.plus(pitch)));
        }
        let new = self.updated(old, update);
        m.store(Store::Scalar(4), at, new);
        if is_wide {
            m.store(
                Store::Scalar(4),
                at.plus(pitch),
                m.long(ScalarOp::Shr { signed: false }, new, 32),
            );
        }
        old
    }

    fn update_indivisibly(&self, at: Pointer, update: Update) -> Reg {
        let (m, width) = (self.m, width_of(update.ty));
        let native = match update.op {
            AtomicOp::Add if update.ty.is_integer() => Some(Atomic::Add),
            AtomicOp::Exchange => Some(Atomic::Exchange),
            AtomicOp::CompareExchange => Some(Atomic::CompareExchange),
            _ => None,
        };
        if let Some(op) = native {
            return m.atomic(op, width, at, update.value, update.expected);
        }
        let (old, end) = (m.variable(Class::Scalar), m.new_label());
        m.repeat(&[m.load(Load::Scalar(update.ty.size() as u8), at)], |seen| {
            let new = self.updated(seen[0], update);
            m.copy(old, seen[0]);
            // An update that changes nothing, as most minima do, leaves the cache line shared.
            m.branch(Condition::Equal, width, new, seen[0], end);
            let found = m.atomic(Atomic::CompareExchange, width, at, new, seen[0]);
            m.branch(Condition::Equal, width, found, seen[0], end);
            vec![found]
        });
        m.place(end);
        old
    }
}
