//! The entry and exit of a call, and how the gangs of a group take turns, which is as on [x86](crate::x86).
//!
//! No value is in a register between groups or across a wait, so this code uses the first few as it likes.

use dynasmrt::DynasmApi;

use super::{CONSTANTS, CONTEXT, Emitter, FRAME, SCRATCH, scalar_register};
use crate::encode::Encoder;
use crate::layout::{self, Ring};
use crate::machine::{Location, Width};

const RESUME: u32 = layout::RESUME as u32;
const NEXT_FRAME: u32 = layout::NEXT_FRAME as u32;
const PREVIOUS_FRAME: u32 = layout::PREVIOUS_FRAME as u32;
const ROUNDS_TO_WAIT: u32 = layout::ROUNDS_TO_WAIT as u32;

impl Emitter<'_> {
    /// The entry, which takes the context. It saves what the procedure call standard has a function keep.
    pub(super) fn enter(&mut self, first_frame: usize) {
        let (entry, constants_size) = (self.place_new_label(), self.assembler.offset().0 as i64);
        let entry = self.label(entry);
        asm!(self
            ; stp x29, x30, [sp, -160]!
            ; mov x29, sp
            ; stp x19, x20, [sp, 16]
            ; stp x21, x22, [sp, 32]
            ; stp x23, x24, [sp, 48]
            ; stp x25, x26, [sp, 64]
            ; stp x27, x28, [sp, 80]
            ; stp d8, d9, [sp, 96]
            ; stp d10, d11, [sp, 112]
            ; stp d12, d13, [sp, 128]
            ; stp d14, d15, [sp, 144]
            ; mov X(CONTEXT), x0
            ; adr x0, =>entry
        );
        self.add_number(CONSTANTS, 0, -constants_size);
        self.add_number(FRAME, CONTEXT, first_frame as i64);
    }

    pub(super) fn leave(&mut self) {
        asm!(self
            ; ldp d14, d15, [sp, 144]
            ; ldp d12, d13, [sp, 128]
            ; ldp d10, d11, [sp, 112]
            ; ldp d8, d9, [sp, 96]
            ; ldp x27, x28, [sp, 80]
            ; ldp x25, x26, [sp, 64]
            ; ldp x23, x24, [sp, 48]
            ; ldp x21, x22, [sp, 32]
            ; ldp x19, x20, [sp, 16]
            ; ldp x29, x30, [sp], 160
            ; ret
        );
    }

    pub(super) fn zero_shared_memory(&mut self, ring: &Ring) {
        if ring.shared.is_empty() {
            return;
        }
        self.add_number(0, CONTEXT, ring.shared.start as i64);
        self.add_number(1, CONTEXT, ring.shared.end as i64);
        asm!(self; movi v0.d2, 0; again:);
        for offset in (0..layout::SHARED_GRANULE as i32).step_by(32) {
            asm!(self; stp q0, q0, [x0, offset]);
        }
        asm!(self; add x0, x0, layout::SHARED_GRANULE as u32; cmp x0, x1; b.ne <again);
    }

    /// Every gang is to start after this. All but the first, which runs now, sit out the first round.
    pub(super) fn link_ring(&mut self, ring: &Ring) {
        self.add_number(FRAME, CONTEXT, ring.first_frame as i64);
        self.add_number(0, CONTEXT, ring.frame(ring.gangs - 1) as i64);
        self.load_number(Width::W64, 1, ring.frame_size as i64);
        asm!(self
            ; add x2, x0, x1
            ; mov x3, X(FRAME)
            ; adr x4, >body
            ; mov x5, 1
            ; again:
            ; str x4, [x3, RESUME]
            ; str x5, [x3, ROUNDS_TO_WAIT]
            ; str x0, [x3, PREVIOUS_FRAME]
            ; str x3, [x0, NEXT_FRAME]
            ; mov x0, x3
            ; add x3, x3, x1
            ; cmp x3, x2
            ; b.ne <again
            ; str xzr, [X(FRAME), ROUNDS_TO_WAIT]
            ; body:
        );
    }

    /// Only the last gang to leave gets past this.
    pub(super) fn leave_ring(&mut self) {
        asm!(self
            ; ldr x0, [X(FRAME), NEXT_FRAME]
            ; cmp x0, X(FRAME)
            ; b.eq >group_done
            ; ldr x1, [X(FRAME), PREVIOUS_FRAME]
            ; str x0, [x1, NEXT_FRAME]
            ; str x1, [x0, PREVIOUS_FRAME]
        );
        self.run_next_gang();
        asm!(self; group_done:);
    }

    /// Adds to a 64-bit counter in memory, and returns the register that has its new value.
    pub(super) fn count(&mut self, counter: Location, step: i64) -> Location {
        let [old, new] = SCRATCH;
        self.move_scalar(Width::W64, scalar_register(old), counter);
        self.add_number(new, old, step);
        self.move_scalar(Width::W64, counter, scalar_register(new));
        scalar_register(new)
    }

    pub(super) fn arrive(&mut self) {
        self.count(Location::Frame(layout::ROUNDS_TO_WAIT), 1);
    }

    pub(super) fn wait(&mut self) {
        let after = self.new_label();
        let resume = self.label(after);
        asm!(self
            ; ldr x0, [X(FRAME), ROUNDS_TO_WAIT]
            ; cbz x0, =>resume
            ; adr x0, =>resume
            ; str x0, [X(FRAME), RESUME]
        );
        self.run_next_gang();
        self.place(after);
    }

    fn run_next_gang(&mut self) {
        asm!(self
            ; again:
            ; ldr X(FRAME), [X(FRAME), NEXT_FRAME]
            ; ldr x0, [X(FRAME), ROUNDS_TO_WAIT]
            ; sub x0, x0, 1
            ; str x0, [X(FRAME), ROUNDS_TO_WAIT]
            ; cbnz x0, <again
            ; ldr x0, [X(FRAME), RESUME]
            ; br x0
        );
        self.anchor = None;
    }
}
