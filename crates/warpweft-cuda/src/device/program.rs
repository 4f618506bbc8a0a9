//! A compiled kernel, with machine code for each plan that it has been launched with.

use std::sync::{Arc, Mutex};

use warpweft_backend::{Compiler, Error, Program, Result, Tuner};
use warpweft_ir::passes::schedule::{Hardware, Plan};
use warpweft_ir::passes::{Prologue, Tuning};
use warpweft_ir::{Kernel, MathMode, Optimised, Specialisation};

use super::Cuda;
use super::latest::Latest;
use crate::compile::Gpu;
use crate::driver::{Function, Stream};
use crate::ptx::{self, Parameters};

/// The bytes that a thread may spill to keep to a limit on its registers.
const SPILL_LIMIT: u64 = 32;

pub struct Compiled {
    pub tuner: Tuner<Loader>,
    /// Whether an indirect launch can run without the host reading its grid.
    pub can_loop: bool,
    pub latest: Mutex<Option<Latest>>,
}

pub type Variant = warpweft_backend::Variant<Code>;

pub struct Code {
    pub function: Function,
    pub prologue: Prologue,
    pub parameters: Parameters,
}

impl Program for Compiled {
    fn latest_schedule(&self) -> Option<Arc<str>> {
        self.tuner.latest_schedule()
    }
}

impl Compiled {
    pub fn new(device: &Cuda, kernel: &Kernel, specialisation: &Specialisation) -> Result<Self> {
        let loader = Loader {
            gpu: device.gpu,
            math: specialisation.math,
            name: device.info.name.clone(),
            stream: device.stream.clone(),
        };
        let tuner = Tuner::new(loader, kernel, specialisation)?;
        device.gpu.check(tuner.kernel())?;
        Ok(Self {
            can_loop: ptx::can_loop(tuner.kernel()),
            tuner,
            latest: Mutex::default(),
        })
    }

    pub fn is_for(&self, device: &Cuda) -> bool {
        Arc::ptr_eq(&self.tuner.compiler().stream, &device.stream)
    }
}

/// Writes PTX, and has the driver load it.
pub struct Loader {
    gpu: Gpu,
    math: MathMode,
    name: String,
    stream: Arc<Stream>,
}

impl Compiler for Loader {
    type Code = Code;

    fn hardware(&self) -> Hardware {
        self.gpu.hardware()
    }

    fn tuning(&self) -> Tuning {
        self.gpu.tuning(self.math)
    }

    fn identity(&self) -> String {
        format!("{}, {}", self.name, self.stream.context().target)
    }

    fn compile(&self, kernel: &Optimised, plan: Plan) -> Result<Code> {
        let (assembly, prologue) = self.gpu.translate(kernel, plan, self.math)?;
        let function = Function::load(&self.stream, &assembly, plan.group_size())?;
        // Even one launch of such code would cost as much as all the other trials.
        if plan.registers().is_some() && function.local_size()? > assembly.private + SPILL_LIMIT {
            return Err(Error::Unsupported("it has too few registers".into()));
        }
        Ok(Code {
            function,
            prologue,
            parameters: assembly.parameters,
        })
    }
}
