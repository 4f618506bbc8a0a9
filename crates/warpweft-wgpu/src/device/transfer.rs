//! Uploads, fills and copies of any bytes. wgpu moves only whole words between different buffers, so a
//! kernel does the rest.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use warpweft_backend::{Pending, Result, lock};
use warpweft_ir::{Extent, Grid, Scalar};

use super::Gpu;
use super::batch::Batch;
use super::helpers::Helper;
use super::launch::Operands;
use super::staging::{CHUNK_SIZE, Download};

/// The chunks of a download that are on their way at once.
const CHUNKS_AHEAD: usize = 3;

impl Gpu {
    pub(super) fn upload(&self, to: &wgpu::Buffer, offset: u64, bytes: &[u8]) -> Result<()> {
        let [head, words, tail] = split_at_words(offset..offset + bytes.len() as u64);
        let part =
            |range: &Range<u64>| &bytes[(range.start - offset) as usize..(range.end - offset) as usize];
        let batch = &mut lock(&self.batch);
        batch.upload(to, words.start, part(&words))?;
        [head, tail]
            .into_iter()
            .try_for_each(|edge| self.fill(batch, to, edge.clone(), part(&edge)))
    }

    /// A large range is kept on the device as it is now, and fetched in chunks once it is waited for.
    pub(super) fn start_download(
        &self,
        from: &wgpu::Buffer,
        range: Range<u64>,
    ) -> Result<Box<dyn Pending<Vec<u8>>>> {
        let size = range.end - range.start;
        if size <= CHUNK_SIZE {
            return Ok(Box::new(lock(&self.batch).download(from, range)?));
        }
        let buffer = self.storage(size)?;
        self.copy(from, range, &buffer, 0)?;
        Ok(Box::new(Snapshot {
            first_word: lock(&self.batch).download(&buffer, 0..4)?,
            batch: self.batch.clone(),
            buffer,
            size,
        }))
    }

    pub(super) fn fill(
        &self,
        batch: &mut Batch,
        to: &wgpu::Buffer,
        range: Range<u64>,
        pattern: &[u8],
    ) -> Result<()> {
        if range.is_empty() {
            return Ok(());
        }
        let [head, words, tail] = split_at_words(range.clone());
        let is_zero = pattern.iter().all(|&byte| byte == 0);
        if is_zero && !words.is_empty() {
            batch
                .encoder()
                .clear_buffer(to, words.start, Some(words.end - words.start));
            batch.count((words.end - words.start) / 4)?;
        }
        // Four patterns are whole words. They are rotated to start where the destination's words do.
        let period = 4 * pattern.len() as u64;
        let skipped = (words.start - range.start) as usize;
        let rotated: Vec<_> = pattern
            .iter()
            .copied()
            .cycle()
            .skip(skipped)
            .take(period as usize)
            .collect();
        let parts = [head, tail, if is_zero { 0..0 } else { words.clone() }];
        if parts.iter().all(Range::is_empty) {
            return Ok(());
        }
        let from = if period <= self.scratch.size() {
            self.scratch.clone()
        } else {
            self.storage(period)?
        };
        batch.upload(&from, 0, &rotated)?;
        parts
            .into_iter()
            .filter(|part| !part.is_empty())
            .try_for_each(|part| {
                let phase = (part.start + period - words.start) % period;
                self.repeat(batch, &from, 0..period, phase, to, part)
            })
    }

    pub(super) fn copy(
        &self,
        from: &wgpu::Buffer,
        range: Range<u64>,
        to: &wgpu::Buffer,
        offset: u64,
    ) -> Result<()> {
        let batch = &mut lock(&self.batch);
        for part in split_at_words(offset..offset + (range.end - range.start)) {
            let (start, size) = (range.start + (part.start - offset), part.end - part.start);
            if from != to && size > 0 && (start | part.start | size).is_multiple_of(4) {
                batch
                    .encoder()
                    .copy_buffer_to_buffer(from, start, to, part.start, size);
                batch.count(size / 4)?;
            } else {
                self.repeat(batch, from, start..start + size, 0, to, part)?;
            }
        }
        Ok(())
    }

    /// Repeats the bytes `source`, starting `phase` bytes in, over the bytes `destination`.
    fn repeat(
        &self,
        batch: &mut Batch,
        from: &wgpu::Buffer,
        source: Range<u64>,
        phase: u64,
        to: &wgpu::Buffer,
        destination: Range<u64>,
    ) -> Result<()> {
        if destination.is_empty() {
            return Ok(());
        }
        let size = destination.end - destination.start;
        let numbers = [destination.start, source.start, phase, source.end - source.start];
        let is_in_words = size.is_multiple_of(4) && numbers.iter().all(|number| number.is_multiple_of(4));
        let element = if is_in_words { Scalar::U32 } else { Scalar::U8 };
        let in_elements = |bytes: u64| bytes as u32 / element.size();

        let program = self.helper(Helper::Repeat {
            element,
            within_one_buffer: from == to,
        })?;
        let grid = Grid::of_threads([in_elements(size), 1, 1]);
        let variant = program.0.guess(Some(&grid))?;
        let uniforms = numbers.map(|number| in_elements(number).to_le_bytes());
        let operands = Operands {
            slots: &[
                (from, &Extent::buffer(from.size())),
                (to, &Extent::buffer(to.size())),
            ],
            uniforms: uniforms.as_flattened(),
        };
        self.queue(batch, &variant, &grid, operands)
    }
}

pub(super) fn download(
    batch: &Mutex<Batch>,
    from: &wgpu::Buffer,
    offset: u64,
    bytes: &mut [u8],
) -> Result<()> {
    let finish =
        |(download, chunk): (Download, &mut [u8])| download.with_bytes(|found| chunk.copy_from_slice(found));
    let mut ahead = VecDeque::new();
    for (chunk, start) in bytes
        .chunks_mut(CHUNK_SIZE as usize)
        .zip((offset..).step_by(CHUNK_SIZE as usize))
    {
        if ahead.len() == CHUNKS_AHEAD {
            ahead.pop_front().map(finish).transpose()?;
        }
        let download = lock(batch).download(from, start..start + chunk.len() as u64)?;
        ahead.push_back((download, chunk));
    }
    ahead.into_iter().try_for_each(finish)
}

struct Snapshot {
    batch: Arc<Mutex<Batch>>,
    buffer: wgpu::Buffer,
    size: u64,
    /// It arrives once the snapshot has been taken.
    first_word: Download,
}

impl Pending<Vec<u8>> for Snapshot {
    fn is_ready(&mut self) -> bool {
        self.first_word.has_arrived()
    }

    fn wait(self: Box<Self>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size as usize];
        download(&self.batch, &self.buffer, 0, &mut bytes)?;
        Ok(bytes)
    }
}

/// The bytes before the first whole word of a range, its whole words, and the bytes after them.
fn split_at_words(range: Range<u64>) -> [Range<u64>; 3] {
    let start = range.start.next_multiple_of(4).min(range.end);
    let end = (range.end / 4 * 4).max(start);
    [range.start..start, start..end, end..range.end]
}
