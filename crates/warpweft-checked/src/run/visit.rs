//! Sorts the lanes of an access by the resource that they reach, and deals with those that miss it.

use warpweft_backend::Error;
use warpweft_ir::{Access, Bounds, Op, ResourceId, ResourceKind, Span, Target, Value};

use super::address::Offsets;
use super::control::Subgroup;
use super::lanes::{lanes, lowest};
use super::{Flow, Group};
use crate::check::{Miss, Sweep, Verb};
use crate::decode::Leaf;
use crate::launch::{Home, Region};

/// An access, as the lanes that reach one resource make it.
pub struct Visit<'v> {
    pub access: &'v Access,
    pub results: &'v [Value],
    /// None if the lanes' handle names nothing that suits the access.
    pub region: Option<&'v Region<'v>>,
    /// Once it has been located, it has only the lanes whose accesses are made.
    pub sweep: Sweep<'v>,
}

impl<'a> Subgroup<'a> {
    /// Locates the access for the lowest lanes of `rest` that reach one resource, and deals with those that miss.
    #[inline(always)]
    pub(super) fn visit<'v>(
        &self,
        group: &mut Group<'a>,
        leaf: &'v Leaf,
        access: &'v Access,
        (verb, count, span): (Verb, usize, Span),
        rest: &mut u64,
        offsets: &'v mut Offsets,
    ) -> Flow<Visit<'v>>
    where
        'a: 'v,
    {
        let (resource, mask) = self.take_lanes(access.address.target, verb, rest);
        let region = resource.map(|id| &group.context.regions[id.index()]);
        let region = region.filter(|region| !matches!(region.home, Home::Nowhere));
        let size = access.element.size() as usize;
        let mut sweep = Sweep {
            first: self.thread(group, 0),
            lanes: mask,
            offsets: &[],
            size,
            count,
            verb,
            is_atomic: access.coherent || verb == Verb::Update,
            is_blind: leaf.is_blind,
            resource,
            span,
            site: leaf.site,
            array: access.address.terms[..].first(),
        };
        let doubtful = region.map_or(mask, |its| {
            self.locate_all(access, size * count, its, mask, offsets)
        });
        for lane in lanes(doubtful) {
            let (offset, miss) = region.map_or((None, Some(Miss::NoResource)), |region| {
                self.locate(access, size * count, region, lane)
            });
            offsets[lane] = offset.unwrap_or_default();
            if offset.is_none() {
                sweep.lanes &= !(1 << lane);
                self.give_zeros(&leaf.results, 1 << lane);
            }
            if let Some(miss) = miss.filter(|_| verb != Verb::Rewrite) {
                self.miss(group, leaf, &sweep, lane, miss)?;
            }
        }
        sweep.offsets = offsets;
        Ok(Visit {
            access,
            results: &leaf.results,
            region,
            sweep,
        })
    }

    /// Takes from `rest` the lowest lanes that reach one resource.
    #[inline(always)]
    fn take_lanes(&self, target: Target, verb: Verb, rest: &mut u64) -> (Option<ResourceId>, u64) {
        if let Target::Fixed(id) = target {
            return (Some(id), std::mem::take(rest));
        }
        let resource = self.resolve(target, lowest(*rest));
        let other = lanes(*rest).find(|&lane| self.resolve(target, lane) != resource);
        let taken = *rest & other.map_or(u64::MAX, |lane| (1 << lane) - 1);
        *rest &= !taken;
        let suits = |&id: &ResourceId| {
            let resource = self.code.kernel.resource(id);
            let is_texture = matches!(resource.kind, ResourceKind::Texture { .. });
            !is_texture && (verb == Verb::Read || resource.is_writable())
        };
        (resource.filter(suits), taken)
    }

    #[cold]
    fn miss(&self, group: &mut Group<'a>, leaf: &Leaf, sweep: &Sweep<'_>, lane: usize, miss: Miss) -> Flow {
        let event = sweep.event(lane);
        if leaf
            .op
            .access()
            .is_some_and(|access| access.bounds != Bounds::Checked)
        {
            let what = miss.describe(group.context, &event);
            return Err(Error::Invalid(format!("a pass vouched for a bad access: {what}")).into());
        }
        if let Some((trace, _)) = self.trace(group).filter(|&(_, traced)| traced == lane) {
            trace.missed(&event, &miss);
        }
        // A write that is dropped still shows what the thread meant to write.
        if let Op::Store(_, values) = &leaf.op {
            self.use_values(group, values, 1 << lane, sweep.span);
        }
        if let Some(checker) = &mut group.checker {
            let origin = checker.missed(event, miss);
            self.add_origin(checker, &leaf.results, lane, origin);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn give_zeros(&self, results: &[Value], mask: u64) {
        for lane in lanes(mask) {
            results
                .iter()
                .for_each(|&result| self.registers.set(result, lane, 0));
        }
    }
}
