//! The programs that a device has compiled, by kernel and specialisation.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use warpweft_backend as backend;
use warpweft_backend::lock;
use warpweft_ir::{
    InputBounds, Kernel, MathMode, ResourceId, ResourceKind, SamplerState, SlotKey, Specialisation,
    with_default_float_modes,
};

use super::{Runnable, whole};
use crate::Device;
use crate::derivatives::{NamedConstant, Source};
use crate::device::{LogBuffer, Reporter};
use crate::error::Result;

/// How many programs of one kernel a device keeps. The oldest makes way.
const MAX_PER_KERNEL: usize = 256;

/// Everything beyond the kernel that a program depends on.
#[derive(PartialEq)]
pub(super) struct Key<'a> {
    pub(super) math: MathMode,
    pub(super) group_size: [u32; 3],
    pub(super) slots: &'a [SlotKey],
    pub(super) samplers: &'a [SamplerState],
    pub(super) shared_sizes: &'a [(ResourceId, u32)],
    pub(super) input_bounds: InputBounds,
    /// Whether the kernel's checks are made.
    pub(super) reports: bool,
}

/// A kernel as one device runs it for one [`Key`].
pub(crate) struct Program {
    pub(crate) code: Arc<dyn backend::Program>,
    pub(crate) name: Arc<str>,
    pub(crate) log: Option<Arc<LogBuffer>>,
    pub(crate) reporter: Option<Arc<Reporter>>,
    specialisation: Specialisation,
    input_bounds: InputBounds,
    group_size: [u32; 3],
    shared_sizes: Vec<(ResourceId, u32)>,
    kernel: Arc<Kernel>,
    constants: Arc<[NamedConstant]>,
    source: OnceLock<Arc<Source>>,
}

impl Program {
    fn compile(device: &Device, runnable: &Runnable, key: &Key<'_>) -> Result<Self> {
        let kernel = &runnable.kernel;
        let _span = tracing::debug_span!("compile", kernel = kernel.name, device = %device).entered();
        let mut specialisation = Specialisation {
            math: key.math,
            slots: key.slots.to_vec(),
            samplers: key.samplers.to_vec(),
        };
        let mut sized = with_sizes(kernel, key);
        if sized.input_bounds != key.input_bounds {
            sized.to_mut().input_bounds = key.input_bounds;
        }
        let reporter = key.reports.then(|| device.enrol(sized.to_mut())).transpose()?;
        specialisation
            .slots
            .extend(reporter.iter().map(|_| SlotKey::default()));
        Ok(Self {
            code: with_default_float_modes(|| device.backend().compile(&sized, &specialisation))?,
            name: kernel.name.as_str().into(),
            log: LogBuffer::new(device.backend(), kernel)?,
            reporter,
            specialisation,
            input_bounds: key.input_bounds,
            group_size: key.group_size,
            shared_sizes: key.shared_sizes.to_vec(),
            kernel: kernel.clone(),
            constants: runnable.constants.clone(),
            source: OnceLock::new(),
        })
    }

    /// Adds the log and the report to a launch's arguments.
    pub(super) fn bind_own(
        &self,
        runnable: &Runnable,
        bindings: &mut Vec<backend::Binding>,
        uniforms: &mut Vec<u8>,
    ) {
        if let Some((slot, log)) = runnable.log_slot.zip(self.log.as_ref()) {
            bindings[slot] = whole(&log.memory);
        }
        if let Some(reporter) = &self.reporter {
            bindings.push(reporter.binding.clone());
            uniforms.resize(reporter.offset as usize, 0);
            uniforms.extend(reporter.first_number.to_le_bytes());
        }
    }

    /// What a tape knows of it.
    pub(crate) fn source(&self) -> &Arc<Source> {
        self.source.get_or_init(|| {
            let kernel = with_sizes(&self.kernel, &self.key()).into_owned();
            Arc::new(Source::new(
                kernel,
                self.specialisation.clone(),
                self.constants.clone(),
            ))
        })
    }

    fn key(&self) -> Key<'_> {
        let slots = &self.specialisation.slots;
        Key {
            math: self.specialisation.math,
            group_size: self.group_size,
            slots: &slots[..slots.len() - usize::from(self.reporter.is_some())],
            samplers: &self.specialisation.samplers,
            shared_sizes: &self.shared_sizes,
            input_bounds: self.input_bounds,
            reports: self.reporter.is_some(),
        }
    }
}

fn with_sizes<'a>(kernel: &'a Kernel, key: &Key<'_>) -> Cow<'a, Kernel> {
    let mut sized = Cow::Borrowed(kernel);
    if sized.group_size != key.group_size {
        sized.to_mut().group_size = key.group_size;
    }
    for &(resource, size) in key.shared_sizes {
        sized.to_mut().resources[resource.index()].kind = ResourceKind::Shared { size };
    }
    sized
}

/// The programs of one device, by the id of their [`Runnable`].
#[derive(Default)]
pub(crate) struct ProgramCache(Mutex<FxHashMap<u64, Vec<Arc<Program>>>>);

impl ProgramCache {
    pub(super) fn forget(&self, id: u64) {
        // Unloading may be slow, so the programs are dropped after the lock.
        let _programs = lock(&self.0).remove(&id);
    }
}

pub(super) fn find_or_compile(device: &Device, runnable: &Runnable, key: &Key<'_>) -> Result<Arc<Program>> {
    let cache = &device.shared.programs.0;
    let find = |programs: &Vec<Arc<Program>>| programs.iter().find(|program| program.key() == *key).cloned();
    if let Some(program) = lock(cache).get(&runnable.id).and_then(find) {
        return Ok(program);
    }

    // Other threads launch while this one compiles. If two compile the same program, the first is kept.
    let program = Arc::new(Program::compile(device, runnable, key)?);
    runnable.remember(device);
    // A program may own kernels derived from it, which take the lock as they are dropped.
    let mut _oldest = None;
    let mut cache = lock(cache);
    let programs = cache.entry(runnable.id).or_default();
    Ok(find(programs).unwrap_or_else(|| {
        if programs.len() == MAX_PER_KERNEL {
            _oldest = Some(programs.remove(0));
        }
        programs.push(program.clone());
        program
    }))
}
