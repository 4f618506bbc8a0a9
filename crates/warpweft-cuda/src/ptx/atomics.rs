//! Atomics, and what stands in for those that the hardware lacks or rounds otherwise.

use warpweft_ir::{AtomicOp, Bounds, Instruction, Op, Scalar};

use super::Writer;
use super::memory::Location;
use super::operand::{Operand, typed, untyped};

/// 2⁻¹⁰¹. Any subnormal is less than half the gap between an `f32` of this size and its neighbours, so adding one
/// changes nothing. Nor can a sum with such a float be subnormal.
const LEAST_SAFE_ADDEND: f32 = f32::from_bits((127 - 101) << 23);

impl Writer<'_> {
    /// `d` takes the old value. An atomic that gives none needs no answer from memory.
    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        location: &Location,
        d: Option<Operand>,
        operands: &[Operand],
    ) {
        let (name, suffix) = match op {
            AtomicOp::Add if ty.is_integer() => ("add", typed(ty.unsigned())),
            AtomicOp::Add => ("add", typed(ty)),
            AtomicOp::And => ("and", untyped(ty)),
            AtomicOp::Or => ("or", untyped(ty)),
            AtomicOp::Xor => ("xor", untyped(ty)),
            AtomicOp::Min => ("min", typed(ty)),
            AtomicOp::Max => ("max", typed(ty)),
            AtomicOp::Exchange => ("exch", untyped(ty)),
            AtomicOp::CompareExchange => ("cas", untyped(ty)),
        };
        let (Location { space, guard, .. }, address) = (location, location.at(0));
        let Some(d) = d else {
            return emit!(
                self,
                "{guard}red.{space}.{name}.{suffix} {address}, {}",
                operands[0]
            );
        };
        let expected = operands
            .get(1)
            .map(|expected| format!("{expected}, "))
            .unwrap_or_default();
        emit!(
            self,
            "{guard}atom.{space}.{name}.{suffix} {d}, {address}, {expected}{}",
            operands[0]
        );
    }

    /// In global memory the hardware's add flushes subnormals, so a tiny addend takes a compare-exchange loop.
    pub(super) fn add_keeping_subnormals(
        &mut self,
        location: &Location,
        d: Option<Operand>,
        addend: Operand,
    ) {
        let [size, old, new, found] = [(); 4].map(|()| self.temporary(Scalar::F32));
        let [is_tiny, is_safe, must_swap] = [(); 3].map(|()| self.temporary(Scalar::Bool));
        let (again, end, address) = (self.new_target(), self.new_target(), location.at(0));
        let least = Operand::single(LEAST_SAFE_ADDEND);
        let guard = location.guard.0.unwrap_or(Operand::Immediate(true.into()));
        emit!(self, "abs.f32 {size}, {addend}");
        emit!(
            self,
            "setp.lt.and.f32 {is_tiny}|{is_safe}, {size}, {least}, {guard}"
        );
        match d {
            Some(d) => emit!(self, "@{is_safe} atom.global.add.f32 {d}, {address}, {addend}"),
            None => emit!(self, "@{is_safe} red.global.add.f32 {address}, {addend}"),
        }
        emit!(self, "@!{is_tiny} bra {end}");

        emit!(self, "ld.relaxed.gpu.global.b32 {found}, {address}");
        self.mark(again);
        emit!(self, "mov.b32 {old}, {found}");
        emit!(self, "add.rn.f32 {new}, {old}, {addend}");
        // Most tiny addends, zero above all, leave the total as it is, and so need not contend for it.
        emit!(self, "setp.ne.b32 {must_swap}, {new}, {old}");
        emit!(
            self,
            "@{must_swap} atom.global.cas.b32 {found}, {address}, {old}, {new}"
        );
        emit!(self, "setp.ne.b32 {must_swap}, {found}, {old}");
        emit!(self, "@{must_swap} bra {again}");
        if let Some(d) = d {
            emit!(self, "mov.b32 {d}, {old}");
        }
        self.mark(end);
    }

    /// PTX has no atomic on memory that only one thread sees.
    pub(super) fn private_atomic(
        &mut self,
        op: AtomicOp,
        ty: Scalar,
        location: &Location,
        d: Operand,
        operands: &[Operand],
    ) {
        let (guard, address, new) = (location.guard, location.at(0), self.temporary(ty));
        emit!(self, "{guard}ld.local.{} {d}, {address}", typed(ty));
        match op.operator() {
            Some(operator) => self.binary(operator, ty, new, d, operands[0]),
            None if op == AtomicOp::Exchange => emit!(self, "mov.{} {new}, {}", untyped(ty), operands[0]),
            None => {
                let is_expected = self.temporary(Scalar::Bool);
                emit!(
                    self,
                    "setp.eq.{} {is_expected}, {d}, {}",
                    untyped(ty),
                    operands[1]
                );
                self.select(ty, new, is_expected, operands[0], d);
            }
        }
        emit!(self, "{guard}st.local.{} {address}, {new}", typed(ty));
    }

    /// Writes the first four instructions as one, if they add floats to the words of an aligned quad of a buffer.
    pub(super) fn add_quad(&mut self, instructions: &[Instruction]) -> Option<()> {
        let quad = instructions
            .get(..4)
            .filter(|_| self.options.has_vector_atomics)?;
        let first = quad[0].op.access().filter(|access| access.align == 16)?;
        let addend = |(position, Instruction { op, results, .. }): (i64, &Instruction)| {
            let Op::Atomic(AtomicOp::Add, access, operands) = op else {
                return None;
            };
            let is_next =
                access.address == first.address.offset_by(4 * position) && access.bounds == Bounds::Proved;
            (is_next && access.element == Scalar::F32 && !self.is_used[results[0].index()])
                .then(|| operands[0])
        };
        let addends: Vec<_> = (0..).zip(quad).map(addend).collect::<Option<_>>()?;
        self.kernel.resource(quad[0].op.resource()?).slot()?;
        let (location, addends, end) = (self.locate(first)?, self.operands(&addends), self.new_target());
        if !self.kernel.is_relaxed {
            let together = self.new_target();
            let (size, are_safe) = (self.temporary(Scalar::F32), self.temporary(Scalar::Bool));
            emit!(self, "mov.pred {are_safe}, %true");
            for addend in &addends {
                emit!(self, "abs.f32 {size}, {addend}");
                emit!(
                    self,
                    "setp.geu.and.f32 {are_safe}, {size}, {}, {are_safe}",
                    Operand::single(LEAST_SAFE_ADDEND)
                );
            }
            emit!(self, "@{are_safe} bra {together}");
            self.add_one_by_one(&location, &addends);
            emit!(self, "bra {end}");
            self.mark(together);
        }
        let [a, b, c, d] = addends[..] else {
            unreachable!("a quad has four words")
        };
        emit!(
            self,
            "red.global.add.v4.f32 {}, {{{a}, {b}, {c}, {d}}}",
            location.at(0)
        );
        self.mark(end);
        self.uses_vector_atomics = true;
        Some(())
    }

    /// A loop, since this is rare and each add is long. It moves the location's base along.
    fn add_one_by_one(&mut self, location: &Location, addends: &[Operand]) {
        let addend = self.temporary(Scalar::F32);
        let (word, test, again) = (
            self.temporary(Scalar::U32),
            self.temporary(Scalar::Bool),
            self.new_target(),
        );
        emit!(self, "mov.u32 {word}, 0");
        self.mark(again);
        emit!(self, ".pragma \"nounroll\"");
        for (position, candidate) in addends.iter().enumerate() {
            emit!(self, "setp.eq.u32 {test}, {word}, {position}");
            emit!(self, "@{test} mov.b32 {addend}, {candidate}");
        }
        self.add_keeping_subnormals(location, None, addend);
        emit!(self, "add.s64 {0}, {0}, 4", location.base);
        emit!(self, "add.u32 {word}, {word}, 1");
        emit!(self, "setp.lt.u32 {test}, {word}, {}", addends.len());
        emit!(self, "@{test} bra {again}");
    }
}
