//! The methods of `Result`.

use super::{Call, table};
use crate::lower::value::Value;
use crate::lower::{Flow, Lowering};

table! {
    fn(this: &mut Lowering, call: &Call) -> Value;

    [Fallible] {
        is_ok => Value::Scalar(this.outcome(&call.arguments[0])?.0),
        is_err => Value::Scalar(this.unwrapped(&call.arguments[0])?.0),
        ok => either(this, call, second, nothing)?,
        err => either(this, call, nothing, second)?,
        unwrap => either(this, call, keep, |this, _, _| this.panic("called `Result::unwrap()` on an `Err` value"))?,
        expect => either(this, call, keep, |this, call, _| this.call(&call.arguments[1], Vec::new()))?,
        unwrap_or => either(this, call, keep, fixed)?,
        unwrap_or_else => either(this, call, keep, apply)?,
        is_ok_and => either(this, call, apply, nothing)?,
        is_err_and => either(this, call, nothing, apply)?,
        map_or => either(this, call, apply, fixed)?,
        and_then => either(this, call, apply, second)?,
        or => either(this, call, first, fixed)?,
        or_else => either(this, call, first, apply)?,
        map => {
            let ok: Arm = |this, call, value| apply(this, call, value).and_then(|new| first(this, call, new));
            either(this, call, ok, second)?
        },
        map_err => {
            let err: Arm = |this, call, error| apply(this, call, error).and_then(|new| second(this, call, new));
            either(this, call, first, err)?
        },
    }
}

type Arm = fn(&mut Lowering, &Call, Value) -> Flow<Value>;

/// `match receiver { Ok(value) => ok(value), Err(error) => err(error) }`.
fn either(this: &mut Lowering, call: &Call, ok: Arm, err: Arm) -> Flow<Value> {
    let (is_ok, value, error) = this.outcome(&call.arguments[0])?;
    let error = error.expect("a `Result` has an error");
    this.branch(is_ok, |this| ok(this, call, value), |this| err(this, call, error))
}

fn keep(_: &mut Lowering, _: &Call, inner: Value) -> Flow<Value> {
    Ok(inner)
}

/// `Ok(inner)`.
fn first(this: &mut Lowering, call: &Call, inner: Value) -> Flow<Value> {
    this.variant(&call.result, 0, vec![inner])
}

/// `Err(inner)` or `Some(inner)`.
fn second(this: &mut Lowering, call: &Call, inner: Value) -> Flow<Value> {
    this.variant(&call.result, 1, vec![inner])
}

/// `None` or `false`.
fn nothing(this: &mut Lowering, call: &Call, _: Value) -> Flow<Value> {
    Ok(this.zeroed(&call.result))
}

/// The first argument.
fn fixed(_: &mut Lowering, call: &Call, _: Value) -> Flow<Value> {
    Ok(call.arguments[1].clone())
}

/// Calls the last argument.
fn apply(this: &mut Lowering, call: &Call, inner: Value) -> Flow<Value> {
    this.call(&call.arguments[call.arguments.len() - 1], vec![inner])
}
