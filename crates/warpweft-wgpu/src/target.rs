//! What a shader may use.

use std::ops::RangeInclusive;

use naga::valid::Capabilities;
use warpweft_ir::MathMode;

/// The language that a shader ends up in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    Wgsl,
    Spirv,
    Msl,
    Hlsl,
    Glsl,
}

/// A language, and what the adapter or the reader of the shader supports.
#[derive(Clone, Debug)]
pub(crate) struct Target {
    pub language: Language,
    pub capabilities: Capabilities,
    /// What errors call the target.
    pub name: String,
    /// Whether the shader leaves warpweft, and so must hold its own tables and bind each slot by its number.
    pub is_exported: bool,
    /// The widths that a subgroup may have.
    pub lanes: RangeInclusive<u32>,
    /// Whether the shader goes through one of wgpu's writers, which let the driver fuse and reorder floats.
    pub may_reorder_floats: bool,
    /// Mesa's software driver, some of whose faults shaders must avoid or report.
    pub is_lavapipe: bool,
    /// NVIDIA's own Vulkan driver, recent enough to have integer dot products. Shaders are tuned for it.
    pub is_nvidia: bool,
    pub math: MathMode,
}

impl Target {
    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.capabilities.contains(capabilities)
    }

    /// Whether its own subgroups can serve a kernel that needs 32 lanes.
    pub fn has_32_or_64_lanes(&self) -> bool {
        self.has(Capabilities::SUBGROUP) && *self.lanes.start() >= 32 && *self.lanes.end() <= 64
    }

    /// Whether subgroups always have 32 lanes, and a barrier of their own that orders buffers too.
    pub fn has_warps(&self) -> bool {
        let has_barrier = self.has(Capabilities::SUBGROUP | Capabilities::SUBGROUP_BARRIER);
        has_barrier && self.language == Language::Spirv && self.lanes == (32..=32)
    }

    /// Whether memory can be ordered without making the group's threads meet. lavapipe takes every fence for a
    /// barrier, and loses the work of threads that run more of them than others do.
    pub fn has_fences(&self) -> bool {
        !matches!(self.language, Language::Wgsl | Language::Msl) && !self.is_lavapipe
    }

    /// Whether the compiler may be Microsoft's old one, which is all that DX12 has without `dxcompiler.dll`.
    pub fn may_be_fxc(&self) -> bool {
        self.language == Language::Hlsl && (self.is_exported || !self.has(Capabilities::SHADER_INT64))
    }

    /// Whether a compare-exchange may fail although it found the expected value.
    pub fn has_weak_exchange(&self) -> bool {
        matches!(self.language, Language::Wgsl | Language::Msl)
    }
}
