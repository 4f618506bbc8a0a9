//! A program's IR, and the kernels that are derived from it. Each is built at its first use.

use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;
use warpweft_backend::lock;
use warpweft_ir::analysis::Resources;
use warpweft_ir::derivatives::{Derivative, Request, Shadow, depends_on_order};
use warpweft_ir::{Kernel, Layout, Specialisation, with_default_float_modes};

use crate::launch::{GroupSize, Runnable};
use crate::{Diagnostic, Error, Place, Result};

/// The rows that a journal starts with, when only the launch can tell how many it needs.
const FIRST_ROWS: u32 = 8;

/// A shader's parameter that takes plain values.
pub(crate) struct NamedConstant {
    pub name: String,
    /// None for a buffer, which may be given plain values too.
    pub layout: Option<Layout>,
    /// Among the uniform bytes, if the kernel reads it.
    pub offset: Option<u32>,
}

pub(crate) struct Source {
    pub(super) kernel: Kernel,
    pub(super) specialisation: Specialisation,
    pub(super) constants: Arc<[NamedConstant]>,
    pub(super) depends_on_order: bool,
    /// For each slot that is used, whether it is written. The log is not among them.
    uses: Vec<Option<bool>>,
    rerun: OnceLock<Runnable>,
    derived: Mutex<FxHashMap<Request, Arc<Derived>>>,
}

impl Source {
    pub(crate) fn new(
        kernel: Kernel,
        mut specialisation: Specialisation,
        constants: Arc<[NamedConstant]>,
    ) -> Self {
        let (resources, mut uses) = (Resources::of(&kernel), vec![None; kernel.slot_count()]);
        for (id, resource) in resources.accessed(&kernel) {
            if let Some(slot) = resource
                .slot()
                .filter(|_| kernel.log.as_ref().is_none_or(|log| log.buffer != id))
            {
                *uses[slot as usize].get_or_insert(false) |= resources[id].is_written;
            }
        }
        specialisation.slots.truncate(uses.len());
        Self {
            depends_on_order: depends_on_order(&kernel),
            kernel,
            specialisation,
            constants,
            uses,
            rerun: OnceLock::new(),
            derived: Mutex::default(),
        }
    }

    /// Each with whether it is written.
    pub(super) fn used_slots(&self) -> impl Iterator<Item = (usize, bool)> + '_ {
        let numbered = self.uses.iter().enumerate();
        numbered.filter_map(|(slot, is_written)| Some((slot, (*is_written)?)))
    }

    /// The kernel, but for what it prints.
    pub(super) fn rerun(&self) -> &Runnable {
        self.rerun.get_or_init(|| {
            let mut kernel = self.kernel.clone();
            kernel.log = None;
            Runnable::new(kernel, GroupSize::Fixed)
        })
    }

    pub(super) fn derived(&self, request: Request) -> Result<Arc<Derived>> {
        if let Some(derived) = lock(&self.derived).get(&request) {
            return Ok(derived.clone());
        }
        let derived = Arc::new(Derived {
            study: with_default_float_modes(|| Derivative::new(&self.kernel, &request))?,
            journal_rows: AtomicU32::new(FIRST_ROWS),
            kernels: Mutex::default(),
        });
        Ok(lock(&self.derived).entry(request).or_insert(derived).clone())
    }

    /// An error that has the kernel's first line.
    pub(super) fn refusal(&self, reason: impl std::fmt::Display) -> Error {
        let message = format!("cannot differentiate kernel `{}`: {reason}", self.kernel.name);
        Error::NoDerivative(Diagnostic::new(
            true,
            message,
            self.kernel.places.first().map(Place::new),
        ))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Journaling,
    Tangent,
    Adjoint(Vec<Shadow>),
}

pub(super) struct Derived {
    pub study: Derivative,
    /// The most that any launch has needed.
    pub journal_rows: AtomicU32,
    kernels: Mutex<FxHashMap<Form, Arc<Runnable>>>,
}

impl Derived {
    pub fn kernel(&self, source: &Source, form: Form) -> Result<Arc<Runnable>> {
        if let Some(runnable) = lock(&self.kernels).get(&form) {
            return Ok(runnable.clone());
        }
        let built = with_default_float_modes(|| match &form {
            Form::Journaling => self.study.journaling(),
            Form::Tangent => self.study.tangent(),
            Form::Adjoint(shadows) => self.study.adjoint(shadows),
        });
        let kernel = built.map_err(|error| source.refusal(error))?;
        let runnable = Arc::new(Runnable::new(kernel, GroupSize::Fixed));
        Ok(lock(&self.kernels).entry(form).or_insert(runnable).clone())
    }
}
