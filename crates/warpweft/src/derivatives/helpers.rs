//! The kernels that a tape runs on shadows.

use std::sync::OnceLock;

use warpweft_ir::{Address, Axis, Builder, Input, Kernel, Layout, Order, Scalar};

use crate::launch::{GroupSize, Launch, Runnable};
use crate::{Buffer, Error, Grid, Result, kernel};

/// Adds each row of `rows` to `sums`, which is as long as one.
pub(super) fn add_rows(sums: &Buffer<u8>, rows: &Buffer<u8>, ty: Scalar) -> Result<()> {
    const TYPES: [Scalar; 4] = [Scalar::F16, Scalar::BF16, Scalar::F32, Scalar::F64];
    static KERNELS: [OnceLock<Result<Runnable>>; 4] = [const { OnceLock::new() }; 4];

    let build = || Ok(Runnable::new(adding_kernel(ty)?, GroupSize::Fixed));
    let kernel = &KERNELS[TYPES.iter().position(|&float| float == ty).unwrap_or_default()];
    let mut launch = Launch::new(
        sums.device(),
        kernel.get_or_init(build).as_ref().map_err(Error::clone)?,
    );
    launch.bind(0, sums.resource())?;
    launch.bind(1, rows.resource())?;
    launch.run(&Grid::threads(sums.len() / ty.size() as usize))
}

fn adding_kernel(ty: Scalar) -> Result<Kernel> {
    let mut b = Builder::new("add gradients", [256, 1, 1]);
    let (sums, rows) = (
        b.buffer("sums", true, ty.size()),
        b.buffer("rows", false, ty.size()),
    );
    let (id, row, all) = (
        b.input(Input::GlobalId(Axis::X)),
        b.length(sums, ty.size()),
        b.length(rows, ty.size()),
    );
    let own = b.element(&Address::start_of(sums), id, ty.size(), None);
    let initial = [b.load(&own, ty, 1)[0], id];
    let (label, carried) = b.begin_loop(&initial);
    let (sum, index) = (carried[0], carried[1]);
    let goes_on = b.lt(index, all);
    b.break_unless(goes_on, label, &[sum]);
    let address = b.element(&Address::start_of(rows), index, ty.size(), None);
    let term = b.load(&address, ty, 1)[0];
    let next = [b.add(sum, term), b.add(index, row)];
    let total = b.end_loop(&next);
    b.store(&own, &total);
    Ok(b.finish()?)
}

/// Sets the scalars that are no floats to zero, in elements of a known type.
pub(super) fn keep_floats(shadow: &Buffer<u8>, element: Option<&Layout>) -> Result<()> {
    let Some(element) = element else { return Ok(()) };
    let mut mask = vec![u8::MAX; element.size as usize];
    element.visit_leaves(Order::InMemory, &mut |leaf| {
        if !leaf.ty.is_float() {
            mask[leaf.offset as usize..][..leaf.stored.size() as usize].fill(0);
        }
    });
    let device = shadow.device();
    match (mask.contains(&0), mask.contains(&u8::MAX)) {
        (false, _) => Ok(()),
        (true, false) => shadow.fill(0),
        (true, true) => apply_mask::launch(device, shadow.len() / mask.len(), shadow, &device.buffer(&mask)?),
    }
}

#[kernel(name = "clear integer gradients")]
fn apply_mask(id: usize, bytes: &mut [u8], mask: &[u8]) {
    for (position, &kept) in mask.iter().enumerate() {
        if kept == 0 {
            bytes[id * mask.len() + position] = 0;
        }
    }
}
