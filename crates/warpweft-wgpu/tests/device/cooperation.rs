//! Barriers that some threads never reach, subgroups, and atomics that shaders lack.

use warpweft_backend::Backend;
use warpweft_ir::{Address, AtomicOp, BinaryOp, Builder, Input, Scalar, SubgroupOp, Value};

use crate::harness::{gpus, skip};
use crate::table::{Table, Trial, scrambled};

const GROUP_SIZE: u32 = 64;

/// Not a whole number of groups.
const THREADS: u32 = 3 * GROUP_SIZE + 21;

fn has_bits(b: &mut Builder, word: Value, bits: u32) -> Value {
    let (found, wanted) = (b.binary_with(BinaryOp::And, word, bits), b.constant(bits));
    b.eq(found, wanted)
}

/// Threads swap values through shared memory in a loop, which they leave in different rounds by returning.
pub fn barrier_trial() -> Trial {
    let mut table = Table::new(GROUP_SIZE);
    let (word, id) = (table.input(table.id, Scalar::U32), table.id);
    let b = &mut table.b;
    let shared = Address::start_of(b.shared("values", 4 * GROUP_SIZE));
    let own = b.input(Input::LocalIndex);
    let other = b.binary_with(BinaryOp::Xor, own, 45u32);
    let [own, other] = [own, other].map(|index| b.element(&shared, index, 4, None));

    let zero = b.constant(0u32);
    let (label, state) = b.begin_loop(&[zero, id]);
    let (round, total) = (state[0], state[1]);
    let rounds = b.constant(9u32);
    let goes_on = b.lt(round, rounds);
    b.break_unless(goes_on, label, &[total]);
    let luck = b.shr(word, round);
    let leaves = has_bits(b, luck, 0b10101);
    b.when(leaves, Builder::return_from_kernel);
    let is_odd = has_bits(b, round, 1);
    let seen = b.branch(
        is_odd,
        |b| {
            b.store(&own, &[total]);
            b.barrier();
            let seen = b.load(&other, Scalar::U32, 1);
            b.barrier();
            seen
        },
        |_| [word][..].into(),
    );
    let next = [
        b.binary_with(BinaryOp::Add, round, 1u32),
        b.fma(total, rounds, seen[0]),
    ];
    table.exactly("so far", next[1]);
    let total = table.b.end_loop(&next)[0];
    table.exactly("at the end", total);
    table.finish(THREADS, &scrambled(THREADS.into()))
}

pub fn subgroup_trial() -> Trial {
    let mut table = Table::new(GROUP_SIZE);
    let word = table.input(table.id, Scalar::U32);
    let takes_part = has_bits(&mut table.b, word, 0x100);
    table.b.begin_if(takes_part);
    let is_odd = has_bits(&mut table.b, word, 1);
    let lanes = table.b.ballot(is_odd);
    table.exactly("Ballot", lanes);
    for ty in [Scalar::I32, Scalar::U64] {
        let (value, lane) = (
            table.input(table.id, ty),
            table.b.binary_with(BinaryOp::Rem, word, 11u32),
        );
        let shuffled = table.b.shuffle(value, lane);
        table.exactly(format!("Shuffle of {ty}"), shuffled);
        for kind in [
            SubgroupOp::Reduce,
            SubgroupOp::InclusiveScan,
            SubgroupOp::ExclusiveScan,
        ] {
            for op in [BinaryOp::Add, BinaryOp::Max].map(kind) {
                let result = table.b.subgroup(op, value);
                table.exactly(format!("{op:?} of {ty}"), result);
            }
        }
    }
    table.b.end_if(&[]);
    table.finish(THREADS, &scrambled(THREADS.into()))
}

/// Floats, signed and unsigned words and single bytes, all in one array of shared memory.
pub fn atomic_trial() -> Trial {
    let mut table = Table::new(GROUP_SIZE);
    let word = table.input(table.id, Scalar::U32);
    let b = &mut table.b;
    let shared = Address::start_of(b.shared("mixed", 12 + GROUP_SIZE));
    let (signed, small) = (
        b.bitcast(word, Scalar::I32),
        b.binary_with(BinaryOp::And, word, 0xffu32),
    );
    let (float, byte) = (b.convert(small, Scalar::F32), b.convert(word, Scalar::I8));
    b.atomic(AtomicOp::Add, &shared, float);
    b.atomic(AtomicOp::Min, &shared.offset_by(4), signed);
    b.atomic(AtomicOp::Max, &shared.offset_by(8), word);
    let own = b.input(Input::LocalIndex);
    let other = b.binary_with(BinaryOp::Xor, own, 1u32);
    let [own, other] = [own, other].map(|index| b.element(&shared.offset_by(12), index, 1, None));
    b.store(&own, &[byte]);
    b.barrier();
    let results = [
        ("sum", b.load(&shared, Scalar::F32, 1)),
        ("least", b.load(&shared.offset_by(4), Scalar::I32, 1)),
        ("greatest", b.load(&shared.offset_by(8), Scalar::U32, 1)),
        ("neighbour", b.load(&other, Scalar::I8, 1)),
    ];
    results
        .into_iter()
        .for_each(|(name, values)| table.exactly(name, values[0]));
    table.finish(THREADS, &scrambled(THREADS.into()))
}

#[test]
fn a_thread_that_has_returned_or_does_not_exist_holds_up_no_barrier() {
    gpus().iter().for_each(|gpu| barrier_trial().check_on(gpu));
}

#[test]
fn any_word_takes_any_atomic() {
    gpus().iter().for_each(|gpu| atomic_trial().check_on(gpu));
}

#[test]
fn lanes_exchange_values_under_a_branch() {
    for gpu in gpus() {
        let adapter = gpu.device().adapter_info();
        if gpu.info().limits.subgroup_size == 0 || adapter.subgroup_min_size != adapter.subgroup_max_size {
            return skip("the adapter's subgroups have no one width");
        }
        subgroup_trial().check_on(&gpu);
    }
}
