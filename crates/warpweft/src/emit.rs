//! A kernel's generated code, without a device.

use std::fmt;
use std::str::FromStr;

use warpweft_ir::passes::schedule::{Hardware, Scheduler};
use warpweft_ir::passes::{Tuning, hoist, optimise};
use warpweft_ir::{Kernel, ResourceKind, SamplerState, SlotKey, Specialisation, with_default_float_modes};

use crate::error::{Error, Result, suggest};
use crate::launch::Runnable;
use crate::{Dimensions, Format, Grid, MathMode};

/// The most threads in a group on any device.
const MAX_GROUP_THREADS: u32 = 1024;

/// A language that kernels can be written out in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// warpweft's own intermediate representation, for reading. Its form may change.
    Ir,
    /// NVIDIA's PTX, as `cuda` runs it.
    Ptx,
    /// The WebGPU Shading Language.
    Wgsl,
    /// A binary SPIR-V module.
    Spirv,
    /// The Metal Shading Language.
    Msl,
    /// HLSL for Direct3D 12.
    Hlsl,
    /// The OpenGL Shading Language.
    Glsl,
    /// The `cpu` device's machine code before it is given registers, for reading. Its form may change.
    Cpu,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] = &[
        Self::Ir,
        Self::Ptx,
        Self::Wgsl,
        Self::Spirv,
        Self::Msl,
        Self::Hlsl,
        Self::Glsl,
        Self::Cpu,
    ];

    /// The name that it is parsed from.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ir => "ir",
            Self::Ptx => "ptx",
            Self::Wgsl => "wgsl",
            Self::Spirv => "spirv",
            Self::Msl => "msl",
            Self::Hlsl => "hlsl",
            Self::Glsl => "glsl",
            Self::Cpu => "cpu",
        }
    }

    /// Whether the output is UTF-8 text.
    pub fn is_text(self) -> bool {
        self != Self::Spirv
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named("target", name, Self::ALL, Self::name)
    }
}

fn named<T: Copy>(kind: &str, name: &str, all: &[T], name_of: fn(T) -> &'static str) -> Result<T> {
    all.iter()
        .copied()
        .find(|&one| name_of(one) == name)
        .ok_or_else(|| {
            let hint = suggest(name, all.iter().copied().map(name_of));
            Error::argument(format!("there is no {kind} `{name}`: {hint}"))
        })
}

/// How far the compiler has taken the IR that [`Target::Ir`] shows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// As the front end made it, which is what `checked` runs.
    #[default]
    Source,
    /// With variables promoted, textures lowered, and every access guarded or proved.
    Optimised,
    /// With its threads arranged for a large launch on a GPU.
    Scheduled,
    /// Without what the host computes once a launch: what a GPU's emitter gets.
    Physical,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: &[Self] = &[Self::Source, Self::Optimised, Self::Scheduled, Self::Physical];

    /// The name that it is parsed from.
    pub fn name(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Optimised => "optimised",
            Self::Scheduled => "scheduled",
            Self::Physical => "physical",
        }
    }
}

impl FromStr for Stage {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        named("stage", name, Self::ALL, Self::name)
    }
}

/// What to write a kernel out as. Wherever options are expected, a [`Target`] will do.
///
/// Machine code depends on what is bound. The output assumes separate, whole resources, and where nothing
/// says otherwise, textures with one level of four 32-bit channels, nearest, clamping samplers, and 32 KiB for
/// Metal's `threadgroup` pointers.
#[derive(Clone, Debug)]
#[must_use]
pub struct EmitOptions {
    target: Target,
    stage: Stage,
    math: MathMode,
    grid: Grid,
}

impl From<Target> for EmitOptions {
    fn from(target: Target) -> Self {
        Self::new(target)
    }
}

impl EmitOptions {
    /// Precise math, and the kernel's own or usual group size.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            stage: Stage::default(),
            math: MathMode::default(),
            grid: Grid::threads(1),
        }
    }

    /// Which stage of the IR to write. It is an error with any target but [`Target::Ir`].
    pub fn stage(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    /// How floats are computed.
    pub fn math(self, math: MathMode) -> Self {
        Self { math, ..self }
    }

    /// The size of a group, for a kernel whose source does not fix it.
    pub fn group_size(self, threads: impl Dimensions) -> Self {
        Self {
            grid: self.grid.group_size(threads),
            ..self
        }
    }
}

