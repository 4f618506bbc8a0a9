//! Watches the groups that one core runs.

mod bounds;
mod budget;
mod clock;
mod events;
mod findings;
mod order;
mod origins;
mod races;
mod signals;
mod wording;

use warpweft_backend::Result;
use warpweft_ir::{ResourceId, Space, Spaces, Span, Term};

pub use self::bounds::Miss;
pub use self::budget::Budget;
pub use self::events::{Event, Sweep, Thread, Verb};
pub use self::findings::{Findings, Part, merge};
use self::order::Order;
pub use self::origins::Origin;
use self::origins::{Cause, Origins};
use self::races::{Shadow, Stamp};
use crate::decode::Barrier;
use crate::launch::{Context, Home, Member, Region, Update};
use crate::run::{Flow, lanes};

pub struct Checker<'a> {
    context: &'a Context<'a>,
    pub findings: Findings<'a>,
    pub origins: Origins,
    order: Order,
    shared: Shadow,
    /// One for each memory of the launch but the log, unless this core is one of several.
    shadows: Vec<Option<Shadow>>,
    pub member: Option<Member<'a>>,
}

impl<'a> Checker<'a> {
    pub fn new(context: &'a Context<'a>, member: Option<Member<'a>>) -> Self {
        let (code, memories) = (context.code, context.memories.iter());
        let shadows: Vec<_> = memories
            .map(|its| (member.is_none() && !its.is_log).then(|| Shadow::new(its.word_size, its.space)))
            .collect();
        let is_watched = |space| match space {
            Space::Shared => code.shared.size > 0,
            _ => shadows.iter().flatten().any(|shadow| shadow.space() == space),
        };
        Self {
            context,
            findings: Findings::new(context),
            origins: Origins::default(),
            order: Order::new(code, is_watched),
            shared: Shadow::new(code.shared.word_size, Space::Shared),
            shadows,
            member,
        }
    }

    /// Fails once another core has given up.
    pub fn may_go_on(&self) -> Flow {
        self.member.as_ref().map_or(Ok(()), Member::may_go_on)
    }

    pub fn begin_group(&mut self, ordinal: u64) -> Flow {
        self.findings.begin_group(ordinal);
        self.origins.clear();
        self.order.begin_group(ordinal as u32)?;
        self.shared.begin_group();
        self.shadows.iter_mut().flatten().for_each(Shadow::begin_group);
        self.member.as_mut().map_or(Ok(()), Member::begin_group)
    }

    pub fn pass_barrier(&mut self, barrier: Barrier) -> Flow {
        if let Some(member) = &mut self.member {
            member.pass_barrier(barrier.orders);
        }
        Ok(self.order.pass_barrier(barrier)?)
    }

    /// The lanes of `mask` meet, in the subgroup that starts at the local index `first`.
    #[inline]
    pub fn meet_in_subgroup(&mut self, first: u32, mask: u64, spaces: Spaces) -> Result<()> {
        self.order.meet_in_subgroup(first, mask, spaces)
    }

    pub fn fence(&mut self, first: u32, mask: u64, spaces: Spaces) -> Result<()> {
        self.order.fence(first, mask, spaces)
    }

    /// Comes before the reads of a sweep.
    #[inline]
    pub fn read(&mut self, region: &Region<'_>, sweep: &Sweep<'_>) -> Flow {
        match region.home {
            Home::Device { .. } | Home::Shared => self.write(region, sweep, |_, _, _| false),
            _ => Ok(()),
        }
    }

    /// Calls `transfer` with the lane, the number and the offset of each scalar of a sweep. It returns whether it
    /// has changed the memory.
    #[inline]
    pub fn write(
        &mut self,
        region: &Region<'_>,
        sweep: &Sweep<'_>,
        mut transfer: impl FnMut(usize, usize, usize) -> bool,
    ) -> Flow {
        let mut changing = 0;
        let transfer = |lane, index, offset| {
            let has_changed = transfer(lane, index, offset);
            changing |= u64::from(has_changed) << (lane % 64);
            has_changed
        };
        let place = match (region.home, &mut self.member) {
            (Home::Device { memory, shift, .. }, Some(member)) => {
                member.access((memory, shift), sweep, transfer)?;
                (Some(memory), shift)
            }
            (Home::Device { memory, shift, .. }, None) => {
                self.record((Some(memory), shift), sweep, transfer)?
            }
            (Home::Shared, _) => self.record((None, 0), sweep, transfer)?,
            _ => {
                sweep.transfer_all(transfer);
                return Ok(());
            }
        };
        if sweep.is_atomic && self.context.code.has_fences {
            self.order.signal(place, sweep, changing);
        }
        Ok(())
    }

    /// Adds a sweep to the histories of one of the launch's memories, or else of shared memory.
    #[inline(never)]
    fn record(
        &mut self,
        place @ (memory, shift): (Option<usize>, usize),
        sweep: &Sweep<'_>,
        mut transfer: impl FnMut(usize, usize, usize) -> bool,
    ) -> Result<(Option<usize>, usize)> {
        let Some(shadow) = memory.map_or(Some(&mut self.shared), |index| self.shadows[index].as_mut()) else {
            sweep.transfer_all(transfer);
            return Ok(place);
        };
        let (first, settled) = (
            Stamp::new(sweep, self.order.now),
            self.order.settled(shadow.space()),
        );
        for lane in lanes(sweep.lanes) {
            let mut offset = sweep.offsets[lane];
            for index in 0..sweep.count {
                let (stamp, at) = (
                    first.in_lane(lane, transfer(lane, index, offset)),
                    offset.wrapping_add(shift),
                );
                if !shadow.record_simple(&settled, at, sweep.size, stamp)
                    && let Some(earlier) = shadow.record(&self.order, at, sweep.size, stamp)?
                {
                    self.findings
                        .race(&self.order, shadow.space(), (sweep, lane, offset), earlier);
                }
                offset = offset.wrapping_add(sweep.size);
            }
        }
        Ok(place)
    }

    /// Returns whether the updates have been left for later.
    pub fn postpone(&mut self, resource: ResourceId, updates: impl Iterator<Item = Update>) -> Flow<bool> {
        (self.member.as_mut()).map_or(Ok(false), |member| member.postpone(resource, updates))
    }

    /// Reports a bad write. A bad read is reported when its value, whose origin this gives, is used.
    pub fn missed(&mut self, event: Event, miss: Miss) -> Origin {
        if event.verb == Verb::Read {
            return self.origins.read(event, Cause::Miss(miss));
        }
        self.findings.bad_access(&event, &miss, None);
        Origin::DEFINED
    }

    /// The origin of what a read gives, where the memory at `offset` has this mark.
    pub fn read_of(&mut self, mark: Origin, mut event: Event, offset: usize, array: Option<Term>) -> Origin {
        let Some(resource) = mark.unset_resource() else {
            return mark;
        };
        event.resource = Some(resource);
        let cause = match self.context.regions[resource.index()].home {
            Home::Shared => Cause::Unwritten { offset, array },
            _ => Cause::Unset,
        };
        self.origins.read(event, cause)
    }

    /// A value with this origin decides something at `span`.
    pub fn used(&mut self, origin: Origin, thread: Thread, span: Span) {
        if !origin.is_defined() {
            self.origins.spend(origin, |read, cause| match cause {
                Cause::Miss(miss) => self.findings.bad_access(read, &miss, Some(span)),
                Cause::Unwritten { offset, array } => self.findings.unwritten(read, offset, array, span),
                Cause::Unset => self.findings.unset(read, thread, span),
            });
        }
    }
}
