//! The attributes that tell a thread where it is.

use warpweft_ir::{self as ir, Axis, BinaryOp, Builder, Input};

use crate::semantic::{Lowering, Result, Type, Value};

#[derive(Clone, Copy)]
pub enum ThreadInput {
    /// One to three components.
    PerAxis(fn(&mut Builder, Axis) -> ir::Value),
    Single(fn(&mut Builder) -> ir::Value),
}

use ThreadInput::{PerAxis, Single};

const QUAD: u32 = 4;

const INPUTS: &[(&str, ThreadInput)] = &[
    (
        "thread_position_in_grid",
        PerAxis(|b, axis| b.input(Input::GlobalId(axis))),
    ),
    (
        "thread_position_in_threadgroup",
        PerAxis(|b, axis| b.input(Input::LocalId(axis))),
    ),
    (
        "threadgroup_position_in_grid",
        PerAxis(|b, axis| b.input(Input::GroupId(axis))),
    ),
    (
        "threads_per_grid",
        PerAxis(|b, axis| b.input(Input::ThreadCount(axis))),
    ),
    (
        "threadgroups_per_grid",
        PerAxis(|b, axis| b.input(Input::GroupCount(axis))),
    ),
    // These describe the region for `[[stage_in]]`, which no launch sets.
    ("grid_origin", PerAxis(|b, _| b.constant(0u32))),
    ("grid_size", PerAxis(|b, axis| b.input(Input::ThreadCount(axis)))),
    ("threads_per_threadgroup", PerAxis(actual_size)),
    ("dispatch_threads_per_threadgroup", PerAxis(dispatched_size)),
    ("thread_index_in_threadgroup", Single(index_in_group)),
    (
        "thread_index_in_simdgroup",
        Single(|b| b.input(Input::SubgroupLane)),
    ),
    (
        "simdgroup_index_in_threadgroup",
        Single(|b| b.input(Input::SubgroupId)),
    ),
    ("threads_per_simdgroup", Single(simd_width)),
    ("thread_execution_width", Single(simd_width)),
    (
        "simdgroups_per_threadgroup",
        Single(|b| runs_in_group(b, actual_size, simd_width)),
    ),
    (
        "dispatch_simdgroups_per_threadgroup",
        Single(|b| runs_in_group(b, dispatched_size, simd_width)),
    ),
    (
        "thread_index_in_quadgroup",
        Single(|b| local_index_by_quad(b, BinaryOp::Rem)),
    ),
    (
        "quadgroup_index_in_threadgroup",
        Single(|b| local_index_by_quad(b, BinaryOp::Div)),
    ),
    (
        "quadgroups_per_threadgroup",
        Single(|b| runs_in_group(b, actual_size, |b| b.constant(QUAD))),
    ),
    (
        "dispatch_quadgroups_per_threadgroup",
        Single(|b| runs_in_group(b, dispatched_size, |b| b.constant(QUAD))),
    ),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    INPUTS.iter().map(|(name, _)| *name)
}

impl ThreadInput {
    pub fn named(name: &str) -> Option<Self> {
        INPUTS
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, input)| *input)
    }

    pub fn check_type(self, cx: &Lowering, name: &str, ty: &Type) -> Result<()> {
        let (most, expected) = match self {
            PerAxis(_) => (3, "a `uint` or `ushort`, or a vector of two or three"),
            Single(_) => (1, "a `uint` or `ushort`"),
        };
        if ty.scalar().is_some_and(ir::Scalar::is_integer) && ty.components() <= most {
            return Ok(());
        }
        Err(cx.error(format!("`{name}` must be {expected}, not a `{ty}`")))
    }

    /// The value, as a type that has been checked.
    pub fn value(self, cx: &mut Lowering, ty: &Type) -> Value {
        let builder = &mut cx.builder;
        let component = |axis| {
            let value = match self {
                PerAxis(input) => input(builder, axis),
                Single(input) => input(builder),
            };
            builder.convert(value, ty.scalar().unwrap_or(ir::Scalar::U32))
        };
        Value::new(
            ty.clone(),
            Axis::ALL
                .into_iter()
                .take(ty.components() as usize)
                .map(component),
        )
    }
}

fn simd_width(builder: &mut Builder) -> ir::Value {
    builder.input(Input::SubgroupSize)
}

fn dispatched_size(builder: &mut Builder, axis: Axis) -> ir::Value {
    builder.input(Input::GroupSize(axis))
}

/// The size of this group, which is smaller at the edge of an exact grid.
fn actual_size(builder: &mut Builder, axis: Axis) -> ir::Value {
    let [size, group, threads] =
        [Input::GroupSize, Input::GroupId, Input::ThreadCount].map(|input| builder.input(input(axis)));
    let before = builder.mul(group, size);
    let left = builder.sub(threads, before);
    builder.min(size, left)
}

/// `x + width * (y + height * z)`.
fn flatten(
    builder: &mut Builder,
    [x, y, z]: [ir::Value; 3],
    size: fn(&mut Builder, Axis) -> ir::Value,
) -> ir::Value {
    let (width, height) = (size(builder, Axis::X), size(builder, Axis::Y));
    let row = builder.fma(height, z, y);
    builder.fma(width, row, x)
}

fn index_in_group(builder: &mut Builder) -> ir::Value {
    let position = Axis::ALL.map(|axis| builder.input(Input::LocalId(axis)));
    flatten(builder, position, actual_size)
}

fn local_index_by_quad(builder: &mut Builder, op: BinaryOp) -> ir::Value {
    let index = builder.input(Input::LocalIndex);
    builder.binary_with(op, index, QUAD)
}

/// How many runs of `width` local indices it takes to reach a group's last thread.
fn runs_in_group(
    builder: &mut Builder,
    size: fn(&mut Builder, Axis) -> ir::Value,
    width: fn(&mut Builder) -> ir::Value,
) -> ir::Value {
    let last = Axis::ALL.map(|axis| {
        let size = size(builder, axis);
        builder.binary_with(BinaryOp::Sub, size, 1)
    });
    let (last, width) = (flatten(builder, last, dispatched_size), width(builder));
    let before = builder.div(last, width);
    builder.binary_with(BinaryOp::Add, before, 1)
}