impl Runnable {
    /// The kernel in another language. `refine` may change the IR, and what is assumed of the bindings.
    pub(crate) fn emit(
        &self,
        options: &EmitOptions,
        refine: impl FnOnce(&mut Kernel, &mut Specialisation),
    ) -> Result<Vec<u8>> {
        let mut kernel = self.ir().clone();
        kernel.group_size = self.group_size_for(&options.grid, MAX_GROUP_THREADS)?;
        // A shader that runs without warpweft has nobody to report to.
        if kernel.can_fail() && matches!(options.target, Target::Ir | Target::Ptx | Target::Cpu) {
            kernel.add_report();
        }
        let mut specialisation = usual_specialisation(&kernel, options.math);
        refine(&mut kernel, &mut specialisation);
        with_default_float_modes(|| match (options.target, options.stage) {
            (target, Stage::Source) => translate(&kernel, &specialisation, target),
            (Target::Ir, stage) => Ok(ir_at(stage, &kernel, &specialisation)?.into_bytes()),
            (target, _) => Err(Error::argument(format!(
                "only the target `ir` has stages, not `{target}`"
            ))),
        })
    }
}

fn ir_at(stage: Stage, kernel: &Kernel, specialisation: &Specialisation) -> warpweft_backend::Result<String> {
    let optimised = optimise(kernel, specialisation, &Tuning::GPU)?;
    let plan =
        Scheduler::new(&optimised, Hardware::LARGE).direct(&warpweft_ir::Grid::large(kernel.group_size));
    Ok(match stage {
        Stage::Source => kernel.to_string(),
        Stage::Optimised => optimised.to_string(),
        Stage::Scheduled => plan.apply(&optimised)?.to_string(),
        Stage::Physical => hoist(plan.apply(&optimised)?, true)?.0.to_string(),
    })
}

#[cfg_attr(
    not(any(feature = "cpu", feature = "cuda", feature = "wgpu")),
    allow(unused_variables)
)]
fn translate(kernel: &Kernel, specialisation: &Specialisation, target: Target) -> Result<Vec<u8>> {
    #[cfg(feature = "wgpu")]
    if let Some(language) = shader_language(target) {
        return Ok(warpweft_wgpu::export(kernel, specialisation, language)?);
    }
    match target {
        Target::Ir => Ok(kernel.to_string().into_bytes()),
        #[cfg(feature = "cuda")]
        Target::Ptx => Ok(warpweft_cuda::emit(kernel, specialisation)?.into_bytes()),
        #[cfg(feature = "cpu")]
        Target::Cpu => Ok(warpweft_cpu::emit(kernel, specialisation)?.into_bytes()),
        _ => {
            let feature = match target {
                Target::Cpu => "cpu",
                Target::Ptx => "cuda",
                _ => "wgpu",
            };
            Err(Error::Unsupported(format!(
                "cannot write {target}: warpweft was built without its `{feature}` feature"
            )))
        }
    }
}

#[cfg(feature = "wgpu")]
fn shader_language(target: Target) -> Option<warpweft_wgpu::Language> {
    use warpweft_wgpu::Language;
    match target {
        Target::Ir | Target::Ptx | Target::Cpu => None,
        Target::Wgsl => Some(Language::Wgsl),
        Target::Spirv => Some(Language::Spirv),
        Target::Msl => Some(Language::Msl),
        Target::Hlsl => Some(Language::Hlsl),
        Target::Glsl => Some(Language::Glsl),
    }
}

fn usual_specialisation(kernel: &Kernel, math: MathMode) -> Specialisation {
    let mut slots = vec![SlotKey::default(); kernel.slot_count()];
    let mut samplers = Vec::new();
    for resource in &kernel.resources {
        match resource.kind {
            ResourceKind::Texture { slot, ty, .. } => {
                slots[slot as usize].format = Some(Format::widest(ty.texel, 4).to_ir());
            }
            ResourceKind::Sampler { index } if samplers.len() <= index as usize => {
                samplers.resize(index as usize + 1, SamplerState::default());
            }
            _ => {}
        }
    }
    Specialisation {
        math,
        slots,
        samplers,
    }
}
