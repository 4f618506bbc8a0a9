//! Finds adapters, and says what each can do.
//!
//! An adapter is opened once, and stays open for the rest of the process. That takes up to half a second, and
//! NVIDIA's driver can hang when threads create and destroy instances and devices at once.

use std::sync::{LazyLock, Mutex};

use naga::valid::Capabilities;
use rustc_hash::FxHashMap;
use warpweft_backend::{DeviceKind, Error, Info, Limits, Result, lock};
use warpweft_ir::MathMode;
use wgpu::{DeviceType, Features};

use super::context::is_lost;
use crate::target::{Language, Target};

/// The features that let a shader say more.
const SHADER_FEATURES: [(Features, Capabilities); 7] = [
    (Features::SHADER_F64, Capabilities::FLOAT64),
    (Features::SHADER_INT64, Capabilities::SHADER_INT64),
    (
        Features::SHADER_INT64_ATOMIC_ALL_OPS,
        Capabilities::SHADER_INT64_ATOMIC_ALL_OPS,
    ),
    (
        Features::SHADER_FLOAT32_ATOMIC,
        Capabilities::SHADER_FLOAT32_ATOMIC,
    ),
    (Features::SUBGROUP, Capabilities::SUBGROUP),
    (Features::SUBGROUP_BARRIER, Capabilities::SUBGROUP_BARRIER),
    (
        Features::MEMORY_DECORATION_COHERENT,
        Capabilities::MEMORY_DECORATION_COHERENT,
    ),
];

pub(super) const CLOCK_FEATURES: Features =
    Features::TIMESTAMP_QUERY.union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS);

/// A ballot has a bit for each lane.
const WIDEST_SUBGROUP: u32 = 64;

/// The adapters of each kind that has been asked for.
static FOUND: LazyLock<Mutex<FxHashMap<DeviceKind, Vec<Found>>>> = LazyLock::new(Mutex::default);

struct Found {
    adapter: wgpu::Adapter,
    opened: Option<(wgpu::Device, wgpu::Queue)>,
}

/// The adapters of one kind, hardware first. A kind that is not wgpu's, or not this platform's, has none.
pub fn adapters(kind: DeviceKind) -> Vec<Info> {
    let describe_one = |(Found { adapter, .. }, index): (&Found, u32)| {
        describe(
            kind,
            index,
            &adapter.get_info(),
            adapter.features(),
            &adapter.limits(),
        )
    };
    let mut found = lock(&FOUND);
    found
        .entry(kind)
        .or_insert_with(|| enumerate(kind))
        .iter()
        .zip(0..)
        .map(describe_one)
        .collect()
}

fn enumerate(kind: DeviceKind) -> Vec<Found> {
    let backends = wgpu::Instance::enabled_backend_features()
        & match kind {
            DeviceKind::Vulkan => wgpu::Backends::VULKAN,
            DeviceKind::Metal => wgpu::Backends::METAL,
            DeviceKind::Dx12 => wgpu::Backends::DX12,
            _ => wgpu::Backends::empty(),
        };
    if backends.is_empty() {
        return Vec::new();
    }
    #[cfg(target_os = "linux")]
    super::quiet::silence_missing_display();
    let find = |flags: wgpu::InstanceFlags| {
        let instance = wgpu::Instance::new(wgpu::InstanceDescriptor {
            backends,
            flags: flags.with_env(),
            ..wgpu::InstanceDescriptor::new_without_display_handle()
        });
        pollster::block_on(instance.enumerate_adapters(backends))
    };
    // Indirect counts come from a kernel of ours, so wgpu need not spend a dispatch on checking them.
    let mut adapters = find(wgpu::InstanceFlags::empty());
    let has_fxc =
        |adapter: &wgpu::Adapter| target(kind, &adapter.get_info(), adapter.features()).may_be_fxc();
    if !adapters.is_empty() && adapters.iter().all(has_fxc) {
        // This turns off FXC's optimiser, which is slow and changes results. The driver has one of its own.
        adapters = find(wgpu::InstanceFlags::DEBUG);
    }
    adapters.sort_by_key(|adapter| match adapter.get_info().device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu | DeviceType::Other => 2,
        DeviceType::Cpu => 3,
    });
    adapters
        .into_iter()
        .map(|adapter| Found {
            adapter,
            opened: None,
        })
        .collect()
}

