//! The AArch64 target: NEON, with or without the atomic instructions of Armv8.1. It is compiled for every host.
//!
//! `x19` points to the context, `x20` to the frame and `x21` to the constants. `x16`, `x17`, `x30`, `v30` and `v31`
//! are the emitter's own. `x18` and `x29` belong to the system.

#![allow(
    clippy::useless_conversion,
    reason = "`dynasm!` converts every register's number"
)]

/// Instructions in the syntax of `dynasm!`, where `X(n)`, `W(n)` and `V(n)` are registers by their numbers.
macro_rules! asm {
    ($emitter:expr; $($instructions:tt)*) => {{
        #[allow(unused_imports)]
        use dynasmrt::{DynasmApi, DynasmLabelApi};
        dynasmrt::dynasm!($emitter.assembler; .arch aarch64; $($instructions)*)
    }};
}

mod address;
mod memory;
mod scalar;
mod targets;
mod turns;
mod vector;

use dynasmrt::aarch64::Aarch64Relocation;
use dynasmrt::{DynamicLabel, DynasmApi, DynasmLabelApi, VecAssembler};

use self::address::Anchor;
pub use self::targets::{ARMV8, NEON};
use crate::allocate::{Allocated, Step};
use crate::encode::{Encoder, encode};
use crate::executable::Image;
use crate::layout::{self, Ring};
use crate::machine::{Class, Code, Condition, Label, Location, Op, Width};

const CONTEXT: u8 = 19;
const FRAME: u8 = 20;
const CONSTANTS: u8 = 21;
/// For operands on their way.
const SCRATCH: [u8; 2] = [16, 30];
const VECTOR_SCRATCH: [u8; 2] = [30, 31];
/// For the part of an address that does not fit in an instruction.
const ANCHOR: u8 = 17;
const ZERO: u8 = 31;

/// The constant that follows the code's own: each word's number.
const WORD_NUMBERS: [u32; 4] = [0, 1, 2, 3];

/// How far a conditional branch may have to go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Distance {
    /// 32 KiB, as far as a test of one bit reaches.
    Short,
    /// 1 MiB, as far as the others do.
    Medium,
    /// 128 MiB, by way of a jump.
    Long,
}

/// The image holds the constants, and then the code.
fn emit(has_lse: bool, code: &Code, allocated: &Allocated, ring: &Ring) -> Image {
    let attempt = |distance| {
        let mut emitter = Emitter::new(has_lse, distance, code);
        for &word in code.constants.iter().chain(&WORD_NUMBERS) {
            emitter.assembler.push_u32(word);
        }
        let entry = emitter.assembler.offset().0;
        emitter.enter(ring.first_frame);
        encode(&mut emitter, allocated, ring);
        let bytes = emitter.assembler.finalize().ok()?;
        Some(Image { bytes, entry })
    };
    [Distance::Short, Distance::Medium, Distance::Long]
        .into_iter()
        .find_map(attempt)
        .expect("no kernel is so large that a jump cannot cross it")
}

struct Emitter<'a> {
    assembler: VecAssembler<Aarch64Relocation>,
    labels: Vec<DynamicLabel>,
    /// Where the call returns.
    end: Label,
    code: &'a Code,
    /// Whether there are the Large System Extensions: an instruction for each atomic operation.
    has_lse: bool,
    distance: Distance,
    /// What [`ANCHOR`] holds.
    anchor: Option<Anchor>,
}

/// The number of the register that a place is, if it is one.
fn register(place: Location) -> Option<u8> {
    match place {
        Location::Register(_, number) => Some(number),
        Location::ContextPointer => Some(CONTEXT),
        Location::FramePointer => Some(FRAME),
        _ => None,
    }
}

/// The same for a result, or an operand that needs a register.
fn held(place: Location) -> u8 {
    register(place).unwrap_or_else(|| unreachable!("{place:?} is no register"))
}

fn scalar_register(number: u8) -> Location {
    Location::Register(Class::Scalar, number)
}

impl<'a> Emitter<'a> {
    fn new(has_lse: bool, distance: Distance, code: &'a Code) -> Self {
        let mut assembler = VecAssembler::new(0);
        Self {
            labels: (0..=code.label_count)
                .map(|_| assembler.new_dynamic_label())
                .collect(),
            end: Label(code.label_count as u32),
            assembler,
            code,
            has_lse,
            distance,
            anchor: None,
        }
    }

