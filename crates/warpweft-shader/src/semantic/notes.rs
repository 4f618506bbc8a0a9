//! Tells `checked` what the source leaves undefined.

use std::rc::Rc;

use warpweft_ir::{self as ir, Access, Address, Note, Op, Scalar};

use super::constants::Mode;
use super::{Lowering, Lvalue, Result, Type, Value};
use crate::syntax::ast::{AddressSpace, Expr, ExprKind, UnaryOp};

/// A trace shows variables of up to this many scalars.
const MOST_NAMED_PARTS: usize = 16;

/// Whether an expression only reads and computes, so that nothing but its value can matter.
fn is_plain(expression: &Expr, depth: u32) -> bool {
    const DEEPEST: u32 = 16;
    let is_plain = |inner| depth < DEEPEST && is_plain(inner, depth + 1);
    match &expression.kind {
        ExprKind::Literal(_) | ExprKind::Path(_) => true,
        ExprKind::Unary(UnaryOp::Plus | UnaryOp::Negate | UnaryOp::Not | UnaryOp::BitNot, inner)
        | ExprKind::Member { base: inner, .. }
        | ExprKind::Cast { operand: inner, .. } => is_plain(inner),
        ExprKind::Binary(_, a, b) | ExprKind::Index { base: a, index: b } => is_plain(a) && is_plain(b),
        ExprKind::Conditional {
            condition,
            then,
            otherwise,
        } => is_plain(condition) && is_plain(then) && is_plain(otherwise),
        _ => false,
    }
}

impl Lowering<'_> {
    /// Whether a side of `&&`, `||` or `?:` that is always evaluated may read memory for nothing.
    pub(super) fn may_be_needless(&self, side: &Expr, condition: &Type) -> bool {
        let has_one_condition = condition.is_numeric() && condition.components() == 1;
        self.mode == Mode::Running && has_one_condition && !self.is_cheap(side, 0) && is_plain(side, 0)
    }

    /// Runs `evaluate` for such a side, whose value is needed if the condition's truth is `needed`.
    pub(super) fn needed_if<T>(
        &mut self,
        condition: &Value,
        needed: bool,
        evaluate: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let holds = self.builder.convert(condition.parts[0], Scalar::Bool);
        let is_needed = if needed { holds } else { self.builder.not(holds) };
        self.builder.note(Note::Needed(Some(is_needed)));
        let result = evaluate(self);
        self.builder.note(Note::Needed(None));
        result
    }

    /// A new variable has no value.
    pub(super) fn note_unset(&mut self, variable: &Lvalue) -> Result<()> {
        let resource = variable.address().and_then(|address| address.target.fixed());
        // To set a bit-field is to read its word.
        if let Some(resource) = resource.filter(|_| self.mode == Mode::Running)
            && !self.contents(&variable.ty)?.bit_fields
        {
            self.builder.note(Note::Unset(resource));
        }
        Ok(())
    }

    /// A variable that needs no memory has this value.
    pub(super) fn note_name(&mut self, name: &str, value: &Value) -> Result<()> {
        if self.mode == Mode::Running
            && value.parts.len() <= MOST_NAMED_PARTS
            && !self.is_constant(value)
            && !self.contents(&value.ty)?.handles
        {
            self.builder.note(Note::Names(name.into(), value.parts.clone()));
        }
        Ok(())
    }

    /// An index picks one of the `length` components or vectors of a value. Gives the index to go on with.
    pub(super) fn note_index(&mut self, index: ir::Value, length: usize, writes: bool) -> ir::Value {
        if self.mode != Mode::Running {
            return index;
        }
        let length = length as u32;
        let note = Note::Index {
            index,
            length,
            writes,
        };
        self.builder.emit(Op::Note(Box::new(note)), &[Scalar::U32])[0]
    }

    /// The vector that a store to some of an lvalue's components may write back, if others can see that.
    pub(super) fn vector_around(&self, whole: &Lvalue) -> Option<Rc<(Address, Scalar, u32)>> {
        let is_exposed =
            self.rules.rewrites_vectors && whole.space != AddressSpace::Thread && !whole.is_const;
        match (&whole.ty, whole.address()) {
            _ if whole.vector.is_some() => whole.vector.clone(),
            (&Type::Vector(scalar, length), Some(address)) if is_exposed => {
                Some((address.clone(), self.rules.stored_scalar(scalar), length).into())
            }
            _ => None,
        }
    }

    /// A store to this lvalue comes next.
    pub(super) fn note_store(&mut self, lvalue: &Lvalue) {
        if let Some(&(ref address, scalar, length)) = lvalue.vector.as_deref()
            && lvalue.ty.components() < length
        {
            let vector = Access::new(address.clone(), scalar);
            self.builder.note(Note::Rewrites { vector, length });
        }
    }
}
