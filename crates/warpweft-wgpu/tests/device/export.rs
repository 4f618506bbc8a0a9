//! Exported shaders are valid, and compute what the kernel does.

use std::io::{ErrorKind, Write};
use std::process::{Command, Stdio};

use warpweft_backend::Backend;
use warpweft_checked::Options;
use warpweft_differential::{Abilities, Buffer, Case, generate};
use warpweft_ir::{Grid, Op, Scalar};
use warpweft_shader::{Module, ParameterKind, Source, Variant};
use warpweft_wgpu::{Language, export};

use crate::harness::{seeds, skip};
use crate::table::{Table, Trial};
use crate::{arithmetic, cooperation};

fn interpreter() -> std::sync::Arc<dyn Backend> {
    warpweft_checked::open(Options::unchecked())
}

fn trials() -> [Trial; 7] {
    [
        arithmetic::integer_trial(Scalar::I32),
        arithmetic::integer_trial(Scalar::U64),
        arithmetic::float_trial(Scalar::F32),
        arithmetic::function_trial(Scalar::F32, 1e-6),
        cooperation::barrier_trial(),
        cooperation::atomic_trial(),
        cooperation::subgroup_trial(),
    ]
}

/// Random programs that every language can hold, over whole grids and buffers.
fn programs() -> impl Iterator<Item = Case> {
    let inexact = warpweft_backend::Info {
        is_exact: false,
        ..interpreter().info().clone()
    };
    let abilities = Abilities::of(&inexact);
    let is_portable = |case: &Case| export(&case.kernel, &case.specialisation(), Language::Wgsl).is_ok();
    let whole = move |seed| {
        let mut case = generate(seed, abilities);
        case.grid = Grid::of_threads(case.grid.threads);
        case.buffers.iter_mut().for_each(|buffer| buffer.window = None);
        Case {
            is_indirect: false,
            ..case
        }
    };
    seeds(20).map(whole).filter(is_portable)
}

fn all_cases() -> impl Iterator<Item = Case> {
    trials().into_iter().map(|trial| trial.case).chain(programs())
}

fn exported(case: &Case, language: Language) -> Vec<u8> {
    export(&case.kernel, &case.specialisation(), language).unwrap()
}

#[test]
fn spirv_passes_the_khronos_validator() {
    let doubles = [
        arithmetic::float_trial(Scalar::F64),
        arithmetic::function_trial(Scalar::F64, 0.0),
    ];
    for case in all_cases().chain(doubles.map(|trial| trial.case)) {
        let mut validator = Command::new("spirv-val");
        let mut validator = match validator
            .args(["--target-env", "vulkan1.1", "-"])
            .stdin(Stdio::piped())
            .spawn()
        {
            Err(error) if error.kind() == ErrorKind::NotFound => return skip("`spirv-val` is not installed"),
            started => started.unwrap(),
        };
        validator
            .stdin
            .take()
            .unwrap()
            .write_all(&exported(&case, Language::Spirv))
            .unwrap();
        assert!(validator.wait().unwrap().success(), "{}", case.kernel.name);
    }
}

#[test]
fn wgsl_parses_and_needs_no_extension_but_subgroups() {
    for case in all_cases() {
        let text = String::from_utf8(exported(&case, Language::Wgsl)).unwrap();
        let text = text.replace("enable subgroups;", "");
        let module = naga::front::wgsl::parse_str(&text)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(&text)));
        let mut validator = naga::valid::Validator::new(
            naga::valid::ValidationFlags::all(),
            naga::valid::Capabilities::SUBGROUP,
        );
        validator.validate(&module).unwrap();
    }
}

#[test]
fn glsl_starts_with_its_version_and_says_how_to_bind_it() {
    for case in all_cases() {
        let text = String::from_utf8(exported(&case, Language::Glsl)).unwrap();
        assert!(
            text.starts_with("#version 450 core\n// `") && text.contains("void main()"),
            "{text}"
        );
    }
}

#[test]
fn only_spirv_takes_doubles() {
    let case = arithmetic::float_trial(Scalar::F64).case;
    for language in [Language::Wgsl, Language::Msl, Language::Hlsl, Language::Glsl] {
        let error = export(&case.kernel, &case.specialisation(), language).unwrap_err();
        assert!(error.to_string().contains("uses f64"), "{error}");
    }
}

