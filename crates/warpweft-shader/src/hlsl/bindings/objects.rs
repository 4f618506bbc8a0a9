//! Buffers, textures and samplers, and arrays of them.

use warpweft_ir::{self as ir, Builder, Dimension, Encoding, ResourceId, ResourceKind, SamplerState, Target};

use super::{Bindings, Global, without_arrays};
use crate::hlsl::samplers;
use crate::hlsl::types::{self, Class, TextureClass};
use crate::reflection::{BufferKind, ParameterKind};
use crate::semantic::{Lowering, Result, Type};
use crate::syntax::ast::{Initializer, Normalization, TypeKind, TypeOrExpr, Variable};

impl Bindings {
    pub(super) fn declare_objects<'a>(
        &self,
        cx: &mut Lowering<'a>,
        global: &mut Global<'a>,
        objects: &Objects,
    ) -> Result<Vec<ir::Value>> {
        let name = objects.name;
        let resources = match objects.class {
            Class::Buffer { kind, writable } => self.declare_buffers(cx, global, objects, kind, writable)?,
            Class::Texture(class) => declare_textures(cx, global, objects, class, None),
            Class::Combined(dimension) => {
                let class = TextureClass {
                    dimension,
                    arrayed: false,
                    writable: false,
                };
                let textures = declare_textures(cx, global, objects, class, None);
                let own = Objects {
                    name: &format!("sampler{name}"),
                    ..*objects
                };
                let samplers =
                    declare_samplers(cx, global, &own, Some(samplers::TEXTURE_DEFAULT), Some(name));
                textures
                    .into_iter()
                    .zip(samplers)
                    .flat_map(<[_; 2]>::from)
                    .collect()
            }
            Class::Sampler | Class::Levels | Class::Level => {
                let texture = name
                    .strip_prefix("sampler")
                    .filter(|texture| self.global_names.contains(*texture));
                let default = match (&global.variable.initializer, texture) {
                    (Some(Initializer::SamplerState(settings)), _) if global.is_reached => {
                        Some(samplers::from_block(cx, settings)?)
                    }
                    (_, Some(_)) if is_comparison_sampler(objects.element) => {
                        Some(samplers::comparing(samplers::TEXTURE_DEFAULT))
                    }
                    (_, Some(_)) => Some(samplers::TEXTURE_DEFAULT),
                    _ => samplers::from_name(name),
                };
                declare_samplers(cx, global, objects, default, texture)
            }
        };
        if global.variable.specifiers.is_coherent {
            self.state.borrow_mut().coherent.extend(&resources);
        }
        Ok(resources
            .into_iter()
            .map(|resource| cx.builder.handle(resource.into()))
            .collect())
    }

    /// Whether a typed buffer is a texture. One that is chosen at run time must be as all the others of its type are.
    pub fn is_in_texture(&self, cx: &Lowering, ty: &Type, target: Target) -> Result<bool> {
        if let Some(resource) = target.fixed() {
            return Ok(matches!(
                cx.builder.kernel().resource(resource).kind,
                ResourceKind::Texture { .. }
            ));
        }
        let typed = &self.state.borrow().typed_buffers;
        match [true, false].map(|is_texture| typed.contains(&(ty.clone(), is_texture))) {
            [true, true] => Err(cx.unsupported(format_args!(
                "choosing a `{ty}` at run time, when only some have a format"
            ))),
            [is_texture, _] => Ok(is_texture),
        }
    }

    fn declare_buffers(
        &self,
        cx: &mut Lowering,
        global: &mut Global,
        objects: &Objects,
        kind: BufferKind,
        writable: bool,
    ) -> Result<Vec<ResourceId>> {
        if kind == BufferKind::Typed {
            // A typed buffer that converts its elements is a row of texels.
            let encoding = encoding_of(global.variable);
            let is_texture =
                encoding.is_some() || self.buffers_in_textures.iter().any(|it| it == objects.name);
            if global.is_reached {
                self.state
                    .borrow_mut()
                    .typed_buffers
                    .push((objects.element.clone(), is_texture));
            }
            if is_texture {
                types::row_of_texels(cx, objects.element, writable)?;
                let class = TextureClass {
                    dimension: Dimension::D1,
                    arrayed: false,
                    writable,
                };
                return Ok(declare_textures(cx, global, objects, class, encoding));
            }
        }
        let element = cx.layout(&types::element_of(objects.element))?;
        let (buffers, slots) = objects.create(cx, global, |builder, name| {
            builder.buffer(name, writable, element.size)
        });
        if matches!(
            (kind, writable),
            (BufferKind::Structured | BufferKind::Append, true) | (BufferKind::Consume, _)
        ) {
            self.state
                .borrow_mut()
                .counters
                .extend(buffers.iter().map(|&buffer| (buffer, None)));
        }
        let (array_length, counter_slots) = (objects.array_length(), Vec::new());
        let kind = ParameterKind::Buffer {
            element,
            kind,
            writable,
            array_length,
            slots,
            counter_slots,
        };
        global.add(cx, objects.name, objects.ty, kind);
        Ok(buffers)
    }
}

