//! Loads, stores and atomics.

use std::ops::Range;

use warpweft_backend::{Bytes, Error};
use warpweft_ir::{
    Access, Address, Bounds, Constant, Op, Query, ResourceId, ResourceKind, Scalar, Span, Target, Value, eval,
};

use super::control::Subgroup;
use super::lanes::lanes;
use super::{Context, Group, Stop};
use crate::check::{Event, Miss, Touch, Verb};

/// Where a resource's bytes are.
struct Region<'b> {
    bytes: &'b Bytes,
    /// Where the first byte held lies in `bytes`, for lane 0, and how much further on for each next lane.
    base: usize,
    lane_stride: usize,
    /// The bytes of the resource that are held.
    held: Range<u64>,
}

impl Context<'_> {
    fn region<'b>(&'b self, id: ResourceId, shared: &'b Bytes, private: &'b Bytes) -> Option<Region<'b>> {
        let whole = |bytes, base, size: u32| Region {
            bytes,
            base,
            lane_stride: 0,
            held: 0..size.into(),
        };
        let base = self.code.bases[id.index()] as usize;
        Some(match self.code.kernel.resource(id).kind {
            ResourceKind::Buffer { slot, .. } | ResourceKind::Texture { slot, .. } => {
                let bound = &self.bindings[slot as usize];
                Region {
                    held: bound.extent.held(),
                    ..whole(self.memories[slot as usize], 0, 0)
                }
            }
            ResourceKind::Uniform { offset, size } => {
                let supplied = self.uniforms.size().saturating_sub(offset as usize);
                whole(
                    &self.uniforms,
                    offset as usize,
                    supplied.min(size as usize) as u32,
                )
            }
            ResourceKind::Constant(ref bytes) => {
                whole(self.tables[id.index()].as_ref()?, 0, bytes.len() as u32)
            }
            ResourceKind::Shared { size } => whole(shared, base, size),
            ResourceKind::Private { size } => Region {
                lane_stride: self.code.private_size as usize,
                ..whole(private, base, size)
            },
            ResourceKind::Sampler { .. } | ResourceKind::FixedSampler(_) => return None,
        })
    }
}

impl<'a> Subgroup<'a> {
    /// The resource that a target names in one lane.
    pub(super) fn resolve(&self, target: Target, lane: usize) -> Option<ResourceId> {
        match target {
            Target::Fixed(id) => Some(id),
            Target::Chosen(handle) => Some(ResourceId(self.registers.get(handle, lane) as u32))
                .filter(|id| id.index() < self.code.kernel.resources.len()),
        }
    }

    pub(super) fn query(&self, group: &Group<'_>, target: Target, query: Query, result: Value) {
        for lane in lanes(self.active) {
            let resource = self.resolve(target, lane).map(|id| self.code.kernel.resource(id));
            let answer = resource.map_or(0, |resource| match (resource.slot(), query) {
                (Some(slot), _) => group.context.bindings[slot as usize].extent.query(query),
                (None, Query::Size | Query::WindowSize) => resource.fixed_size().unwrap_or(0).into(),
                (None, _) => 0,
            });
            self.registers.set(result, lane, answer);
        }
    }

    pub(super) fn argument(&self, group: &Group<'_>, offset: u32, result: Value) -> Result<(), Stop> {
        let (block, ty) = (&group.context.uniforms, self.code.kernel.type_of(result));
        let size = if ty == Scalar::Bool { 4 } else { ty.size() as usize };
        if offset as usize + size > block.size() {
            return Err(Stop::Failed(Error::Invalid(format!(
                "the argument block ends before byte {offset}"
            ))));
        }
        let bits = block.load(offset as usize, size);
        let bits = if ty == Scalar::Bool {
            u64::from(bits != 0)
        } else {
            bits
        };
        lanes(self.active).for_each(|lane| self.registers.set(result, lane, bits));
        Ok(())
    }

    pub(super) fn variable(&self, offset: usize, element: Scalar, values: &[Value], is_store: bool) {
        let (size, stride) = (element.size() as usize, self.code.private_size as usize);
        for (index, &value) in values.iter().enumerate() {
            let (row, offset) = (self.registers.row(value), offset + index * size);
            for lane in lanes(self.active) {
                if is_store {
                    self.private.store(offset + lane * stride, size, row[lane].get());
                } else {
                    row[lane].set(self.private.load(offset + lane * stride, size));
                }
            }
        }
    }

    /// The exact byte that an address names, unless an index is outside its array.
    fn byte_of(&self, address: &Address, lane: usize) -> Result<i128, Miss> {
        let mut byte = i128::from(address.offset);
        for term in &address.terms {
            let bits = self.registers.get(term.index, lane);
            let index = match self.code.kernel.type_of(term.index) {
                Scalar::I32 => i64::from(bits as i32),
                _ => bits as i64,
            };
            match term.limit {
                Some(length) if !(0..length.into()).contains(&index) => {
                    return Err(Miss::Index { index, length });
                }
                _ => byte += i128::from(index) * i128::from(term.stride),
            }
        }
        Ok(byte)
    }