/// Opens an adapter with its own limits, and every feature of use here.
pub(super) fn open(kind: DeviceKind, index: u32) -> Result<(wgpu::Device, wgpu::Queue)> {
    let mut found = lock(&FOUND);
    let adapters = found.entry(kind).or_insert_with(|| enumerate(kind));
    let Some(Found { adapter, opened }) = adapters.get_mut(index as usize) else {
        let api = api_name(kind);
        return Err(Error::Unavailable(match adapters.len() {
            0 => format!("no {api} adapter was found: that takes a GPU driver with {api} support"),
            count => format!("there is no {api} adapter {index}: the last is {}", count - 1),
        }));
    };
    if let Some(opened) = opened.as_ref().filter(|(device, _)| !is_lost(device)) {
        return Ok(opened.clone());
    }
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("warpweft"),
        required_features: useful_features() & adapter.features(),
        required_limits: adapter.limits(),
        ..Default::default()
    };
    match pollster::block_on(adapter.request_device(&descriptor)) {
        Ok(device) => Ok(opened.insert(device).clone()),
        Err(error) => Err(Error::Unavailable(format!(
            "{} could not be opened: {error}",
            adapter.get_info().name
        ))),
    }
}

pub(super) fn useful_features() -> Features {
    let others = CLOCK_FEATURES | Features::PASSTHROUGH_SHADERS | Features::COMPUTE_PIPELINE_SUBGROUP_SIZE;
    SHADER_FEATURES
        .iter()
        .fold(others, |all, (feature, _)| all | *feature)
}

fn api_name(kind: DeviceKind) -> &'static str {
    match kind {
        DeviceKind::Metal => "Metal",
        DeviceKind::Dx12 => "DX12",
        _ => "Vulkan",
    }
}

pub(super) fn kind_of(adapter: &wgpu::AdapterInfo) -> Result<DeviceKind> {
    match adapter.backend {
        wgpu::Backend::Vulkan => Ok(DeviceKind::Vulkan),
        wgpu::Backend::Metal => Ok(DeviceKind::Metal),
        wgpu::Backend::Dx12 => Ok(DeviceKind::Dx12),
        other => Err(Error::Unavailable(format!(
            "a wgpu device must be on Vulkan, Metal or DX12, and this one is on {other}"
        ))),
    }
}

pub(super) fn describe(
    kind: DeviceKind,
    index: u32,
    adapter: &wgpu::AdapterInfo,
    features: Features,
    limits: &wgpu::Limits,
) -> Info {
    let target = target(kind, adapter, features);
    // Shaders address bytes in 32 bits, and buffers are whole cells of up to 16 bytes.
    let largest = limits
        .max_storage_buffer_binding_size
        .min(limits.max_buffer_size)
        .min(u32::MAX.into());
    Info {
        kind,
        index,
        name: adapter.name.clone(),
        is_software: adapter.device_type == DeviceType::Cpu,
        is_exact: false,
        limits: Limits {
            group_threads: limits
                .max_compute_invocations_per_workgroup
                .min(limits.max_compute_workgroup_size_x),
            shared_memory: limits.max_compute_workgroup_storage_size,
            binding_size: largest / 16 * 16,
            subgroup_size: if target.has(Capabilities::SUBGROUP) {
                adapter.subgroup_min_size
            } else {
                0
            },
            has_f64: target.has(Capabilities::FLOAT64 | Capabilities::SHADER_INT64),
            has_i64: true,
        },
    }
}

pub(super) fn target(kind: DeviceKind, adapter: &wgpu::AdapterInfo, features: Features) -> Target {
    let present = SHADER_FEATURES
        .iter()
        .filter(|(feature, _)| features.contains(*feature));
    let mut capabilities: Capabilities = present.map(|&(_, capability)| capability).collect();
    // DX12 reports the widest that any driver may have, whatever the hardware's.
    if adapter.subgroup_max_size > WIDEST_SUBGROUP && kind == DeviceKind::Vulkan {
        capabilities.remove(Capabilities::SUBGROUP);
    }
    const FIRST_WITH_VULKAN_1_3: u32 = 510;
    let release = adapter
        .driver_info
        .split('.')
        .next()
        .and_then(|major| major.parse::<u32>().ok());
    Target {
        language: match kind {
            DeviceKind::Metal => Language::Msl,
            DeviceKind::Dx12 => Language::Hlsl,
            _ => Language::Spirv,
        },
        capabilities,
        name: match kind {
            DeviceKind::Dx12 if !features.contains(Features::SHADER_INT64) => {
                format!("DX12 on {} (Shader Model 6 takes `dxcompiler.dll`)", adapter.name)
            }
            _ => format!("{} on {}", api_name(kind), adapter.name),
        },
        is_exported: false,
        lanes: adapter.subgroup_min_size..=adapter.subgroup_max_size,
        may_reorder_floats: kind != DeviceKind::Vulkan || !features.contains(Features::PASSTHROUGH_SHADERS),
        is_lavapipe: adapter.driver == "llvmpipe",
        is_nvidia: adapter.driver == "NVIDIA"
            && release.is_some_and(|release| release >= FIRST_WITH_VULKAN_1_3),
        math: MathMode::default(),
    }
}
