//! Moves a kernel's products of matrices onto the tensor cores.
//!
//! The IR's matrices have Apple's layout. NVIDIA's is the same but for the numbering of the [`lanes`], so the kernel's
//! lanes are renumbered and no element has to move. Neighbouring 8×8 [`products`] are then joined into instructions of
//! 16×8×16, whose [`fragments`] come straight from shared memory where the [`patterns`] of their addresses allow it.
//! What then takes longest is filling the tiles, so their lines are spread over the [`banks`].

mod banks;
mod fragments;
mod lanes;
mod numbers;
mod patterns;
mod products;
mod shared_loads;

use warpweft_ir::passes::{expand_matrix_products, simplify};
use warpweft_ir::{Error, Op, Physical};

/// Leaves no [`MultiplyAdd`](warpweft_ir::MatrixOp::MultiplyAdd).
pub(crate) fn use_tensor_cores(kernel: Physical) -> Result<Physical, Error> {
    if !kernel.body.any(&|op| matches!(op, Op::Matrix(..))) {
        return Ok(kernel);
    }
    let mut kernel = kernel.into_kernel();
    if lanes::can_renumber(&kernel) {
        kernel = simplify(lanes::renumber(kernel)?)?;
        products::join(&mut kernel);
        kernel = simplify(kernel)?;
        banks::spread(&mut kernel);
    } else {
        expand_matrix_products(&mut kernel);
    }
    Physical::new(simplify(kernel)?)
}
