//! The entry and exit of a call, and how the gangs of a group take turns.
//!
//! Their frames form a ring. A gang counts the barriers that it passes, and before it next touches memory it
//! sits out that many rounds. So a gang with nothing to do between two barriers never stops at the first.

use iced_x86::Code::*;
use iced_x86::{OpKind, Register};

use super::assembler::Operand;
use super::{Emitter, RAX, RDI, RDX, forms, r64};
use crate::encode::Encoder;
use crate::layout::{self, Ring};
use crate::machine::{Condition, Label, Location, ScalarOp, Width};

/// The last of these is saved only to align the stack for calls.
const SAVED: [Register; 7] = [
    Register::RBX,
    Register::RBP,
    Register::R12,
    Register::R13,
    Register::R14,
    Register::R15,
    Register::RAX,
];

const FRAME: Location = Location::FramePointer;

impl Emitter<'_> {
    /// The System V entry, which takes the context.
    pub(super) fn enter(&mut self, first_frame: usize) {
        for register in SAVED {
            self.emit(Push_r64, &[Operand::Register(register)]);
        }
        self.move_scalar(Width::W64, Location::ContextPointer, RDI);
        self.point_into_context(FRAME, first_frame);
    }

    pub(super) fn poll(&mut self) {
        self.move_scalar(Width::W64, RAX, Location::Context(layout::INTERRUPT));
        self.emit(Cmp_rm8_imm8, &[Operand::at(Register::RAX, 0), Operand::byte(0)]);
        self.assembler.jump(Jne_rel32_64, self.end);
    }

    pub(super) fn leave(&mut self) {
        for register in SAVED.into_iter().rev() {
            self.emit(Pop_r64, &[Operand::Register(register)]);
        }
        self.emit(VEX_Vzeroupper, &[]);
        self.emit(Retnq, &[]);
    }

    fn point_into_context(&mut self, register: Location, offset: usize) {
        self.emit(Lea_r64_m, &[r64(register), r64(Location::Context(offset as i32))]);
    }

    fn place_new_label(&mut self) -> Label {
        let label = self.assembler.new_label();
        self.assembler.place(label);
        label
    }

    pub(super) fn zero_shared_memory(&mut self, ring: &Ring) {
        if !ring.shared.is_empty() {
            self.clear(self.scratch());
            self.point_into_context(RAX, ring.shared.start);
            self.point_into_context(RDX, ring.shared.end);
            let again = self.place_new_label();
            for offset in (0..layout::SHARED_GRANULE as i32).step_by(self.code.description.vector_size()) {
                self.emit_vector(
                    forms::STORE,
                    &[Operand::at(Register::RAX, offset), self.full(self.scratch())],
                );
            }
            self.advance(RAX, layout::SHARED_GRANULE);
            self.branch(Condition::NotEqual, Width::W64, RAX, RDX, again);
        }
    }

    pub(super) fn link_ring(&mut self, ring: &Ring) {
        let body = self.assembler.new_label();
        self.assembler.load_address(r64(RDI), body);
        self.point_into_context(RDX, ring.frame(ring.gangs - 1));
        self.point_into_context(FRAME, ring.first_frame);
        self.point_into_context(RAX, ring.frame(ring.gangs));
        let again = self.place_new_label();
        self.move_scalar(Width::W64, Location::Frame(layout::RESUME), RDI);
        self.link(Register::RDX, FRAME);
        let one = Operand::Immediate(OpKind::Immediate32to64, 1);
        self.emit(
            Mov_rm64_imm32,
            &[r64(Location::Frame(layout::ROUNDS_TO_WAIT)), one],
        );
        self.move_scalar(Width::W64, RDX, FRAME);
        self.advance(FRAME, ring.frame_size);
        self.branch(Condition::NotEqual, Width::W64, FRAME, RAX, again);

        self.point_into_context(FRAME, ring.first_frame);
        self.emit(Dec_rm64, &[r64(Location::Frame(layout::ROUNDS_TO_WAIT))]);
        self.assembler.place(body);
    }

    fn advance(&mut self, register: Location, bytes: usize) {
        self.scalar(
            ScalarOp::Add,
            Width::W64,
            register,
            [register, Location::Immediate(bytes as i64), Location::Nowhere],
        );
    }

    /// Makes the frame that `next` points to follow that of `previous`.
    fn link(&mut self, previous: Register, next: Location) {
        let next_register = super::memory::register_of(next);
        self.emit(
            Mov_rm64_r64,
            &[Operand::at(previous, layout::NEXT_FRAME), r64(next)],
        );
        self.emit(
            Mov_rm64_r64,
            &[
                Operand::at(next_register, layout::PREVIOUS_FRAME),
                Operand::Register(previous),
            ],
        );
    }

    /// Only the last gang to leave gets past this.
    pub(super) fn leave_ring(&mut self) {
        let group_done = self.assembler.new_label();
        self.move_scalar(Width::W64, RAX, Location::Frame(layout::NEXT_FRAME));
        self.branch(Condition::Equal, Width::W64, RAX, FRAME, group_done);
        self.move_scalar(Width::W64, RDX, Location::Frame(layout::PREVIOUS_FRAME));
        self.link(Register::RDX, RAX);
        self.run_next_gang();
        self.assembler.place(group_done);
    }

    pub(super) fn arrive(&mut self) {
        self.emit(Inc_rm64, &[r64(Location::Frame(layout::ROUNDS_TO_WAIT))]);
    }

    pub(super) fn wait(&mut self) {
        let (after, rounds) = (
            self.assembler.new_label(),
            Location::Frame(layout::ROUNDS_TO_WAIT),
        );
        self.branch(
            Condition::Equal,
            Width::W64,
            rounds,
            Location::Immediate(0),
            after,
        );
        self.assembler.load_address(r64(RAX), after);
        self.move_scalar(Width::W64, Location::Frame(layout::RESUME), RAX);
        self.run_next_gang();
        self.assembler.place(after);
    }

    fn run_next_gang(&mut self) {
        let again = self.place_new_label();
        self.move_scalar(Width::W64, FRAME, Location::Frame(layout::NEXT_FRAME));
        self.emit(Dec_rm64, &[r64(Location::Frame(layout::ROUNDS_TO_WAIT))]);
        self.assembler.jump(Jne_rel32_64, again);
        self.emit(Jmp_rm64, &[r64(Location::Frame(layout::RESUME))]);
    }
}
