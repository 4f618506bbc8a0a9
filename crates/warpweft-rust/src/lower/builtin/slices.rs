//! The methods of arrays and slices, and those of vectors that take one or a closure.

use std::rc::Rc;

use warpweft_ir::{self as ir, BinaryOp, Scalar};

use super::{Call, table};
use crate::lower::sequence::{Sequence, Source};
use crate::lower::stream::Stream;
use crate::lower::value::{Borrow, Place, Value};
use crate::lower::{Flow, Lowering, unit};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Slice] {
        len => length(this, call).map(|length| this.size(length))?,
        is_empty => {
            let (length, zero) = (length(this, call)?, this.builder.zero(Scalar::U32));
            Value::Scalar(this.builder.eq(length, zero))
        },
        as_slice | as_mut_slice => this.coerce(call.arguments[0].clone(), &call.result)?,
        get | get_mut => get(this, call, &call.arguments[1])?,
        first | first_mut => {
            let index = Value::Scalar(this.builder.zero(Scalar::U64));
            get(this, call, &index)?
        },
        last | last_mut => {
            let length = length(this, call)?;
            let index = this.builder.binary_with(BinaryOp::Sub, length, 1);
            let index = this.size(index);
            get(this, call, &index)?
        },
        split_at | split_at_mut => {
            let (slice, middle) = (this.receiver(call)?, this.scalar(&call.arguments[1])?);
            let length = length(this, call).map(|length| this.widened(length))?;
            let exists = this.builder.le(middle, length);
            this.require(exists, "`split_at` needs mid <= len", ("the len is {} but mid is {}", &[length, middle]));
            let (start, middle) = (this.builder.zero(Scalar::U32), this.builder.convert(middle, Scalar::U32));
            let halves = [this.slice(&slice, start, Some(middle))?, this.slice(&slice, middle, None)?];
            this.structure(&call.result, halves.map(|half| Value::reference(Borrow::Mutable, half)).into())?
        },
        split_first | split_first_mut | split_last | split_last_mut => split_end(this, call)?,
        swap => {
            let slice = this.receiver(call)?;
            let (a, b) = (this.index(&slice, &call.arguments[1])?, this.index(&slice, &call.arguments[2])?);
            this.swap(&a, &b)?
        },
        fill => {
            let elements = elements(this, call, Borrow::Mutable)?;
            this.for_each(&elements, None, &mut |this, element, _| {
                let element = this.follow(&Place::Value(element))?;
                this.write(&element, call.arguments[1].clone())
            })?;
            unit()
        },
        copy_from_slice => {
            let targets = elements(this, call, Borrow::Mutable)?;
            let source = this.peel(Place::Value(call.arguments[1].clone()))?;
            let sources = this.elements(&source, None)?;
            let lengths = [sources.length, targets.length];
            let agree = this.builder.eq(lengths[0], lengths[1]);
            let details = ("the source has {} elements and the destination {}", &lengths[..]);
            this.require(agree, "`copy_from_slice` needs slices of the same length", details);
            let pairs = this.zip(targets, sources);
            this.for_each(&pairs, None, &mut |this, pair, _| {
                let pair = this.parts(&pair)?;
                let target = this.follow(&Place::Value(pair[0].clone()))?;
                this.write(&target, pair[1].clone())
            })?;
            unit()
        },
        iter => Value::Iterator(Stream::counted(elements(this, call, Borrow::Shared)?)),
        iter_mut => Value::Iterator(Stream::counted(elements(this, call, Borrow::Mutable)?)),
        chunks | chunks_mut | chunks_exact | chunks_exact_mut | windows => windows(this, call)?,
    }

    [Slice IntegerVector FloatVector] {
        map => {
            let parts = this.parts(&call.arguments[0])?;
            let mapped = parts.iter().map(|part| this.call(&call.arguments[1], vec![part.clone()]));
            let mapped = mapped.collect::<Flow<_>>()?;
            this.structure(&call.result, mapped)?
        },
    }

    [IntegerVector FloatVector Quaternion] {
        from_slice => {
            let components = leading(this, &call.arguments[0], call.result.fields.len())?;
            let components = components.iter().map(|component| this.read(component)).collect::<Flow<_>>()?;
            this.structure(&call.result, components)?
        },
        write_to_slice => {
            let components = this.parts(&call.arguments[0])?;
            let targets = leading(this, &call.arguments[1], components.len())?;
            for (target, component) in targets.iter().zip(&*components) {
                this.write(target, component.clone())?;
            }
            unit()
        },
    }
}

