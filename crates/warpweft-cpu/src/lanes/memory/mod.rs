//! Accesses. Whatever their type, they move *words*: 32 bits of each lane's bytes at a time.

mod atomic;
mod load;
mod private;
mod records;
mod single;
mod store;

use warpweft_ir::{Access, Bounds, ResourceKind, Scalar, Value};

use super::arithmetic::{self, Pair, wide};
use super::linear::{Linear, any_of};
use super::routine::plane;
use super::{Lowering, scalar};
use crate::layout::{SHARED_PADDING, Storage};
use crate::machine::{Builder, Condition, Load, Location, Pointer, Reg, ScalarOp, VectorOp, Width};

/// The first planes hold each lane's offset, and the words that it moves follow.
const FIRST_DATA_PLANE: usize = 2;

/// A resource, as an access needs it.
#[derive(Clone, Copy)]
struct Site {
    start: Pointer,
    /// In bytes, as a 64-bit scalar.
    size: Reg,
    /// Whether no other core can see it.
    is_local: bool,
    /// Whether no other core touches it meanwhile, so that an atomic needs no lock.
    is_exclusive: bool,
    is_shared: bool,
    /// Whether its lanes are interleaved. The private memory of one lane is like any other.
    is_private: bool,
    /// Whether an access may reach past the end. In borrowed memory none may.
    is_padded: bool,
}

/// An access whose lanes are probably evenly spaced.
#[derive(Clone, Copy)]
struct Spaced {
    first: Pointer,
    /// From one lane to the next, in bytes.
    step: usize,
    slack: Reg,
    /// The offset of the first lane in its resource.
    offset: Reg,
}

/// Turns four vectors into four others, within each quad: word `j` of vector `i` becomes word `i` of vector
/// `j`.
fn transpose(m: &Builder, [a, b, c, d]: [Reg; 4]) -> [Reg; 4] {
    let [front, back] = [[a, b], [c, d]].map(|pair| arithmetic::interleave(m, Width::W32, pair));
    let [low, high] = [0, 1].map(|half| arithmetic::interleave(m, Width::W64, [front[half], back[half]]));
    [low[0], low[1], high[0], high[1]]
}

fn guard_of(access: &Access) -> Option<Value> {
    match access.bounds {
        Bounds::Guarded(guard) => Some(guard),
        Bounds::Proved | Bounds::Checked => None,
    }
}

