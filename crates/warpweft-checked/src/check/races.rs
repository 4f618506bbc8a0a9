//! Finds data races, from a short history of every word of memory.
//!
//! Whether two accesses are [ordered](Order) depends on the program and not on the schedule, so a race is found
//! even though threads take turns.

use std::ops::Range;

use rustc_hash::FxHashMap;
use warpweft_backend::Result;
use warpweft_ir::Space;

use super::budget::Budget;
use super::order::{Epoch, Order};
use super::{Sweep, Verb};
use crate::decode::Site;

/// Histories are kept in pages of this many, made on first use.
const PAGE: usize = 1024;

/// An access, or none if it is zero. From the low bits up: whether it changed the word, whether it is atomic, its
/// verb, its site, its thread's local index, and its epoch.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    /// A write of what was there already disturbs no reader.
    const CHANGED: u64 = 1;
    const ATOMIC: u64 = 2;
    /// In [`History::write`], which is never atomic, the same bit says that [`Shadow::repeats`] may have more.
    const REPEATED: u64 = Self::ATOMIC;
    const VERB_SHIFT: u32 = 2;
    const SITE_SHIFT: u32 = 4;
    const LOCAL_SHIFT: u32 = Self::SITE_SHIFT + Site::BITS;
    const EPOCH_SHIFT: u32 = Self::LOCAL_SHIFT + crate::MAX_GROUP_THREADS.ilog2();
    pub const LAST_EPOCH: Epoch = u64::MAX >> Self::EPOCH_SHIFT;

    /// For lane 0, if it changes nothing.
    #[inline]
    pub fn new(sweep: &Sweep<'_>, now: Epoch) -> Self {
        Self(
            now << Self::EPOCH_SHIFT
                | u64::from(sweep.first.local) << Self::LOCAL_SHIFT
                | u64::from(sweep.site) << Self::SITE_SHIFT
                | (sweep.verb as u64) << Self::VERB_SHIFT
                | if sweep.is_atomic { Self::ATOMIC } else { 0 },
        )
    }

    #[inline(always)]
    pub fn in_lane(self, lane: usize, has_changed: bool) -> Self {
        Self(self.0.wrapping_add((lane as u64) << Self::LOCAL_SHIFT) | u64::from(has_changed))
    }

    #[inline(always)]
    pub fn epoch(self) -> Epoch {
        self.0 >> Self::EPOCH_SHIFT
    }

    #[inline(always)]
    pub fn local(self) -> u16 {
        ((self.0 >> Self::LOCAL_SHIFT) % u64::from(crate::MAX_GROUP_THREADS)) as u16
    }

    pub fn site(self) -> Site {
        (self.0 >> Self::SITE_SHIFT) as Site
    }

    #[inline(always)]
    pub fn verb(self) -> Verb {
        Verb::ALL[(self.0 >> Self::VERB_SHIFT) as usize % Verb::ALL.len()]
    }

    #[inline(always)]
    pub fn is_read(self) -> bool {
        !self.has(Self::CHANGED) && self.verb() != Verb::Write
    }

    #[inline(always)]
    fn has(self, flag: u64) -> bool {
        self.0 & flag != 0
    }

    #[inline(always)]
    fn exists(self) -> bool {
        self.0 != 0
    }

    /// Whether there is no such access, or it lies in one of these epochs.
    #[inline(always)]
    fn is_within(self, epochs: &Range<Epoch>) -> bool {
        (self.0 == 0) | ((self.epoch() >= epochs.start) & (self.epoch() < epochs.end))
    }
}

#[derive(Clone, Copy, Default)]
struct History {
    /// The last plain write that changed the word, or else the first that did not.
    write: Stamp,
    /// The other accesses since then. Of many unordered ones two are enough: no thread made both.
    others: [Stamp; 2],
}

const _: () = assert!(size_of::<History>() == 24);

/// The histories of one memory.
pub struct Shadow {
    /// A word has two to the power of this many bytes: the smallest scalar that the kernel moves here.
    shift: u32,
    space: Space,
    pages: Vec<Option<Box<[History; PAGE]>>>,
    /// The running group's writes that have stored a word's value again, and are not ordered after the first.
    repeats: FxHashMap<usize, Vec<Stamp>>,
    budget: Budget,
}

impl Shadow {
    pub fn new(word_size: u32, space: Space) -> Self {
        Self {
            shift: word_size.trailing_zeros(),
            space,
            pages: Vec::new(),
            repeats: FxHashMap::default(),
            budget: Budget::new(),
        }
    }

    pub fn space(&self) -> Space {
        self.space
    }

    pub fn begin_group(&mut self) {
        self.repeats.clear();
    }

    /// Records an access to a scalar if that is quick to do and no race. `settled` is [`Order::settled`].
    #[inline(always)]
    pub fn record_simple(
        &mut self,
        settled: &Range<Epoch>,
        offset: usize,
        size: usize,
        stamp: Stamp,
    ) -> bool {
        let word = offset >> self.shift;
        let (Some(Some(page)), 1) = (self.pages.get_mut(word / PAGE), size >> self.shift) else {
            return false;
        };
        let history = &mut page[word % PAGE];
        let (write, [first, second]) = (history.write, history.others);
        let is_past = |earlier: Stamp| {
            earlier.is_within(settled) || (earlier.local() == stamp.local() && earlier.epoch() >= settled.end)
        };
        let flags = Stamp::CHANGED | Stamp::ATOMIC;
        if !is_past(write) || (write.0 | first.0 | second.0) & Stamp::ATOMIC != 0 {
            return false;
        }
        match stamp.0 & flags {
            0 if stamp.is_read() || write.exists() => history.others[usize::from(!is_past(first))] = stamp,
            Stamp::CHANGED if is_past(first) && is_past(second) => *history = History::after(stamp),
            _ => return false,
        }
        true
    }

