//! Stores of array elements that have several fields.
//!
//! When each lane writes one field of its own element, every instruction touches every sector of the warp's
//! elements, and the traffic is multiplied by the number of fields. So a warp that finds its elements to be
//! consecutive lays them out in shared memory, and writes them back as consecutive words.

use warpweft_ir::{Access, Bounds, Instruction, Kernel, Op, Scalar, Value};

use super::Writer;
use super::operand::Operand;

/// Larger elements would take too much shared memory.
const MAX_STRIDE: u32 = 64;
const MAX_GROUP_THREADS: u32 = 256;

/// Fewer store instructions than this cost less than the detour.
const MIN_PIECES: u32 = 3;

/// Consecutive stores to the 32-bit fields of one element of a buffer.
pub(super) struct Record<'a> {
    pub stores: &'a [Instruction],
    first: &'a Access,
    index: Value,
    stride: u32,
    /// Each word's place in the element.
    words: Vec<(u32, Value)>,
}

impl<'a> Record<'a> {
    /// The record that these instructions start with, if it is worth the detour.
    pub fn at_start_of(kernel: &Kernel, instructions: &'a [Instruction]) -> Option<Self> {
        let Op::Store(first, _) = &instructions.first()?.op else {
            return None;
        };
        let &[term] = &first.address.terms[..] else {
            return None;
        };
        kernel.resource(first.address.target.fixed()?).slot()?;
        let (mut words, mut pieces, mut count) = (Vec::new(), 0, 0);
        for instruction in instructions {
            let Op::Store(access, values) = &instruction.op else {
                break;
            };
            let (address, size) = (&access.address, 4 * values.len() as u32);
            let is_same_element = (address.target, &address.terms, access.bounds)
                == (first.address.target, &first.address.terms, first.bounds);
            let is_within = (0..=i64::from(term.stride) - i64::from(size)).contains(&address.offset);
            if !is_same_element
                || !is_within
                || access.element.size() != 4
                || access.coherent
                || address.offset % 4 != 0
            {
                break;
            }
            words.extend((address.offset as u32 / 4..).zip(values.iter().copied()));
            pieces += size.div_ceil(access.align);
            count += 1;
        }
        let suits = term.stride <= MAX_STRIDE
            && term.stride.is_multiple_of(4)
            && kernel.type_of(term.index) == Scalar::U32;
        (suits && pieces >= MIN_PIECES).then_some(Self {
            stores: &instructions[..count],
            first,
            index: term.index,
            stride: term.stride,
            words,
        })
    }
}

impl Writer<'_> {
    /// A kernel that has shared memory of its own keeps all of it.
    pub(super) fn can_stage_records(&self) -> bool {
        let threads = self.kernel.group_threads();
        self.storage.shared == 0 && threads.is_multiple_of(32) && threads <= MAX_GROUP_THREADS
    }

    pub(super) fn store_record(&mut self, record: &Record<'_>) {
        let (plain, end) = (self.new_place(), self.new_place());
        let [lanes, lane, start, first_start] = [(); 4].map(|()| self.temporary(Scalar::U32));
        let (test, index) = (self.temporary(Scalar::Bool), self.operand(record.index));
        emit!(self, "activemask.b32 {lanes}");
        emit!(self, "setp.ne.u32 {test}, {lanes}, -1");
        emit!(self, "@{test} bra {plain}");
        emit!(self, "and.b32 {lane}, %thread, 31");
        emit!(self, "sub.u32 {start}, {index}, {lane}");
        emit!(self, "shfl.sync.idx.b32 {first_start}, {start}, 0, 31, -1");
        emit!(self, "setp.eq.u32 {test}, {start}, {first_start}");
        // An index that has wrapped round is not consecutive.
        emit!(self, "setp.le.and.u32 {test}, {start}, {index}, {test}");
        if let Bounds::Guarded(guard) = record.first.bounds {
            let guard = self.operand(guard);
            emit!(self, "and.pred {test}, {test}, {guard}");
        }
        emit!(self, "vote.sync.all.pred {test}, {test}, -1");
        emit!(self, "@!{test} bra {plain}");
        self.store_together(record, lane, start);
        emit!(self, "bra {end}");
        self.mark(plain);
        record.stores.iter().for_each(|store| self.leaf(store));
        self.mark(end);
    }

    /// Writes the 32 elements from `start` on.
    fn store_together(&mut self, record: &Record<'_>, lane: Operand, start: Operand) {
        let Some(slot) = record
            .first
            .address
            .target
            .fixed()
            .and_then(|id| self.kernel.resource(id).slot())
        else {
            return self.refuse(&record.stores[0].op);
        };
        let [area, own, column, word, place] = [(); 5].map(|()| self.temporary(Scalar::U32));
        let [address, step] = [(); 2].map(|()| self.temporary(Scalar::U64));
        let (stride, is_written) = (record.stride, self.temporary(Scalar::Bool));
        self.record_size = self.record_size.max(stride);
        emit!(self, "mov.u32 {area}, records");
        emit!(self, "sub.u32 {own}, %thread, {lane}");
        emit!(self, "mad.lo.u32 {area}, {own}, %record_size, {area}");
        emit!(self, "mad.lo.u32 {own}, {lane}, {stride}, {area}");
        emit!(self, "mad.lo.u32 {column}, {lane}, 4, {area}");
        emit!(self, "mul.wide.u32 {address}, {start}, {stride}");
        emit!(self, "add.s64 {address}, {address}, %slot{slot}");
        emit!(self, "mul.wide.u32 {step}, {lane}, 4");
        emit!(self, "add.s64 {address}, {address}, {step}");
        let mut written = 0u32;
        for &(position, value) in &record.words {
            let value = self.operand(value);
            emit!(self, "st.shared.b32 [{own}+{}], {value}", 4 * position);
            written |= 1 << position;
        }
        // The two barriers also order the words that another lane writes among the owner's own accesses.
        emit!(self, "bar.warp.sync -1");
        for row in 0..stride / 4 {
            let is_partial = written.count_ones() < stride / 4;
            if is_partial {
                emit!(self, "add.u32 {place}, {lane}, {}", 32 * row);
                emit!(self, "rem.u32 {place}, {place}, {}", stride / 4);
                emit!(self, "bfe.u32 {place}, {written}, {place}, 1");
                emit!(self, "setp.ne.u32 {is_written}, {place}, 0");
            }
            let guard = if is_partial {
                format!("@{is_written} ")
            } else {
                String::new()
            };
            emit!(self, "ld.shared.b32 {word}, [{column}+{}]", 128 * row);
            emit!(self, "{guard}st.global.b32 [{address}+{}], {word}", 128 * row);
        }
        emit!(self, "bar.warp.sync -1");
    }
}
