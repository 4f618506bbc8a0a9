//! What the stand-in header builds `simdgroup_matrix` from. A matrix is the vector of a lane's two elements.

use warpweft_ir::{self as ir, Address, Scalar, SubgroupMatrix};

use super::{Special, exact_values};
use crate::semantic::{Lowering, Result, Type, Value};

pub const SPECIAL: &[Special] = &[
    ("__matrix_diagonal", |cx, call| {
        let [value] = exact_values(cx, call)?;
        element_type(cx, &value.ty)?;
        let matrix = cx.builder.diagonal_matrix(value.parts[0]);
        Ok(vector(cx, matrix))
    }),
    ("__matrix_load", |cx, call| {
        let [pointer, stride, transposes] = exact_values(cx, call)?;
        let block = Block::of(cx, &pointer, stride, transposes)?;
        let matrix = (cx.builder).load_matrix(&block.start, block.element, block.stride, block.transposes);
        Ok(vector(cx, matrix))
    }),
    ("__matrix_store", |cx, call| {
        let [elements, pointer, stride, transposes] = exact_values(cx, call)?;
        let target = cx.dereference(&pointer)?;
        cx.check_writable(&target)?;
        let (matrix, block) = (
            matrix(cx, &elements)?,
            Block::of(cx, &pointer, stride, transposes)?,
        );
        (cx.builder).store_matrix(matrix, &block.start, block.stride, block.transposes);
        Ok(Value::void())
    }),
    ("__matrix_multiply_add", |cx, call| {
        let [a, b, c] = exact_values(cx, call)?;
        let operands = [matrix(cx, &a)?, matrix(cx, &b)?, matrix(cx, &c)?];
        let sum = cx.builder.multiply_matrices(operands, Scalar::F32);
        Ok(vector(cx, sum))
    }),
];

/// Where a matrix lies in memory.
struct Block {
    start: Address,
    element: Scalar,
    stride: ir::Value,
    transposes: ir::Value,
}

impl Block {
    fn of(cx: &mut Lowering, pointer: &Value, stride: Value, transposes: Value) -> Result<Self> {
        let first = cx.dereference(pointer)?;
        Ok(Self {
            start: cx.address_of(&first)?,
            element: element_type(cx, &first.ty)?,
            stride: cx.convert(stride, &Type::Scalar(Scalar::I64))?.parts[0],
            transposes: cx.convert(transposes, &Type::BOOL)?.parts[0],
        })
    }
}

fn element_type(cx: &Lowering, ty: &Type) -> Result<Scalar> {
    let scalar = ty.scalar().filter(|scalar| scalar.is_float());
    scalar.ok_or_else(|| {
        cx.error(format!(
            "a `simdgroup_matrix` holds `half`, `bfloat` or `float`, not `{ty}`"
        ))
    })
}

fn matrix(cx: &Lowering, elements: &Value) -> Result<SubgroupMatrix> {
    element_type(cx, &elements.ty)?;
    let pair = elements.parts.first_chunk().copied();
    pair.map(SubgroupMatrix).ok_or_else(|| {
        cx.error(format!(
            "expected the elements of a matrix, not a `{}`",
            elements.ty
        ))
    })
}

fn vector(cx: &Lowering, SubgroupMatrix(elements): SubgroupMatrix) -> Value {
    Value::new(Type::Vector(cx.builder.type_of(elements[0]), 2), elements)
}
