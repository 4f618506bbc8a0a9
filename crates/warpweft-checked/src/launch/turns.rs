//! Hands out batches of groups, and keeps track of the oldest one that is not over.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};

use warpweft_backend::lock;

use crate::run::{Flow, Stop};

/// `T` is what a batch leaves to be done once those before it are over.
pub struct Turns<T> {
    count: u64,
    state: Mutex<State<T>>,
    has_moved: Condvar,
    is_abandoned: AtomicBool,
}

struct State<T> {
    next: u64,
    /// The batch whose turn it is.
    oldest: u64,
    /// What later ones have left.
    finished: BTreeMap<u64, T>,
    workers: usize,
    waiters: usize,
}

impl<T> Turns<T> {
    pub fn new(count: u64) -> Self {
        let state = State {
            next: 0,
            oldest: 0,
            finished: BTreeMap::new(),
            workers: 0,
            waiters: 0,
        };
        Self {
            count,
            state: Mutex::new(state),
            has_moved: Condvar::new(),
            is_abandoned: AtomicBool::new(false),
        }
    }

    /// One more worker will take batches until it gets none.
    pub fn join(&self) {
        lock(&self.state).workers += 1;
    }

    /// The next batch, if there is one. A worker that would rather retire gets none, unless it is the last.
    pub fn take(&self, would_retire: bool) -> Option<u64> {
        let state = &mut *lock(&self.state);
        if state.next == self.count || (would_retire && state.workers > 1) {
            state.workers -= 1;
            return None;
        }
        state.next += 1;
        Some(state.next - 1)
    }

    /// How many batches before this one are not over.
    pub fn lead_of(&self, batch: u64) -> u64 {
        batch - lock(&self.state).oldest
    }

    pub fn wait_for_turn(&self, batch: u64) -> Flow {
        let mut state = lock(&self.state);
        state.waiters += 1;
        while state.oldest != batch && self.may_go_on().is_ok() {
            state = self.has_moved.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.waiters -= 1;
        self.may_go_on()
    }

    /// Ends a batch, and calls `commit` with what each has left whose turn has now come.
    pub fn finish(&self, batch: u64, left: T, mut commit: impl FnMut(T) -> Flow) -> Flow {
        let state = &mut *lock(&self.state);
        state.finished.insert(batch, left);
        while let Some(left) = state.finished.remove(&state.oldest) {
            commit(left)?;
            state.oldest += 1;
        }
        if state.waiters > 0 {
            self.has_moved.notify_all();
        }
        Ok(())
    }

    pub fn abandon(&self) {
        let _state = lock(&self.state);
        self.is_abandoned.store(true, Ordering::Relaxed);
        self.has_moved.notify_all();
    }

    #[inline]
    pub fn may_go_on(&self) -> Flow {
        match self.is_abandoned.load(Ordering::Relaxed) {
            true => Err(Stop::Conflict),
            false => Ok(()),
        }
    }
}
