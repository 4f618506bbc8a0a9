//! A compiled kernel, with machine code for each shape that it has been launched in.

use std::sync::{Arc, Mutex};

use warpweft_backend::{Program, Result};
use warpweft_ir::passes::Prologue;
use warpweft_ir::{Kernel, Specialisation};

use super::latest::Latest;
use super::{Cuda, lock};
use crate::compile::{Compiler, Shape, Translation};
use crate::driver::{Function, Stream};
use crate::ptx::{self, Parameters};

pub struct Compiled {
    pub compiler: Compiler,
    /// Whether an indirect launch can run without the host reading its grid.
    pub can_loop: bool,
    pub latest: Mutex<Option<Latest>>,
    variants: Mutex<Vec<(Shape, Arc<Variant>)>>,
    stream: Arc<Stream>,
}

pub struct Variant {
    pub function: Function,
    pub prologue: Prologue,
    pub parameters: Parameters,
}

impl Program for Compiled {}

impl Compiled {
    pub fn new(device: &Cuda, kernel: &Kernel, specialisation: &Specialisation) -> Result<Self> {
        let compiler = Compiler::new(kernel, specialisation, device.gpu)?;
        Ok(Self {
            can_loop: ptx::can_loop(compiler.kernel()),
            compiler,
            latest: Mutex::default(),
            variants: Mutex::default(),
            stream: device.stream.clone(),
        })
    }

    pub fn is_for(&self, device: &Cuda) -> bool {
        Arc::ptr_eq(&self.stream, &device.stream)
    }

    /// Compiles on first use. Later calls do not allocate.
    pub fn variant(&self, shape: Shape) -> Result<Arc<Variant>> {
        let mut variants = lock(&self.variants);
        if let Some((_, variant)) = variants.iter().find(|(known, _)| *known == shape) {
            return Ok(variant.clone());
        }
        let Translation { assembly, prologue } = self.compiler.translate(shape)?;
        let variant = Arc::new(Variant {
            function: Function::load(&self.stream, &assembly, shape.plan.group_size())?,
            prologue,
            parameters: assembly.parameters,
        });
        variants.push((shape, variant.clone()));
        Ok(variant)
    }
}