impl Lowering<'_> {
    fn site(&self, access: &Access) -> Site {
        let id = access
            .address
            .target
            .fixed()
            .expect("an optimised kernel chooses no target");
        let (m, resource) = (self.m, self.kernel.resource(id));
        let fixed_size = || m.immediate(resource.fixed_size().unwrap_or(0).into());
        let (start, size) = match self.layout.storage[id.index()] {
            Storage::Bound(at) => (
                Pointer::new(m.fixed(Location::Context(at)), 0),
                m.fixed(Location::Context(at + 8)),
            ),
            Storage::Context(offset) => (Pointer::new(Reg::CONTEXT, offset), fixed_size()),
            Storage::Frame(offset) => (Pointer::new(self.frame, offset), fixed_size()),
            Storage::Unused => unreachable!("the layout has every resource that is accessed"),
        };
        let is_shared = matches!(resource.kind, ResourceKind::Shared { .. });
        let is_private = matches!(resource.kind, ResourceKind::Private { .. });
        let key = resource.slot().and_then(|slot| self.slots.get(slot as usize));
        let is_local = is_private || is_shared || self.plan.is_privatised(id);
        Site {
            is_padded: !key.is_some_and(|key| key.unpadded),
            start,
            size,
            is_local,
            is_exclusive: is_local || self.plan.shape.is_alone,
            is_shared,
            is_private: is_private && self.plan.width() > 1,
        }
    }

    /// The sum of an address's terms, as a 64-bit linear form.
    fn linear_terms(&self, access: &Access) -> Option<Linear> {
        let m = self.m;
        access
            .address
            .terms
            .iter()
            .try_fold(Linear::certain(m, m.immediate(0), 0), |sum, term| {
                let (index, stride) = (self.linear_index(term.index)?, i64::from(term.stride));
                Some(Linear {
                    base: m.long(ScalarOp::Add, sum.base, m.long(ScalarOp::Mul, index.base, stride)),
                    step: sum.step.checked_add(index.step.checked_mul(stride)?)?,
                    slack: any_of(m, [sum.slack, index.slack]),
                })
            })
    }

    fn spaced(&self, access: &Access, site: Site) -> Option<Spaced> {
        let (m, terms) = (self.m, self.linear_terms(access)?);
        self.reach(terms.step)?;
        let offset = m.long(ScalarOp::Add, terms.base, access.address.offset);
        let first = match u32::try_from(access.address.offset) {
            Ok(small @ ..0x1000_0000) => m.indexed(site.start.plus(small as usize), terms.base),
            _ => m.indexed(site.start, offset),
        };
        Some(Spaced {
            first,
            step: terms.step as usize,
            slack: terms.slack,
            offset,
        })
    }

    /// The slack of the guess that `bits` has every lane.
    pub(super) fn slack_of_all(&self, bits: Reg) -> Reg {
        self.m
            .long(ScalarOp::Sub, self.m.extend(bits, false), self.all_bits())
    }

    /// The slack of the guess that the first lane lies in its resource, at least `margin` bytes from the end.
    fn slack_of_within(&self, spaced: Spaced, site: Site, margin: usize) -> Reg {
        let (m, last) = (self.m, self.m.long(ScalarOp::Sub, site.size, margin as i64));
        // The offset of an inactive lane can be anything, so the difference counts only if both are positive.
        any_of(
            m,
            [last, spaced.offset, m.long(ScalarOp::Sub, last, spaced.offset)],
        )
    }

    /// The slack of the guess that the lanes are consecutive words, which lie in their resource or its padding.
    fn slack_of_start(&self, spaced: Spaced, site: Site) -> Reg {
        let margin = if site.is_padded { 0 } else { 4 * self.plan.width() };
        any_of(self.m, [spaced.slack, self.slack_of_within(spaced, site, margin)])
    }

    /// Whether the address of every lane, active or not, is so near the start of shared memory that it can be
    /// read.
    fn is_always_readable(&self, access: &Access, site: Site) -> bool {
        let greatest = access
            .address
            .terms
            .iter()
            .try_fold(access.address.offset as f64, |sum, term| {
                let range = self.ranges[term.index];
                (range.low >= 0.0).then(|| sum + range.high * f64::from(term.stride))
            });
        site.is_shared
            && access.address.offset >= 0
            && greatest.is_some_and(|offset| offset <= SHARED_PADDING as f64)
    }

    /// Each lane's offset in its resource. Only in a large launch does it have a high word.
    fn offsets(&self, access: &Access, part: usize) -> Pair {
        let (m, address) = (self.m, &access.address);
        let constant = [address.offset, address.offset >> 32].map(|word| m.words(word as u32));
        address.terms.iter().fold(constant, |sum, term| {
            let (index, ty, stride) = (
                self.pair(term.index, part),
                self.type_of(term.index),
                m.words(term.stride),
            );
            if !self.plan.is_large {
                return [
                    m.vector(VectorOp::Add, sum[0], m.vector(VectorOp::Mul, index[0], stride)),
                    sum[1],
                ];
            }
            let index = if ty.size() == 8 {
                index
            } else {
                wide::extend(m, index[0], ty.is_signed())
            };
            wide::add(m, wide::multiply(m, index, [stride, m.words(0)]), sum)
        })
    }

    /// Puts what `offsets` gives for each part where [`lane_pointer`](Self::lane_pointer) finds it.
    fn write_offsets(&self, offsets: impl Fn(usize) -> Pair) {
        for word in 0..=usize::from(self.plan.is_large) {
            self.write_plane(word, |part| offsets(part)[word]);
        }
    }

    /// The word of a lane, which is a 64-bit scalar, in a plane.
    fn lane_word(&self, number: usize, lane: Reg) -> Pointer {
        self.m.indexed(plane(number), self.m.long(ScalarOp::Mul, lane, 4))
    }

    /// A lane's four or eight bytes from the planes from `first` on.
    fn read_lane(&self, first: usize, lane: Reg, bytes: usize) -> Reg {
        let word = |number| self.m.load(Load::Scalar(4), self.lane_word(number, lane));
        if bytes == 8 {
            scalar::join(self.m, word(first), word(first + 1))
        } else {
            word(first)
        }
    }

    fn lane_pointer(&self, site: Site, lane: Reg) -> Pointer {
        self.m.indexed(
            site.start,
            self.read_lane(0, lane, if self.plan.is_large { 8 } else { 4 }),
        )
    }

    /// Runs `body` with the number of each lane in `bits`, from the lowest up.
    fn for_each_lane(&self, bits: Reg, body: impl FnOnce(Reg)) {
        let (m, end) = (self.m, self.m.new_label());
        if m.immediate_of(bits).is_none_or(|bits| bits == 0) {
            m.branch_if_zero(bits, end);
        }
        m.scoped(|| {
            m.repeat(&[m.extend(bits, false)], |rest| {
                body(m.long(ScalarOp::TrailingZeros, rest[0], Reg::NONE));
                let next = m.long(ScalarOp::ClearLowest, rest[0], Reg::NONE);
                m.branch(Condition::Equal, Width::W64, next, 0, end);
                vec![next]
            })
        });
        m.place(end);
    }

    /// The active lanes whose guard holds.
    fn permitted_bits(&self, access: &Access) -> Reg {
        let restrict = |guard| self.m.int(ScalarOp::And, self.lanes.bits, self.bits_of(guard));
        guard_of(access).map_or(self.lanes.bits, restrict)
    }

    fn guard_mask(&self, access: &Access, part: usize) -> Reg {
        guard_of(access).map_or(self.m.words(u32::MAX), |guard| self.vector(guard, part))
    }

    fn permitted_mask(&self, access: &Access, part: usize) -> Reg {
        self.m.vector(
            VectorOp::And,
            self.mask_of(self.lanes.bits, part),
            self.guard_mask(access, part),
        )
    }

    /// Scalar number `position` among `words`, which are one part's.
    fn unpack(&self, element: Scalar, position: usize, words: &[Reg]) -> Pair {
        let (m, size) = (self.m, element.size() as usize);
        let (word, start) = (position * size / 4, (position * size % 4 * 8) as u8);
        match size {
            8 => arithmetic::from_words(m, element, [words[word], words[word + 1]]),
            4 => [words[word], Reg::NONE],
            _ if element.is_unsigned() => {
                let lowered = m.unary(
                    VectorOp::ShrBy {
                        signed: false,
                        count: start,
                    },
                    words[word],
                );
                [m.vector(VectorOp::And, lowered, element.mask() as i64), Reg::NONE]
            }
            _ => {
                let (count, signed) = (32 - element.bits() as u8, true);
                let raised = m.unary(VectorOp::ShlBy(count - start), words[word]);
                [m.unary(VectorOp::ShrBy { signed, count }, raised), Reg::NONE]
            }
        }
    }

    /// The words of one part of consecutive scalars. Those beyond their bytes hold anything.
    fn pack(&self, element: Scalar, values: &[Value], part: usize) -> Vec<Reg> {
        let m = self.m;
        if !element.is_narrow() {
            let words = |&value| arithmetic::to_words(m, element, self.pair(value, part));
            return values
                .iter()
                .flat_map(words)
                .filter(|&word| word != Reg::NONE)
                .collect();
        }
        let word = |fields: &[Value]| {
            fields
                .iter()
                .rev()
                .skip(1)
                .fold(self.vector(fields[fields.len() - 1], part), |above, &field| {
                    let field = m.vector(VectorOp::And, self.vector(field, part), element.mask() as i64);
                    m.vector(
                        VectorOp::Or,
                        m.unary(VectorOp::ShlBy(element.bits() as u8), above),
                        field,
                    )
                })
        };
        values.chunks(4 / element.size() as usize).map(word).collect()
    }
}
