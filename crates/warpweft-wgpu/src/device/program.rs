//! A kernel's pipelines: one for each way that the scheduler arranges its threads.

use std::borrow::Cow;
use std::sync::Arc;

use naga::valid::Capabilities;
use warpweft_backend::{Compiler, Error, Info, Program, Quantity, Result, Tuner};
use warpweft_ir::passes::schedule::{Hardware, IndirectGrid, Plan};
use warpweft_ir::passes::{self, Prologue, Tuning};
use warpweft_ir::{
    Access, Address, Input, Kernel, Op, Optimised, Physical, ResourceKind, Scalar, Specialisation,
};

use super::STORAGE_USAGE;
use super::batch::{Arguments, bind_group_layout};
use super::context::Context;
use super::status::Reports;
use crate::lower::{TUNING, read_launch_from_memory, relies_on_32_lanes};
use crate::spirv;
use crate::stack::with_large_stack;
use crate::target::{Language, Target};
use crate::translate::{Contents, ENTRY_POINT, Shader};

/// The slot in which the kernel of an indirect launch finds its [`IndirectGrid`].
const GRID_SLOT: u32 = u32::MAX;

/// wgpu does not say how large a GPU is. A large one holds about this many threads.
const RESIDENT_THREADS: u32 = 1 << 18;

/// Drivers state no limit for a thread's arrays, and crash or stall on huge ones. This is CUDA's.
const MOST_PRIVATE_MEMORY: u64 = 512 << 10;

pub(super) struct GpuProgram(pub Tuner<Factory>);

impl Program for GpuProgram {
    fn latest_schedule(&self) -> Option<Arc<str>> {
        self.0.latest_schedule()
    }
}

/// What it takes to make a device's pipelines, on any thread.
#[derive(Clone)]
pub(super) struct Factory {
    pub info: Info,
    pub limits: wgpu::Limits,
    pub target: Target,
    pub context: Arc<Context>,
    pub arguments: Arguments,
    pub reports: Arc<Reports>,
}

pub(super) struct Pipeline {
    pub raw: wgpu::ComputePipeline,
    pub layout: wgpu::BindGroupLayout,
    pub prologue: Prologue,
    /// The prologue's bytes, and any zeros that the shader reads after them.
    pub argument_size: u32,
    pub sources: Vec<Source>,
}

/// What is bound to one binding.
pub(super) enum Source {
    Slot(usize),
    Table(wgpu::Buffer),
    IndirectGrid,
    /// Always the last.
    Status,
}

impl GpuProgram {
    pub fn new(factory: &Factory, kernel: &Kernel, specialisation: &Specialisation) -> Result<Self> {
        let mut factory = factory.clone();
        factory.target.math = specialisation.math;
        let mut kernel = Cow::Borrowed(kernel);
        // An adapter without subgroups, such as DX12's with FXC, emulates them.
        if !factory.target.has(Capabilities::SUBGROUP) && kernel.body.any(&Op::sees_lanes) {
            kernel.to_mut().needs_32_lanes = true;
        }
        Tuner::new(factory, &kernel, specialisation).map(Self)
    }
}

impl Compiler for Factory {
    type Code = Pipeline;

    fn hardware(&self) -> Hardware {
        let limits = &self.limits;
        Hardware {
            groups: [limits.max_compute_workgroups_per_dimension; 3],
            group_size: [
                limits.max_compute_workgroup_size_x,
                limits.max_compute_workgroup_size_y,
                limits.max_compute_workgroup_size_z,
            ],
            resident_threads: RESIDENT_THREADS,
            has_warps: self.target.has_warps(),
            shared_memory: limits.max_compute_workgroup_storage_size,
            registers: 0,
        }
    }

    fn tuning(&self) -> Tuning {
        TUNING
    }

    fn identity(&self) -> String {
        format!(
            "{}, {}, {}",
            self.info.kind,
            self.info.name,
            self.context.device.adapter_info().driver_info
        )
    }

