//! One rank's part of a buffer or texture.

use std::any::type_name;
use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use warpweft::bytemuck::{self, Pod};
use warpweft::{Dimensions, Grid};

use crate::messages::{MESSAGE_SIZE, ROOT};
use crate::{Holds, Job, Result, Rows, Split};

/// One rank's rows of a buffer or texture, with copies of its neighbours' nearest rows: the halo.
///
/// Row numbers are always those of the whole. Data moves in pieces of whole rows, about 32 MiB at a time,
/// so no rank needs room for more than its own part.
pub struct Slab<'job, R> {
    pub(crate) job: &'job Job,
    pub(crate) number: u64,
    pub(crate) local: R,
    pub(crate) rows: usize,
    /// In bytes.
    pub(crate) row_size: usize,
    pub(crate) split: Split,
}

impl<R: Rows> Slab<'_, R> {
    /// What to give a kernel: a window, in which only the [held](Self::held) rows are in range.
    pub fn local(&self) -> &R {
        &self.local
    }

    /// The rows that this rank computes.
    pub fn owned(&self) -> Range<usize> {
        self.owned_by(self.job.rank())
    }

    /// This rank's own rows and its halo.
    pub fn held(&self) -> Range<usize> {
        self.held_by(self.job.rank())
    }

    /// This rank's part of a launch of exactly `threads`.
    ///
    /// The last axis that is given runs along the rows, with one thread or the same number for each.
    pub fn grid(&self, threads: impl Dimensions) -> Result<Grid> {
        let (counts, axis) = (threads.to_extent()?, threads.axis_count() - 1);
        let whole = counts.map(|count| count as usize);
        let (mut start, mut end, along, rows) = ([0; 3], whole, whole[axis], self.rows);
        if !along.is_multiple_of(rows) {
            return Err(
                format!("{along} threads along the last axis cannot be shared among {rows} rows").into(),
            );
        }
        let per_row = along.checked_div(rows).unwrap_or(0);
        (start[axis], end[axis]) = (self.owned().start * per_row, self.owned().end * per_row);
        Ok(Grid::threads(whole).range(start..end))
    }

    /// Copies into each rank's halo the rows that their owners have now. Collective, though a rank waits
    /// only for its neighbours.
    pub fn exchange_halos(&self) -> Result<()> {
        self.agree("a halo exchange");
        let overlap = |one: Range<usize>, other: Range<usize>| {
            Some(one.start.max(other.start)..one.end.min(other.end)).filter(|rows| !rows.is_empty())
        };
        let (mut outgoing, mut incoming, mut places) = (Vec::new(), Vec::new(), Vec::new());
        for peer in (0..self.job.ranks()).filter(|&peer| peer != self.job.rank()) {
            if let Some(rows) = overlap(self.owned(), self.held_by(peer)) {
                outgoing.push((peer, self.read(rows)?));
            }
            if let Some(rows) = overlap(self.held(), self.owned_by(peer)) {
                incoming.push((peer, vec![0; rows.len() * self.row_size]));
                places.push(rows);
            }
        }
        self.job.world.exchange(&outgoing, &mut incoming);
        places
            .into_iter()
            .zip(incoming)
            .try_for_each(|(rows, (_, bytes))| self.write(rows, &bytes))
    }

    /// Sets the held rows, halo included, to what `values_of` gives for each range of them. No message is sent.
    pub fn fill_with<T: Pod>(&self, mut values_of: impl FnMut(Range<usize>) -> Result<Vec<T>>) -> Result<()>
    where
        R: Holds<T>,
    {
        self.pieces(self.held()).try_for_each(|rows| {
            let values = values_of(rows.clone())?;
            self.write(rows.clone(), self.bytes_of(rows.len(), &values)?)
        })
    }

    /// Downloads this rank's own rows. No message is sent.
    pub fn read_owned<T: Pod>(&self) -> Result<Vec<T>>
    where
        R: Holds<T>,
    {
        let mut values = Vec::with_capacity(self.length_of::<T>(self.owned().len())?);
        for rows in self.pieces(self.owned()) {
            values.extend_from_slice(&values_in(&self.read(rows)?));
        }
        Ok(values)
    }

    /// Sets every rank's held rows from the root's `whole`. What other ranks pass is ignored. Collective.
    pub fn scatter<T: Pod>(&self, whole: &[T]) -> Result<()>
    where
        R: Holds<T>,
    {
        if self.job.is_root() {
            self.bytes_of(self.rows, whole)?;
        }
        let per_row = self.length_of::<T>(1)?;
        self.scatter_with(|rows| Ok(whole[rows.start * per_row..rows.end * per_row].to_vec()))
    }

    /// Sets every rank's held rows from what `values_of` gives on the root, a range at a time. Collective.
    pub fn scatter_with<T: Pod>(
        &self,
        mut values_of: impl FnMut(Range<usize>) -> Result<Vec<T>>,
    ) -> Result<()>
    where
        R: Holds<T>,
    {
        self.agree("a scatter");
        if !self.job.is_root() {
            return self
                .pieces(self.held())
                .try_for_each(|rows| self.write(rows.clone(), &self.receive(ROOT, &rows)));
        }
        self.fill_with(&mut values_of)?;
        for peer in 1..self.job.ranks() {
            for rows in self.pieces(self.held_by(peer)) {
                self.job
                    .world
                    .send(peer, self.bytes_of(rows.len(), &values_of(rows)?)?);
            }
        }
        Ok(())
    }

    /// The whole on the root, and none on the other ranks. Collective.
    pub fn gather<T: Pod>(&self) -> Result<Option<Vec<T>>>
    where
        R: Holds<T>,
    {
        let mut whole = Vec::new();
        whole.try_reserve_exact(if self.job.is_root() {
            self.length_of::<T>(self.rows)?
        } else {
            0
        })?;
        self.gather_with(|_, values| {
            whole.extend_from_slice(values);
            Ok(())
        })?;
        Ok(self.job.is_root().then_some(whole))
    }

    /// Gives `take` every row in order on the root, a range at a time, to write to a file, say. Collective.
    pub fn gather_with<T: Pod>(&self, mut take: impl FnMut(Range<usize>, &[T]) -> Result<()>) -> Result<()>
    where
        R: Holds<T>,
    {
        self.agree("a gather");
        self.length_of::<T>(1)?;
        if !self.job.is_root() {
            return self.pieces(self.owned()).try_for_each(|rows| {
                self.job.world.send(ROOT, &self.read(rows)?);
                Ok(())
            });
        }
        for peer in 0..self.job.ranks() {
            for rows in self.pieces(self.owned_by(peer)) {
                let bytes = if peer == ROOT {
                    self.read(rows.clone())?
                } else {
                    self.receive(peer, &rows)
                };
                take(rows, &values_in(&bytes))?;
            }
        }
        Ok(())
    }

    fn agree(&self, call: &str) {
        self.job
            .world
            .agree(format_args!("{call} of slab {}", self.number));
    }

    fn owned_by(&self, rank: usize) -> Range<usize> {
        self.split.owned(self.rows, rank, self.job.ranks())
    }

    fn held_by(&self, rank: usize) -> Range<usize> {
        self.split.held(self.rows, rank, self.job.ranks())
    }

    fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (step, end) = ((MESSAGE_SIZE / self.row_size.max(1)).max(1), rows.end);
        rows.step_by(step).map(move |start| start..end.min(start + step))
    }

    fn read(&self, rows: Range<usize>) -> Result<Vec<u8>> {
        let first = self.held().start;
        self.local
            .read_rows(rows.start - first..rows.end - first, self.row_size)
    }

    fn write(&self, rows: Range<usize>, bytes: &[u8]) -> Result<()> {
        let first = self.held().start;
        self.local
            .write_rows(rows.start - first..rows.end - first, self.row_size, bytes)
    }

    fn receive(&self, rank: usize, rows: &Range<usize>) -> Vec<u8> {
        let mut bytes = vec![0; rows.len() * self.row_size];
        self.job.world.receive(rank, &mut bytes);
        bytes
    }

    /// How many `T`s make this many rows.
    fn length_of<T>(&self, rows: usize) -> Result<usize> {
        match self.row_size.checked_rem(size_of::<T>()) {
            Some(0) => Ok(self.row_size / size_of::<T>() * rows),
            _ => Err(format!(
                "a row of {} bytes is not whole values of `{}`",
                self.row_size,
                type_name::<T>()
            )
            .into()),
        }
    }

    fn bytes_of<'a, T: Pod>(&self, rows: usize, values: &'a [T]) -> Result<&'a [u8]> {
        let (expected, given) = (self.length_of::<T>(rows)?, values.len());
        if given != expected {
            return Err(format!(
                "{rows} rows are {expected} values of `{}`, not {given}",
                type_name::<T>()
            )
            .into());
        }
        Ok(bytemuck::cast_slice(values))
    }
}

/// The bytes as values, copied only if they are not aligned for them.
fn values_in<T: Pod>(bytes: &[u8]) -> Cow<'_, [T]> {
    bytemuck::try_cast_slice(bytes).map_or_else(|_| bytemuck::pod_collect_to_vec(bytes).into(), Cow::Borrowed)
}

impl<R: Rows> fmt::Debug for Slab<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Slab(rows {:?} of {}, {})",
            self.owned(),
            self.rows,
            self.split
        )
    }
}
