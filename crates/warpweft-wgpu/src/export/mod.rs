//! Writes a kernel as a shader that runs without warpweft.

mod interface;

use naga::back::{glsl, hlsl, msl, wgsl};
use naga::valid::{Capabilities, ModuleInfo};
use naga::{Module, ResourceBinding};
use warpweft_backend::{Error, Result};
use warpweft_ir::{Kernel, MathMode, Specialisation, passes};

use self::interface::Interface;
use crate::lower::{TUNING, relies_on_32_lanes};
use crate::spirv;
use crate::stack::with_large_stack;
use crate::target::{Language, Target};
use crate::translate::{ARGUMENT_GROUP, ENTRY_POINT, Shader, internal_error};

/// FXC has 4,096 registers, and may need one for each word of an array. Half are left for the rest.
const FXC_PRIVATE_MEMORY: u64 = 8 << 10;

/// A front end's kernel in `language`: little-endian words for SPIR-V, and otherwise UTF-8 that starts with a
/// comment on how to bind it. The kernel keeps its own groups, and reads all it needs from an argument block.
pub fn export(kernel: &Kernel, specialisation: &Specialisation, language: Language) -> Result<Vec<u8>> {
    with_large_stack(|| write_shader(kernel, specialisation, language))
}

fn write_shader(kernel: &Kernel, specialisation: &Specialisation, language: Language) -> Result<Vec<u8>> {
    let target = target(language, specialisation.math);
    let optimised = passes::optimise(kernel, specialisation, &TUNING)?;
    let interface = Interface::of(&optimised);
    let shader = Shader::new(interface.apply(optimised.clone())?, &target)?;
    let slots = interface.slots;
    let write = match language {
        Language::Spirv => {
            let words = spirv::write(&shader, &target)?;
            return Ok(words.into_iter().flat_map(u32::to_le_bytes).collect());
        }
        Language::Wgsl => write_wgsl,
        Language::Msl => write_msl,
        Language::Hlsl => write_hlsl,
        Language::Glsl => write_glsl,
    };
    let mut text = write(&shader.module, &shader.validate(&target)?, slots)?;
    if language == Language::Hlsl && relies_on_32_lanes(&optimised) {
        text = text.replacen("[numthreads(", "[WaveSize(32)]\n[numthreads(", 1);
    }
    // GLSL starts with its version.
    let start = if language == Language::Glsl {
        text.find('\n').map_or(0, |end| end + 1)
    } else {
        0
    };
    let head = interface.describe(&optimised, &shader) + requirements(&shader, &target);
    text.insert_str(start, &head);
    Ok(text.into_bytes())
}

/// What the shader asks of its compiler.
fn requirements(shader: &Shader, target: &Target) -> &'static str {
    let needs = |capabilities| {
        let lesser = Target {
            capabilities: target.capabilities - capabilities,
            ..target.clone()
        };
        shader.validate(&lesser).is_err()
    };
    match target.language {
        // In the IR, a subgroup operation is among the lanes that reach it.
        Language::Wgsl if needs(Capabilities::SUBGROUP) => {
            "enable subgroups; // wgpu has them without this line, and refuses it.\n\
             diagnostic(off, subgroup_uniformity);\n\n"
        }
        Language::Hlsl
            if shader.private_memory > FXC_PRIVATE_MEMORY
                || needs(Capabilities::SUBGROUP | Capabilities::SHADER_INT64) =>
        {
            "// This needs Shader Model 6.6.\n\n"
        }
        Language::Hlsl => {
            "// This needs only Shader Model 5.1, but compile it with DXC: FXC assumes that integers never wrap.\n\n"
        }
        _ => "",
    }
}

/// WGSL and GLSL keep to their standards, which have no 64-bit integers.
fn target(language: Language, math: MathMode) -> Target {
    let wide = Capabilities::SHADER_INT64;
    let (name, capabilities) = match language {
        Language::Wgsl => ("WGSL", Capabilities::empty()),
        Language::Spirv => (
            "SPIR-V",
            wide | Capabilities::FLOAT64
                | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS
                | Capabilities::SUBGROUP_BARRIER,
        ),
        Language::Msl => ("MSL", wide | Capabilities::SUBGROUP_BARRIER),
        // naga cannot write the cast that loads a `double`.
        Language::Hlsl => ("HLSL", wide | Capabilities::SHADER_INT64_ATOMIC_ALL_OPS),
        Language::Glsl => ("GLSL", Capabilities::SUBGROUP_BARRIER),
    };
    let coherent = match language {
        Language::Wgsl | Language::Msl => Capabilities::empty(),
        _ => Capabilities::MEMORY_DECORATION_COHERENT,
    };
    Target {
        language,
        capabilities: capabilities | coherent | Capabilities::SUBGROUP,
        name: format!("emitted {name}"),
        is_exported: true,
        // Apple's GPUs have 32 lanes, and HLSL can ask for them.
        lanes: match language {
            Language::Msl | Language::Hlsl => 32..=32,
            _ => 1..=128,
        },
        may_reorder_floats: false,
        is_lavapipe: false,
        is_nvidia: false,
        math,
    }
}