impl Lowering {
    /// What a method is called on, behind any references.
    pub(super) fn receiver(&mut self, call: &Call) -> Flow<Place> {
        self.peel(Place::Value(call.arguments[0].clone()))
    }

    pub(super) fn swap(&mut self, a: &Place, b: &Place) -> Flow<Value> {
        let (old_a, old_b) = (self.copy(a)?, self.copy(b)?);
        self.write(a, old_b)?;
        self.write(b, old_a).map(|()| unit())
    }
}

fn length(this: &mut Lowering, call: &Call) -> Flow<ir::Value> {
    let slice = this.receiver(call)?;
    this.length(&slice)
}

fn elements(this: &mut Lowering, call: &Call, borrow: Borrow) -> Flow<Rc<Sequence>> {
    let slice = this.receiver(call)?;
    this.elements(&slice, Some(borrow))
}

/// The first `count` elements of a slice.
fn leading(this: &mut Lowering, slice: &Value, count: usize) -> Flow<Vec<Place>> {
    let slice = this.peel(Place::Value(slice.clone()))?;
    let element = |index| {
        let index = Value::Scalar(this.builder.constant(index as u64));
        this.index(&slice, &index)
    };
    (0..count).map(element).collect()
}

/// `slice.get(index)`.
fn get(this: &mut Lowering, call: &Call, index: &Value) -> Flow<Value> {
    let (slice, length) = (this.receiver(call)?, length(this, call)?);
    let (exists, start, end) = match index {
        Value::Aggregate(..) => {
            let part = this.subrange(index, length)?.0;
            (part.exists, part.start, Some(part.end))
        }
        _ => {
            let index = this.scalar(index)?;
            let (exists, position) = this.position_below(index, length);
            (exists, position, None)
        }
    };
    let reach = |this: &mut Lowering| match end {
        Some(_) => this.slice(&slice, start, end),
        None => this.element(&slice, start),
    };
    this.reference_if(&call.result, exists, &reach)
}

/// The element at one end, and the rest.
fn split_end(this: &mut Lowering, call: &Call) -> Flow<Value> {
    let (slice, length) = (this.receiver(call)?, length(this, call)?);
    let (zero, is_any) = (
        this.builder.zero(Scalar::U32),
        this.builder.convert(length, Scalar::Bool),
    );
    let taken = this.builder.convert(is_any, Scalar::U32);
    let rest_length = this.builder.sub(length, taken);
    let (position, start, end) = match call.name.starts_with("split_first") {
        true => (zero, taken, length),
        false => (rest_length, zero, rest_length),
    };
    let element_type = &call.result.fields[2].ty.fields[0].ty.fields[0].ty;
    // As in `reference_if`, `None` points into the same resource, and reads nothing.
    let split = |this: &mut Lowering, exists: bool| {
        let element = match !exists && element_type.is_kept_as_copy() {
            true => this.zeroed(element_type),
            false => Value::reference(Borrow::Mutable, this.element(&slice, position)?),
        };
        let rest = Value::reference(Borrow::Mutable, this.slice(&slice, start, Some(end))?);
        let (exists, pair) = (this.builder.constant(exists), this.tuple(vec![element, rest]));
        this.optional(&call.result, exists, pair)
    };
    this.branch(is_any, |this| split(this, true), |this| split(this, false))
}

fn windows(this: &mut Lowering, call: &Call) -> Flow<Value> {
    let (slice, total, size) = (
        this.receiver(call)?,
        length(this, call)?,
        this.scalar(&call.arguments[1])?,
    );
    let (memory, one) = (this.in_memory(&slice)?, this.builder.constant(1u32));
    this.require_nonzero(size, &format!("the size of `{}` must be non-zero", call.name));
    let size = this.saturated(size);
    let size = this.builder.max(size, one);
    let (length, step, is_exact) = match call.name {
        "windows" => {
            let overlap = this.builder.sub(size, one);
            let overlap = this.builder.min(overlap, total);
            (this.builder.sub(total, overlap), one, true)
        }
        "chunks" | "chunks_mut" => (this.quotient_rounded_up(total, size), size, false),
        _ => (this.builder.div(total, size), size, true),
    };
    let borrow = if call.name.ends_with("_mut") {
        Borrow::Mutable
    } else {
        Borrow::Shared
    };
    let source = Source::Windows {
        memory,
        borrow,
        size,
        step,
        is_exact,
    };
    Ok(Value::Iterator(Stream::counted(Sequence::new(length, source))))
}
