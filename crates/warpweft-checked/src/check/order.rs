//! Which earlier accesses a thread can count on, however threads are scheduled.
//!
//! Those of the thread itself; those before a barrier that orders their kind of memory; reads before any barrier or
//! subgroup operation, since a value that has been read cannot change; and those that [`Signals`] order.

use warpweft_backend::{Error, Result};
use warpweft_ir::{Space, Spaces};

use super::races::Stamp;
use super::signals::Signals;
use super::{Sweep, Thread, Verb};
use crate::decode::{Barrier, Code};
use crate::run::lanes;

/// Counts the groups that have begun, and the barriers, fences and subgroup operations that have been run.
pub type Epoch = u64;

/// The meetings of the running group that order some accesses. Each is known by the epoch that follows it.
pub struct Meetings {
    pub barrier: Epoch,
    /// For each thread, its last meeting with others of its subgroup.
    in_subgroup: Vec<Epoch>,
    subgroup_size: u16,
}

impl Meetings {
    fn new(code: &Code) -> Self {
        Self {
            barrier: 0,
            in_subgroup: vec![0; code.local_ids.len()],
            subgroup_size: code.options.subgroup_size as u16,
        }
    }

    /// When two threads of the group last met in their subgroup.
    #[inline]
    pub fn of_pair(&self, a: u16, b: u16) -> Epoch {
        match a ^ b < self.subgroup_size {
            true => self.in_subgroup[usize::from(a)].min(self.in_subgroup[usize::from(b)]),
            false => 0,
        }
    }

    /// The local indices of a thread's subgroup.
    pub fn subgroup_of(&self, local: u16) -> std::ops::Range<u16> {
        let first = local - local % self.subgroup_size;
        first..(first + self.subgroup_size).min(self.in_subgroup.len() as u16)
    }

    #[inline]
    fn lie_between(&self, earlier: Stamp, local: u16) -> bool {
        earlier.epoch() < self.barrier || earlier.epoch() < self.of_pair(earlier.local(), local)
    }

    #[inline]
    fn meet(&mut self, first: u32, mask: u64, now: Epoch) {
        let epochs = &mut self.in_subgroup[first as usize..];
        lanes(mask).for_each(|lane| epochs[lane] = now);
    }
}

/// What orders one kind of memory.
struct Ordering {
    meetings: Meetings,
    /// Present if the kernel has fences, and this memory has histories.
    signals: Option<Signals>,
}

pub struct Order {
    pub now: Epoch,
    /// The running group, and its first epoch.
    group: u32,
    began: Epoch,
    /// The first epoch and the number of some groups. After each, until the next, every group has had one epoch.
    groups: Vec<(Epoch, u32)>,
    /// Every meeting, whatever it orders.
    any: Meetings,
    spaces: [Ordering; 3],
}

impl Order {
    pub fn new(code: &Code, watched: impl Fn(Space) -> bool) -> Self {
        let ordering = |space| Ordering {
            meetings: Meetings::new(code),
            signals: (code.has_fences && watched(space)).then(|| Signals::new(code.local_ids.len())),
        };
        Self {
            now: 0,
            group: 0,
            began: 0,
            groups: Vec::new(),
            any: Meetings::new(code),
            spaces: Space::ALL.map(ordering),
        }
    }

    #[inline]
    fn tick(&mut self) -> Result<Epoch> {
        self.now += 1;
        match self.now <= Stamp::LAST_EPOCH {
            true => Ok(self.now),
            false => Err(Error::Unsupported(format!(
                "`checked` cannot follow more than {} groups, barriers and subgroup operations in a launch",
                Stamp::LAST_EPOCH
            ))),
        }
    }

    pub fn begin_group(&mut self, group: u32) -> Result<()> {
        let follows = self.now == self.began && group == self.group.wrapping_add(1);
        (self.group, self.began) = (group, self.tick()?);
        if !follows || self.groups.is_empty() {
            self.groups.push((self.began, group));
        }
        self.any.barrier = self.began;
        for (space, ordering) in Space::ALL.into_iter().zip(&mut self.spaces) {
            ordering.meetings.barrier = self.began;
            if let Some(signals) = &mut ordering.signals {
                signals.begin_group(group, space == Space::Shared);
            }
        }
        Ok(())
    }

