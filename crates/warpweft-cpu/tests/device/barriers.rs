//! Groups that run from barrier to barrier in phases, and those whose gangs take turns.

use warpweft_ir::{Address, AtomicOp, Axis, BinaryOp, Builder, CompareOp, Grid, Input, Scalar, Value};

use crate::{assert_agrees, new_buffer};

const THREADS: u32 = 256;

/// A kernel whose threads each have a word of a buffer, and one of shared memory.
struct Team {
    b: Builder,
    index: Value,
    own: Address,
    shared: Address,
}

impl Team {
    fn new() -> Self {
        let mut b = Builder::new("team", [THREADS, 1, 1]);
        let element = new_buffer(&mut b, 4);
        let (id, index) = (b.input(Input::GlobalId(Axis::X)), b.input(Input::LocalIndex));
        Self {
            own: element(&mut b, id),
            shared: Address::start_of(b.shared("shared", 4 * THREADS)),
            index,
            b,
        }
    }

    /// A copy of `value` that is not known to be the same in every thread. Bit 1 of a square is never set.
    fn disguised(&mut self, value: Value) -> Value {
        let square = self.b.mul(self.index, self.index);
        let zero = self.b.binary_with(BinaryOp::And, square, 2);
        self.b.add(value, zero)
    }

    /// Over whole groups, and with a partial one.
    fn assert_agrees(self) {
        let grids = [1024, 900].map(|threads| Grid::of_threads([threads, 1, 1]));
        assert_agrees(&self.b.finish().unwrap(), &grids, &[4096]);
    }
}

fn word(b: &mut Builder, address: &Address) -> Value {
    b.load(address, Scalar::U32, 1)[0]
}

fn at(b: &mut Builder, array: &Address, index: Value) -> Address {
    b.element(array, index, 4, Some(THREADS))
}

#[test]
fn each_runner_of_a_relay_sees_the_one_before() {
    for takes_turns in [false, true] {
        let mut team = Team::new();
        let group = team.b.input(Input::GroupId(Axis::X));
        let group = if takes_turns { team.disguised(group) } else { group };
        let Team {
            b,
            index,
            own,
            shared,
        } = &mut team;
        let second = b.constant(1u32);
        let takes_part = b.compare(CompareOp::Ne, group, second);
        b.when(takes_part, |b| {
            for runner in [255u32, 0, 130, 131, 40, 255, 7] {
                let runner = b.constant(runner);
                let is_running = b.eq(*index, runner);
                b.when(is_running, |b| {
                    let (carried, added) = (word(b, shared), word(b, own));
                    let tripled = b.binary_with(BinaryOp::Mul, carried, 3);
                    let sum = b.add(tripled, added);
                    b.store(shared, &[sum]);
                    b.store(own, &[sum]);
                });
                b.barrier();
            }
        });
        team.assert_agrees();
    }
}

#[test]
fn a_test_of_the_index_lets_exactly_its_threads_in() {
    use CompareOp::{Eq, Le, Lt, Ne};
    for edge in [0u32, 1, 5, 31, 32, 33, 64, 200, 255] {
        for is_constant in [true, false] {
            let mut team = Team::new();
            let Team { b, index, own, .. } = &mut team;
            let mut edge = b.constant(edge);
            if !is_constant {
                let group = b.input(Input::GroupId(Axis::X));
                edge = b.add(edge, group);
            }
            for (op, first, second) in [Lt, Le, Eq, Ne]
                .map(|op| [(op, *index, edge), (op, edge, *index)])
                .concat()
            {
                let holds = b.compare(op, first, second);
                for condition in [holds, b.not(holds)] {
                    b.barrier();
                    b.when(condition, |b| {
                        let old = word(b, own);
                        let new = b.binary_with(BinaryOp::Mul, old, 3);
                        let new = b.add(new, edge);
                        b.store(own, &[new]);
                    });
                }
            }
            team.assert_agrees();
        }
    }
}

#[test]
fn values_change_places_round_a_loop_that_only_returns_end() {
    let mut team = Team::new();
    let Team {
        b,
        index,
        own,
        shared,
    } = &mut team;
    let (first, zero) = (word(b, own), b.constant(0u32));
    let (_, carried) = b.begin_loop(&[first, *index, zero]);
    let [a, other, round] = carried[..] else {
        unreachable!()
    };
    let (mine, mirrored) = (at(b, shared, *index), b.binary_with(BinaryOp::Xor, *index, 255));
    b.store(&mine, &[a]);
    b.barrier();
    let theirs = at(b, shared, mirrored);
    let seen = word(b, &theirs);
    let sum = b.add(seen, other);
    b.store(own, &[sum]);
    b.barrier();
    // Whole gangs leave, a few lanes at a time.
    let last_round = b.binary_with(BinaryOp::Div, *index, 20);
    let is_done = b.eq(round, last_round);
    b.when(is_done, Builder::return_from_kernel);
    let next = b.binary_with(BinaryOp::Add, round, 1);
    b.end_loop(&[sum, a, next]);
    team.assert_agrees();
}

#[test]
fn a_load_for_the_whole_group_follows_the_writes_before_it() {
    let mut team = Team::new();
    let Team { b, own, shared, .. } = &mut team;
    for _ in 0..3 {
        let added = word(b, own);
        b.atomic(AtomicOp::Add, shared, added);
        b.barrier();
        let total = word(b, shared);
        let mixed = b.xor(total, added);
        b.store(own, &[mixed]);
        b.barrier();
    }
    team.assert_agrees();
}