/// One object, or an array of them with any number of dimensions.
#[derive(Clone, Copy)]
pub(super) struct Objects<'o> {
    pub name: &'o str,
    pub ty: &'o Type,
    pub element: &'o Type,
    pub class: Class,
    /// How many the host binds.
    pub count: u32,
}

impl Objects<'_> {
    fn array_length(&self) -> Option<u32> {
        matches!(self.ty, Type::Array(..)).then_some(self.count)
    }

    /// The resources and their slots. There are none unless the global is reached.
    fn create(
        &self,
        cx: &mut Lowering,
        global: &Global,
        create: impl Fn(&mut Builder, String) -> ResourceId,
    ) -> (Vec<ResourceId>, Vec<u32>) {
        let create_one = |index: u32| {
            let suffix = self
                .array_length()
                .map(|_| format!("[{index}]"))
                .unwrap_or_default();
            let resource = create(&mut cx.builder, format!("{}{suffix}", self.name));
            match cx.builder.kernel().resource(resource) {
                ir::Resource {
                    kind: ResourceKind::Sampler { index },
                    ..
                } => (resource, *index),
                bound => (resource, bound.slot().unwrap_or_default()),
            }
        };
        (0..if global.is_reached { self.count } else { 0 })
            .map(create_one)
            .unzip()
    }
}

fn declare_textures(
    cx: &mut Lowering,
    global: &mut Global,
    objects: &Objects,
    class: TextureClass,
    encoding: Option<Encoding>,
) -> Vec<ResourceId> {
    let texel = types::element_of(objects.element);
    let (ty, writable) = (class.with_texel(&texel), class.writable);
    let (textures, slots) = objects.create(cx, global, |builder, name| builder.texture(name, writable, ty));
    let (channels, array_length) = (texel.components() as u8, objects.array_length());
    global.add(
        cx,
        objects.name,
        objects.ty,
        ParameterKind::Texture {
            ty,
            channels,
            encoding,
            writable,
            array_length,
            slots,
        },
    );
    textures
}

fn declare_samplers(
    cx: &mut Lowering,
    global: &mut Global,
    objects: &Objects,
    default: Option<SamplerState>,
    texture: Option<&str>,
) -> Vec<ResourceId> {
    let (samplers, slots) = objects.create(cx, global, |builder, name| builder.sampler(name, None));
    let (texture, array_length) = (texture.map(str::to_owned), objects.array_length());
    global.add(
        cx,
        objects.name,
        objects.ty,
        ParameterKind::Sampler {
            default,
            texture,
            array_length,
            slots,
        },
    );
    samplers
}

fn is_comparison_sampler(ty: &Type) -> bool {
    ty.as_object()
        .is_some_and(|object| object.name == "SamplerComparisonState")
}

/// That of an element type which is `unorm` or `snorm`.
fn encoding_of(variable: &Variable) -> Option<Encoding> {
    let TypeKind::Named(path) = &without_arrays(&variable.ty).kind else {
        return None;
    };
    let TypeOrExpr::Type(element) = path.last().arguments.iter().flatten().next()? else {
        return None;
    };
    Some(match element.qualifiers.normalization? {
        Normalization::Unsigned => Encoding::Unorm,
        Normalization::Signed => Encoding::Snorm,
    })
}
