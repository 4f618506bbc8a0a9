//! Spreads a thread's atomic adds to neighbouring floats over four lanes.
//!
//! The memory system takes an instruction's atomics one sector at a time. When each lane adds to its own vector, a
//! sector is visited once for each component. So four lanes exchange their addends, and serve their vectors in turn.

use crate::analysis::used_values;
use crate::passes::memory::{Action, find_runs};
use crate::{
    Access, AtomicOp, BinaryOp, Block, Bounds, Builder, Input, Instruction, Kernel, Op, ResourceId, Scalar,
    Value, Values,
};

const QUAD: usize = 4;

/// Whether some buffer gets several such adds, and nothing else, so that no thread can tell which lane made one.
pub(in crate::passes::schedule) fn can_spread(kernel: &Kernel) -> bool {
    !sums(kernel).is_empty()
}

fn sums(kernel: &Kernel) -> Vec<ResourceId> {
    let (is_used, mut adds) = (used_values(kernel), vec![Some(0); kernel.resources.len()]);
    kernel.body.walk(&mut |Instruction { op, results, .. }| {
        if let Some(id) = op.resource() {
            let is_add = matches!(op, Op::Atomic(AtomicOp::Add, access, _) if access.element == Scalar::F32);
            let counts = is_add && !is_used[results[0].index()] && kernel.resource(id).slot().is_some();
            adds[id.index()] = adds[id.index()].filter(|_| counts).map(|count| count + 1);
        }
    });
    let numbered = (0..).map(ResourceId).zip(adds);
    numbered
        .filter(|&(_, count)| count > Some(1))
        .map(|(id, _)| id)
        .collect()
}

/// For threads that do not wait for one another, in subgroups of 32 lanes. Expects gathered offsets.
pub(in crate::passes::schedule) fn spread_atomics(kernel: &mut Kernel) {
    let (sums, is_used) = (sums(kernel), used_values(kernel));
    kernel.edit_blocks(&mut |kernel, block| {
        let vectors = find_vectors(block, &sums, &is_used);
        if vectors.is_empty() {
            return;
        }
        let instructions = block.take_instructions();
        for (position, instruction) in instructions.iter().enumerate() {
            match vectors.iter().find(|vector| vector.contains(&position)) {
                None => block.instructions.push(instruction.clone()),
                Some(vector) if vector.iter().max() == Some(&position) => {
                    let adds: Vec<_> = vector.iter().map(|&position| &instructions[position]).collect();
                    Builder::append(kernel, block, |b| spread(b, &adds));
                }
                Some(_) => {}
            }
        }
    });
}

/// Where in the block the adds to each vector are, in the order of its components.
fn find_vectors(block: &Block, sums: &[ResourceId], is_used: &[bool]) -> Vec<Vec<usize>> {
    let mut vectors = Vec::new();
    for mut run in find_runs(block, is_used) {
        let is_sum = run
            .first
            .address
            .target
            .fixed()
            .is_some_and(|id| sums.contains(&id));
        if run.action == Action::Add && is_sum && !run.first.address.terms.is_empty() {
            run.members.sort_by_key(|(_, bytes)| bytes.start);
            let rows = run
                .members
                .chunk_by(|(_, before), (_, after)| before.end == after.start);
            let found = rows
                .flat_map(|row| row.chunks(QUAD))
                .filter(|vector| vector.len() > 1);
            vectors.extend(found.map(|vector| vector.iter().map(|&(position, _)| position).collect()));
        }
    }
    vectors
}

/// Unless every lane is there and in range, each makes its own adds.
fn spread(b: &mut Builder, adds: &[&Instruction]) {
    b.set_span(adds[0].span);
    let (mut is_in_range, mut addends) = (b.constant(true), [b.zero(Scalar::F32); QUAD]);
    for (add, addend) in adds.iter().zip(&mut addends) {
        if let Op::Atomic(_, access, operands) = &add.op {
            *addend = operands[0];
            let guard = b.guard_of(access);
            is_in_range = b.and(is_in_range, guard);
        }
    }
    let (lanes, all) = (b.ballot(is_in_range), b.constant(u32::MAX));
    let lanes = b.convert(lanes, Scalar::U32);
    let are_all_there = b.eq(lanes, all);
    b.begin_if(are_all_there);
    let lane = b.input(Input::SubgroupLane);
    let (component, count) = (
        b.binary_with(BinaryOp::And, lane, 3u32),
        b.constant(adds.len() as u32),
    );
    let (leader, has_component) = (b.sub(lane, component), b.lt(component, count));
    let first = adds[0].op.access().expect("an atomic is an access");
    for (owner, addend) in (0u32..).zip(transpose(b, addends, lane)) {
        let (owner, mut address) = (b.binary_with(BinaryOp::Add, leader, owner), first.address.clone());
        address
            .terms
            .iter_mut()
            .for_each(|term| term.index = b.shuffle(term.index, owner));
        let access = Access {
            bounds: if adds.len() == QUAD {
                Bounds::Proved
            } else {
                Bounds::Guarded(has_component)
            },
            ..Access::new(b.element(&address, component, 4, None), Scalar::F32)
        };
        b.emit(
            Op::Atomic(AtomicOp::Add, access, Values::from_elem(addend, 1)),
            &[Scalar::F32],
        );
    }
    b.begin_else(&[]);
    adds.iter().for_each(|&add| b.push(add.clone()));
    b.end_if(&[]);
}

/// Among four lanes, gives the `i`th the `i`th value of each.
pub(crate) fn transpose(b: &mut Builder, mut values: [Value; QUAD], lane: Value) -> [Value; QUAD] {
    for distance in [1, 2] {
        let bit = b.binary_with(BinaryOp::And, lane, distance as u32);
        let (is_upper, partner) = (
            b.convert(bit, Scalar::Bool),
            b.binary_with(BinaryOp::Xor, lane, distance as u32),
        );
        for low in (0..QUAD).filter(|low| low & distance == 0) {
            let high = low + distance;
            let given = b.select(is_upper, values[low], values[high]);
            let taken = b.shuffle(given, partner);
            values[low] = b.select(is_upper, taken, values[low]);
            values[high] = b.select(is_upper, values[high], taken);
        }
    }
    values
}
