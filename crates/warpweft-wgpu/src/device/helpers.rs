//! The device's own kernels, each compiled on first use.

use std::sync::Arc;

use warpweft_backend::{Result, lock};
use warpweft_ir::passes::schedule::indirect_kernel;
use warpweft_ir::{Address, Axis, Builder, Input, Kernel, Scalar, SlotKey, Specialisation};

use super::Gpu;
use super::program::GpuProgram;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Helper {
    IndirectGrid,
    /// See [`repeat_kernel`].
    Repeat {
        element: Scalar,
        within_one_buffer: bool,
    },
}

impl Gpu {
    pub(super) fn helper(&self, helper: Helper) -> Result<Arc<GpuProgram>> {
        if let Some(program) = lock(&self.helpers).get(&helper) {
            return Ok(program.clone());
        }
        let mut specialisation = Specialisation {
            slots: vec![SlotKey::default(); 2],
            ..Specialisation::default()
        };
        let kernel = match helper {
            Helper::IndirectGrid => indirect_kernel()?,
            Helper::Repeat {
                element,
                within_one_buffer,
            } => {
                specialisation.slots[1].alias = within_one_buffer.then_some(0);
                repeat_kernel(element)?
            }
        };
        let program = Arc::new(GpuProgram::new(&self.factory, &kernel, &specialisation)?);
        Ok(lock(&self.helpers).entry(helper).or_insert(program).clone())
    }
}

/// `to[start + id] = from[first + (phase + id) % period]`, with those four `u32`s as its uniforms.
fn repeat_kernel(element: Scalar) -> std::result::Result<Kernel, warpweft_ir::Error> {
    let mut b = Builder::new("repeat", [64, 1, 1]);
    let from = Address::start_of(b.buffer("from", false, element.size()));
    let to = Address::start_of(b.buffer("to", true, element.size()));
    let uniforms = Address::start_of(b.uniform("range", 0, 16));
    let range = b.load(&uniforms, Scalar::U32, 4);
    let (start, first, phase, period) = (range[0], range[1], range[2], range[3]);

    let id = b.input(Input::GlobalId(Axis::X));
    let step = b.add(phase, id);
    let within = b.rem(step, period);
    let (source, destination) = (b.add(first, within), b.add(start, id));
    let source = b.element(&from, source, element.size(), None);
    let destination = b.element(&to, destination, element.size(), None);
    let value = b.load(&source, element, 1);
    b.store(&destination, &value);
    b.finish()
}
