//! One rank's part of a buffer or texture.

use std::any::type_name;
use std::fmt;
use std::ops::Range;

use warpweft::bytemuck::{self, Pod};
use warpweft::{Dimensions, Grid};

use crate::messages::{MESSAGE_SIZE, ROOT};
use crate::{AnyError, Error, Holds, Job, Result, Rows, Split};

/// One rank's rows of a buffer or texture, with copies of its neighbours' nearest rows: the halo.
///
/// Row numbers are always those of the whole. Rows are scattered and gathered about 32 MiB at a time, so no
/// rank needs room for more than its own part.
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
            return Err(Error::argument(format!(
                "{along} threads along the last axis cannot be shared among {rows} rows"
            )));
        }
        let per_row = along.checked_div(rows).unwrap_or(0);
        (start[axis], end[axis]) = (self.owned().start * per_row, self.owned().end * per_row);
        Ok(Grid::threads(whole).range(start..end))
    }

    /// Sets the held rows, halo included, to what `values_of` gives for each range of them. No message is sent.
    pub fn fill_with<T: Pod>(
        &self,
        mut values_of: impl FnMut(Range<usize>) -> Result<Vec<T>, AnyError>,
    ) -> Result<()>
    where
        R: Holds<T>,
    {
        self.local.check_bytes()?;
        self.pieces(self.held()).try_for_each(|rows| {
            let values = values_of(rows.clone()).map_err(Error::Callback)?;
            self.write(rows.clone(), self.bytes_of(rows.len(), &values)?)
        })
    }

    /// Downloads this rank's own rows. No message is sent.
    pub fn read_owned<T: Pod>(&self) -> Result<Vec<T>>
    where
        R: Holds<T>,
    {
        self.local.check_bytes()?;
        let mut values = self.zeroed(self.owned().len())?;
        if !values.is_empty() {
            self.read(self.owned(), bytemuck::cast_slice_mut(&mut values))?;
        }
        Ok(values)
    }

    /// Sets every rank's held rows from the root's `whole`. What other ranks pass is ignored. Collective.
    pub fn scatter<T: Pod>(&self, whole: &[T]) -> Result<()>
    where
        R: Holds<T>,
    {
        self.local.check_bytes()?;
        if self.job.is_root() {
            self.bytes_of(self.rows, whole)?;
        }
        let per_row = self.length_of::<T>(1)?;
        self.scatter_with(|rows| Ok(whole[rows.start * per_row..rows.end * per_row].to_vec()))
    }

    /// Sets every rank's held rows from what `values_of` gives on the root, a range at a time. Collective.
    pub fn scatter_with<T: Pod>(
        &self,
        mut values_of: impl FnMut(Range<usize>) -> Result<Vec<T>, AnyError>,
    ) -> Result<()>
    where
        R: Holds<T>,
    {
        self.local.check_bytes()?;
        self.collective("a scatter", || {
            if !self.job.is_root() {
                return self.pieces(self.held()).try_for_each(|rows| {
                    let mut bytes = self.zeroed(rows.len())?;
                    self.job.world.receive(ROOT, &mut bytes);
                    self.write(rows, &bytes)
                });
            }
            self.fill_with(&mut values_of)?;
            for peer in 1..self.job.ranks() {
                for rows in self.pieces(self.held_by(peer)) {
                    let values = values_of(rows.clone()).map_err(Error::Callback)?;
                    self.job.world.send(peer, self.bytes_of(rows.len(), &values)?);
                }
            }
            Ok(())
        })
    }

    /// The whole on the root, and none on the other ranks. Collective.
    pub fn gather<T: Pod>(&self) -> Result<Option<Vec<T>>>
    where
        R: Holds<T>,
    {
        self.local.check_bytes()?;
        let mut whole = self.zeroed(if self.job.is_root() { self.rows } else { 0 })?;
        let per_row = self.length_of::<T>(1)?;
        self.gather_with(|rows, values| {
            whole[rows.start * per_row..rows.end * per_row].copy_from_slice(values);
            Ok(())
        })?;
        Ok(self.job.is_root().then_some(whole))
    }

    /// Gives `take` every row in order on the root, a range at a time, to write to a file, say. Collective.
    pub fn gather_with<T: Pod>(
        &self,
        mut take: impl FnMut(Range<usize>, &[T]) -> Result<(), AnyError>,
    ) -> Result<()>
    where
        R: Holds<T>,
    {
        self.local.check_bytes()?;
        self.length_of::<T>(1)?;
        self.collective("a gather", || {
            let own = self.job.rank();
            let owners = if own == ROOT {
                0..self.job.ranks()
            } else {
                own..own + 1
            };
            for owner in owners {
                for rows in self.pieces(self.owned_by(owner)) {
                    let mut values = self.zeroed(rows.len())?;
                    let bytes = bytemuck::cast_slice_mut(&mut values);
                    if owner == own {
                        self.read(rows.clone(), bytes)?;
                    } else {
                        self.job.world.receive(owner, bytes);
                    }
                    if own == ROOT {
                        take(rows, &values).map_err(Error::Callback)?;
                    } else {
                        self.job.world.send(ROOT, bytes);
                    }
                }
            }
            Ok(())
        })
    }

    pub(crate) fn collective(&self, call: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.job
            .world
            .collective(format_args!("{call} of slab {}", self.number), work)
    }

    pub(crate) fn owned_by(&self, rank: usize) -> Range<usize> {
        self.split.owned(self.rows, rank, self.job.ranks())
    }

    pub(crate) fn held_by(&self, rank: usize) -> Range<usize> {
        self.split.held(self.rows, rank, self.job.ranks())
    }

    fn pieces(&self, rows: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let (step, end) = ((MESSAGE_SIZE / self.row_size.max(1)).max(1), rows.end);
        rows.step_by(step).map(move |start| start..end.min(start + step))
    }

    pub(crate) fn read(&self, rows: Range<usize>, bytes: &mut [u8]) -> Result<()> {
        let first = self.held().start;
        self.local
            .read_rows(rows.start - first..rows.end - first, self.row_size, bytes)
    }

    pub(crate) fn write(&self, rows: Range<usize>, bytes: &[u8]) -> Result<()> {
        let first = self.held().start;
        self.local
            .write_rows(rows.start - first..rows.end - first, self.row_size, bytes)
    }

    /// Room on the host for this many rows.
    fn zeroed<T: Pod>(&self, rows: usize) -> Result<Vec<T>> {
        let size = (rows * self.row_size) as u64;
        bytemuck::try_zeroed_vec(self.length_of::<T>(rows)?).map_err(|()| Error::OutOfMemory { size })
    }

    /// How many `T`s make this many rows.
    fn length_of<T>(&self, rows: usize) -> Result<usize> {
        match self.row_size.checked_rem(size_of::<T>()) {
            Some(0) => Ok(self.row_size / size_of::<T>() * rows),
            _ => Err(Error::argument(format!(
                "a row of {} bytes is not whole values of `{}`",
                self.row_size,
                type_name::<T>()
            ))),
        }
    }

    fn bytes_of<'a, T: Pod>(&self, rows: usize, values: &'a [T]) -> Result<&'a [u8]> {
        let (expected, given) = (self.length_of::<T>(rows)?, values.len());
        if given != expected {
            return Err(Error::argument(format!(
                "{rows} rows are {expected} values of `{}`, not {given}",
                type_name::<T>()
            )));
        }
        Ok(bytemuck::cast_slice(values))
    }
}

impl<R: Rows> fmt::Debug for Slab<'_, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Slab(rows {:?} of {}, {:?})",
            self.owned(),
            self.rows,
            self.split
        )
    }
}
