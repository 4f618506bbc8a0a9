//! The exchange of halos.

use std::ops::Range;

use warpweft::{Device, Pinned};

use crate::{Result, Rows, Slab};

/// Host memory for halos on their way, which all the slabs of a job share. It is kept, since pinning is slow,
/// and so is the first touch of each new page.
#[derive(Default)]
pub(crate) struct Staging(Option<Pinned<u8>>);

impl Staging {
    fn bytes(&mut self, device: &Device, size: usize) -> Result<&mut [u8]> {
        let large_enough = self.0.take().filter(|memory| memory.len() >= size);
        let memory = large_enough.map_or_else(|| device.pinned(size), Ok)?;
        Ok(&mut self.0.insert(memory)[..size])
    }
}

/// Rows that go to another rank, or come from it.
struct Link {
    peer: usize,
    rows: Range<usize>,
}

impl<R: Rows> Slab<'_, R> {
    /// Copies into each rank's halo the rows that their owners have now. Collective, though a rank waits
    /// only for its neighbours.
    pub fn exchange_halos(&self) -> Result<()> {
        self.collective("a halo exchange", || {
            let sent = self.links(self.owned(), |peer| self.held_by(peer));
            let received = self.links(self.held(), |peer| self.owned_by(peer));
            let size_of = |link: &Link| link.rows.len() * self.row_size;

            let mut staging = self.job.staging.borrow_mut();
            let total = sent.iter().chain(&received).map(size_of).sum();
            let mut unused = staging.bytes(self.job.device(), total)?;
            let mut place = |link: &Link| {
                let bytes = unused.split_off_mut(..size_of(link));
                (link.peer, bytes.expect("the total counts every link"))
            };
            let mut outgoing: Vec<_> = sent.iter().map(&mut place).collect();
            let mut incoming: Vec<_> = received.iter().map(&mut place).collect();

            for (link, (_, bytes)) in sent.iter().zip(&mut outgoing) {
                self.read(link.rows.clone(), bytes)?;
            }
            self.job.world.exchange(
                outgoing.iter().map(|(peer, bytes)| (*peer, &**bytes)),
                incoming.iter_mut().map(|(peer, bytes)| (*peer, &mut **bytes)),
            );
            for (link, (_, bytes)) in received.iter().zip(&incoming) {
                self.write(link.rows.clone(), bytes)?;
            }
            Ok(())
        })
    }

    /// What `own` has in common with the rows of each other rank.
    fn links(&self, own: Range<usize>, rows_of: impl Fn(usize) -> Range<usize>) -> Vec<Link> {
        let peers = (0..self.job.ranks()).filter(|&peer| peer != self.job.rank());
        let link = |peer| {
            let theirs = rows_of(peer);
            let rows = own.start.max(theirs.start)..own.end.min(theirs.end);
            (!rows.is_empty()).then_some(Link { peer, rows })
        };
        peers.filter_map(link).collect()
    }
}
