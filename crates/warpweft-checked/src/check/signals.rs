//! Ordering that is built from fences and atomics, for one kind of memory.
//!
//! A fence releases what its thread has done, and the thread's next atomic writes carry that. A thread that
//! atomically reads such a word has seen it, and acquires it at its own next fence. Threads that meet pool what they
//! have released, seen and acquired, so that one can signal or wait for all.

use rustc_hash::FxHashMap;

use super::clock::Clock;
use super::order::{Epoch, Meetings};
use super::{Thread, Verb};
use crate::run::lanes;

/// One of the launch's memories or else shared memory, and an offset.
type Word = (Option<usize>, usize);

/// In a clock, the local index that stands for every thread of a group.
const WHOLE_GROUP: u16 = u16::MAX;

fn key(group: u32, local: u16) -> u64 {
    u64::from(group) << 16 | u64::from(local)
}

/// What a thread, or a whole group, knows.
#[derive(Clone, Default)]
struct View {
    seen: Clock,
    acquired: Clock,
    /// All that the group did before this epoch has been released.
    covered: Epoch,
    /// What its atomic writes carry, once one has asked.
    released: Option<Clock>,
}

impl View {
    fn pool(&mut self, other: &Self) {
        self.seen.join(&other.seen);
        self.acquired.join(&other.acquired);
        self.covered = self.covered.max(other.covered);
        self.released = None;
    }
}

#[derive(Clone, Default)]
struct Member {
    view: View,
    /// The thread's last fence, and its last one before a barrier.
    fenced: Epoch,
    announced: Epoch,
}

pub struct Signals {
    group: u32,
    common: View,
    threads: Vec<Member>,
    /// Whether any of `threads` differs from a new one, and whether it has changed since the last barrier.
    is_in_use: bool,
    has_news: bool,
    /// What the words of shared memory carry, and what the others do.
    words: [FxHashMap<Word, Clock>; 2],
}

impl Signals {
    pub fn new(threads: usize) -> Self {
        Self {
            group: 0,
            common: View::default(),
            threads: vec![Member::default(); threads],
            is_in_use: false,
            has_news: false,
            words: Default::default(),
        }
    }

    /// `is_shared` says that these are for shared memory, of which earlier groups can signal nothing.
    pub fn begin_group(&mut self, group: u32, is_shared: bool) {
        (self.group, self.common, self.has_news) = (group, View::default(), false);
        if std::mem::take(&mut self.is_in_use) {
            self.threads.fill(Member::default());
        }
        self.words[0].clear();
        if is_shared {
            self.words[1].clear();
        }
    }

    /// `barrier` is the group's last one that orders this memory.
    pub fn fence(&mut self, local: usize, now: Epoch, barrier: Epoch) {
        let Member { view, fenced, .. } = &mut self.threads[local];
        view.acquired.join(&view.seen);
        view.acquired.join(&self.common.seen);
        (*fenced, view.covered, view.released) = (now, barrier, None);
        (self.is_in_use, self.has_news) = (true, true);
    }

    /// `fence` is the epoch, if the barrier is a fence too.
    pub fn pass_barrier(&mut self, fence: Option<Epoch>) {
        if std::mem::take(&mut self.has_news) {
            for thread in &mut self.threads {
                self.common.pool(&thread.view);
                thread.announced = thread.fenced;
            }
        }
        if let Some(now) = fence {
            self.common.acquired.join(&self.common.seen);
            (self.common.covered, self.common.released) = (now, None);
        }
    }

    pub fn meet_in_subgroup(&mut self, first: usize, mask: u64) {
        if self.has_news {
            let mut pooled = View::default();
            lanes(mask).for_each(|lane| pooled.pool(&self.threads[first + lane].view));
            lanes(mask).for_each(|lane| self.threads[first + lane].view = pooled.clone());
        }
    }

    /// An atomic or coherent read.
    pub fn read(&mut self, word: Word, local: u16) {
        if let Some(carried) = self.words[usize::from(word.0.is_some())].get(&word) {
            self.threads[usize::from(local)].view.seen.join(carried);
            (self.is_in_use, self.has_news) = (true, true);
        }
    }

    /// An atomic or coherent write.
    pub fn write(&mut self, word: Word, local: u16, verb: Verb, meetings: &Meetings) {
        let mut carried = self.release(local, meetings);
        let words = &mut self.words[usize::from(word.0.is_some())];
        // An update hands on what the word carried, and a store does not.
        if let Some(earlier) = words.remove(&word).filter(|_| verb == Verb::Update) {
            carried.join(&earlier);
        }
        words.extend((!carried.is_empty()).then_some((word, carried)));
    }

    fn release(&mut self, local: u16, meetings: &Meetings) -> Clock {
        let (group, common, threads) = (self.group, &mut self.common, &mut self.threads);
        let of_group = common.released.get_or_insert_with(|| {
            let mut clock = common.acquired.clone();
            clock.advance(key(group, WHOLE_GROUP), common.covered);
            for (other, thread) in (0..)
                .zip(&*threads)
                .filter(|(_, its)| its.announced > common.covered)
            {
                clock.advance(key(group, other), thread.announced);
            }
            clock
        });
        if !self.is_in_use {
            return of_group.clone();
        }
        let Member { view, fenced, .. } = &threads[usize::from(local)];
        let mut clock = view.released.clone().unwrap_or_else(|| {
            let mut clock = view.acquired.clone();
            clock.advance(key(group, WHOLE_GROUP), view.covered);
            clock.advance(key(group, local), *fenced);
            for other in meetings.subgroup_of(local) {
                let either = threads[usize::from(other)].fenced.max(*fenced);
                clock.advance(key(group, other), either.min(meetings.of_pair(local, other)));
            }
            clock
        });
        threads[usize::from(local)].view.released = Some(clock.clone());
        clock.join(of_group);
        clock
    }

    /// Whether what `earlier` did in `epoch` comes before what the thread with this local index does now.
    pub fn orders(&self, earlier: Thread, epoch: Epoch, local: u16) -> bool {
        let is_announced =
            earlier.group == self.group && epoch < self.threads[usize::from(earlier.local)].announced;
        let has_it = |view: &View| {
            let is_past = |local| epoch < view.acquired.get(key(earlier.group, local));
            is_past(earlier.local) || is_past(WHOLE_GROUP)
        };
        is_announced || has_it(&self.threads[usize::from(local)].view) || has_it(&self.common)
    }
}
