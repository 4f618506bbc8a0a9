//! Proves that groups which run at the same time leave one another alone, and can take back what they wrote.
//!
//! Each word has a claim: who has touched it, and how. Threads may share a word only if all of them read it, or
//! all write one value to it, or all are atomic. That is stricter than what counts as a race, and whether it holds
//! does not depend on who comes first.

use std::sync::{Mutex, MutexGuard};

use warpweft_backend::{Bytes, lock};

use super::Memory;
use crate::check::Budget;
use crate::run::{Flow, Stop};

/// The words that one lock covers.
const PAGE: usize = 256;

pub const READ: u64 = 1;
pub const WRITE: u64 = 2;
pub const ATOMIC: u64 = 4;

/// From the low bits up, a claim is: the kinds of access since the word was last ordered, and those of the whole
/// launch; whether several threads made the former, and several groups the latter; the last one's [`Claimant::id`].
const KINDS: u64 = 7;
const KIND_BITS: u32 = 3;
const MANY_THREADS: u64 = 1 << 6;
const MANY_GROUPS: u64 = 1 << 7;
const LOCAL_SHIFT: u32 = 8;
const PHASE_SHIFT: u32 = 18;
const GROUP_SHIFT: u32 = 32;

/// A phase counts its group's barriers. Those past this one order nothing here.
pub const LAST_PHASE: u64 = (1 << (GROUP_SHIFT - PHASE_SHIFT)) - 1;

/// A subgroup that is about to touch words.
#[derive(Clone, Copy)]
pub struct Claimant {
    /// The group, the phase and the local index of lane 0, each in its place in a claim.
    id: u64,
    kind: u64,
    /// The phase after the last barrier that orders this memory.
    ordered: u64,
}

impl Claimant {
    #[inline]
    pub fn new(group: u32, first: u16, kind: u64, phase: u64, ordered: u64) -> Self {
        let id = u64::from(group) << GROUP_SHIFT | phase << PHASE_SHIFT | u64::from(first) << LOCAL_SHIFT;
        Self { id, kind, ordered }
    }

    /// Adds an access to a claim, and returns whether the word can be shared like that.
    #[inline(always)]
    fn claim(self, claim: &mut u64, lane: usize, has_changed: bool) -> bool {
        let (id, old) = (self.id.wrapping_add((lane as u64) << LOCAL_SHIFT), *claim);
        if old == 0 {
            *claim = id | self.kind << KIND_BITS | self.kind;
            return true;
        }
        let (mut recent, ever) = (old & KINDS, old >> KIND_BITS & KINDS);
        let mut many = old & (MANY_THREADS | MANY_GROUPS);
        let (then, now) = (old >> PHASE_SHIFT & LAST_PHASE, id >> PHASE_SHIFT & LAST_PHASE);
        if old >> GROUP_SHIFT != id >> GROUP_SHIFT {
            many |= MANY_GROUPS;
        } else if then < self.ordered || (recent == READ && then < now) {
            (recent, many) = (0, many & MANY_GROUPS);
        } else if (old ^ id) >> LOCAL_SHIFT & ((1 << (PHASE_SHIFT - LOCAL_SHIFT)) - 1) != 0 {
            many |= MANY_THREADS;
        }
        // A second value makes the kinds mixed.
        let overwrites = if has_changed { self.kind & WRITE } else { 0 };
        let recent = recent | self.kind | (recent & overwrites) >> 1;
        let ever = ever | self.kind | (ever & overwrites) >> 1;
        *claim = id | many | ever << KIND_BITS | recent;
        (many & MANY_THREADS == 0 || recent == self.kind) && (many & MANY_GROUPS == 0 || ever == self.kind)
    }
}

/// Both parts are empty until they are needed.
#[derive(Default)]
struct Page {
    claims: Box<[u64]>,
    /// What the page held before it was first written: one number for each of its [pieces](Claims::pieces).
    saved: Box<[u64]>,
}

