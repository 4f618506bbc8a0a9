//! Loads, stores and atomics.

use warpweft_backend::Bytes;
use warpweft_ir::{Access, AtomicOp, Bounds, Constant, Op, Span, Target, Value, Values, eval};

use super::control::Subgroup;
use super::lanes::{Facts, MAX_LANES, lanes, lowest};
use super::visit::Visit;
use super::{Flow, Group};
use crate::check::{Sweep, Verb};
use crate::decode::Leaf;
use crate::launch::{Home, Region, Update};

/// Runs `$body` with `$size` as a constant if it is the common one, so that the access is one instruction.
macro_rules! with_size {
    ($size:ident, $body:expr) => {
        if $size == 4 {
            let $size = 4;
            $body
        } else {
            $body
        }
    };
}

/// The values that an address is made of.
fn operands_of(access: &Access) -> Values {
    let mut operands: Values = access.address.terms.iter().map(|term| term.index).collect();
    if let Target::Chosen(handle) = access.address.target {
        operands.push(handle);
    }
    operands
}

impl<'a> Subgroup<'a> {
    pub(super) fn access(&mut self, group: &mut Group<'a>, leaf: &Leaf, access: &Access, span: Span) -> Flow {
        let (verb, count) = match &leaf.op {
            Op::Load(_) => (Verb::Read, leaf.results.len()),
            Op::Store(_, values) => (Verb::Write, values.len()),
            _ => (Verb::Update, 1),
        };
        let mut rest = match access.bounds {
            Bounds::Guarded(guard) => self.registers.holding(guard, self.active),
            _ => self.active,
        };
        let (results, enabled) = (&leaf.results[..], rest);
        self.give_zeros(results, self.active & !enabled);
        if verb == Verb::Read && self.load_once(group, access, results) {
            return Ok(());
        }
        let mut offsets = [0; MAX_LANES];
        while rest != 0 {
            let visit = self.visit(group, leaf, access, (verb, count, span), &mut rest, &mut offsets)?;
            match (&leaf.op, visit.region) {
                (_, None) => {}
                (Op::Store(_, values), Some(region)) => self.store(group, &visit, region, values)?,
                (Op::Atomic(op, _, operands), Some(region)) => {
                    self.update(group, &visit, region, (*op, leaf.can_be_postponed()), operands)?;
                }
                (_, Some(region)) => self.load(group, &visit, region)?,
            }
            if let Some((trace, lane)) = self.trace(group) {
                trace.accessed(&visit.sweep, lane, self.shown_access(leaf, lane));
            }
        }
        if self.has_undefined_address(access) {
            match verb {
                Verb::Read => self.inherit(group, &operands_of(access), results, enabled),
                _ => self.use_values(group, &operands_of(access), enabled, span),
            }
        }
        Ok(())
    }

