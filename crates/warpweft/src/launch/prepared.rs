//! Launches that the library derives from one that has been checked. No recording or tape sees them.

use warpweft_backend::{self as backend, Binding, Command, Threads};
use warpweft_ir::{Grid, SlotKey, Specialisation};

use super::programs::{self, Key};
use super::proofs::Inputs;
use super::{Runnable, whole};
use crate::{Device, Result};

pub(crate) struct Prepared<'a> {
    pub grid: Grid,
    /// For the first slots. The kernel uses no others.
    pub bindings: Vec<Binding>,
    pub uniforms: &'a [u8],
    /// That of the launch which this stands for.
    pub specialisation: &'a Specialisation,
    /// Whether failed checks are reported.
    pub reports: bool,
}

impl Prepared<'_> {
    pub(crate) fn queue(self, device: &Device, runnable: &Runnable) -> Result<()> {
        let (mut bindings, mut uniforms) = (self.bindings, self.uniforms.to_vec());
        bindings.resize(runnable.slot_count(), whole(device.scratch()?));
        uniforms.resize(uniforms.len().max(runnable.uniform_size), 0);
        let mut slots = self.specialisation.slots.clone();
        slots.resize(bindings.len(), SlotKey::default());
        backend::place(device.info().kind, &mut bindings, &mut slots);

        let (threads, group_size) = (Threads::Direct(self.grid), runnable.kernel.group_size);
        let inputs = Inputs {
            threads: &threads,
            group_size,
            bindings: &bindings,
            uniforms: &uniforms,
            may_change: false,
        };
        let key = Key {
            math: self.specialisation.math,
            group_size,
            slots: &slots,
            samplers: &self.specialisation.samplers,
            shared_sizes: &[],
            input_bounds: runnable.input_bounds(&inputs),
            reports: self.reports && runnable.needs_checks(device, &inputs)?,
        };
        let program = programs::find_or_compile(device, runnable, &key)?;
        program.bind_own(runnable, &mut bindings, &mut uniforms);
        let launch = backend::Launch {
            program: &program.code,
            threads,
            bindings: &bindings,
            uniforms: &uniforms,
        };
        device.queue_launch(&Command::Launch(launch), &program)
    }
}