    /// Where in the bytes held an access of `count` scalars starts.
    fn locate(&self, access: &Access, count: usize, held: &Range<u64>, lane: usize) -> Result<usize, Miss> {
        let size = i128::from(access.element.size());
        let exact = self.byte_of(&access.address, lane)?;
        let (byte, start) = match access.bounds {
            Bounds::Checked => (exact & !(size - 1), i128::from(held.start)),
            // The passes have subtracted the window's start, and promise that 64 bits are enough.
            Bounds::Guarded(_) | Bounds::Proved => (i128::from(exact as i64), 0),
        };
        let offset = byte - start;
        if offset < 0 || offset + size * count as i128 > i128::from(held.end - held.start) {
            return Err(Miss::Byte {
                byte,
                stride: access.address.terms.first().map(|term| term.stride),
            });
        }
        if access.bounds != Bounds::Checked && offset % i128::from(access.align.max(1)) != 0 {
            return Err(Miss::Misaligned {
                byte,
                align: access.align,
            });
        }
        Ok(offset as usize)
    }

    pub(super) fn access(
        &self,
        group: &mut Group<'a>,
        op: &Op,
        access: &Access,
        results: &[Value],
        span: Span,
    ) -> Result<(), Stop> {
        let (kernel, context) = (&self.code.kernel, group.context);
        let (verb, count) = match op {
            Op::Load(_) => (Verb::Read, results.len()),
            Op::Store(_, values) => (Verb::Write, values.len()),
            _ => (Verb::Update, 1),
        };
        let enabled = match access.bounds {
            Bounds::Guarded(guard) => self.registers.holding(guard, self.active),
            _ => self.active,
        };
        let zero_results = |lane| {
            results
                .iter()
                .for_each(|&result| self.registers.set(result, lane, 0))
        };
        lanes(self.active & !enabled).for_each(zero_results);

        let suits = |&id: &ResourceId| {
            let resource = kernel.resource(id);
            let is_texture = matches!(resource.kind, ResourceKind::Texture { .. });
            access.address.target.fixed().is_some()
                || (!is_texture && (verb == Verb::Read || resource.is_writable()))
        };
        let (mut current, mut region) = (None, None);
        for lane in lanes(enabled) {
            let resource = self.resolve(access.address.target, lane).filter(suits);
            if resource != current {
                current = resource;
                region = resource.and_then(|id| context.region(id, &group.shared, &self.private));
            }
            let event = Event {
                thread: self.thread(group, lane),
                span,
                verb,
                resource,
            };
            let located = region.as_ref().ok_or(Miss::NoResource).and_then(|region| {
                let offset = self.locate(access, count, &region.held, lane)?;
                Ok((region.bytes, region.base + region.lane_stride * lane + offset))
            });
            match (located, &mut group.checker) {
                (Ok((bytes, start)), checker) => {
                    let size = access.element.size() as usize;
                    for index in 0..count {
                        let offset = start + index * size;
                        let changed =
                            self.transfer(op, access.element, results, (bytes, offset), index, lane);
                        if let Some(checker) = checker {
                            let is_atomic = access.coherent || verb == Verb::Update;
                            checker.touched(
                                &event,
                                Touch {
                                    offset,
                                    size,
                                    is_atomic,
                                    changed,
                                    array: access.address.terms.first().copied(),
                                },
                            );
                        }
                    }
                }
                (Err(miss), _) if access.bounds != Bounds::Checked => {
                    let what = miss.describe(context, &event);
                    return Err(Stop::Failed(Error::Invalid(format!(
                        "a pass vouched for a bad access: {what}"
                    ))));
                }
                (Err(miss), checker) => {
                    zero_results(lane);
                    if let Some(checker) = checker {
                        checker.out_of_bounds(&event, &miss);
                    }
                }
            }
        }
        Ok(())
    }

    /// Moves scalar number `index` of an access, and returns whether this changed the memory.
    #[inline]
    fn transfer(
        &self,
        op: &Op,
        element: Scalar,
        results: &[Value],
        (bytes, offset): (&Bytes, usize),
        index: usize,
        lane: usize,
    ) -> bool {
        let size = element.size() as usize;
        match op {
            Op::Store(_, values) => {
                let (old, new) = (bytes.load(offset, size), self.registers.get(values[index], lane));
                bytes.store(offset, size, new);
                old != new & element.mask()
            }
            Op::Atomic(op, _, operands) => {
                let [value, expected] =
                    [0, operands.len() - 1].map(|at| self.registers.get(operands[at], lane));
                let change = |old| eval::atomic(*op, element, old, value, expected);
                let old = bytes.update(offset, size, change);
                self.registers.set(results[0], lane, old);
                old != change(old)
            }
            _ => {
                let mut bits = bytes.load(offset, size);
                if size < 4 {
                    bits = Constant { ty: element, bits }
                        .convert(self.code.kernel.type_of(results[index]))
                        .bits;
                }
                self.registers.set(results[index], lane, bits);
                false
            }
        }
    }
}