    fn compile(&self, kernel: &Optimised, plan: Plan) -> Result<Pipeline> {
        with_large_stack(|| self.build(kernel, plan))
    }
}

impl Factory {
    fn build(&self, kernel: &Optimised, plan: Plan) -> Result<Pipeline> {
        // Metal tells the width of a subgroup only for a pipeline that it has made.
        let tells_width = wgpu::Features::SUBGROUP | wgpu::Features::COMPUTE_PIPELINE_SUBGROUP_SIZE;
        if relies_on_32_lanes(kernel) && self.context.device.features().contains(tells_width) {
            let hopeful = Target {
                lanes: 32..=32,
                ..self.target.clone()
            };
            let pipeline = self.build_for(kernel, &hopeful, plan)?;
            if pipeline.raw.get_subgroup_size() == Some(32) {
                return Ok(pipeline);
            }
        }
        self.build_for(kernel, &self.target, plan)
    }

    fn build_for(&self, optimised: &Optimised, target: &Target, plan: Plan) -> Result<Pipeline> {
        let (kernel, prologue) = passes::hoist(plan.apply(optimised)?, !plan.is_indirect)?;
        let threads = kernel.group_threads();
        let shader = Shader::new(read_launch(kernel, prologue.size())?, target)?;
        let argument_size = shader.argument_size.max(prologue.size());

        let most_bindings = self.limits.max_storage_buffers_per_shader_stage;
        let others = [
            (
                Quantity::PrivateMemory,
                shader.private_memory,
                MOST_PRIVATE_MEMORY,
            ),
            (
                Quantity::Constants,
                argument_size.into(),
                self.arguments.largest_block,
            ),
            (
                Quantity::Bindings,
                shader.buffers.len() as u64,
                most_bindings.into(),
            ),
        ];
        let limits = &self.info.limits;
        // What lowering has added counts too, and would otherwise be a riddle.
        let emulates_lanes = relies_on_32_lanes(optimised) && !target.has_32_or_64_lanes();
        let is_watched =
            matches!(shader.buffers.last(), Some(last) if matches!(last.contents, Contents::Status(_)));
        let remark = if emulates_lanes && shader.shared_memory > limits.shared_memory.into() {
            ", where emulating 32 lanes takes some,"
        } else if is_watched && shader.buffers.len() > most_bindings as usize {
            ", where watching its loops takes one,"
        } else {
            ""
        };
        let device = &format!("{}{remark}", target.name);
        limits.check(device, &optimised.name, threads, shader.shared_memory, &others)?;

        let source = |contents: &Contents| match contents {
            Contents::Slot(GRID_SLOT) => Ok(Source::IndirectGrid),
            Contents::Slot(slot) => Ok(Source::Slot(*slot as usize)),
            Contents::Table(bytes) => self.table(bytes).map(Source::Table),
            Contents::Status(alarm) => {
                self.reports.learn(alarm);
                Ok(Source::Status)
            }
        };
        let sources = shader
            .buffers
            .iter()
            .map(|buffer| source(&buffer.contents))
            .collect::<Result<_>>()?;
        let types = shader
            .buffers
            .iter()
            .map(|buffer| wgpu::BufferBindingType::Storage {
                read_only: !buffer.is_written,
            });
        let layout = self.context.create(|device| bind_group_layout(device, types))?;
        let module = self.shader_module(&optimised.name, shader)?;
        let raw = self.context.create(|device| {
            let groups = device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
                label: None,
                bind_group_layouts: &[Some(&layout), Some(&self.arguments.layout)],
                immediate_size: 0,
            });
            device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
                label: Some(&optimised.name),
                layout: Some(&groups),
                module: &module,
                entry_point: Some(ENTRY_POINT),
                compilation_options: wgpu::PipelineCompilationOptions {
                    constants: &[],
                    zero_initialize_workgroup_memory: false,
                },
                cache: None,
            })
        });
        let raw = raw.map_err(|error| explain_fxc(&optimised.name, &error).unwrap_or(error))?;
        Ok(Pipeline {
            raw,
            layout,
            prologue,
            argument_size,
            sources,
        })
    }

    fn table(&self, bytes: &[u8]) -> Result<wgpu::Buffer> {
        let mut padded = bytes.to_vec();
        padded.resize(bytes.len().max(1).next_multiple_of(16), 0);
        let buffer = self.context.buffer(padded.len() as u64, STORAGE_USAGE)?;
        self.context
            .create(|_| self.context.queue.write_buffer(&buffer, 0, &padded))?;
        Ok(buffer)
    }

    fn shader_module(&self, name: &str, shader: Shader) -> Result<wgpu::ShaderModule> {
        let label = Some(name);
        if self.target.language == Language::Spirv && !self.target.may_reorder_floats {
            let entry_point = wgpu::PassthroughShaderEntryPoint {
                name: ENTRY_POINT.into(),
                workgroup_size: shader.module.entry_points[0].workgroup_size.into(),
            };
            let descriptor = wgpu::ShaderModuleDescriptorPassthrough {
                label,
                entry_points: vec![entry_point].into(),
                spirv: Some(spirv::write(&shader, &self.target)?.into()),
                ..Default::default()
            };
            // SAFETY: naga has validated the module against the device's features, its bindings are numbered
            // as the layout's are, and `optimise` has guarded every access.
            return self
                .context
                .create(|device| unsafe { device.create_shader_module_passthrough(descriptor) });
        }
        // wgpu would not say what is wrong.
        shader.validate(&self.target)?;
        let checks = wgpu::ShaderRuntimeChecks {
            // A loop without end is undefined in MSL and HLSL, whose compilers might then drop a guard.
            force_loop_bounding: self.target.language != Language::Spirv,
            ..wgpu::ShaderRuntimeChecks::unchecked()
        };
        let descriptor = wgpu::ShaderModuleDescriptor {
            label,
            source: wgpu::ShaderSource::Naga(Cow::Owned(shader.module)),
        };
        // SAFETY: `optimise` has guarded every access, and lowering every division.
        self.context
            .create(|device| unsafe { device.create_shader_module_trusted(descriptor, checks) })
    }
}

