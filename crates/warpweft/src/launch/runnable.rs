//! A kernel's IR, and what it demands of a launch.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};

use warpweft_backend::lock;
use warpweft_ir::analysis::Cooperation;
use warpweft_ir::{BinaryOp, InputBounds, Kernel, Op, ResourceKind, Scalar};

use super::proofs::{Inputs, Proofs};
use super::{Grid, foreign_resource};
use crate::derivatives::NamedConstant;
use crate::device::Shared;
use crate::error::{Error, Result};
use crate::resource::Resource;
use crate::{Device, DeviceKind, TextureKind};

/// Who decides how many threads a group has. A launch that does makes a copy of the IR with another
/// [`Kernel::group_size`], so such IR must ask for the size and never assume it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GroupSize {
    /// The IR's own, always.
    Fixed,
    /// The launch's, or else one that suits the number of axes: those given, or else the grid's.
    Chosen {
        axes: Option<usize>,
        max_threads: Option<u32>,
    },
}

/// A kernel that can be launched on any device. Its programs are freed with it.
pub(crate) struct Runnable {
    /// Never reused, so it names this kernel in a device's cache.
    pub(super) id: u64,
    pub(super) kernel: Arc<Kernel>,
    group_size: GroupSize,
    /// Whether a thread depends on the rest of its group.
    cooperates: bool,
    /// Whether it has arithmetic on 64-bit integers, which [`InputBounds`] may make cheaper.
    computes_sizes: bool,
    /// Present if the kernel can fail a check.
    proofs: Option<Proofs>,
    /// For each slot, the indices of the resources that are bound to it.
    slots: Vec<Vec<usize>>,
    pub(super) log_slot: Option<usize>,
    pub(super) sampler_count: usize,
    pub(super) uniform_size: usize,
    /// Those that a tape can track by name.
    pub(super) constants: Arc<[NamedConstant]>,
    /// The devices that hold programs of this kernel.
    devices: Mutex<Vec<Weak<Shared>>>,
}

impl Runnable {
    pub(crate) fn new(kernel: Kernel, group_size: GroupSize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let mut slots = vec![Vec::new(); kernel.slot_count()];
        let mut sampler_count = 0;
        for (index, resource) in kernel.resources.iter().enumerate() {
            match resource.kind {
                ResourceKind::Buffer { slot, .. } | ResourceKind::Texture { slot, .. } => {
                    slots[slot as usize].push(index);
                }
                ResourceKind::Sampler { index } => sampler_count = sampler_count.max(index as usize + 1),
                _ => {}
            }
        }
        let log_slot = kernel
            .log
            .as_ref()
            .and_then(|log| kernel.resource(log.buffer).slot());
        let mut computes_sizes = !kernel.size_arguments.is_empty();
        kernel.body.walk(&mut |instruction| {
            if let Op::Binary(BinaryOp::Add | BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Shl, a, _) =
                instruction.op
            {
                computes_sizes |= matches!(kernel.type_of(a), Scalar::U64 | Scalar::I64);
            }
        });
        Self {
            proofs: kernel.can_fail().then(Proofs::default),
            // Only Rust has checks, and only its sizes are wide.
            computes_sizes: computes_sizes && !kernel.checks.is_empty(),
            cooperates: Cooperation::of(&kernel).cooperates,
            id: NEXT_ID.fetch_add(1, Ordering::Relaxed),
            uniform_size: kernel.uniform_size() as usize,
            kernel: Arc::new(kernel),
            group_size,
            slots,
            log_slot: log_slot.map(|slot| slot as usize),
            sampler_count,
            constants: Arc::default(),
            devices: Mutex::default(),
        }
    }

    pub(crate) fn with_constants(mut self, constants: Arc<[NamedConstant]>) -> Self {
        self.constants = constants;
        self
    }

    pub(crate) fn ir(&self) -> &Kernel {
        &self.kernel
    }

    pub(super) fn slot_count(&self) -> usize {
        self.slots.len()
    }

    /// The size of a group in a launch over `grid`, on a device with this limit.
    pub(crate) fn group_size_for(&self, grid: &Grid, device_limit: u32) -> Result<[u32; 3]> {
        let (name, declared) = (&self.kernel.name, self.kernel.group_size);
        let (size, own_limit) = match (self.group_size, grid.chosen_group_size()?) {
            (GroupSize::Fixed, Some(size)) if size != declared => {
                return Err(Error::argument(format!(
                    "kernel `{name}` declares groups of {declared:?} threads, and cannot run in groups of {size:?}"
                )));
            }
            (GroupSize::Fixed, _) => (declared, None),
            (GroupSize::Chosen { max_threads, .. }, Some(size)) => (size, max_threads),
            (GroupSize::Chosen { axes, max_threads }, None) => {
                let limit = max_threads.unwrap_or(u32::MAX).min(device_limit);
                (
                    usual_group_size(axes.unwrap_or_else(|| grid.rank()), limit),
                    max_threads,
                )
            }
        };
        let threads: u128 = size.into_iter().map(u128::from).product();
        let too_many = |limit, whose| {
            format!("a group of {size:?} has {threads} threads, and the limit of {whose} is {limit}")
        };
        match own_limit {
            _ if threads == 0 => Err(Error::argument(format!("a group of {size:?} has no threads"))),
            Some(limit) if threads > limit.into() => {
                let whose = format!("kernel `{name}` (its `max_total_threads_per_threadgroup`)");
                Err(Error::argument(too_many(limit, whose)))
            }
            _ if threads > device_limit.into() => {
                Err(Error::Unsupported(too_many(device_limit, "the device".into())))
            }
            _ => Ok(size),
        }
    }