    /// For races, a store that may write back the rest of its vector reads all of that.
    pub(super) fn rewrite(
        &self,
        group: &mut Group<'a>,
        leaf: &Leaf,
        vector: &Access,
        length: u32,
        span: Span,
    ) -> Flow {
        let (mut rest, mut offsets) = (self.active, [0; MAX_LANES]);
        while rest != 0 {
            let what = (Verb::Rewrite, length as usize, span);
            let visit = self.visit(group, leaf, vector, what, &mut rest, &mut offsets)?;
            if let (Some(checker), Some(region)) = (&mut group.checker, visit.region) {
                checker.read(region, &visit.sweep)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn has_undefined_address(&self, access: &Access) -> bool {
        let mut undefined = match access.address.target {
            Target::Fixed(_) => 0,
            Target::Chosen(handle) => self.registers.facts(handle).undefined,
        };
        for term in &access.address.terms[..] {
            undefined |= self.registers.facts(term.index).undefined;
        }
        undefined & self.active != 0
    }

    #[inline(always)]
    fn has_one_address(&self, access: &Access) -> bool {
        let is_same = |term: &warpweft_ir::Term| self.registers.is_same(term.index, self.active);
        access.address.terms[..].iter().all(is_same)
    }

    /// Loads for all lanes at once, if they read the same bytes and nothing can be wrong with that.
    #[inline(always)]
    fn load_once(&self, group: &Group<'_>, access: &Access, results: &[Value]) -> bool {
        let (Target::Fixed(id), Bounds::Checked) = (access.address.target, access.bounds) else {
            return false;
        };
        let region = &group.context.regions[id.index()];
        let Home::Constant(bytes) = region.home else {
            return false;
        };
        if self.traced != 0 || !self.has_one_address(access) || self.has_undefined_address(access) {
            return false;
        }
        let size = access.element.size() as usize;
        let (Some(start), None) = self.locate(access, size * results.len(), region, lowest(self.active))
        else {
            return false;
        };
        for (index, &result) in results.iter().enumerate() {
            let bits = bytes.load(start + index * size, size);
            self.registers.fill(result, self.extended(access, result, bits));
        }
        true
    }

    #[inline(always)]
    fn extended(&self, access: &Access, result: Value, bits: u64) -> u64 {
        match self.code.kernel.type_of(result) {
            ty if ty == access.element => bits,
            wide => {
                Constant {
                    ty: access.element,
                    bits,
                }
                .convert(wide)
                .bits
            }
        }
    }

    #[inline(always)]
    fn bytes<'b>(&'b self, shared: &'b Bytes, region: &Region<'b>) -> &'b Bytes {
        match region.home {
            Home::Constant(bytes) | Home::Device { bytes, .. } => bytes,
            Home::Shared => shared,
            Home::Private | Home::Nowhere => &self.private,
        }
    }

    fn load(&self, group: &mut Group<'a>, visit: &Visit<'_>, region: &Region<'_>) -> Flow {
        let Visit { access, sweep, .. } = visit;
        if let Some(checker) = &mut group.checker {
            let lanes = sweep.lanes & self.needed_lanes();
            checker.read(region, &Sweep { lanes, ..*sweep })?;
        }
        let (bytes, size) = (self.bytes(&group.shared, region), sweep.size);
        let is_same = sweep.lanes == self.active && region.lane_stride == 0 && self.has_one_address(access);
        for (index, &result) in visit.results.iter().enumerate() {
            let (row, within) = (self.registers.row(result), index * size);
            if is_same {
                let (bits, facts) = (
                    bytes.load(sweep.start() + within, size),
                    self.registers.facts(result),
                );
                self.registers.fill(result, self.extended(access, result, bits));
                self.registers.set_facts(
                    result,
                    Facts {
                        same: self.active,
                        ..facts
                    },
                );
                continue;
            }
            with_size!(size, {
                for lane in lanes(sweep.lanes) {
                    row[lane].set(bytes.load(sweep.offsets[lane].wrapping_add(within), size));
                }
            });
            if size < 4 {
                lanes(sweep.lanes)
                    .for_each(|lane| row[lane].update(|bits| self.extended(access, result, bits)));
            }
        }
        self.load_origins(group, visit, region);
        Ok(())
    }

    fn store(
        &mut self,
        group: &mut Group<'a>,
        visit: &Visit<'_>,
        region: &Region<'_>,
        values: &[Value],
    ) -> Flow {
        let (sweep, size, mask) = (&visit.sweep, visit.sweep.size, visit.access.element.mask());
        let first_to_set = self.store_origins(group, sweep, region, values);
        let bytes = self.bytes(&group.shared, region);
        let rows: [_; 4] =
            std::array::from_fn(|index| self.registers.row(values[index.min(values.len() - 1)]));
        with_size!(size, {
            let transfer = |lane: usize, index: usize, offset: usize| {
                let (old, new) = (bytes.load(offset, size), rows[index][lane].get());
                bytes.store(offset, size, new);
                (old != new & mask) | (first_to_set[index] >> lane & 1 == 1)
            };
            match &mut group.checker {
                Some(checker) => checker.write(region, sweep, transfer)?,
                None => sweep.transfer_all(transfer),
            }
        });
        Ok(())
    }

    fn update(
        &mut self,
        group: &mut Group<'a>,
        visit: &Visit<'_>,
        region: &Region<'_>,
        (op, can_wait): (AtomicOp, bool),
        operands: &[Value],
    ) -> Flow {
        let (sweep, ty, result) = (&visit.sweep, visit.access.element, visit.results[0]);
        self.use_values(group, operands, sweep.lanes, sweep.span);
        let first_to_set = self.update_origins(group, visit, region, op, operands[0]);
        let (values, expected) = (
            self.registers.row(operands[0]),
            self.registers.row(operands[operands.len() - 1]),
        );
        if let (Some(checker), Some(resource), true) = (&mut group.checker, sweep.resource, can_wait) {
            let update = |lane: usize| Update {
                offset: sweep.offsets[lane],
                op,
                ty,
                value: values[lane].get(),
            };
            if checker.postpone(resource, lanes(sweep.lanes).map(update))? {
                return Ok(());
            }
        }
        let (bytes, olds) = (self.bytes(&group.shared, region), self.registers.row(result));
        let transfer = |lane: usize, _, offset: usize| {
            let change = |old| eval::atomic(op, ty, old, values[lane].get(), expected[lane].get());
            let old = bytes.update(offset, sweep.size, change);
            olds[lane].set(old);
            (old != change(old)) | (first_to_set >> lane & 1 == 1)
        };
        match &mut group.checker {
            Some(checker) => checker.write(region, sweep, transfer)?,
            None => sweep.transfer_all(transfer),
        }
        Ok(())
    }
}
