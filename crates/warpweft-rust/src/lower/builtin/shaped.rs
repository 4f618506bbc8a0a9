//! Arrays with two or three axes.

use warpweft_ir::check::CheckKind;
use warpweft_ir::{self as ir, Scalar};

use super::{Call, table};
use crate::data::Type;
use crate::lower::value::{Borrow, Place, Value};
use crate::lower::{Flow, Lowering};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Shaped] {
        size => this.parts(&call.arguments[0])?[1].clone(),
        width => side(this, call, 0)?,
        height => side(this, call, 1)?,
        depth => side(this, call, 2)?,
        as_slice | as_mut_slice => {
            let elements = this.parts(&call.arguments[0])?[0].clone();
            this.coerce(elements, &call.result)?
        },
        contains => {
            let array = this.receiver(call)?;
            let cell = this.cell(&array, &call.arguments[1])?;
            Value::Scalar(cell.exists(&mut this.builder))
        },
        get | get_mut => {
            let array = this.receiver(call)?;
            let cell = this.cell(&array, &call.arguments[1])?;
            let exists = cell.exists(&mut this.builder);
            this.reference_if(&call.result, exists, &|this| this.element(&cell.elements, cell.position))?
        },
    }
}

fn side(this: &mut Lowering, call: &Call, axis: usize) -> Flow<Value> {
    let size = this.parts(&call.arguments[0])?[1].clone();
    Ok(this.parts(&size)?[axis].clone())
}

/// Where some coordinates lead.
struct Cell {
    elements: Place,
    /// Among the elements. It means nothing unless the coordinates are inside.
    position: ir::Value,
    axes: Vec<Coordinate>,
}

struct Coordinate {
    index: ir::Value,
    side: ir::Value,
    is_inside: ir::Value,
}

impl Cell {
    fn exists(&self, builder: &mut ir::Builder) -> ir::Value {
        let always = builder.constant(true);
        (self.axes.iter()).fold(always, |all, axis| builder.and(all, axis.is_inside))
    }
}

impl Lowering {
    fn cell(&mut self, array: &Place, coordinates: &Value) -> Flow<Cell> {
        let (elements, size) = (self.part(array, 0)?, self.part(array, 1)?);
        let (elements, size) = (self.follow(&elements)?, self.read(&size)?);
        let pairs = self.flatten(coordinates)?.into_iter().zip(self.flatten(&size)?);
        let (mut position, mut axes) = (self.builder.zero(Scalar::U32), Vec::new());
        for (index, side) in pairs.rev() {
            let (is_inside, narrow) = if self.builder.type_of(index).size() == 8 {
                let index = self.widened(index);
                self.position_below(index, side)
            } else {
                // A side fits an `i32`, so a negative index becomes one past every side.
                let narrow = self.builder.convert(index, Scalar::U32);
                (self.builder.lt(narrow, side), narrow)
            };
            let row = self.builder.mul(position, side);
            position = self.builder.add(row, narrow);
            axes.insert(
                0,
                Coordinate {
                    index,
                    side,
                    is_inside,
                },
            );
        }
        Ok(Cell {
            elements,
            position,
            axes,
        })
    }

    /// `array[coordinates]`.
    pub(in crate::lower) fn index_axes(&mut self, array: &Place, coordinates: &Value) -> Flow<Place> {
        const DETAILS: [(&str, &str); 3] = [
            ("the width is {} but x is {}", "x is -{}"),
            ("the height is {} but y is {}", "y is -{}"),
            ("the depth is {} but z is {}", "z is -{}"),
        ];
        let cell = self.cell(array, coordinates)?;
        let message = format!("index out of bounds{}", self.within(&cell.elements));
        for (axis, (details, if_negative)) in cell.axes.iter().zip(DETAILS) {
            // Details have no sign.
            let b = &mut self.builder;
            if b.type_of(axis.index).is_signed() {
                let (index, zero) = (b.convert(axis.index, Scalar::I64), b.zero(Scalar::I64));
                let (is_natural, size) = (b.ge(index, zero), b.neg(index));
                let size = b.convert(size, Scalar::U64);
                b.check(
                    is_natural,
                    CheckKind::Debug,
                    message.as_str(),
                    (if_negative, &[size]),
                );
            }
            self.require(
                axis.is_inside,
                message.as_str(),
                (details, &[axis.side, axis.index]),
            );
        }
        self.element(&cell.elements, cell.position)
    }

    /// The `Option` of type `ty` that refers to what `reach` gives, if that `exists`. The place is read only
    /// then, so that the checking device has no complaint.
    pub(super) fn reference_if(
        &mut self,
        ty: &Type,
        exists: ir::Value,
        reach: &dyn Fn(&mut Self) -> Flow<Place>,
    ) -> Flow<Value> {
        let some = |this: &mut Self| {
            let found = reach(this)?;
            this.variant(ty, 1, vec![Value::reference(Borrow::Mutable, found)])
        };
        // `None` points into the same resource, which is then known whichever of the two it is.
        let none = |this: &mut Self| {
            if ty.fields[2].ty.fields[0].ty.is_kept_as_copy() {
                return Ok(this.zeroed(ty));
            }
            let (found, never) = (reach(this)?, this.builder.constant(false));
            this.optional(ty, never, Value::reference(Borrow::Mutable, found))
        };
        self.branch(exists, some, none)
    }
}
