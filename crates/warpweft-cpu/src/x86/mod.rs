//! The x86-64 targets: AVX2 with FMA, F16C and BMI, on vectors of 16 or 32 bytes, and AVX-512.
//!
//! `rbx` points to the context and `rbp` to the frame. `rax`, the last vector register and `k7` are
//! the emitter's own.

mod assembler;
mod avx512;
mod convert;
mod forms;
mod memory;
mod scalar;
mod targets;
mod turns;
mod vector;

use iced_x86::{Code, Register};

use self::assembler::{Assembler, Operand};
use self::forms::{Forms, Size};
pub use self::targets::{AVX2, AVX512};
use crate::allocate::{Allocated, Move, Step};
use crate::executable::Image;
use crate::layout::{self, Ring};
use crate::machine::{self, Class, Label, Location, Op, Width};

const RAX: Location = Location::Register(Class::Scalar, 0);
const RDX: Location = Location::Register(Class::Scalar, 2);
const RDI: Location = Location::Register(Class::Scalar, 7);

/// The processor's own name for itself.
pub fn processor_name() -> String {
    let mut bytes: Vec<u8> = Vec::new();
    #[cfg(target_arch = "x86_64")]
    for leaf in (0x8000_0002..=0x8000_0004).map(std::arch::x86_64::__cpuid) {
        bytes.extend(
            [leaf.eax, leaf.ebx, leaf.ecx, leaf.edx]
                .into_iter()
                .flat_map(u32::to_le_bytes),
        );
    }
    bytes.retain(|&byte| byte != 0);
    String::from_utf8_lossy(&bytes).trim().into()
}

/// The image holds the constants, then the hot code, then the cold.
fn emit(size: Size, code: &machine::Code, allocated: &Allocated, ring: &Ring) -> Image {
    let mut data: Vec<_> = code
        .constants
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .collect();
    if size == Size::Zmm {
        data.extend(
            convert::ORDERS
                .as_flattened()
                .iter()
                .flat_map(|pair| pair.to_le_bytes()),
        );
    }
    let mut assembler = Assembler::new(data, code.label_count);
    let mut emitter = Emitter {
        end: assembler.new_label(),
        assembler,
        size,
        code,
        detours: Vec::new(),
        flags: None,
    };
    let entry = emitter.assembler.position();
    emitter.enter(ring.first_frame);
    let start_group = ring.runs_groups.then(|| emitter.start_group(ring));
    for is_cold in [false, true] {
        let steps: Vec<_> = allocated
            .steps
            .iter()
            .filter(|step| step.is_cold == is_cold)
            .collect();
        emitter.steps(&steps);
        if !is_cold {
            if let Some(start_group) = start_group {
                emitter.end_group(ring, start_group);
            }
            emitter.exit();
        }
    }
    for (label, moves, to) in std::mem::take(&mut emitter.detours) {
        emitter.assembler.place(label);
        emitter.moves(moves);
        emitter.assembler.jump(Code::Jmp_rel32_64, to);
    }
    Image {
        bytes: emitter.assembler.finish(),
        entry,
    }
}

struct Emitter<'a> {
    assembler: Assembler,
    /// Where the call returns.
    end: Label,
    size: Size,
    code: &'a machine::Code,
    /// After a logical operation: where it ends, and the result that the flags describe as a test would.
    flags: Option<(usize, Width, Location)>,
    /// The moves that branches make on their way: where they are, and where they lead.
    detours: Vec<(Label, &'a [Move], Label)>,
}

/// A register by its number, counted from `first`, or a place in memory.
fn operand(place: Location, first: Register) -> Operand {
    let register = |number: u8| Operand::Register(first + u32::from(number));
    match place {
        Location::Register(_, number) => register(number),
        Location::ContextPointer => register(3),
        Location::FramePointer => register(5),
        Location::Constant(first) => Operand::at(Register::RIP, first as i32 * 4),
        Location::Context(offset) => Operand::at(Register::RBX, offset),
        Location::Frame(offset) => Operand::at(Register::RBP, offset),
        Location::Nowhere | Location::Slot(_) | Location::Immediate(_) => {
            unreachable!("{place:?} is no operand")
        }
    }
}

fn r32(place: Location) -> Operand {
    operand(place, Register::EAX)
}

fn r64(place: Location) -> Operand {
    operand(place, Register::RAX)
}

fn xmm(place: Location) -> Operand {
    operand(place, Register::XMM0)
}

