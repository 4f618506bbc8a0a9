//! The 8×8 matrix that the 32 lanes of a subgroup hold between them.

use super::Value;

/// One lane's part of an 8×8 matrix of `f16`, `bf16` or `f32`: two neighbours in a row.
///
/// The layout is that of Apple's GPUs, on which published kernels rely. The lane whose bits are `l4..l0` holds the row
/// `l4 l2 l1`, and in it the columns `l3 l0 0` and `l3 l0 1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SubgroupMatrix(pub [Value; 2]);

impl SubgroupMatrix {
    pub const SIDE: u32 = 8;

    /// The bits of a lane's number that tell its row. The other two tell its columns.
    pub const ROW_BITS: u32 = 0b10110;
    pub const COLUMN_BITS: u32 = 0b01001;

    /// The bits that the lanes which hold this row have in common.
    pub const fn lanes_of_row(row: u32) -> u32 {
        (row & 4) << 2 | (row & 3) << 1
    }

    /// The bits that the lanes which hold this column have in common.
    pub const fn lanes_of_column(column: u32) -> u32 {
        (column & 4) << 1 | (column & 2) >> 1
    }
}

/// What the lanes of a subgroup do with matrices together. Every lane should take part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MatrixOp {
    /// `a * b + c`, on three [`SubgroupMatrix`]es of `f32`: six operands and two results. Each element starts as that
    /// of `c`, and takes one fused multiply-add for each `k`, in order.
    ///
    /// An inactive lane holds zeros. With fast math it makes the results unspecified instead.
    MultiplyAdd,
    /// A tensor core's product of 16 rows by 8 columns, in the layout of PTX's `mma`. The operands are the `u32`s of
    /// `a`, half as many of `b`, and four `f32`s to add. Only `cuda` makes these.
    TensorProduct(TensorFormat),
    /// Transposes a matrix of 16-bit numbers, two to a `u32`, in that layout. Only `cuda` makes these.
    Transpose,
}

/// The numbers that a tensor core multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TensorFormat {
    F16,
    Bf16,
    /// The high 19 bits of an `f32`.
    Tf32,
}
