//! Loads, stores and atomics.
//!
//! Atomics are relaxed, as they are in the IR: only a fence orders them with other accesses.

use super::address::{Address, Mode};
use super::{Emitter, SCRATCH, VECTOR_SCRATCH, held};
use crate::allocate::Step;
use crate::encode::Encoder;
use crate::machine::{Atomic, Load, Op, Reach, Store, Width};

/// One load or store, in whichever of its forms suits the address.
macro_rules! access {
    ($emitter:expr, $address:expr, $size:expr; $scaled:ident $unscaled:ident $kind:ident($register:expr)) => {
        match $emitter.mode($address, $size) {
            Mode::Scaled(base, offset) => asm!($emitter; $scaled $kind($register), [X(base), offset]),
            Mode::Unscaled(base, offset) => asm!($emitter; $unscaled $kind($register), [X(base), offset]),
            Mode::Indexed(base, index, shift) => {
                asm!($emitter; $scaled $kind($register), [X(base), X(index), lsl shift])
            }
        }
    };
}

impl Emitter<'_> {
    /// Zero-extends what it loads.
    pub(super) fn load_scalar(&mut self, register: u8, address: Address, size: u8) {
        match size {
            1 => access!(self, address, 1; ldrb ldurb W(register)),
            2 => access!(self, address, 2; ldrh ldurh W(register)),
            4 => access!(self, address, 4; ldr ldur W(register)),
            _ => access!(self, address, 8; ldr ldur X(register)),
        }
    }

    pub(super) fn store_scalar(&mut self, register: u8, address: Address, size: u8) {
        match size {
            1 => access!(self, address, 1; strb sturb W(register)),
            2 => access!(self, address, 2; strh sturh W(register)),
            4 => access!(self, address, 4; str stur W(register)),
            _ => access!(self, address, 8; str stur X(register)),
        }
    }

    /// The first `size` bytes of a vector.
    pub(super) fn load_vector(&mut self, register: u8, address: Address, size: u8) {
        match size {
            4 => access!(self, address, 4; ldr ldur S(register)),
            8 => access!(self, address, 8; ldr ldur D(register)),
            _ => access!(self, address, 16; ldr ldur Q(register)),
        }
    }

    pub(super) fn store_vector(&mut self, register: u8, address: Address, size: u8) {
        match size {
            4 => access!(self, address, 4; str stur S(register)),
            8 => access!(self, address, 8; str stur D(register)),
            _ => access!(self, address, 16; str stur Q(register)),
        }
    }

    pub(super) fn load(&mut self, load: Load, reach: Reach, step: &Step) {
        let (at, result, scratch) = (
            Address::of_access(reach, step),
            held(step.result),
            VECTOR_SCRATCH[0],
        );
        match load {
            Load::Scalar(size) => self.load_scalar(result, at, size),
            Load::Vector | Load::Quad(0) => self.load_vector(result, at, 16),
            Load::Splat(width) => self.load_splat(width, result, at),
            Load::Widened(size) => {
                self.load_vector(result, at, 4 * size);
                if size == 1 {
                    asm!(self; uxtl V(result).h8, V(result).b8);
                }
                asm!(self; uxtl V(result).s4, V(result).h4);
            }
            Load::Word(word) => {
                self.move_vector(step.result, step.operands[2]);
                self.load_vector(scratch, at, 4);
                asm!(self; ins V(result).s[u32::from(word)], V(scratch).s[0]);
            }
            Load::Quad(1..) | Load::Gather => unreachable!("NEON lacks {load:?}"),
        }
    }

    fn load_splat(&mut self, width: Width, result: u8, at: Address) {
        match (width, at == Address::at(at.base, 0)) {
            (Width::W32, true) => asm!(self; ld1r {V(result).s4 * 1}, [X(at.base)]),
            (Width::W64, true) => asm!(self; ld1r {V(result).d2 * 1}, [X(at.base)]),
            (Width::W32, false) => {
                self.load_vector(result, at, 4);
                asm!(self; dup V(result).s4, V(result).s[0]);
            }
            (Width::W64, false) => {
                self.load_vector(result, at, 8);
                asm!(self; dup V(result).d2, V(result).d[0]);
            }
        }
    }

    pub(super) fn store(&mut self, store: Store, reach: Reach, step: &Step) {
        let (at, value, scratch) = (
            Address::of_access(reach, step),
            held(step.operands[2]),
            VECTOR_SCRATCH[0],
        );
        match store {
            Store::Scalar(size) => self.store_scalar(value, at, size),
            Store::Vector | Store::Quad(0) => self.store_vector(value, at, 16),
            Store::Pair => self.store_vector(value, at, 8),
            Store::Word(0) => self.store_vector(value, at, 4),
            Store::Word(word) => {
                asm!(self; mov S(scratch), V(value).s[u32::from(word)]);
                self.store_vector(scratch, at, 4);
            }
            Store::Narrowed(size) => {
                asm!(self; xtn V(scratch).h4, V(value).s4);
                if size == 1 {
                    asm!(self; xtn V(scratch).b8, V(scratch).h8);
                }
                self.store_vector(scratch, at, 4 * size);
            }
            Store::Quad(1..) | Store::Masked | Store::Scatter => unreachable!("NEON lacks {store:?}"),
        }
    }

    /// Makes one instruction of two steps that move adjacent vectors. Returns whether they do.
    pub(super) fn access_pair(&mut self, first: &Step, second: &Step) -> bool {
        let whole_vector = |step: &Step| match step.op {
            Op::Load(Load::Vector | Load::Quad(0), reach) => {
                Some((true, Address::of_access(reach, step), step.result))
            }
            Op::Store(Store::Vector | Store::Quad(0), reach) => {
                Some((false, Address::of_access(reach, step), step.operands[2]))
            }
            _ => None,
        };
        let (Some((loads, at, low)), Some((loads_too, next, high))) =
            (whole_vector(first), whole_vector(second))
        else {
            return false;
        };
        if loads != loads_too || next.past(at) != Some(16) || (loads && low == high) {
            return false;
        }
        let (base, offset) =
            self.base_and_offset(at, |offset| offset % 16 == 0 && (-1024..1024).contains(&offset));
        let (low, high) = (held(low), held(high));
        match loads {
            true => asm!(self; ldp Q(low), Q(high), [X(base), offset]),
            false => asm!(self; stp Q(low), Q(high), [X(base), offset]),
        }
        true
    }

    /// The result is in no operand's register.
    pub(super) fn atomic(&mut self, op: Atomic, width: Width, reach: Reach, step: &Step) {
        let (at, old) = (self.pointer(Address::of_access(reach, step)), held(step.result));
        let [_, _, value, expected] = step.operands;
        let value = held(value);
        macro_rules! in_registers {
            ($kind:ident) => {
                match op {
                    Atomic::Add if self.has_lse => asm!(self; ldadd $kind(value), $kind(old), [X(at)]),
                    Atomic::Exchange if self.has_lse => asm!(self; swp $kind(value), $kind(old), [X(at)]),
                    Atomic::CompareExchange if self.has_lse => {
                        asm!(self; mov $kind(old), $kind(held(expected)); cas $kind(old), $kind(value), [X(at)])
                    }
                    _ => {
                        let ([failed, sum], again, done) = (SCRATCH, self.place_new_label(), self.new_label());
                        let (retry, give_up) = (self.label(again), self.label(done));
                        asm!(self; ldxr $kind(old), [X(at)]);
                        match op {
                            Atomic::Add => asm!(self; add $kind(sum), $kind(old), $kind(value)),
                            Atomic::Exchange => {}
                            Atomic::CompareExchange => asm!(self; cmp $kind(old), $kind(held(expected)); b.ne =>give_up),
                        }
                        let new = if op == Atomic::Add { sum } else { value };
                        asm!(self; stxr W(failed), $kind(new), [X(at)]; cbnz W(failed), =>retry);
                        self.place(done);
                    }
                }
            };
        }
        match width {
            Width::W32 => in_registers!(W),
            Width::W64 => in_registers!(X),
        }
    }
}
