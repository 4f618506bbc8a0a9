//! The checks of indices and ranges, where the host would panic.
//!
//! A `usize` is a `u64`, but no slice has more elements than a `u32` counts. So lengths, and indices once they
//! are checked, are `u32`s.

use warpweft_ir::check::CheckKind;
use warpweft_ir::{self as ir, BinaryOp, Scalar};

use super::value::{Place, Value};
use super::{Flow, Lowering};
use crate::data::Kind;

/// The part of a slice that a range names.
pub(super) struct Subrange {
    /// Whether the slice has that part. If not, the bounds mean nothing.
    pub exists: ir::Value,
    pub start: ir::Value,
    pub end: ir::Value,
}

impl Lowering {
    /// Fails the thread unless `condition` holds. `details` has a `{}` for each of its numbers.
    pub(super) fn require(
        &mut self,
        condition: ir::Value,
        message: impl Into<String>,
        (details, numbers): (&'static str, &[ir::Value]),
    ) {
        let numbers: Vec<_> = numbers.iter().map(|&number| self.widened(number)).collect();
        self.builder
            .check(condition, CheckKind::Always, message, (details, &numbers));
    }

    pub(super) fn require_nonzero(&mut self, number: ir::Value, message: &str) {
        let is_nonzero = self.builder.convert(number, Scalar::Bool);
        self.require(is_nonzero, message, ("", &[]));
    }

    pub(super) fn widened(&mut self, count: ir::Value) -> ir::Value {
        self.builder.convert(count, Scalar::U64)
    }

    /// A length or a position as a `usize`.
    pub(super) fn size(&mut self, count: ir::Value) -> Value {
        Value::Scalar(self.widened(count))
    }

    /// A `usize` as a `u32`, where any number that is more than every length will do for a larger one.
    pub(super) fn saturated(&mut self, size: ir::Value) -> ir::Value {
        let size = self.builder.binary_with(BinaryOp::Min, size, u32::MAX);
        self.builder.convert(size, Scalar::U32)
    }

    /// Whether a `usize` is below `length`, and its low half.
    ///
    /// The halves are tested apart, since the test of the low one is also the guard of the access.
    pub(super) fn position_below(&mut self, index: ir::Value, length: ir::Value) -> (ir::Value, ir::Value) {
        let b = &mut self.builder;
        let (low, most) = (b.convert(index, Scalar::U32), b.constant(u64::from(u32::MAX)));
        let (is_narrow, is_below) = (b.le(index, most), b.lt(low, length));
        (b.and(is_narrow, is_below), low)
    }

    /// The part that `range` names of a slice of this `length`.
    pub(super) fn subrange(&mut self, range: &Value, length: ir::Value) -> Flow<(Subrange, [ir::Value; 2])> {
        let (start, end, is_inclusive) = self.range_parts(range)?;
        let length = self.widened(length);
        let b = &mut self.builder;
        let (start, end) = (start.unwrap_or(b.zero(Scalar::U64)), end.unwrap_or(length));
        let ends_within = if is_inclusive {
            b.lt(end, length)
        } else {
            b.le(end, length)
        };
        let end = b.binary_with(BinaryOp::Add, end, is_inclusive);
        let is_ordered = b.le(start, end);
        let subrange = Subrange {
            exists: b.and(ends_within, is_ordered),
            start: b.convert(start, Scalar::U32),
            end: b.convert(end, Scalar::U32),
        };
        Ok((subrange, [start, end]))
    }

    /// `base[index]`, for a position or a range.
    pub(super) fn index(&mut self, base: &Place, index: &Value) -> Flow<Place> {
        let (ty, index_type) = (self.type_at(base), self.type_of(index));
        if ty.kind == Kind::Shaped {
            return self.index_axes(base, index);
        }
        let is_position = matches!(index_type.kind, Kind::Scalar(Scalar::U64) | Kind::Range { .. });
        if !is_position || !matches!(ty.kind, Kind::Array(..) | Kind::Slice(_) | Kind::Vector) {
            return self.fail(format!(
                "a kernel cannot index `{ty}` by `{index_type}`; put `#[callable]` on its `impl Index`"
            ));
        }
        let length = match ty.kind {
            Kind::Vector => self.builder.constant(ty.fields.len() as u32),
            _ => self.length(base)?,
        };
        let within = self.within(base);
        if let Value::Aggregate(..) = index {
            let (part, [start, end]) = self.subrange(index, length)?;
            let details = ("the len is {} but the range is {}..{}", &[length, start, end][..]);
            self.require(part.exists, format!("slice range out of bounds{within}"), details);
            return self.slice(base, part.start, Some(part.end));
        }
        let index = self.scalar(index)?;
        let (exists, position) = self.position_below(index, length);
        let details = ("the len is {} but the index is {}", &[length, index][..]);
        self.require(exists, format!("index out of bounds{within}"), details);
        self.element(base, position)
    }

    /// For a message, the words that name the parameter which `place` is a part of.
    pub(super) fn within(&self, place: &Place) -> String {
        self.name_of(place)
            .map_or(String::new(), |name| format!(" in `{name}`"))
    }

    /// The parameter that `place` is a part of.
    fn name_of(&self, place: &Place) -> Option<&str> {
        let Place::Memory(memory) = place else { return None };
        let resource = self.builder.kernel().resource(memory.address.target.fixed()?);
        resource.slot().map(|_| resource.name.as_str())
    }
}
