//! Barriers and SIMD-group functions. The stand-in header builds the rarer ones from these.

use warpweft_ir::BinaryOp::{Add, And, Max, Min, Mul, Or, Xor};
use warpweft_ir::SubgroupOp::{ExclusiveScan, InclusiveScan, Reduce};
use warpweft_ir::{self as ir, Builder, Input, Note, Scalar, Spaces, SubgroupOp};

use super::{Special, exact_values};
use crate::semantic::maths::{check_count, map};
use crate::semantic::{Call, Lowering, Result, Type, Value};

pub const SPECIAL: &[Special] = &[
    ("threadgroup_barrier", |cx, call| {
        barrier(cx, call, Builder::barrier)
    }),
    ("simdgroup_barrier", |cx, call| {
        barrier(cx, call, Builder::subgroup_barrier)
    }),
    ("simd_sum", |cx, call| combine(cx, call, Reduce(Add))),
    ("simd_product", |cx, call| combine(cx, call, Reduce(Mul))),
    ("simd_min", |cx, call| combine(cx, call, Reduce(Min))),
    ("simd_max", |cx, call| combine(cx, call, Reduce(Max))),
    ("simd_and", |cx, call| combine(cx, call, Reduce(And))),
    ("simd_or", |cx, call| combine(cx, call, Reduce(Or))),
    ("simd_xor", |cx, call| combine(cx, call, Reduce(Xor))),
    ("simd_prefix_inclusive_sum", |cx, call| {
        combine(cx, call, InclusiveScan(Add))
    }),
    ("simd_prefix_exclusive_sum", |cx, call| {
        combine(cx, call, ExclusiveScan(Add))
    }),
    ("simd_prefix_inclusive_product", |cx, call| {
        combine(cx, call, InclusiveScan(Mul))
    }),
    ("simd_prefix_exclusive_product", |cx, call| {
        combine(cx, call, ExclusiveScan(Mul))
    }),
    ("simd_broadcast", |cx, call| shuffle(cx, call, |_, _, lane| lane)),
    ("simd_shuffle", |cx, call| shuffle(cx, call, |_, _, lane| lane)),
    ("simd_shuffle_xor", |cx, call| shuffle(cx, call, Builder::xor)),
    ("simd_shuffle_up", |cx, call| {
        shuffle(cx, call, |b, own, delta| {
            shifted(b, ir::BinaryOp::Sub, own, delta)
        })
    }),
    ("simd_shuffle_down", |cx, call| {
        shuffle(cx, call, |b, own, delta| shifted(b, Add, own, delta))
    }),
    ("simd_shuffle_rotate_up", |cx, call| {
        shuffle(cx, call, |b, own, delta| {
            rotated(b, ir::BinaryOp::Sub, own, delta)
        })
    }),
    ("simd_shuffle_rotate_down", |cx, call| {
        shuffle(cx, call, |b, own, delta| rotated(b, Add, own, delta))
    }),
    ("simd_broadcast_first", |cx, call| {
        let [data] = exact_values(cx, call)?;
        for_each_component(cx, data, Builder::broadcast_first)
    }),
    ("simd_any", |cx, call| vote(cx, call, Builder::subgroup_any)),
    ("simd_all", |cx, call| vote(cx, call, Builder::subgroup_all)),
    ("simd_is_first", |cx, call| {
        query(cx, call, Builder::is_first_lane)
    }),
    ("__simd_ballot", |cx, call| vote(cx, call, Builder::ballot)),
    ("__simd_lane", |cx, call| {
        query(cx, call, |b| b.input(Input::SubgroupLane))
    }),
    ("__simd_width", |cx, call| {
        query(cx, call, |b| b.input(Input::SubgroupSize))
    }),
];

/// Makes a barrier or a fence. On every device it orders all memory, but `checked` holds the source to its flags.
pub fn barrier(cx: &mut Lowering, call: &Call, make: fn(&mut Builder)) -> Result<Value> {
    // As the header's `mem_flags` numbers them.
    const FLAGS: [(u64, Spaces); 3] = [(1, Spaces::BUFFERS), (2, Spaces::SHARED), (4, Spaces::TEXTURES)];
    let Some(flags) = call.arguments.first() else {
        return Err(cx.error(format!("`{}` needs `mem_flags`", call.name)));
    };
    let flags = cx.load(flags.clone())?;
    if let Some([flags]) = cx.constants_of(&flags).as_deref() {
        let asked = FLAGS.into_iter().filter(|(flag, _)| flags.bits & flag != 0);
        let spaces = asked.fold(Spaces::NONE, |all, (_, space)| all | space);
        cx.builder.note(Note::Orders(spaces));
    }
    make(&mut cx.builder);
    Ok(Value::void())
}

fn for_each_component(
    cx: &mut Lowering,
    data: Value,
    mut function: impl FnMut(&mut Builder, ir::Value) -> ir::Value,
) -> Result<Value> {
    let data = [data];
    let ty = cx.common_type_of_values(&data)?;
    Ok(map(cx, &ty, &data, |builder, x| function(builder, x[0])))
}

fn combine(cx: &mut Lowering, call: &Call, op: SubgroupOp) -> Result<Value> {
    let [mut data] = exact_values(cx, call)?;
    if matches!(op, Reduce(And | Or | Xor)) && data.ty.scalar().is_some_and(Scalar::is_float) {
        return Err(cx.error(format!("`{}` cannot take a `{}`", call.name, data.ty)));
    }
    if data.ty == Type::BOOL {
        data = cx.convert(data, &Type::INT)?;
    }
    for_each_component(cx, data, |builder, x| builder.subgroup(op, x))
}

/// Reads from the lane that `source` finds, given the thread's own lane and the call's second argument.
fn shuffle(
    cx: &mut Lowering,
    call: &Call,
    source: fn(&mut Builder, ir::Value, ir::Value) -> ir::Value,
) -> Result<Value> {
    let [data, argument] = exact_values(cx, call)?;
    let (own, argument) = (
        cx.builder.input(Input::SubgroupLane),
        cx.convert(argument, &Type::UINT)?,
    );
    let lane = source(&mut cx.builder, own, argument.parts[0]);
    for_each_component(cx, data, |builder, x| builder.shuffle(x, lane))
}

/// A lane whose source would lie outside the SIMD-group keeps its own value.
fn shifted(builder: &mut Builder, op: ir::BinaryOp, own: ir::Value, delta: ir::Value) -> ir::Value {
    let (lane, width) = (builder.binary(op, own, delta), builder.input(Input::SubgroupSize));
    let exists = builder.lt(lane, width);
    builder.select(exists, lane, own)
}

fn rotated(builder: &mut Builder, op: ir::BinaryOp, own: ir::Value, delta: ir::Value) -> ir::Value {
    let (lane, width) = (builder.binary(op, own, delta), builder.input(Input::SubgroupSize));
    builder.rem(lane, width)
}

fn vote(cx: &mut Lowering, call: &Call, count: fn(&mut Builder, ir::Value) -> ir::Value) -> Result<Value> {
    let [condition] = exact_values(cx, call)?;
    let condition = cx.convert(condition, &Type::BOOL)?;
    for_each_component(cx, condition, count)
}

fn query(cx: &mut Lowering, call: &Call, ask: fn(&mut Builder) -> ir::Value) -> Result<Value> {
    check_count(cx, call.name, call.arguments.len(), 0)?;
    let answer = ask(&mut cx.builder);
    Ok(Value::new(Type::Scalar(cx.builder.type_of(answer)), [answer]))
}