    fn label(&self, label: Label) -> DynamicLabel {
        self.labels[label.0 as usize]
    }

    fn place_new_label(&mut self) -> Label {
        let label = self.new_label();
        self.place(label);
        label
    }

    fn poll(&mut self) {
        let flag = self.in_register(Width::W64, Location::Context(layout::INTERRUPT), SCRATCH[0]);
        asm!(self; ldrb W(flag), [X(flag)]);
        let (flag, zero) = (scalar_register(flag), Location::Immediate(0));
        self.branch(Condition::NotEqual, Width::W32, flag, zero, self.end);
    }

    fn call(&mut self, function: Location, routine: Location, lanes: Location) {
        // An operand may be in a register that takes an argument.
        self.move_scalar(Width::W64, scalar_register(SCRATCH[0]), function);
        self.move_scalar(Width::W32, scalar_register(SCRATCH[1]), lanes);
        self.move_scalar(Width::W64, scalar_register(0), routine);
        self.add_number(1, CONTEXT, layout::PLANES.into());
        asm!(self; mov w2, W(SCRATCH[1]); blr X(SCRATCH[0]));
        self.anchor = None;
    }
}

impl Encoder for Emitter<'_> {
    fn new_label(&mut self) -> Label {
        self.labels.push(self.assembler.new_dynamic_label());
        Label(self.labels.len() as u32 - 1)
    }

    fn place(&mut self, label: Label) {
        self.anchor = None;
        self.assembler.dynamic_label(self.label(label));
    }

    /// Padding would be run, and instructions of one length gain little by it.
    fn align(&mut self) {}

    fn jump(&mut self, to: Label) {
        let to = self.label(to);
        asm!(self; b =>to);
    }

    fn branch(&mut self, condition: Condition, width: Width, a: Location, b: Location, to: Label) {
        if self.distance != Distance::Long {
            return self.branch_nearby(condition, width, a, b, to);
        }
        let past = self.new_label();
        self.branch_nearby(condition.negated(), width, a, b, past);
        self.jump(to);
        self.place(past);
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match class {
            Class::Scalar => self.move_scalar(Width::W64, to, from),
            Class::Vector => self.move_vector(to, from),
            Class::Mask => unreachable!("masks are vectors"),
        }
    }

    fn compute(&mut self, step: &Step, following: &[&Step]) -> usize {
        if following.first().is_some_and(|next| self.access_pair(step, next)) {
            return 1;
        }
        let [a, b, c, _] = step.operands;
        match step.op {
            Op::Scalar(op, width) => self.scalar(op, width, held(step.result), [a, b, c]),
            Op::Vector(op) => self.vector(op, held(step.result), [a, b, c]),
            Op::Load(load, reach) => self.load(load, reach, step),
            Op::Store(store, reach) => self.store(store, reach, step),
            Op::Atomic(op, width, reach) => self.atomic(op, width, reach, step),
            Op::Fence => asm!(self; dmb ish),
            Op::Poll => self.poll(),
            Op::Arrive => self.arrive(),
            Op::Wait => self.wait(),
            Op::Call => self.call(a, b, c),
            Op::Mask(_) => unreachable!("masks are vectors"),
            Op::Copy(_)
            | Op::Carry
            | Op::Label(_)
            | Op::Loop(_)
            | Op::Jump(_)
            | Op::Repeat(_)
            | Op::Branch(..) => {
                unreachable!("{:?} has a method of its own", step.op)
            }
        }
        self.note_write(step.result);
        0
    }

    fn start_group(&mut self, ring: &Ring) {
        self.zero_shared_memory(ring);
        if ring.takes_turns {
            self.link_ring(ring);
        }
    }

    fn end_group(&mut self, ring: &Ring, start: Label) {
        if ring.takes_turns {
            self.leave_ring();
        }
        self.count(Location::Context(layout::IDS), 1);
        let left = self.count(Location::Context(layout::ROW_LENGTH), -1);
        self.branch(
            Condition::NotEqual,
            Width::W64,
            left,
            Location::Immediate(0),
            start,
        );
    }

    fn exit(&mut self) {
        self.place(self.end);
        self.leave();
    }
}

#[cfg(test)]
mod tests;
