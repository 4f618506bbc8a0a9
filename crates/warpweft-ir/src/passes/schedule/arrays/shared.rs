//! Keeps private arrays in shared memory, with the same word of all threads side by side.
//!
//! Each lane then has a bank of its own. In private memory, lanes whose indices differ wait for one another.

use super::{accesses_of, arrays, private_size};
use crate::passes::schedule::threads::local_index;
use crate::passes::{Rebuild, Rewriter};
use crate::{Access, Address, Builder, Error, Instruction, Kernel, Op, ResourceKind, Scalar, Values};

/// Whether the kernel has arrays, and moves only whole words of them.
pub(in crate::passes::schedule) fn can_share(kernel: &Kernel) -> bool {
    let is_word = |access: &&Access| {
        access.element.size() == 4
            && access
                .address
                .terms
                .iter()
                .all(|term| term.stride.is_multiple_of(4))
    };
    let arrays = arrays(kernel);
    !arrays.is_empty()
        && arrays
            .iter()
            .all(|&(id, size)| size.is_multiple_of(4) && accesses_of(kernel, id).iter().all(is_word))
}

/// For a kernel that has no shared memory. It does nothing unless it can do so for every array.
pub(in crate::passes::schedule) fn move_to_shared(mut kernel: Kernel) -> Result<Kernel, Error> {
    if !can_share(&kernel) {
        return Ok(kernel);
    }
    let (arrays, size, threads) = (
        arrays(&kernel),
        private_size(&kernel) as u32,
        kernel.group_threads(),
    );
    let scratch = kernel.add_resource("arrays", ResourceKind::Shared { size: size * threads });
    kernel.scratch = Some(scratch);
    let own_word = |b: &mut Builder, offset: i64| {
        let thread = local_index(b);
        b.element(&Address::start_of(scratch), thread, 4, None)
            .offset_by(offset * i64::from(threads))
    };

    let body = std::mem::take(&mut kernel.body);
    let mut rewriter = Rewriter::new(kernel, |b: &mut Builder, instruction: &Instruction| {
        let place = arrays
            .iter()
            .position(|&(id, _)| instruction.op.resource() == Some(id))?;
        let start: u32 = arrays[..place].iter().map(|&(_, size)| size).sum();
        let mut results = Values::new();
        for word in 0..instruction.moved().len() {
            let mut op = instruction.op.clone();
            let access = op.access_mut()?;
            let mut address = own_word(b, i64::from(start) + access.address.offset + 4 * word as i64);
            for term in &access.address.terms {
                address = b.element(&address, term.index, term.stride.wrapping_mul(threads), None);
            }
            (access.address, access.align) = (address, 4);
            if let Op::Store(_, values) = &mut op {
                *values = Values::from_elem(values[word], 1);
            }
            results.extend(b.emit_like(op, instruction.results.get(word..=word).unwrap_or_default()));
        }
        Some(results)
    });
    let b = &mut rewriter.builder;
    for offset in (0..size)
        .step_by(4)
        .take(if b.kernel().fills_private { 0 } else { usize::MAX })
    {
        let (word, zero) = (own_word(b, offset.into()), b.constant(0u32));
        b.emit(
            Op::Store(Access::proved(word, Scalar::U32), Values::from_elem(zero, 1)),
            &[],
        );
    }
    rewriter.copy(&body);
    rewriter.builder.finish_unverified()
}