/// FXC refuses some valid shaders, such as one whose arrays pass 16 KiB, and tells why among pages of warnings.
fn explain_fxc(kernel: &str, error: &Error) -> Option<Error> {
    let report = error.to_string();
    let (_, from_code) = report
        .split_once("FXC D3DCompile error")?
        .1
        .split_once("error X")?;
    // The next message starts with the path that FXC makes of the kernel's name.
    let words = from_code
        .split(' ')
        .take_while(|word| !word.contains(['\\', '\0']));
    Some(Error::Unsupported(format!(
        "`{kernel}` is refused by FXC, the old compiler that DX12 uses without `dxcompiler.dll`: X{}; \
         put that file beside the program, or use the `vulkan` or `cpu` device",
        words.collect::<Vec<_>>().join(" ")
    )))
}

/// After `hoist`, only the kernel of an indirect launch still asks about the grid.
fn read_launch(kernel: Physical, arguments_size: u32) -> Result<Physical> {
    let mut kernel = kernel.into_kernel();
    let grid = kernel.add_resource(
        "grid",
        ResourceKind::Buffer {
            slot: GRID_SLOT,
            writable: false,
            element_size: 4,
        },
    );
    Ok(read_launch_from_memory(
        kernel,
        arguments_size,
        0,
        |b, _, op| match *op {
            Op::Input(Input::RangeStart(_)) => Some(b.constant(0u32)),
            Op::Input(Input::ThreadCount(axis) | Input::RangeEnd(axis)) => {
                let address = Address::start_of(grid).offset_by(IndirectGrid::THREADS + 4 * axis as u32);
                Some(b.load_through(Access::proved(address, Scalar::U32), 1)[0])
            }
            _ => None,
        },
    )?)
}