#[test]
fn a_fence_that_becomes_a_barrier_still_orders_buffers() {
    let mut table = Table::new(64);
    table.b.emit(Op::Fence, &[]);
    table.exactly("id", table.id);
    let case = table.finish(64, &[]).case;
    for (language, expected) in [(Language::Msl, "mem_device"), (Language::Wgsl, "storageBarrier")] {
        let text = String::from_utf8(exported(&case, language)).unwrap();
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn a_subgroup_barrier_orders_the_buffers_that_span_it() {
    let mut table = Table::new(64);
    table.exactly("before", table.id);
    table.b.subgroup_barrier();
    table.exactly("after", table.id);
    let case = table.finish(64, &[]).case;
    for (language, expected) in [
        (Language::Msl, "mem_device"),
        (Language::Wgsl, "storageBarrier"),
        (Language::Hlsl, "DeviceMemoryBarrier"),
        (Language::Glsl, "memoryBarrierBuffer"),
    ] {
        let text = String::from_utf8(exported(&case, language)).unwrap();
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn msl_and_hlsl_read_back_give_the_same_results() {
    let device = interpreter();
    for language in [Language::Msl, Language::Hlsl] {
        for trial in trials() {
            trial.check(
                &run_as_text(&trial.case, language)[1],
                device.info().limits.subgroup_size,
            );
        }
        for case in programs() {
            let difference = case.difference(&case.run(&*device).unwrap(), &run_as_text(&case, language));
            assert_eq!(difference, None, "{} as {language:?}", case.kernel.name);
        }
    }
}

/// The argument block, laid out as the manual says.
fn arguments(case: &Case) -> Vec<u8> {
    let mut words = case.grid.threads.to_vec();
    words.push(0);
    for buffer in &case.buffers {
        let extent = buffer.extent();
        words.extend([extent.size as u32, extent.layers, extent.levels, 0]);
        words.extend(extent.texels.into_iter().chain([0]));
    }
    let mut bytes: Vec<_> = words
        .into_iter()
        .flat_map(u32::to_le_bytes)
        .chain(case.uniforms.clone())
        .collect();
    bytes.resize(bytes.len().next_multiple_of(16), 0);
    bytes
}

/// Exports a case, compiles the text with our own front end, and runs that in whole groups.
fn run_as_text(case: &Case, language: Language) -> Vec<Vec<u8>> {
    let text = String::from_utf8(exported(case, language)).unwrap();
    let name = if language == Language::Msl {
        "exported.metal"
    } else {
        "exported.hlsl"
    };
    let source = Source::Text {
        name: name.into(),
        text,
    };
    let compiled = Module::load(source, &Default::default())
        .and_then(|module| module.compile(0, &Variant::default()))
        .unwrap_or_else(|error| panic!("{}: {error}", case.kernel.name));

    let mut kernel = compiled.kernel;
    kernel.group_size = match language {
        Language::Msl => case.kernel.group_size,
        _ => kernel.group_size,
    };
    let mut buffers = vec![Buffer::default(); kernel.slot_count()];
    let mut uniforms = vec![0; compiled.uniform_size as usize];
    let mut slots = vec![None; case.buffers.len()];
    for parameter in compiled
        .parameters
        .iter()
        .filter(|parameter| parameter.is_reached)
    {
        let is_arguments = parameter.name.starts_with("arguments");
        match &parameter.kind {
            ParameterKind::Constant { offset, layout, .. } if is_arguments => {
                let size = layout.size as usize;
                uniforms[*offset as usize..][..size].copy_from_slice(&arguments(case)[..size]);
            }
            ParameterKind::Buffer { slots: own, .. } if is_arguments => {
                buffers[own[0] as usize].bytes = arguments(case)
            }
            ParameterKind::Buffer { slots: own, .. } => {
                let original = parameter.index.unwrap() as usize;
                let mut bytes = case.buffers[original].bytes.clone();
                bytes.resize(bytes.len().max(1).next_multiple_of(16), 0);
                (buffers[own[0] as usize].bytes, slots[original]) = (bytes, Some(own[0] as usize));
            }
            _ => {}
        }
    }
    let groups = [0, 1, 2].map(|axis| case.grid.threads[axis].div_ceil(case.kernel.group_size[axis]));
    let grid = Grid::of_groups(groups, kernel.group_size);
    let outcome = Case {
        kernel,
        grid,
        is_indirect: false,
        buffers,
        uniforms,
    }
    .run(&*interpreter())
    .unwrap();
    let result = |(slot, buffer): (usize, &Buffer)| {
        let original = buffer.alias.map_or(slot, |first| first as usize);
        let bytes = slots[original].map_or(&case.buffers[original].bytes, |own| &outcome[own]);
        bytes[..case.buffers[original].bytes.len()].to_vec()
    };
    case.buffers.iter().enumerate().map(result).collect()
}