fn ymm(place: Location) -> Operand {
    operand(place, Register::YMM0)
}

fn zmm(place: Location) -> Operand {
    operand(place, Register::ZMM0)
}

fn is_register(place: Location) -> bool {
    matches!(
        place,
        Location::Register(..) | Location::ContextPointer | Location::FramePointer
    )
}

fn comes_next(label: Label, steps: &[&Step]) -> bool {
    steps
        .iter()
        .take_while(|step| matches!(step.op, Op::Label(_)))
        .any(|step| step.op == Op::Label(label))
}

impl<'a> Emitter<'a> {
    fn emit(&mut self, code: Code, operands: &[Operand]) {
        self.assembler.emit(code, operands);
    }

    /// In the form for this target's vectors.
    fn emit_vector(&mut self, forms: Forms, operands: &[Operand]) {
        self.emit(forms[self.size as usize], operands);
    }

    /// A whole vector.
    fn full(&self, place: Location) -> Operand {
        operand(place, self.size.first_register())
    }

    /// The low half of one.
    fn half(&self, place: Location) -> Operand {
        operand(place, self.size.half().first_register())
    }

    fn scratch(&self) -> Location {
        Location::Register(Class::Vector, if self.size == Size::Zmm { 31 } else { 15 })
    }

    fn steps(&mut self, mut steps: &[&'a Step]) {
        while let Some((step, following)) = steps.split_first() {
            steps = following;
            // A branch around a jump is the opposite branch.
            if let (Op::Branch(condition, width, past), [jump, rest @ ..]) = (step.op, following)
                && let Op::Jump(to) | Op::Repeat(to) = jump.op
                && step.moves.is_empty()
                && jump.moves.is_empty()
                && comes_next(past, rest)
            {
                self.branch(condition.negated(), width, step.operands[0], step.operands[1], to);
                steps = rest;
            } else {
                self.step(step, following);
            }
        }
    }

    fn step(&mut self, step: &'a Step, following: &[&Step]) {
        let [a, b, c, _] = step.operands;
        match step.op {
            Op::Copy(class) => self.copy(class, step.result, a),
            Op::Scalar(op, width) => self.scalar(op, width, step.result, [a, b, c]),
            Op::Vector(op) => self.vector(op, step.result, [a, b, c]),
            Op::Mask(op) => self.mask(op, step.result, [a, b, c]),
            Op::Load(load, reach) => self.load(load, reach, step),
            Op::Store(store, reach) => self.store(store, reach, step),
            Op::Atomic(op, width, reach) => self.atomic(op, width, reach, step),
            Op::Fence => self.emit(Code::Mfence, &[]),
            Op::Poll => self.poll(),
            Op::Carry => {}
            Op::Label(label) => self.place(label),
            Op::Loop(label) => {
                self.moves(&step.moves);
                self.assembler.align(if step.is_cold { 1 } else { 16 });
                self.place(label);
            }
            Op::Jump(to) | Op::Repeat(to) => {
                self.moves(&step.moves);
                if !comes_next(to, following) {
                    self.assembler.jump(Code::Jmp_rel32_64, to);
                }
            }
            Op::Branch(condition, width, mut to) => {
                if !step.moves.is_empty() {
                    let detour = self.assembler.new_label();
                    self.detours
                        .push((detour, &step.moves, std::mem::replace(&mut to, detour)));
                }
                self.branch(condition, width, a, b, to);
            }
            Op::Arrive => self.arrive(),
            Op::Wait => self.wait(),
            Op::Call => {
                self.move_scalar(Width::W32, RDX, c);
                self.move_scalar(Width::W64, RDI, b);
                self.move_scalar(Width::W64, RAX, a);
                self.emit(
                    Code::Lea_r64_m,
                    &[
                        Operand::Register(Register::RSI),
                        r64(Location::Context(layout::PLANES)),
                    ],
                );
                self.emit(Code::VEX_Vzeroupper, &[]);
                self.emit(Code::Call_rm64, &[r64(RAX)]);
            }
        }
    }

    fn place(&mut self, label: Label) {
        self.flags = None;
        self.assembler.place(label);
    }

    fn moves(&mut self, moves: &[Move]) {
        for step in moves {
            self.copy(step.class, step.to, step.from);
        }
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match class {
            Class::Scalar => self.move_scalar(Width::W64, to, from),
            Class::Vector => self.move_vector(to, from),
            Class::Mask => self.move_mask(to, from),
        }
    }
}
