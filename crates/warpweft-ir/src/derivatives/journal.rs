//! The values that a launch notes for its replays.
//!
//! After a header, row `k` has the `k`th word of every thread of the grid. A thread's count of words is a value like
//! any other, so a replay that starts again from a checkpoint reads the same words again.

use rustc_hash::FxHashSet;

use super::prepare::{Frame, flat_id};
use crate::analysis::Loop;
use crate::passes::promote_variables;
use crate::{
    Address, AtomicOp, Axis, BinaryOp, Block, Builder, Exit, Input, Instruction, Kernel, Query, ResourceId,
    Scalar, Value,
};

/// The bytes before the first row. They start with a `u32`: the rows that were needed, if there were too few.
pub const JOURNAL_HEADER: u32 = 128;

/// Past this, a loop's trip count says too little about how soon it ends.
const MAX_COUNTED_TRIPS: usize = 64;

/// How many rows a journal needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JournalSize {
    Rows(u32),
    /// Only the launch can tell.
    Unbounded,
}

pub(super) fn size(kernel: &Kernel, journaled: &FxHashSet<Value>) -> Option<JournalSize> {
    let rows = (!journaled.is_empty()).then(|| rows(kernel, &kernel.body, journaled))?;
    Some(rows.map_or(JournalSize::Unbounded, JournalSize::Rows))
}

fn rows(kernel: &Kernel, block: &Block, journaled: &FxHashSet<Value>) -> Option<u32> {
    block
        .instructions
        .iter()
        .try_fold(0u32, |sum, Instruction { op, results, .. }| {
            let own = results.iter().filter(|result| journaled.contains(result));
            let mut most = own
                .map(|&result| kernel.type_of(result).size().div_ceil(4))
                .sum::<u32>();
            for inner in op.blocks() {
                most = most.max(rows(kernel, inner, journaled)?);
            }
            if let Some(repeated) = Loop::of(op).filter(|_| most > 0) {
                let (trips, _) = repeated.trip_count(kernel, MAX_COUNTED_TRIPS)?;
                most = most.checked_mul(trips as u32 + 1)?;
            }
            sum.checked_add(most)
        })
}

struct Cursor {
    journal: ResourceId,
    /// A variable with the number of words so far.
    count: Address,
}

impl Cursor {
    fn new(kernel: &mut Kernel, frame: &Frame) -> Self {
        let count = kernel.add_resource("the journal's length", crate::ResourceKind::Private { size: 4 });
        Self {
            journal: frame.journal,
            count: Address::start_of(count),
        }
    }

    /// The address of the thread's next word.
    fn advance(&self, b: &mut Builder) -> Address {
        let row = b.load(&self.count, Scalar::U32, 1)[0];
        let next = b.binary_with(BinaryOp::Add, row, 1u32);
        b.store(&self.count, &[next]);
        let (threads, own) = (threads(b), flat_id(b, Input::GlobalId, Input::ThreadCount));
        let index = b.fma(row, threads, own);
        b.element(
            &Address::start_of(self.journal).offset_by(JOURNAL_HEADER),
            index,
            4,
            None,
        )
    }

    fn report_overflow(&self, b: &mut Builder) {
        let (count, threads) = (b.load(&self.count, Scalar::U32, 1)[0], threads(b));
        let (size, threads) = (
            b.query(self.journal, Query::Size),
            b.convert(threads, Scalar::U64),
        );
        let bytes = b.binary_with(BinaryOp::Sub, size, JOURNAL_HEADER);
        let words = b.binary_with(BinaryOp::Div, bytes, 4u32);
        let room = b.div(words, threads);
        let room = b.convert(room, Scalar::U32);
        let overflows = b.gt(count, room);
        b.when(overflows, |b| {
            b.atomic(AtomicOp::Max, &Address::start_of(self.journal), count);
        });
    }
}

fn threads(b: &mut Builder) -> Value {
    let [x, y, z] = Axis::ALL.map(|axis| b.input(Input::ThreadCount(axis)));
    let plane = b.mul(x, y);
    b.mul(plane, z)
}

/// Makes a kernel note the `journaled` values.
pub(super) fn write(kernel: &mut Kernel, frame: &Frame, journaled: &FxHashSet<Value>, is_bounded: bool) {
    let cursor = Cursor::new(kernel, frame);
    kernel.body.exit = Exit::Return;
    kernel.edit_blocks(&mut |kernel, block| {
        for instruction in block.take_instructions() {
            let noted = instruction.results.clone();
            block.instructions.push(instruction);
            for value in noted.into_iter().filter(|value| journaled.contains(value)) {
                Builder::append(kernel, block, |b| {
                    for word in b.reinterpret(&[value], Scalar::U32) {
                        let address = cursor.advance(b);
                        b.store(&address, &[word]);
                    }
                });
            }
        }
        if block.exit == Exit::Return && !is_bounded {
            Builder::append(kernel, block, |b| cursor.report_overflow(b));
        }
    });
    kernel.body.exit = Exit::default();
}

/// Makes a kernel take the `journaled` values from the journal, and only their derivatives from their instructions.
pub(super) fn read(kernel: &mut Kernel, frame: &Frame, journaled: &FxHashSet<Value>) {
    let cursor = Cursor::new(kernel, frame);
    kernel.edit_blocks(&mut |kernel, block| {
        for mut instruction in block.take_instructions() {
            let mut renamed = Vec::new();
            for result in instruction.results.iter_mut().filter(|it| journaled.contains(it)) {
                let own = kernel.new_value(kernel.type_of(*result));
                renamed.push((std::mem::replace(result, own), own));
            }
            block.instructions.push(instruction);
            for (original, own) in renamed {
                let value = Builder::append(kernel, block, |b| {
                    let ty = b.type_of(own);
                    let word = |_| {
                        let address = cursor.advance(b);
                        b.load(&address, Scalar::U32, 1)[0]
                    };
                    let words: Vec<_> = (0..ty.size().div_ceil(4)).map(word).collect();
                    let noted = b.reinterpret(&words, ty)[0];
                    b.with_derivative(noted, own)
                });
                block.instructions.push(Instruction::copy(original, value));
            }
        }
    });
    promote_variables(kernel);
}
