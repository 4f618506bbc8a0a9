//! Stores and atomics that happen once for a gang, as they all do in a gang of one lane.

use warpweft_ir::{Access, AtomicOp, Scalar, Value};

use super::atomic::Update;
use super::{Site, guard_of};
use crate::lanes::{Lowering, arithmetic};
use crate::machine::{Pointer, Reg, Store, VectorOp};

impl Lowering<'_> {
    /// The address, if it is the same for every lane, and so is whether they make the access.
    pub(super) fn single_address(&self, access: &Access, site: Site) -> Option<Pointer> {
        let mut inputs = access
            .address
            .terms
            .iter()
            .map(|term| term.index)
            .chain(guard_of(access));
        let is_single = !site.is_private && inputs.all(|value| self.uniformity.is_uniform(value));
        Some(is_single.then(|| self.spaced(access, site))??.first)
    }

    /// The results of `build` if the access's uniform guard holds, and otherwise those of `refused`.
    pub(super) fn if_permitted(
        &self,
        access: &Access,
        build: impl FnOnce() -> Vec<Reg>,
        refused: impl FnOnce() -> Vec<Reg>,
    ) -> Vec<Reg> {
        let guard = guard_of(access).map_or(self.m.immediate(-1), |guard| self.base(guard));
        self.m.unless_zero(guard, build, refused)
    }

    /// Of uniform values.
    pub(super) fn store_single(&self, access: &Access, first: Pointer, values: &[Value]) {
        let (m, size) = (self.m, access.element.size() as usize);
        let store = || {
            for (position, &value) in values.iter().enumerate() {
                let at = first.plus(position * size);
                match access.element {
                    Scalar::F32 => m.store(Store::Word(0), at, self.vector(value, 0)),
                    Scalar::F64 => m.store(Store::Pair, at, self.vector(value, 0)),
                    _ => m.store(Store::Scalar(size as u8), at, self.base(value)),
                }
            }
            Vec::new()
        };
        self.if_permitted(access, store, Vec::new);
    }

    /// For a gang of one lane.
    pub(super) fn atomic_single(&mut self, op: AtomicOp, access: &Access, operands: &[Value], result: Value) {
        let (m, ty, site) = (self.m, access.element, self.site(access));
        let at = self
            .single_address(access, site)
            .expect("all is uniform in one lane");
        let scalar = |position: usize| match operands.get(position) {
            Some(&operand) if ty.is_float() => arithmetic::first_float(m, ty, self.vector(operand, 0)),
            Some(&operand) => self.base(operand),
            None => Reg::NONE,
        };
        let update = || {
            if ty == Scalar::F32 && op == AtomicOp::Add && site.is_exclusive {
                return m.unary(
                    VectorOp::FirstWord,
                    self.add_float(at, self.vector(operands[0], 0)),
                );
            }
            let (value, expected) = (scalar(0), scalar(1));
            self.update(
                site,
                at,
                Update {
                    op,
                    ty,
                    value,
                    expected,
                },
            )
        };
        let old = self.if_permitted(access, || vec![update()], || vec![m.immediate(0)])[0];
        self.define_linear(result, old);
    }
}