/// Each binding with its number in a language without groups, where the arguments follow the `slots`.
fn flat_bindings(module: &Module, slots: u32) -> impl Iterator<Item = (ResourceBinding, u32)> {
    let bindings = module
        .global_variables
        .iter()
        .filter_map(|(_, global)| global.binding);
    bindings.map(move |binding| {
        (
            binding,
            if binding.group == ARGUMENT_GROUP {
                slots
            } else {
                binding.binding
            },
        )
    })
}

fn check_slots(slots: u32, most: u32, language: &str) -> Result<()> {
    if slots <= most {
        return Ok(());
    }
    Err(Error::Unsupported(format!(
        "the kernel has {slots} buffers and textures, and emitted {language} has room for {most}"
    )))
}

fn write_wgsl(module: &Module, info: &ModuleInfo, _slots: u32) -> Result<String> {
    wgsl::write_string(module, info, wgsl::WriterFlags::empty()).map_err(|error| internal_error(&error))
}

fn write_msl(module: &Module, info: &ModuleInfo, slots: u32) -> Result<String> {
    // Metal has 31 buffers. naga declares one for the lengths of the others, which nothing reads.
    check_slots(slots, 29, "MSL")?;
    let bind = |(binding, number)| {
        let target = msl::BindTarget {
            buffer: Some(number as u8),
            mutable: true,
            ..Default::default()
        };
        (binding, target)
    };
    let resources = msl::EntryPointResources {
        resources: flat_bindings(module, slots).map(bind).collect(),
        immediates_buffer: None,
        sizes_buffer: Some(slots as u8 + 1),
    };
    let options = msl::Options {
        lang_version: (2, 4),
        per_entry_point_map: [(ENTRY_POINT.into(), resources)].into(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };
    let written = msl::write_string(module, info, &options, &msl::PipelineOptions::default());
    let (text, outcome) = written.map_err(|error| internal_error(&error))?;
    check_entry_points(&outcome.entry_point_names).map(|()| text)
}

fn write_hlsl(module: &Module, info: &ModuleInfo, _slots: u32) -> Result<String> {
    let bind = |(binding, register)| {
        (
            binding,
            hlsl::BindTarget {
                register,
                ..Default::default()
            },
        )
    };
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        binding_map: flat_bindings(module, 0).map(bind).collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        restrict_indexing: false,
        force_loop_bounding: false,
        ..Default::default()
    };
    let mut text = String::new();
    let written =
        hlsl::Writer::new(&mut text, &options, &hlsl::PipelineOptions::default()).write(module, info, None);
    let outcome = written.map_err(|error| internal_error(&error))?;
    check_entry_points(&outcome.entry_point_names).map(|()| text)
}

fn write_glsl(module: &Module, info: &ModuleInfo, slots: u32) -> Result<String> {
    check_slots(slots, u8::MAX.into(), "GLSL")?;
    let options = glsl::Options {
        version: glsl::Version::Desktop(450),
        writer_flags: glsl::WriterFlags::empty(),
        binding_map: flat_bindings(module, slots)
            .map(|(binding, number)| (binding, number as u8))
            .collect(),
        zero_initialize_workgroup_memory: false,
    };
    let pipeline = glsl::PipelineOptions {
        shader_stage: naga::ShaderStage::Compute,
        entry_point: ENTRY_POINT.into(),
        multiview: None,
    };
    let mut text = String::new();
    glsl::Writer::new(&mut text, module, info, &options, &pipeline, Default::default())
        .and_then(|mut writer| writer.write())
        .map_err(|error| internal_error(&error))?;
    Ok(text)
}

/// A writer leaves out an entry point that it cannot write, and says so only here.
fn check_entry_points<E: std::error::Error>(names: &[std::result::Result<String, E>]) -> Result<()> {
    let failure = names.iter().find_map(|name| name.as_ref().err());
    failure.map_or(Ok(()), |error| Err(internal_error(error)))
}
