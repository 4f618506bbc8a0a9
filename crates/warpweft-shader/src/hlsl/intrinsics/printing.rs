//! `printf`, `errorf` and `abort`.

use warpweft_ir::log::Piece;

use super::{Family, values};
use crate::semantic::{Call, Lowering, Result, Value};

pub const SPECIAL: &[Family] = &[(&["printf", "errorf"], print), (&["abort"], abort)];

fn abort(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let [] = values(cx, call)?;
    cx.builder
        .fail_assertion(vec![Piece::Text("`abort` was called".into())], &[]);
    Ok(Value::void())
}

fn print(cx: &mut Lowering, call: &Call) -> Result<Value> {
    let (pieces, printed) = cx.format(call)?;
    if call.name == "errorf" {
        cx.builder.fail_assertion(pieces, &printed);
    } else {
        cx.builder.print(pieces, &printed);
    }
    Ok(Value::void())
}
