//! Drops what only `checked` heeds.

use crate::{Kernel, Note, Op};

pub(crate) fn drop_notes(kernel: &mut Kernel) {
    kernel.edit_blocks(&mut |_, block| {
        block.instructions.retain_mut(|instruction| {
            let Op::Note(note) = &instruction.op else {
                return true;
            };
            let Note::Index { index, .. } = **note else {
                return false;
            };
            instruction.op = Op::Bitcast(index);
            true
        });
    });
}
