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
use crate::allocate::{Allocated, Step};
use crate::encode::{Encoder, encode};
use crate::executable::Image;
use crate::layout::{self, Ring};
use crate::machine::{self, Class, Condition, Label, Location, Op, Width};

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

/// The image holds the constants, and then the code.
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
        flags: None,
    };
    let entry = emitter.assembler.position();
    emitter.enter(ring.first_frame);
    encode(&mut emitter, allocated, ring);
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

impl Emitter<'_> {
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

    fn call(&mut self, function: Location, routine: Location, lanes: Location) {
        self.move_scalar(Width::W32, RDX, lanes);
        self.move_scalar(Width::W64, RDI, routine);
        self.move_scalar(Width::W64, RAX, function);
        let planes = r64(Location::Context(layout::PLANES));
        self.emit(Code::Lea_r64_m, &[Operand::Register(Register::RSI), planes]);
        self.emit(Code::VEX_Vzeroupper, &[]);
        self.emit(Code::Call_rm64, &[r64(RAX)]);
    }
}

impl Encoder for Emitter<'_> {
    fn new_label(&mut self) -> Label {
        self.assembler.new_label()
    }

    fn place(&mut self, label: Label) {
        self.flags = None;
        self.assembler.place(label);
    }

    fn align(&mut self) {
        self.assembler.align(16);
    }

    fn jump(&mut self, to: Label) {
        self.assembler.jump(Code::Jmp_rel32_64, to);
    }

    fn branch(&mut self, condition: Condition, width: Width, a: Location, b: Location, to: Label) {
        self.compare(width, a, b);
        self.assembler.jump(scalar::conditional(condition).0, to);
    }

    fn copy(&mut self, class: Class, to: Location, from: Location) {
        match class {
            Class::Scalar => self.move_scalar(Width::W64, to, from),
            Class::Vector => self.move_vector(to, from),
            Class::Mask => self.move_mask(to, from),
        }
    }

    fn compute(&mut self, step: &Step, _: &[&Step]) -> usize {
        let [a, b, c, _] = step.operands;
        match step.op {
            Op::Scalar(op, width) => self.scalar(op, width, step.result, [a, b, c]),
            Op::Vector(op) => self.vector(op, step.result, [a, b, c]),
            Op::Mask(op) => self.mask(op, step.result, [a, b, c]),
            Op::Load(load, reach) => self.load(load, reach, step),
            Op::Store(store, reach) => self.store(store, reach, step),
            Op::Atomic(op, width, reach) => self.atomic(op, width, reach, step),
            Op::Fence => self.emit(Code::Mfence, &[]),
            Op::Poll => self.poll(),
            Op::Arrive => self.arrive(),
            Op::Wait => self.wait(),
            Op::Call => self.call(a, b, c),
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
        self.emit(Code::Inc_rm64, &[r64(Location::Context(layout::IDS))]);
        self.emit(Code::Dec_rm64, &[r64(Location::Context(layout::ROW_LENGTH))]);
        self.assembler.jump(Code::Jne_rel32_64, start);
    }

    fn exit(&mut self) {
        self.assembler.place(self.end);
        self.leave();
    }
}
