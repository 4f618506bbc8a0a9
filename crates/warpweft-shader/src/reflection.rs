//! A compiled kernel, and what the host must give it.

use warpweft_ir::{Constant, Kernel, Layout, ResourceId, SamplerState, SourceLocation, TextureType};

use crate::error::Report;
use crate::source::{SourceMap, Span};

/// One kernel of a module, as IR.
#[derive(Clone, Debug)]
pub struct Compiled {
    /// Unless the group size is [declared](GroupSize::Declared), the host sets [`Kernel::group_size`].
    pub kernel: Kernel,
    pub group_size: GroupSize,
    /// In the order of their declarations, reached or not.
    pub parameters: Vec<Parameter>,
    /// The bytes of the launch's uniform block.
    pub uniform_size: u32,
    /// HLSL's arrays of resources and Metal's tables of argument buffers whose length the
    /// [`Variant`](crate::Variant) gives, each with its greatest.
    pub open_arrays: Vec<(String, u32)>,
    /// Whether the kernel can tell if two of its arguments are one buffer.
    pub compares_pointers: bool,
    /// Whether it turns pointers into integers and back, which [ranges](crate::Variant::ranges) do not allow.
    pub rebuilds_pointers: bool,
    /// The tokens and declarations of the source that had to be gone through for this kernel alone.
    pub reading_cost: usize,
    pub warnings: Vec<Report>,
}

/// Who decides how many threads a group has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupSize {
    /// HLSL's `numthreads`, or Metal's `required_threads_per_threadgroup`.
    Declared([u32; 3]),
    /// The host, up to Metal's `max_total_threads_per_threadgroup`.
    AtDispatch { max_threads: Option<u32> },
}

/// Something that the host can set: an HLSL global, or an argument of a Metal kernel.
#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// The type as the source would write it.
    pub type_name: String,
    /// Metal's index among buffers, textures, samplers or threadgroup arguments; HLSL's register.
    pub index: Option<u32>,
    pub place: SourceLocation,
    /// Whether the kernel uses it. Only then does it have slots or an offset, and need a value.
    pub is_reached: bool,
    pub kind: ParameterKind,
}

impl Parameter {
    /// The name of the `cbuffer` that holds it.
    pub fn block(&self) -> Option<&str> {
        match &self.kind {
            ParameterKind::Constant { block, .. } => block.as_deref(),
            _ => None,
        }
    }
}

/// What sort of thing a [`Parameter`] is.
///
/// A list of slots has one for each element of an array of resources, or just one. It is empty unless the
/// parameter is reached.
#[derive(Clone, Debug, PartialEq)]
pub enum ParameterKind {
    /// Plain data, laid out at `offset` in the uniform block.
    Constant {
        layout: Layout,
        offset: u32,
        /// The initialiser, as one value for each of the layout's leaves.
        initial: Option<Vec<Constant>>,
        /// The `cbuffer` that holds it.
        block: Option<String>,
        /// For a `ConstantBuffer<T>`, the layout of a buffer that is bound to it.
        packed: Option<Layout>,
    },
    /// A `cbuffer`, whose members are constants of their own, or a `ConstantBuffer<T>` that is bound to a buffer.
    Block {
        /// By Direct3D's rules for constant buffers.
        layout: Layout,
        /// Whether the [`Variant`](crate::Variant) binds it to a buffer.
        is_buffer: bool,
        slot: Option<u32>,
    },
    Buffer {
        element: Layout,
        kind: BufferKind,
        writable: bool,
        /// The length, if this is an array of buffers.
        array_length: Option<u32>,
        slots: Vec<u32>,
        /// Where the buffers' counters are bound, each a `u32`. Empty unless the kernel uses them.
        counter_slots: Vec<u32>,
    },
    Texture {
        ty: TextureType,
        /// The channels of the declared texel type.
        channels: u8,
        /// `Unorm` or `Snorm`, for a typed buffer that is declared so.
        encoding: Option<warpweft_ir::Encoding>,
        writable: bool,
        array_length: Option<u32>,
        slots: Vec<u32>,
    },
    /// Its slots are indices into [`Specialisation::samplers`](warpweft_ir::Specialisation::samplers).
    Sampler {
        /// The state that holds until the host sets another, if the source implies one.
        default: Option<SamplerState>,
        /// The texture whose own sampler this is, by Unity's naming rule.
        texture: Option<String>,
        array_length: Option<u32>,
        slots: Vec<u32>,
    },
    /// A Metal `threadgroup` argument. The host sets the size of this shared resource, which starts as that
    /// of one element. A reference needs no more than that.
    Threadgroup {
        element: Layout,
        is_reference: bool,
        resource: ResourceId,
    },
    /// A Metal function constant that has no value in the [`Variant`](crate::Variant). A kernel that reaches
    /// one can be checked, but must not be launched.
    MissingFunctionConstant,
}

/// How the source uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferKind {
    /// An array of elements.
    Structured,
    /// HLSL's `Buffer<T>`.
    Typed,
    /// HLSL's `ByteAddressBuffer`, or a Metal pointer to `void`. Its size counts bytes.
    Bytes,
    Append,
    Consume,
    /// Memory in Metal's `constant` space, which the host may fill from plain values.
    Constant,
}

/// A Metal `[[function_constant(index)]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FunctionConstant {
    pub name: String,
    pub index: u32,
    pub layout: Layout,
}

/// The place that findings and messages give for a span.
pub(crate) fn place_of(span: Span, sources: &SourceMap) -> SourceLocation {
    let location = sources.locate(span);
    SourceLocation {
        file: location.file.into(),
        line: location.line,
        column: location.column,
        text: Some(location.source_line.into()),
        allowed: SourceLocation::allowed_by(location.line_above, location.source_line),
    }
}