    /// What a program may assume of a launch.
    pub(super) fn input_bounds(&self, inputs: &Inputs<'_>) -> InputBounds {
        if !self.computes_sizes {
            return InputBounds::default();
        }
        let arguments = InputBounds::on_arguments(&self.kernel.size_arguments, inputs.uniforms);
        InputBounds {
            threads: inputs
                .grid()
                .and_then(|grid| InputBounds::on_threads(grid.threads)),
            exact_threads: None,
            arguments: arguments.filter(|_| !inputs.may_change),
        }
    }

    /// Whether a launch has to make the kernel's checks. The `checked` device takes no proof's word for it.
    pub(super) fn needs_checks(&self, device: &Device, inputs: &Inputs<'_>) -> Result<bool> {
        if device.info().kind == DeviceKind::Checked {
            return Ok(!self.kernel.checks.is_empty());
        }
        match &self.proofs {
            Some(proofs) => Ok(!proofs.cover(&self.kernel, inputs)?),
            None => Ok(false),
        }
    }

    /// Refuses a range that leaves out part of a group whose threads cooperate.
    pub(super) fn check_range(&self, grid: &warpweft_ir::Grid, group_size: [u32; 3]) -> Result<()> {
        let cuts = |axis: usize| {
            let is_edge = |id: u32| id == grid.threads[axis] || id.is_multiple_of(group_size[axis]);
            !(is_edge(grid.start[axis]) && is_edge(grid.end[axis]))
        };
        if self.cooperates && !grid.is_empty() && (0..3).any(cuts) {
            return Err(Error::argument(format!(
                "the threads of kernel `{}` cooperate, but the ids {:?}..{:?} split a group of {group_size:?}",
                self.kernel.name, grid.start, grid.end
            )));
        }
        Ok(())
    }

    pub(super) fn check_binding(&self, slot: u32, given: &Resource, device: &Device) -> Result<()> {
        for &index in self.slots.get(slot as usize).into_iter().flatten() {
            let declared = &self.kernel.resources[index];
            let name = &declared.name;
            if given.device() != device {
                return Err(foreign_resource(given, device, format_args!("`{name}`")));
            }
            match declared.kind {
                ResourceKind::Buffer { element_size, .. } => given.check_buffer(name, element_size)?,
                ResourceKind::Texture { ty, .. } => given.check_texture(name, TextureKind::of(ty))?,
                _ => {}
            }
            if given.is_read_only() && declared.is_writable() {
                return Err(Error::argument(format!(
                    "`{name}` is declared writable, but was given memory that was borrowed to be read"
                )));
            }
            let (size, limit) = (given.size(), device.info().limits.binding_size);
            if size > limit {
                return Err(Error::Unsupported(format!(
                    "`{name}` has {size} bytes, and a kernel on {} can use {limit} at most; \
                     `cuda` and `cpu` have no such limit",
                    device.info().id()
                )));
            }
        }
        Ok(())
    }

    pub(super) fn check_all_bound(&self, is_bound: impl Fn(usize) -> bool) -> Result<()> {
        let unbound = (0..self.slots.len()).filter(|&slot| !is_bound(slot) && Some(slot) != self.log_slot);
        let missing = unbound.filter_map(|slot| self.slots[slot].first());
        if missing.clone().next().is_none() {
            return Ok(());
        }
        Err(Error::MissingBindings {
            kernel: self.kernel.name.clone(),
            names: missing
                .map(|&index| self.kernel.resources[index].name.clone())
                .collect(),
        })
    }

    /// Notes that `device` is about to hold a program of this kernel.
    pub(super) fn remember(&self, device: &Device) {
        let mut devices = lock(&self.devices);
        devices.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(&device.shared));
        devices.push(Arc::downgrade(&device.shared));
    }
}

impl Drop for Runnable {
    fn drop(&mut self) {
        for device in lock(&self.devices).iter().filter_map(Weak::upgrade) {
            device.programs.forget(self.id);
        }
    }
}

/// 256 threads over this many axes, with the longest side halved until they are within `limit`.
fn usual_group_size(axes: usize, limit: u32) -> [u32; 3] {
    let mut size = match axes {
        ..=1 => [256, 1, 1],
        2 => [16, 16, 1],
        _ => [8, 8, 4],
    };
    while size.iter().product::<u32>() > limit.max(1) {
        if let Some(longest) = size.iter_mut().max() {
            *longest /= 2;
        }
    }
    size
}
