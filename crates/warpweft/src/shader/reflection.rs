//! What a kernel's parameters are.

use warpweft_shader as front;

use super::Layout;
use super::arguments::array_length;
use crate::{Format, Place, TextureKind};

/// Something that the host can set: an HLSL global, an argument of a Metal kernel, or a function constant.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Parameter {
    /// The name in the source. HLSL globals of one name in several namespaces have theirs too: `Wind::speed`.
    pub name: String,
    /// The type as the source would write it.
    pub type_name: String,
    /// Metal's binding index, or HLSL's register number.
    pub index: Option<u32>,
    /// The length, if this is an array of resources. Each element is set by itself, as `name[0]`.
    /// If the array has no length in the source, or one over 128, this counts only as far as has been set.
    pub array_length: Option<u32>,
    /// Where it is declared, unless it is a function constant.
    pub place: Option<Place>,
    /// Whether the kernel's code reaches it. If not, it needs no value.
    pub is_used: bool,
    /// What sort of thing it is.
    pub kind: ParameterKind,
}

/// The sorts of [`Parameter`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A plain value, or a whole `cbuffer` as a struct of its members.
    #[non_exhaustive]
    Constant {
        /// Its type. That of a `cbuffer` or a `ConstantBuffer<T>` has the offsets that a buffer for it must have.
        layout: Layout,
        /// The `cbuffer` that holds it.
        block: Option<String>,
        /// Whether the source gives it a value.
        has_initialiser: bool,
    },
    /// A plain value that is compiled into a Metal kernel.
    #[non_exhaustive]
    FunctionConstant {
        /// Its type.
        layout: Layout,
    },
    /// A buffer.
    #[non_exhaustive]
    Buffer {
        /// The type of its elements.
        element: Layout,
        /// How the source uses it.
        kind: BufferKind,
        /// For HLSL's `Buffer<T>`, the 32-bit format of `T`. It may be given a 1D texture of any format instead.
        format: Option<Format>,
        /// Whether the kernel may write to it.
        writable: bool,
    },
    /// A texture, or a `Buffer<T>` that is given one or whose elements are `unorm` or `snorm`.
    #[non_exhaustive]
    Texture {
        /// How the kernel addresses it.
        kind: TextureKind,
        /// The 32-bit format of the declared texel type, or the 8-bit one for such elements. Any other can be bound too.
        format: Format,
        /// The channels of the declared texel type.
        channels: u32,
        /// Whether the kernel may write to it.
        writable: bool,
    },
    /// A sampler.
    #[non_exhaustive]
    Sampler {
        /// Whether the source implies a state, which holds until another is set.
        has_default: bool,
    },
    /// A Metal `threadgroup` argument.
    #[non_exhaustive]
    Threadgroup {
        /// The type of its elements.
        element: Layout,
    },
}

/// How a shader uses a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BufferKind {
    /// An array of elements: `StructuredBuffer<T>`, `Buffer<T>`, or a Metal `device` pointer.
    Structured,
    /// Bytes: `ByteAddressBuffer`, or a Metal pointer to `void`.
    Bytes,
    /// `AppendStructuredBuffer<T>`.
    Append,
    /// `ConsumeStructuredBuffer<T>`.
    Consume,
    /// Metal's `constant` memory.
    Constant,
}

impl Parameter {
    /// None for a function constant, which the shader describes better.
    pub(super) fn new(parameter: &front::Parameter) -> Option<Self> {
        let kind = match &parameter.kind {
            front::ParameterKind::Constant {
                layout,
                initial,
                block,
                packed,
                ..
            } => ParameterKind::Constant {
                layout: Layout(packed.as_ref().unwrap_or(layout).clone()),
                block: block.clone(),
                has_initialiser: initial.is_some(),
            },
            front::ParameterKind::Block { layout, .. } => ParameterKind::Constant {
                layout: Layout(layout.clone()),
                block: None,
                has_initialiser: false,
            },
            front::ParameterKind::Buffer {
                element,
                kind,
                writable,
                ..
            } => ParameterKind::Buffer {
                element: Layout(element.clone()),
                format: (*kind == front::BufferKind::Typed)
                    .then(|| texel_format(element))
                    .flatten(),
                kind: match kind {
                    front::BufferKind::Structured | front::BufferKind::Typed => BufferKind::Structured,
                    front::BufferKind::Bytes => BufferKind::Bytes,
                    front::BufferKind::Append => BufferKind::Append,
                    front::BufferKind::Consume => BufferKind::Consume,
                    front::BufferKind::Constant => BufferKind::Constant,
                },
                writable: *writable,
            },
            &front::ParameterKind::Texture {
                ty,
                channels,
                encoding,
                writable,
                ..
            } => ParameterKind::Texture {
                kind: TextureKind::of(ty),
                format: encoding.map_or(Format::widest(ty.texel, channels), |it| {
                    Format::normalised(it, channels)
                }),
                channels: channels.into(),
                writable,
            },
            front::ParameterKind::Sampler { default, .. } => ParameterKind::Sampler {
                has_default: default.is_some(),
            },
            front::ParameterKind::Threadgroup { element, .. } => ParameterKind::Threadgroup {
                element: Layout(element.clone()),
            },
            front::ParameterKind::MissingFunctionConstant => return None,
        };
        Some(Self {
            name: parameter.name.clone(),
            type_name: parameter.type_name.clone(),
            index: parameter.index,
            array_length: array_length(parameter),
            place: Some(Place::new(&parameter.place)),
            is_used: parameter.is_reached,
            kind,
        })
    }

    pub(super) fn function_constant(constant: &front::FunctionConstant, is_used: bool) -> Self {
        Self {
            name: constant.name.clone(),
            type_name: constant.layout.to_string(),
            index: Some(constant.index),
            array_length: None,
            place: None,
            is_used,
            kind: ParameterKind::FunctionConstant {
                layout: Layout(constant.layout.clone()),
            },
        }
    }
}

fn texel_format(element: &warpweft_ir::Layout) -> Option<Format> {
    let leaves = element.leaves();
    let channel = leaves.first().filter(|_| leaves.len() <= 4)?.ty.widened();
    Some(Format::widest(channel, leaves.len() as u8))
}
