//! `os_log`. Every level of every log is printed.

use warpweft_ir::log::Piece;

use crate::semantic::{Call, Lowering, Operand, Result, Type, Value};

const METHODS: [&str; 5] = ["log", "log_debug", "log_info", "log_error", "log_fault"];

pub fn construct(cx: &mut Lowering, ty: &Type, arguments: &[Operand]) -> Result<Value> {
    match arguments {
        [subsystem, category] if subsystem.is_string() && category.is_string() => cx.zero(ty),
        _ => Err(cx.error("an `os_log` is made from two strings: a subsystem and a category")),
    }
}

pub fn call_method(cx: &mut Lowering, call: &Call) -> Result<Value> {
    if !METHODS.contains(&call.name) {
        let error = cx.error(format!("an `os_log` has no method `{}`", call.name));
        return Err(error.with_suggestion(call.name, METHODS).into());
    }
    let (mut pieces, printed) = cx.format(call)?;
    // Each message is a line of its own.
    if !matches!(pieces.last(), Some(Piece::Text(text)) if text.ends_with('\n')) {
        pieces.push(Piece::Text("\n".into()));
    }
    cx.builder.print(pieces, &printed);
    Ok(Value::void())
}
