//! Operations that go through the scratch planes: those among lanes, and the few that no vector unit has.

use std::cell::RefCell;
use std::sync::Arc;

use warpweft_ir::{BinaryOp, Scalar, SubgroupOp, Value, eval};

use super::arithmetic::{self, Pair};
use super::{Lowering, Parts};
use crate::layout::{self, MAX_WIDTH, PLANE_COUNT, PLANE_SIZE};
use crate::machine::{self, Load, Pointer, Reg, Store, Width};

/// What generated code asks Rust for. Each operand has two planes, and the result replaces the first.
#[derive(Clone, Copy)]
pub(super) enum Routine {
    Binary(BinaryOp, Scalar),
    Convert(Scalar, Scalar),
    Combine(SubgroupOp, Scalar),
}

/// Keeps the routines that code points to.
#[derive(Default)]
pub struct Routines(RefCell<Vec<Arc<Routine>>>);

impl Routines {
    /// What must live as long as the code.
    pub fn into_anchor(self) -> Box<dyn Send + Sync> {
        Box::new(self.0.into_inner())
    }
}

type Planes = [[u32; MAX_WIDTH]; PLANE_COUNT];

#[cfg(target_arch = "x86_64")]
extern "sysv64" fn enter(routine: &Routine, planes: &mut Planes, active: u32) {
    routine.run(planes, active);
}

#[cfg(not(target_arch = "x86_64"))]
extern "C" fn enter(routine: &Routine, planes: &mut Planes, active: u32) {
    routine.run(planes, active);
}

impl Routine {
    fn run(self, planes: &mut Planes, active: u32) {
        let operand = |number: usize, lane: usize, ty: Scalar| {
            (u64::from(planes[2 * number][lane]) | u64::from(planes[2 * number + 1][lane]) << 32) & ty.mask()
        };
        let mut results = [0; MAX_WIDTH];
        for lane in (0..MAX_WIDTH).filter(|lane| active >> lane & 1 == 1) {
            results[lane] = match self {
                Self::Binary(op, ty) => eval::binary(op, ty, operand(0, lane, ty), operand(1, lane, ty)),
                Self::Convert(from, to) => eval::convert(from, to, operand(0, lane, from)),
                Self::Combine(_, ty) => operand(0, lane, ty),
            };
        }
        if let Self::Combine(op, ty) = self {
            eval::subgroup_combine(op, ty, &mut results, active.into());
            // A uniform result is read from the first lane, active or not.
            results[0] = results[active.trailing_zeros() as usize % MAX_WIDTH];
        }
        planes[0] = results.map(|bits| bits as u32);
        planes[1] = results.map(|bits| (bits >> 32) as u32);
    }
}

/// The start of a scratch plane.
pub(super) fn plane(number: usize) -> Pointer {
    Pointer::new(Reg::CONTEXT, layout::PLANES).plus(number * PLANE_SIZE)
}

impl Lowering<'_> {
    pub(super) fn write_plane(&self, number: usize, mut vector: impl FnMut(usize) -> Reg) {
        for part in 0..self.plan.parts() {
            self.m.store(
                Store::Vector,
                plane(number).plus(self.part_start(part)),
                vector(part),
            );
        }
    }

    /// Writes the one or two words of a value to the planes from `first` on.
    pub(super) fn write_planes(&self, first: usize, value: Value) {
        let ty = self.type_of(value);
        for word in 0..arithmetic::vector_count(ty) {
            self.write_plane(first + word, |part| {
                arithmetic::to_words(self.m, ty, self.pair(value, part))[word]
            });
        }
    }

    /// A value of `ty` from the planes from `first` on, through `read`.
    pub(super) fn read_planes(
        &self,
        first: usize,
        ty: Scalar,
        read: impl Fn(Pointer, usize) -> Reg,
    ) -> Parts<Pair> {
        self.each_part(|part| {
            let high = if ty.size() == 8 {
                read(plane(first + 1), part)
            } else {
                Reg::NONE
            };
            arithmetic::from_words(self.m, ty, [read(plane(first), part), high])
        })
    }

    pub(super) fn read_part(&self, plane: Pointer, part: usize) -> Reg {
        self.m.load(Load::Vector, plane.plus(self.part_start(part)))
    }

    pub(super) fn call(&self, routine: Routine, operands: &[Value], result: Value) -> Parts<Pair> {
        let (m, ty, is_uniform) = (self.m, self.type_of(result), self.uniformity.is_uniform(result));
        for (number, &operand) in operands.iter().enumerate() {
            self.write_planes(2 * number, operand);
        }
        let is_one_lane_enough = is_uniform && !matches!(routine, Routine::Combine(..));
        let lanes = if is_one_lane_enough {
            m.immediate(1)
        } else {
            self.lanes.bits
        };
        let routine = Arc::new(routine);
        let addresses = [enter as *const () as i64, Arc::as_ptr(&routine) as i64];
        self.routines.0.borrow_mut().push(routine);
        m.effect(
            machine::Op::Call,
            &[m.immediate(addresses[0]), m.immediate(addresses[1]), lanes],
        );
        self.read_planes(0, ty, |plane, part| match is_uniform {
            true => m.load(Load::Splat(Width::W32), plane),
            false => self.read_part(plane, part),
        })
    }
}
