//! Gives each group its own copy, in shared memory, of the start of every [`Reduction`].
//!
//! A group that runs many threads then updates each counter of the buffer once, at its end. Only the first
//! bytes have a copy, since the size of the buffer comes with the launch. Any other atomic stays as it is.

use crate::analysis::Reduction;
use crate::passes::schedule::threads::local_index;
use crate::passes::{Rebuild, Rewriter};
use crate::{
    Access, Address, BinaryOp, Bounds, Builder, Error, Instruction, Kernel, Op, ResourceKind, Scalar, Value,
    Values,
};

/// The bytes of each copy.
const COPY_SIZE: u32 = 4096;

/// More copies would leave room for fewer groups.
const MAX_COPIES: usize = 2;

/// The reductions that can have a copy. A failure is logged too seldom to need one.
pub(in crate::passes::schedule) fn reductions(kernel: &Kernel) -> Vec<Reduction> {
    let log = kernel.log.as_ref().map(|log| log.buffer);
    let found = Reduction::find(kernel).into_iter();
    found
        .filter(|found| found.ty.size() == 4 && Some(found.resource) != log)
        .take(MAX_COPIES)
        .collect()
}

/// For a kernel without shared memory, in which every thread of a group gets to the end unless none does.
pub(in crate::passes::schedule) fn privatise(mut kernel: Kernel) -> Result<Kernel, Error> {
    let (reductions, mut copies) = (reductions(&kernel), Vec::new());
    for reduction in reductions {
        let name = format!("copy of {}", kernel.resource(reduction.resource).name);
        let copy = kernel.add_resource(name, ResourceKind::Shared { size: COPY_SIZE });
        copies.push((reduction, Address::start_of(copy)));
    }
    let body = std::mem::take(&mut kernel.body);
    let mut rewriter = Rewriter::new(kernel, |b: &mut Builder, Instruction { op, .. }: &Instruction| {
        let (_, copy) = copies
            .iter()
            .find(|(reduction, _)| op.resource() == Some(reduction.resource))?;
        redirect(b, op, copy)
    });

    let b = &mut rewriter.builder;
    for (reduction, copy) in &copies {
        let identity = b.constant(reduction.identity());
        for_each_word(b, |b, index| {
            let access = word(b, copy, index, reduction.ty);
            b.emit(Op::Store(access, Values::from_elem(identity, 1)), &[]);
        });
    }
    b.barrier();
    rewriter.copy(&body);
    let b = &mut rewriter.builder;
    b.barrier();
    for (reduction, copy) in &copies {
        for_each_word(b, |b, index| merge(b, reduction, copy, index));
    }
    rewriter.builder.finish_unverified()
}

/// Sends an atomic to the copy if it falls within it.
fn redirect(b: &mut Builder, op: &Op, copy: &Address) -> Option<Values> {
    let access = op.access()?;
    let room = COPY_SIZE
        .checked_sub(access.address.offset.try_into().ok()?)
        .filter(|&room| room > 0)?;
    let is_within = match access.address.terms[..] {
        [] => b.constant(true),
        [term] if b.type_of(term.index) == Scalar::U32 => {
            let count = b.constant(room.div_ceil(term.stride));
            b.lt(term.index, count)
        }
        _ => return None,
    };
    let mut private = op.clone();
    private.access_mut()?.address.target = copy.target;
    let ty = [access.element];
    Some(b.branch(is_within, |b| b.emit(private, &ty), |b| b.emit(op.clone(), &ty)))
}

/// Only an atomic that was in range can have changed a word of the copy, so this one is in range too.
fn merge(b: &mut Builder, reduction: &Reduction, copy: &Address, index: Value) {
    let (own, identity) = (
        word(b, copy, index, reduction.ty),
        b.constant(reduction.identity()),
    );
    let count = b.load_through(own, 1);
    let access = Access {
        bounds: Bounds::Guarded(b.ne(count[0], identity)),
        ..word(b, &Address::start_of(reduction.resource), index, reduction.ty)
    };
    b.emit(Op::Atomic(reduction.atomic, access, count), &[reduction.ty]);
}

/// Shares the words of a copy among the threads of the group, whose size is a power of two.
fn for_each_word(b: &mut Builder, visit: impl Fn(&mut Builder, Value)) {
    let (first, threads) = (local_index(b), b.kernel().group_threads());
    for passed in (0..COPY_SIZE / 4).step_by(threads as usize) {
        let index = b.binary_with(BinaryOp::Add, first, passed);
        visit(b, index);
    }
}

fn word(b: &mut Builder, start: &Address, index: Value, ty: Scalar) -> Access {
    Access::proved(b.element(start, index, 4, None), ty)
}
