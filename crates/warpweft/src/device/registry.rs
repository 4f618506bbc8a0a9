//! Finds and opens the devices of each kind.

use std::sync::Arc;

use warpweft_backend::Backend;
use warpweft_checked::Options;
use warpweft_ir::with_default_float_modes;

use super::{DeviceInfo, DeviceKind};
use crate::error::{Error, Result};

/// The devices of one kind that are present, in the order of their indices.
pub(super) fn list(kind: DeviceKind) -> Vec<DeviceInfo> {
    let infos = with_default_float_modes(|| match kind {
        DeviceKind::Cpu | DeviceKind::Checked => open(kind, 0)
            .iter()
            .map(|backend| backend.info().clone())
            .collect(),
        #[cfg(feature = "cuda")]
        DeviceKind::Cuda => warpweft_cuda::devices(),
        #[cfg(feature = "wgpu")]
        DeviceKind::Vulkan | DeviceKind::Metal | DeviceKind::Dx12 => warpweft_wgpu::adapters(kind),
        #[allow(unreachable_patterns)]
        _ => Vec::new(),
    });
    infos.iter().map(DeviceInfo::new).collect()
}

pub(super) fn open(kind: DeviceKind, index: u32) -> Result<Arc<dyn Backend>> {
    // The threads that a driver starts take this one's modes.
    with_default_float_modes(|| match kind {
        DeviceKind::Cpu | DeviceKind::Checked if index != 0 => Err(Error::NoDevice(format!(
            "there is no device `{kind}:{index}`: `{kind}` is the only one of its kind"
        ))),
        DeviceKind::Checked => open_interpreter(Options::default()),
        DeviceKind::Cpu => open_cpu(),
        #[cfg(feature = "cuda")]
        DeviceKind::Cuda => Ok(warpweft_cuda::open(index)?),
        #[cfg(feature = "wgpu")]
        DeviceKind::Vulkan | DeviceKind::Metal | DeviceKind::Dx12 => {
            Ok(Arc::new(warpweft_wgpu::Gpu::open(kind, index)?) as Arc<dyn Backend>)
        }
        #[allow(unreachable_patterns)]
        _ => Err(left_out(kind)),
    })
}

/// Machine code where the processor has a target and the system allows it, and otherwise the interpreter.
fn open_cpu() -> Result<Arc<dyn Backend>> {
    #[cfg(feature = "cpu")]
    if let Some(processor) = warpweft_cpu::open(cpu_threads()?)? {
        let Err(refusal) = warpweft_cpu::check_permission() else {
            return Ok(processor);
        };
        tracing::warn!("`cpu` is an interpreter, and far slower: {refusal}");
        return open_interpreter(Options {
            reason: Some("the system refuses memory for machine code"),
            ..Options::unchecked()
        });
    }
    open_interpreter(Options::unchecked())
}

fn open_interpreter(options: Options) -> Result<Arc<dyn Backend>> {
    let cores = cpu_threads()?;
    Ok(warpweft_checked::open(Options { cores, ..options }))
}

pub(super) fn cpu_threads() -> Result<Option<std::num::NonZero<usize>>> {
    const VARIABLE: &str = "WARPWEFT_CPU_THREADS";
    let Some(text) = std::env::var_os(VARIABLE).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let text = text.to_string_lossy();
    let refusal = |_| {
        Error::NoDevice(format!(
            "{VARIABLE} is `{text}`, which is not a number above zero"
        ))
    };
    text.parse().map(Some).map_err(refusal)
}

fn left_out(kind: DeviceKind) -> Error {
    let feature = if kind == DeviceKind::Cuda { "cuda" } else { "wgpu" };
    Error::NoDevice(format!(
        "there is no device `{kind}`: warpweft was built without its `{feature}` feature"
    ))
}