    /// Records an access to a scalar, and returns an earlier one that races with it.
    pub fn record(
        &mut self,
        order: &Order,
        offset: usize,
        size: usize,
        stamp: Stamp,
    ) -> Result<Option<Stamp>> {
        let mut race = None;
        for word in offset >> self.shift..(offset + size) >> self.shift {
            race = race.or(self.record_word(order, word, stamp)?);
        }
        Ok(race)
    }

    /// Histories take many times the memory that they describe, so there may be no room for them.
    #[cold]
    fn add_page(&mut self, index: usize) -> Result<()> {
        let (missing, mut page) = (
            (index + 1).saturating_sub(self.pages.len()),
            self.budget.vector(PAGE)?,
        );
        self.pages
            .try_reserve(missing)
            .map_err(|_| self.budget.exhausted())?;
        self.pages.resize(self.pages.len() + missing, None);
        page.resize(PAGE, History::default());
        self.pages[index] = page.try_into().ok();
        Ok(())
    }

    #[inline]
    fn record_word(&mut self, order: &Order, word: usize, stamp: Stamp) -> Result<Option<Stamp>> {
        let Some(Some(page)) = self.pages.get_mut(word / PAGE) else {
            self.add_page(word / PAGE)?;
            return self.record_word(order, word, stamp);
        };
        let (history, space) = (&mut page[word % PAGE], self.space);
        let is_unordered = |earlier: Stamp| earlier.exists() && !order.orders(space, earlier, stamp.local());
        let is_repeated = history.write.has(Stamp::REPEATED);
        let repeats = is_repeated.then(|| self.repeats.get(&word)).flatten();
        let race = history.conflict(stamp, repeats.map_or(&[], Vec::as_slice), is_unordered);

        let is_plain_write = stamp.verb() == Verb::Write && !stamp.has(Stamp::ATOMIC);
        if is_plain_write && stamp.has(Stamp::CHANGED) {
            if is_repeated {
                self.repeats.remove(&word);
            }
            *history = History::after(stamp);
        } else if is_plain_write && !history.write.exists() {
            history.write = stamp;
        } else if is_plain_write && history.write.has(Stamp::CHANGED) && is_unordered(history.write) {
            history.write.0 |= Stamp::REPEATED;
            self.repeats.try_reserve(1).map_err(|_| self.budget.exhausted())?;
            let repeats = self.repeats.entry(word).or_default();
            repeats.try_reserve(1).map_err(|_| self.budget.exhausted())?;
            match repeats
                .iter()
                .rposition(|earlier| earlier.local() == stamp.local())
            {
                Some(position) => repeats[position] = stamp,
                None => repeats.push(stamp),
            }
        } else {
            history.keep(stamp, &order.settled(space), is_unordered);
        }
        Ok(race)
    }
}

impl History {
    #[inline(always)]
    fn after(write: Stamp) -> Self {
        Self {
            write,
            others: [Stamp(0); 2],
        }
    }

    /// An earlier access that races with `stamp`.
    #[inline]
    fn conflict(
        &self,
        stamp: Stamp,
        repeats: &[Stamp],
        is_unordered: impl Fn(Stamp) -> bool,
    ) -> Option<Stamp> {
        if stamp.has(Stamp::CHANGED) {
            if let Some(&write) = [&self.write]
                .into_iter()
                .chain(repeats)
                .find(|&&its| is_unordered(its))
            {
                return Some(write);
            }
        } else if stamp.verb() != Verb::Write && self.write.has(Stamp::CHANGED) && is_unordered(self.write) {
            // A reader that is ordered after any one of several equal writes sees their value.
            if repeats.iter().rev().all(|&repeat| is_unordered(repeat)) {
                return Some(self.write);
            }
        }
        let clashes = |other: Stamp| {
            other.0 & stamp.0 & Stamp::ATOMIC == 0 && (other.0 | stamp.0) & Stamp::CHANGED != 0
        };
        self.others
            .into_iter()
            .find(|&other| clashes(other) && is_unordered(other))
    }

    /// Makes room among the others for an access, if possible in place of one that can race with no more than it.
    #[inline]
    fn keep(&mut self, stamp: Stamp, settled: &Range<Epoch>, is_unordered: impl Fn(Stamp) -> bool) {
        let is_covered = |earlier: Stamp| {
            let is_as_strong =
                (earlier.0 ^ stamp.0) & Stamp::ATOMIC == 0 && earlier.0 & !stamp.0 & Stamp::CHANGED == 0;
            !earlier.exists() || (is_as_strong && !is_unordered(earlier))
        };
        let [first, second] = self.others;
        let takes_first = is_covered(first) || (first.is_within(settled) && !is_covered(second));
        self.others[usize::from(!takes_first)] = stamp;
    }
}
