//! MPI's calls, for messages of any size.

use std::cell::{Cell, OnceCell};
use std::fmt;
use std::io::Write;

use mpi::topology::{Process, SimpleCommunicator};
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Root, Source};

use crate::{Reducible, Reduction, Result};

pub(crate) const ROOT: usize = 0;

/// The most bytes in one message, since MPI counts them in an `int`.
pub(crate) const MESSAGE_SIZE: usize = 32 << 20;

/// The bytes of the description of a collective call.
const DESCRIPTION_SIZE: usize = 128;

pub(crate) struct World {
    communicator: SimpleCommunicator,
    /// Why this rank left a collective call half done, if it has.
    failure: OnceCell<String>,
    /// Whether a collective call is under way, whose callback might start another.
    is_busy: Cell<bool>,
}

impl World {
    pub(crate) fn new(communicator: SimpleCommunicator) -> Self {
        Self {
            communicator,
            failure: OnceCell::new(),
            is_busy: Cell::new(false),
        }
    }

    pub(crate) fn rank(&self) -> usize {
        self.communicator.rank() as usize
    }

    pub(crate) fn ranks(&self) -> usize {
        self.communicator.size() as usize
    }

    fn peer(&self, rank: usize) -> Process<'_> {
        self.communicator.process_at_rank(rank as i32)
    }

    /// Ends every rank.
    pub(crate) fn abort(&self, reason: impl fmt::Display) -> ! {
        // One write, so that the messages of several ranks do not mix.
        let message = format!("error on rank {} of {}: {reason}\n", self.rank(), self.ranks());
        std::io::stdout().flush().ok();
        std::io::stderr().write_all(message.as_bytes()).ok();
        self.communicator.abort(1)
    }

    /// Ends the job unless the neighbouring ranks are making the same call, where MPI would hang.
    ///
    /// If any two ranks differ then two neighbours do, so no rank has to wait for all the others.
    pub(crate) fn agree(&self, call: fmt::Arguments<'_>) {
        if let Some(failure) = self.failure.get() {
            self.abort(failure);
        }
        if self.is_busy.get() {
            self.abort(format_args!(
                "it has come to {call} inside another collective call"
            ));
        }
        let mut own = [b' '; DESCRIPTION_SIZE];
        // What does not fit is left out on every rank alike.
        own.as_mut_slice().write_fmt(call).ok();
        let neighbours = (self.rank().saturating_sub(1)..self.ranks().min(self.rank() + 2))
            .filter(|&rank| rank != self.rank());
        let mut theirs = [[0; DESCRIPTION_SIZE]; 2];
        self.exchange(
            neighbours.clone().map(|rank| (rank, &own[..])),
            neighbours
                .clone()
                .zip(theirs.iter_mut().map(|text| &mut text[..])),
        );
        if let Some((rank, other)) = neighbours.zip(&theirs).find(|(_, other)| **other != own) {
            let other = String::from_utf8_lossy(other);
            self.abort(format_args!(
                "it has come to {call}, but rank {rank} to {}",
                other.trim_end()
            ));
        }
    }

    /// Agrees on a call, and then does `work`. If that fails, the other ranks still expect its messages and would
    /// take those of the next call for them, so there can be no next call.
    pub(crate) fn collective(
        &self,
        call: fmt::Arguments<'_>,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        self.agree(call);
        self.is_busy.set(true);
        let outcome = work();
        self.is_busy.set(false);
        outcome.inspect_err(|error| {
            self.failure
                .get_or_init(|| format!("it cannot go on after {call} failed: {error}"));
        })
    }

    /// Sends and receives all at once, so that the order of the ranks does not matter.
    pub(crate) fn exchange<'a>(
        &self,
        outgoing: impl Iterator<Item = (usize, &'a [u8])>,
        incoming: impl Iterator<Item = (usize, &'a mut [u8])>,
    ) {
        mpi::request::scope(|scope| {
            let mut requests = Vec::new();
            for (rank, bytes) in incoming {
                let peer = self.peer(rank);
                requests.extend(
                    bytes
                        .chunks_mut(MESSAGE_SIZE)
                        .map(|part| peer.immediate_receive_into(scope, part)),
                );
            }
            for (rank, bytes) in outgoing {
                let peer = self.peer(rank);
                requests.extend(
                    bytes
                        .chunks(MESSAGE_SIZE)
                        .map(|part| peer.immediate_send(scope, part)),
                );
            }
            requests
                .into_iter()
                .for_each(|request| request.wait_without_status());
        });
    }

    pub(crate) fn send(&self, rank: usize, bytes: &[u8]) {
        bytes
            .chunks(MESSAGE_SIZE)
            .for_each(|part| self.peer(rank).send(part));
    }

    pub(crate) fn receive(&self, rank: usize, bytes: &mut [u8]) {
        for part in bytes.chunks_mut(MESSAGE_SIZE) {
            self.peer(rank).receive_into(part);
        }
    }

    pub(crate) fn barrier(&self) {
        self.communicator.barrier();
    }

    pub(crate) fn broadcast(&self, bytes: &mut [u8]) {
        bytes
            .chunks_mut(MESSAGE_SIZE)
            .for_each(|part| self.peer(ROOT).broadcast_into(part));
    }

    pub(crate) fn all_reduce<T: Reducible>(&self, values: &mut [T], reduction: Reduction) {
        for part in values.chunks_mut(MESSAGE_SIZE / size_of::<T>()) {
            let own = part.to_vec();
            self.communicator
                .all_reduce_into(&own[..], part, reduction.operation());
        }
    }
}