/// The claims on one memory.
pub struct Claims<'a> {
    memory: &'a Memory<'a>,
    /// A word has two to the power of this many bytes.
    shift: u32,
    pages: Vec<Mutex<Page>>,
}

impl<'a> Claims<'a> {
    pub fn new(memory: &'a Memory<'a>) -> Option<Self> {
        let shift = memory.word_size.trailing_zeros();
        let (mut pages, count) = (Vec::new(), memory.size.div_ceil(PAGE << shift));
        pages.try_reserve_exact(count).ok()?;
        pages.resize_with(count, Mutex::default);
        Some(Self { memory, shift, pages })
    }

    /// Calls `visit` with scalars that cover a page, in each binding that may write it: their offsets and sizes.
    #[inline]
    fn pieces(&self, page: usize, mut visit: impl FnMut(&Bytes, usize, usize)) {
        let (start, end) = ((page * PAGE) << self.shift, ((page + 1) * PAGE) << self.shift);
        for &(shift, bytes) in &self.memory.written {
            let [mut offset, end] = [start, end].map(|byte| byte.saturating_sub(shift).min(bytes.size()));
            while offset + 8 <= end {
                visit(bytes, offset, 8);
                offset += 8;
            }
            (offset..end).for_each(|offset| visit(bytes, offset, 1));
        }
    }

    /// Takes back every write.
    pub fn restore(&self) {
        for (index, page) in self.pages.iter().enumerate() {
            let mut saved = std::mem::take(&mut *lock(page)).saved.into_iter();
            if saved.len() > 0 {
                self.pieces(index, |bytes, offset, size| {
                    bytes.store(offset, size, saved.next().unwrap_or_default())
                });
            }
        }
    }

    pub fn cursor<'c>(&'c self, writes: bool, budget: &'c mut Budget) -> Cursor<'c> {
        Cursor {
            claims: self,
            writes,
            budget,
            index: usize::MAX,
            page: None,
        }
    }
}

/// Holds the lock of one page at a time.
pub struct Cursor<'c> {
    claims: &'c Claims<'c>,
    writes: bool,
    budget: &'c mut Budget,
    index: usize,
    page: Option<MutexGuard<'c, Page>>,
}

impl Cursor<'_> {
    #[inline(never)]
    fn turn_to(&mut self, index: usize) -> Flow {
        self.page = None;
        self.index = index;
        let page = self.page.insert(lock(&self.claims.pages[index]));
        if page.claims.is_empty() {
            let mut claims = self.budget.vector(PAGE)?;
            claims.resize(PAGE, 0);
            page.claims = claims.into();
        }
        if self.writes && page.saved.is_empty() {
            let mut count = 0;
            self.claims.pieces(index, |_, _, _| count += 1);
            let mut saved = self.budget.vector(count)?;
            self.claims
                .pieces(index, |bytes, offset, size| saved.push(bytes.load(offset, size)));
            page.saved = saved.into();
        }
        Ok(())
    }

    /// The claims on a scalar, which is then this cursor's to read or write until it is asked for another.
    #[inline(always)]
    pub fn reach(&mut self, offset: usize, size: usize) -> Flow<&mut [u64]> {
        let (word, count) = (offset >> self.claims.shift, size >> self.claims.shift);
        if word / PAGE != self.index {
            self.turn_to(word / PAGE)?;
        }
        match self.page.as_deref_mut() {
            Some(page) if word % PAGE + count <= PAGE => Ok(&mut page.claims[word % PAGE..][..count]),
            _ => Err(Stop::Conflict),
        }
    }

    /// Makes an access by `transfer`, which says whether it has changed the scalar.
    #[inline(always)]
    pub fn access(
        &mut self,
        claimant: Claimant,
        lane: usize,
        (offset, size): (usize, usize),
        transfer: impl FnOnce() -> bool,
    ) -> Flow {
        let claims = self.reach(offset, size)?;
        let has_changed = transfer();
        for claim in claims {
            if !claimant.claim(claim, lane, has_changed) {
                return Err(Stop::Conflict);
            }
        }
        Ok(())
    }
}
