//! The methods of `Option`, and those of `bool` that make one.

use super::{Call, table};
use crate::lower::value::{Borrow, Place, Value};
use crate::lower::{Flow, Lowering};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Bool] {
        then_some => {
            let condition = this.scalar(&call.arguments[0])?;
            this.optional(&call.result, condition, call.arguments[1].clone())?
        },
        then => {
            let condition = this.scalar(&call.arguments[0])?;
            let some = |this: &mut Lowering| {
                let value = this.call(&call.arguments[1], Vec::new())?;
                this.variant(&call.result, 1, vec![value])
            };
            this.branch(condition, some, |this| Ok(this.zeroed(&call.result)))?
        },
    }

    [Optional] {
        is_some => Value::Scalar(this.unwrapped(&call.arguments[0])?.0),
        is_none => {
            let is_some = this.unwrapped(&call.arguments[0])?.0;
            Value::Scalar(this.builder.not(is_some))
        },
        unwrap => either(this, call, keep, |this| this.panic("called `Option::unwrap()` on a `None` value"))?,
        expect => either(this, call, keep, |this| this.call(&call.arguments[1], Vec::new()))?,
        ok_or | ok_or_else => {
            let error = |this: &mut Lowering| {
                let error = match call.name {
                    "ok_or" => call.arguments[1].clone(),
                    _ => this.call(&call.arguments[1], Vec::new())?,
                };
                this.variant(&call.result, 1, vec![error])
            };
            either(this, call, |this, call, inner| this.variant(&call.result, 0, vec![inner]), error)?
        },
        flatten => either(this, call, keep, |this| Ok(this.zeroed(&call.result)))?,
        unwrap_or => either(this, call, keep, |_| Ok(call.arguments[1].clone()))?,
        unwrap_or_else => either(this, call, keep, |this| this.call(&call.arguments[1], Vec::new()))?,
        or => either(this, call, rewrap, |_| Ok(call.arguments[1].clone()))?,
        or_else => either(this, call, rewrap, |this| this.call(&call.arguments[1], Vec::new()))?,
        copied | cloned => either(this, call, rewrap, |this| Ok(this.zeroed(&call.result)))?,
        and_then | is_some_and => either(this, call, apply, |this| Ok(this.zeroed(&call.result)))?,
        is_none_or => either(this, call, apply, |this| Ok(Value::Scalar(this.builder.constant(true))))?,
        map_or => either(this, call, apply, |_| Ok(call.arguments[1].clone()))?,
        map_or_else => either(this, call, apply, |this| this.call(&call.arguments[1], Vec::new()))?,
        map => {
            let some = |this: &mut Lowering, call: &Call, inner| {
                let mapped = apply(this, call, inner)?;
                rewrap(this, call, mapped)
            };
            either(this, call, some, |this| Ok(this.zeroed(&call.result)))?
        },
        zip => {
            let (has_first, first) = this.unwrapped(&call.arguments[0])?;
            let (has_second, second) = this.unwrapped(&call.arguments[1])?;
            let (has_both, pair) = (this.builder.and(has_first, has_second), this.tuple(vec![first, second]));
            this.optional(&call.result, has_both, pair)?
        },
        filter => {
            let some = |this: &mut Lowering, call: &Call, inner: Value| {
                let keeps = this.holds(&call.arguments[1], inner.clone().borrowed())?;
                this.optional(&call.result, keeps, inner)
            };
            either(this, call, some, |this| Ok(this.zeroed(&call.result)))?
        },
        as_ref | as_mut => {
            let is_some = this.unwrapped(&call.arguments[0])?.0;
            let option = this.receiver(call)?;
            let some = this.part(&option, 2)?;
            let inner = this.part(&some, 0)?;
            this.optional(&call.result, is_some, Value::reference(Borrow::Mutable, inner))?
        },
        take => {
            let (old, none) = (this.peeled(&call.arguments[0])?, this.zeroed(&call.result));
            if let place @ Place::Memory(_) = this.receiver(call)? {
                this.write(&place, none)?;
            }
            old
        },
    }
}

/// `match receiver { Some(inner) => some(inner), None => none() }`.
fn either(
    this: &mut Lowering,
    call: &Call,
    some: impl FnOnce(&mut Lowering, &Call, Value) -> Flow<Value>,
    none: impl FnOnce(&mut Lowering) -> Flow<Value>,
) -> Flow<Value> {
    let (is_some, inner) = this.unwrapped(&call.arguments[0])?;
    this.branch(is_some, |this| some(this, call, inner), none)
}

fn keep(_: &mut Lowering, _: &Call, inner: Value) -> Flow<Value> {
    Ok(inner)
}

fn rewrap(this: &mut Lowering, call: &Call, inner: Value) -> Flow<Value> {
    this.variant(&call.result, 1, vec![inner])
}

/// Calls the last argument.
fn apply(this: &mut Lowering, call: &Call, inner: Value) -> Flow<Value> {
    this.call(&call.arguments[call.arguments.len() - 1], vec![inner])
}