    pub fn pass_barrier(&mut self, barrier: Barrier) -> Result<()> {
        let now = self.tick()?;
        self.any.barrier = now;
        for (space, ordering) in Space::ALL.into_iter().zip(&mut self.spaces) {
            if barrier.orders.contains(space) {
                ordering.meetings.barrier = now;
            }
            if let Some(signals) = &mut ordering.signals {
                signals.pass_barrier(barrier.fences.contains(space).then_some(now));
            }
        }
        Ok(())
    }

    /// The lanes of `mask` meet, in the subgroup that starts at the local index `first`.
    #[inline]
    pub fn meet_in_subgroup(&mut self, first: u32, mask: u64, spaces: Spaces) -> Result<()> {
        let now = self.tick()?;
        self.any.meet(first, mask, now);
        for (space, ordering) in Space::ALL.into_iter().zip(&mut self.spaces) {
            if spaces.contains(space) {
                ordering.meetings.meet(first, mask, now);
            }
            if let Some(signals) = &mut ordering.signals {
                signals.meet_in_subgroup(first as usize, mask);
            }
        }
        Ok(())
    }

    pub fn fence(&mut self, first: u32, mask: u64, spaces: Spaces) -> Result<()> {
        let now = self.tick()?;
        for (space, ordering) in Space::ALL.into_iter().zip(&mut self.spaces) {
            if let Some(signals) = ordering.signals.as_mut().filter(|_| spaces.contains(space)) {
                lanes(mask)
                    .for_each(|lane| signals.fence(first as usize + lane, now, ordering.meetings.barrier));
            }
        }
        Ok(())
    }

    /// Passes on what the atomics of a sweep signal, of which those in `changing` have changed their word.
    pub fn signal(&mut self, (memory, shift): (Option<usize>, usize), sweep: &Sweep<'_>, changing: u64) {
        for Ordering { meetings, signals } in &mut self.spaces {
            let Some(signals) = signals else { continue };
            for lane in lanes(sweep.lanes) {
                for index in 0..sweep.count {
                    let word = (memory, sweep.offsets[lane] + index * sweep.size + shift);
                    let local = sweep.thread(lane).local;
                    // A thread that ignores what it read would go on in any order, so it has waited for nothing.
                    if !sweep.is_blind {
                        signals.read(word, local);
                    }
                    if sweep.verb == Verb::Write || changing >> lane & 1 == 1 {
                        signals.write(word, local, sweep.verb, meetings);
                    }
                }
            }
        }
    }

    pub fn thread_of(&self, stamp: Stamp) -> Thread {
        let (epoch, local) = (stamp.epoch(), stamp.local());
        let next = self.groups.partition_point(|&(first, _)| first <= epoch);
        let (first, group) = self.groups[next - 1];
        let last = self
            .groups
            .get(next)
            .map_or(self.group, |&(_, next)| next.wrapping_sub(1));
        Thread {
            group: (u64::from(group) + (epoch - first)).min(last.into()) as u32,
            local,
        }
    }

    /// The epochs whose accesses in `space` are past for the whole group. Each group has new shared memory.
    #[inline]
    pub fn settled(&self, space: Space) -> std::ops::Range<Epoch> {
        let start = if space == Space::Shared { 0 } else { self.began };
        start..self.spaces[space as usize].meetings.barrier
    }

    /// Whether the running group has passed a barrier of any kind since `earlier`.
    pub fn has_met_since(&self, earlier: Stamp) -> bool {
        (self.began..self.any.barrier).contains(&earlier.epoch())
    }

    /// Whether `earlier` comes before what the thread with this local index does now.
    #[inline]
    pub fn orders(&self, space: Space, earlier: Stamp, local: u16) -> bool {
        let Ordering { meetings, signals } = &self.spaces[space as usize];
        let has_met = || {
            earlier.local() == local
                || meetings.lie_between(earlier, local)
                || (earlier.is_read() && self.any.lie_between(earlier, local))
        };
        (earlier.epoch() >= self.settled(space).start && has_met())
            || (signals.as_ref())
                .is_some_and(|its| its.orders(self.thread_of(earlier), earlier.epoch(), local))
    }
}
