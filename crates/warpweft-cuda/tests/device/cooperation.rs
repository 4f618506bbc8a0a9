//! Warps that part ways, and barriers that some threads never reach.

use warpweft_ir::{Address, BinaryOp, Builder, Input, Op, Scalar, SubgroupOp, Value};

use crate::harness::{Draft, noise};

/// More than any GPU holds at once, so an indirect launch goes round its loop.
const MANY_GROUPS: u32 = 6000;

fn exchange(d: &mut Draft, op: SubgroupOp, operands: &[Value]) -> Value {
    let ty = if op == SubgroupOp::Ballot {
        Scalar::U64
    } else {
        d.b.type_of(operands[0])
    };
    d.b.emit(Op::Subgroup(op, operands.into()), &[ty])[0]
}

/// Whether none of these bits of the thread's own word is set.
fn is_clear(d: &mut Draft, bits: Value) -> Value {
    let word = d.word(d.id, Scalar::U32);
    let (masked, zero) = (d.b.and(word, bits), d.b.constant(0u32));
    d.b.eq(masked, zero)
}

fn sometimes(d: &mut Draft, bits: u32) -> Value {
    let bits = d.b.constant(bits);
    is_clear(d, bits)
}

fn report_lanes(d: &mut Draft, name: &str) {
    let always = d.b.constant(true);
    let lanes = exchange(d, SubgroupOp::Ballot, &[always]);
    d.report(name, lanes);
}

fn report_exchanges(d: &mut Draft, name: &str) {
    let word = d.word(d.id, Scalar::I32);
    let lane = d.b.binary_with(BinaryOp::And, word, 63);
    let lane = d.b.convert(lane, Scalar::U32);
    for ty in [Scalar::I32, Scalar::U64, Scalar::F32] {
        let value = d.b.convert(word, ty);
        let shuffled = exchange(d, SubgroupOp::Shuffle, &[value, lane]);
        d.report(format!("{name}: Shuffle {ty}"), shuffled);
        for kind in [
            SubgroupOp::Reduce,
            SubgroupOp::InclusiveScan,
            SubgroupOp::ExclusiveScan,
        ] {
            for op in [BinaryOp::Add, BinaryOp::Min].map(kind) {
                let result = exchange(d, op, &[value]);
                d.report(format!("{name}: {op:?} {ty}"), result);
            }
        }
    }
}

#[test]
fn exchanges_among_all_lanes_and_among_some() {
    let mut d = Draft::new(80);
    report_exchanges(&mut d, "all");
    let condition = sometimes(&mut d, 0x100);
    d.b.begin_if(condition);
    report_exchanges(&mut d, "some");
    d.b.end_if(&[]);
    d.finish(5, &noise(400)).check();
}

#[test]
fn lanes_meet_again_after_breaks_and_returns() {
    let mut d = Draft::new(64);
    let (first_bit, nothing) = (d.b.constant(3u32), d.b.constant(0u64));
    let outer = d.b.begin_scope();
    let (inner, carried) = d.b.begin_loop(&[first_bit, nothing]);
    let leaves = is_clear(&mut d, carried[0]);
    d.b.begin_if(leaves);
    report_lanes(&mut d, "leaving");
    let (returns, skips) = (sometimes(&mut d, 0x3000_0000), sometimes(&mut d, 0x4000_0000));
    d.b.when(returns, Builder::return_from_kernel);
    d.b.when(skips, |b| b.break_to(outer, &[]));
    d.b.break_to(inner, &[carried[1]]);
    d.b.end_if(&[]);
    let always = d.b.constant(true);
    let lanes = exchange(&mut d, SubgroupOp::Ballot, &[always]);
    let next = [
        d.b.binary_with(BinaryOp::Shl, carried[0], 2u32),
        d.b.add(carried[1], lanes),
    ];
    let history = d.b.end_loop(&next)[0];
    d.report("in the loop", history);
    report_lanes(&mut d, "after the loop");
    d.b.end_scope(&[]);
    report_lanes(&mut d, "after the scope");
    d.finish(8, &noise(512)).check();
}

fn check_barriers(uses_lanes: bool, group_threads: u32, groups: u32) {
    let mut d = Draft::new(group_threads);
    let shared = Address::start_of(d.b.shared("words", 4 * group_threads));
    let local = d.b.input(Input::LocalIndex);
    let partner = d.b.binary_with(BinaryOp::Xor, local, group_threads - 1);
    let [own, other] = [local, partner].map(|index| d.b.element(&shared, index, 4, None));
    let first_bits = d.b.constant(7u32);
    let (_, carried) = d.b.begin_loop(&[first_bits, d.id]);
    let returns = is_clear(&mut d, carried[0]);
    d.b.when(returns, Builder::return_from_kernel);
    d.b.store(&own, &[carried[1]]);
    d.b.barrier();
    let seen = d.b.load(&other, Scalar::U32, 1)[0];
    d.b.barrier();
    let next = [
        d.b.binary_with(BinaryOp::Shl, carried[0], 5u32),
        d.b.add(carried[1], seen),
    ];
    d.report("sum", next[1]);
    if uses_lanes {
        report_lanes(&mut d, "lanes");
    }
    d.b.end_loop(&next);
    d.finish(groups, &noise((group_threads * groups).into())).check();
}

#[test]
fn a_thread_that_has_returned_holds_up_no_barrier() {
    check_barriers(false, 128, 4);
    check_barriers(true, 128, 4);
    check_barriers(false, 4, MANY_GROUPS);
}
