//! The values of a kernel's parameters, checked and laid out for a launch.

mod blocks;
mod ranges;

use std::borrow::Cow;
use std::sync::Arc;

use warpweft_ir::{Extent, Layout, ResourceKind, SamplerState};
use warpweft_shader::{BufferKind, Parameter, ParameterKind};

use super::access::{Bound, Indexing};
use super::table::{Tables, Value, index_after};
use super::variant::Variant;
use super::{Language, Shader, constants};
use crate::error::{Diagnostic, Error, Place, Result};
use crate::launch::Launch;
use crate::resource::Resource;
use crate::{Device, EmitOptions, Grid, Sampler, Texture, TextureKind};

/// What a parameter, or one element of an array of resources, has been given.
#[derive(Clone, Default)]
enum Given {
    #[default]
    Nothing,
    /// A constant, whose value is in the uniform block.
    Constant,
    Buffer(Resource),
    /// Plain values for a buffer, and their copy on the device of the last launch.
    Bytes(Vec<u8>, Option<Resource>),
    Texture(Texture),
    Sampler(Sampler),
    SharedSize(u32),
}

pub(super) struct Arguments {
    pub(super) variant: Arc<Variant>,
    /// The names of those that have a value.
    pub(super) function_constants: Vec<String>,
    /// Whether a constant needs no value, as in HLSL.
    constants_are_optional: bool,
    uniforms: Vec<u8>,
    /// For each parameter, its elements up to the last that has been set.
    given: Vec<Vec<Given>>,
}

impl Arguments {
    pub(super) fn new(shader: &Shader, kernel: usize, tables: Tables<'_>) -> Result<Self> {
        let variant = Variant::select(shader, kernel, tables)?;
        let set = shader
            .function_constants()
            .filter(|name| tables.entries_for(name).next().is_some());
        let mut arguments = Self {
            function_constants: set.map(str::to_owned).collect(),
            constants_are_optional: shader.language() != Language::Metal,
            uniforms: vec![0; variant.uniform_size],
            given: vec![Vec::new(); variant.parameters.len()],
            variant,
        };
        for index in 0..arguments.given.len() {
            arguments.resolve(index, tables)?;
        }
        Ok(arguments)
    }

    /// Works out one parameter's value afresh.
    pub(super) fn resolve(&mut self, index: usize, tables: Tables<'_>) -> Result<()> {
        if let Some(block) = self.block_with_values(index, tables) {
            return self.resolve_block(block, tables);
        }
        self.check_not_in_buffer(index, tables)?;
        let variant = self.variant.clone();
        let parameter = &variant.parameters[index];
        self.reset(index);
        if !parameter.is_reached {
            return Ok(());
        }
        // A value for the whole hides all before it, which may have been meant for another kernel.
        let entries = || tables.entries_for(&parameter.name);
        let first = entries()
            .enumerate()
            .filter(|(_, (path, _))| *path == parameter.name)
            .last();
        let mut visible = entries().skip(first.map_or(0, |(position, _)| position));
        visible.try_for_each(|(path, value)| self.apply(index, path, value))
    }

    /// Forgets what a parameter has been given.
    fn reset(&mut self, index: usize) {
        let parameter = &self.variant.parameters[index];
        self.given[index].clear();
        if let ParameterKind::Constant {
            layout,
            offset,
            initial,
            ..
        } = &parameter.kind
            && parameter.is_reached
        {
            let bytes = &mut self.uniforms[*offset as usize..][..layout.size as usize];
            constants::reset(layout, bytes, initial.as_deref());
        }
    }

    /// Lets go of every buffer and texture.
    pub(super) fn release_resources(&mut self) {
        for given in self.given.iter_mut().flatten() {
            if matches!(given, Given::Buffer(_) | Given::Texture(_)) {
                *given = Given::Nothing;
            }
        }
    }

    /// Gives a value to parameter number `index`, or to the part of it that `path` leads to.
    pub(super) fn apply(&mut self, index: usize, path: &str, value: &Value) -> Result<()> {
        if self.apply_to_block(index, path, value)? {
            return Ok(());
        }
        let parameter = &self.variant.parameters[index];
        let element = if value.is_plain() {
            0
        } else {
            let length = self
                .variant
                .open_length(&parameter.name)
                .max(array_length(parameter));
            element_of(&parameter.name, length, path)?
        };
        // A way into a value starts at the last word of the parameter's name.
        let inner = &path[parameter.name.rfind('.').map_or(0, |dot| dot + 1)..];
        let elements = &mut self.given[index];
        if elements.len() <= element {
            elements.resize(element + 1, Given::Nothing);
        }
        let given = &mut elements[element];
        *given = match (&parameter.kind, value) {
            (ParameterKind::Constant { layout, offset, .. }, _) if value.is_plain() => {
                let size = layout.size as usize;
                match parameter.is_reached {
                    true => constants::write(
                        layout,
                        &mut self.uniforms[*offset as usize..][..size],
                        inner,
                        value,
                    )?,
                    false => constants::write(layout, &mut vec![0; size], inner, value)?,
                }
                Given::Constant
            }
            (
                ParameterKind::Buffer {
                    element,
                    writable: false,
                    array_length: None,
                    kind,
                    ..
                },
                _,
            ) if value.is_plain() => {
                let mut bytes = match std::mem::take(given) {
                    Given::Bytes(bytes, _) => bytes,
                    _ => Vec::new(),
                };
                match (kind, value) {
                    (BufferKind::Bytes, Value::Data { bytes: raw, .. }) => bytes = raw.to_vec(),
                    _ => constants::write_elements(element, &mut bytes, inner, value)?,
                }
                Given::Bytes(bytes, None)
            }
            (ParameterKind::Buffer { element, kind, .. }, Value::Buffer { ty, resource }) => {
                if *kind != BufferKind::Bytes {
                    ty.check_against(element, path)?;
                    resource.check_buffer(path, element.size)?;
                }
                Given::Buffer(resource.clone())
            }
            (
                ParameterKind::Block {
                    layout,
                    is_buffer: true,
                    ..
                },
                Value::Buffer { ty, resource },
            ) => {
                ty.check_against_block(layout, path)?;
                blocks::check_size(layout, resource, path)?;
                Given::Buffer(resource.clone())
            }
            (
                ParameterKind::Block { .. } | ParameterKind::Constant { packed: Some(_), .. },
                Value::Buffer { .. },
            ) => {
                return Err(blocks::bound_whole(path, "a part of it"));
            }
            (ParameterKind::Texture { ty, .. }, Value::Texture(texture)) => {
                texture.resource().check_texture(path, TextureKind::of(*ty))?;
                Given::Texture(texture.clone())
            }
            (ParameterKind::Sampler { .. }, Value::Sampler(sampler)) => Given::Sampler(*sampler),
            (ParameterKind::Threadgroup { element, .. }, Value::ThreadgroupBytes(bytes)) => {
                Given::SharedSize(shared_size(path, element, *bytes)?)
            }
            _ => {
                let (type_name, what) = (&parameter.type_name, value.description());
                let help = match parameter.kind {
                    ParameterKind::Texture {
                        encoding: Some(_), ..
                    } => ": its elements need a format, so give it a 1D texture",
                    _ => "",
                };
                return Err(Error::argument(format!(
                    "`{path}` is declared as `{type_name}`, and cannot take {what}{help}"
                )));
            }
        };
        Ok(())
    }

    /// The name of the parameter with a binding index, among those that could take `value`.
    pub(super) fn path_at(&self, index: u32, value: &Value) -> Result<Cow<'static, str>> {
        let path_of = |parameter: &Parameter| {
            let suits = match parameter.kind {
                ParameterKind::Constant { .. }
                | ParameterKind::Block { .. }
                | ParameterKind::Buffer { .. } => value.is_plain() || matches!(value, Value::Buffer { .. }),
                ParameterKind::Texture { .. } => matches!(value, Value::Texture(_)),
                ParameterKind::Sampler { .. } => matches!(value, Value::Sampler(_)),
                ParameterKind::Threadgroup { .. } => matches!(value, Value::ThreadgroupBytes(_)),
                ParameterKind::MissingFunctionConstant => false,
            };
            let element = index.checked_sub(parameter.index.filter(|_| suits)?)?;
            (element < array_length(parameter).unwrap_or(1))
                .then(|| element_name(parameter, element as usize))
        };
        let paths_among = |blocks: bool| {
            let parameters = self.variant.parameters.iter();
            let chosen =
                parameters.filter(move |it| matches!(it.kind, ParameterKind::Block { .. }) == blocks);
            chosen.filter_map(path_of)
        };
        // Nearly every `b0` has a `u0` or a `t0` beside it, so a block answers only to a number of its own.
        let mut paths = paths_among(paths_among(false).next().is_none());
        let (kernel, what) = (&self.variant.runnable.ir().name, value.description());
        match (paths.next(), paths.next()) {
            (Some(path), None) => Ok(path.into()),
            (None, _) => Err(Error::argument(format!(
                "kernel `{kernel}` has nothing at index {index} to take {what}"
            ))),
            (Some(one), Some(other)) => Err(Error::argument(format!(
                "`{one}` and `{other}` both have index {index}: use a name"
            ))),
        }
    }

    pub(super) fn launch(&mut self, device: &Device, grid: &Grid) -> Result<()> {
        let variant = self.variant.clone();
        let mut launch = Launch::new(device, &variant.runnable);
        launch
            .uniform_bytes(0, self.uniforms.len())
            .copy_from_slice(&self.uniforms);
        let mut missing = Vec::new();
        for (index, parameter) in variant
            .parameters
            .iter()
            .enumerate()
            .filter(|(_, it)| it.is_reached)
        {
            for element in 0..array_length(parameter).unwrap_or(1) as usize {
                if !self.bind(&mut launch, device, index, element)? {
                    missing.push(element_name(parameter, element));
                }
            }
        }
        if !missing.is_empty() {
            return Err(Error::MissingBindings {
                kernel: variant.runnable.ir().name.clone(),
                names: missing,
            });
        }
        if variant.compares_pointers {
            self.place_ranges(&mut launch)?;
        }
        launch.run(grid)
    }

    /// Passes one element of a parameter to a launch, and says whether it has all that it needs.
    fn bind(
        &mut self,
        launch: &mut Launch<'_>,
        device: &Device,
        index: usize,
        element: usize,
    ) -> Result<bool> {
        let kind = &self.variant.parameters[index].kind;
        if let ParameterKind::Sampler { slots, .. } = kind {
            let Some(&slot) = slots.get(element) else {
                return Ok(true);
            };
            return Ok(self
                .sampler(index, element)
                .map(|state| launch.sampler(slot, state))
                .is_some());
        }
        let mut bind = |slots: &[u32], resource: &Resource| {
            slots
                .get(element)
                .map_or(Ok(()), |&slot| launch.bind(slot, resource))
        };
        match (kind, self.given[index].get_mut(element)) {
            (
                ParameterKind::Buffer {
                    slots, counter_slots, ..
                },
                Some(Given::Buffer(resource)),
            ) => {
                bind(slots, resource)?;
                if !counter_slots.is_empty() {
                    bind(counter_slots, &resource.counter()?)?;
                }
            }
            (ParameterKind::Buffer { slots, .. }, Some(Given::Bytes(bytes, copy))) => {
                let resource = match copy.take().filter(|copy| copy.device() == device) {
                    Some(resource) => resource,
                    None => device.buffer(bytes)?.resource().clone(),
                };
                bind(slots, copy.insert(resource))?;
            }
            (ParameterKind::Block { slot, .. }, Some(Given::Buffer(resource))) => {
                bind(slot.as_slice(), resource)?
            }
            (ParameterKind::Block { is_buffer, .. }, _) => return Ok(!is_buffer),
            (ParameterKind::Texture { slots, .. }, Some(Given::Texture(texture))) => {
                bind(slots, texture.resource())?
            }
            (ParameterKind::Threadgroup { resource, .. }, Some(Given::SharedSize(size))) => {
                launch.shared_size(*resource, *size);
            }
            (
                ParameterKind::Threadgroup {
                    is_reference: true, ..
                },
                _,
            )
            | (_, Some(Given::Constant)) => {}
            (ParameterKind::Constant { .. }, _) => return Ok(self.constants_are_optional),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// What was set, or else the sampler of the texture that this one is named after, or else the source's.
    fn sampler(&self, index: usize, element: usize) -> Option<SamplerState> {
        let ParameterKind::Sampler { default, texture, .. } = &self.variant.parameters[index].kind else {
            return None;
        };
        let of_texture = || match self.given[self.variant.find(texture.as_deref()?)?].first()? {
            Given::Texture(texture) => texture.sampler(),
            _ => None,
        };
        let own = match self.given[index].get(element) {
            Some(Given::Sampler(sampler)) => Some(*sampler),
            _ => None,
        };
        let Some(mut state) = own.or_else(of_texture).map(Sampler::state) else {
            return *default;
        };
        // A filter and a wrap mode from the host leave the source's comparison as it is.
        if let Some(source) = default.filter(|_| state.compare.is_none()) {
            (state.compare, state.compare_reversed) = (source.compare, source.compare_reversed);
        }
        Some(state)
    }

    pub(super) fn indexing(&self, group_size: Option<[u32; 3]>) -> Result<Indexing> {
        let mut bound = Vec::new();
        for (parameter, given) in self.variant.parameters.iter().zip(&self.given) {
            let (ParameterKind::Buffer { slots, .. } | ParameterKind::Texture { slots, .. }) =
                &parameter.kind
            else {
                continue;
            };
            for (element, (&slot, given)) in slots.iter().zip(given).enumerate() {
                let extent = match given {
                    Given::Buffer(resource) => resource.extent.clone(),
                    Given::Bytes(bytes, _) => Extent::buffer(bytes.len() as u64),
                    Given::Texture(texture) => texture.resource().extent.clone(),
                    _ => continue,
                };
                bound.push(Bound {
                    name: element_name(parameter, element),
                    slot,
                    extent,
                });
            }
        }
        self.variant.indexing(group_size, &self.uniforms, bound)
    }

    pub(super) fn unset_constants(&self) -> Vec<Diagnostic> {
        let parameters = self.variant.parameters.iter().zip(&self.given);
        let unset = parameters.filter(|(parameter, given)| {
            let is_zero = matches!(parameter.kind, ParameterKind::Constant { initial: None, .. });
            self.constants_are_optional && parameter.is_reached && is_zero && given.is_empty()
        });
        let warn = |(parameter, _): (&Parameter, _)| {
            let message = format!("`{}` is not set, so it is zero", parameter.name);
            Diagnostic::new(false, message, Some(Place::new(&parameter.place)))
        };
        unset.map(warn).collect()
    }

    pub(super) fn emit(&self, options: &EmitOptions) -> Result<Vec<u8>> {
        /// What an Apple GPU has for a group. Pointers without a size share it.
        const THREADGROUP_BYTES: u32 = 32 << 10;
        let parameters = self.variant.parameters.iter();
        let pointers = parameters.filter(|it| matches!(it.kind, ParameterKind::Threadgroup { .. }));
        let usual_size = THREADGROUP_BYTES / (pointers.count() as u32).next_power_of_two();
        self.variant.runnable.emit(options, |kernel, specialisation| {
            for (index, parameter) in self.variant.parameters.iter().enumerate() {
                match (&parameter.kind, self.given[index].as_slice()) {
                    (
                        ParameterKind::Texture {
                            slots, ty, channels, ..
                        },
                        given,
                    ) => {
                        for (element, &slot) in slots.iter().enumerate() {
                            let Some(key) = specialisation.slots.get_mut(slot as usize) else {
                                continue;
                            };
                            match given.get(element) {
                                Some(Given::Texture(texture)) => *key = texture.resource().slot_key(),
                                _ => key.format = Some(crate::Format::widest(ty.texel, *channels).to_ir()),
                            }
                        }
                    }
                    (ParameterKind::Sampler { slots, .. }, _) => {
                        for (element, &slot) in slots.iter().enumerate() {
                            let Some(state) = specialisation.samplers.get_mut(slot as usize) else {
                                continue;
                            };
                            *state = self.sampler(index, element).unwrap_or_default();
                        }
                    }
                    (ParameterKind::Threadgroup { resource, .. }, &[Given::SharedSize(size)])
                        if parameter.is_reached =>
                    {
                        kernel.resources[resource.index()].kind = ResourceKind::Shared { size };
                    }
                    (
                        &ParameterKind::Threadgroup {
                            resource,
                            is_reference: false,
                            ..
                        },
                        _,
                    ) if parameter.is_reached => {
                        kernel.resources[resource.index()].kind = ResourceKind::Shared { size: usual_size };
                    }
                    _ => {}
                }
            }
        })
    }
}

pub(super) fn array_length(parameter: &Parameter) -> Option<u32> {
    match parameter.kind {
        ParameterKind::Buffer { array_length, .. }
        | ParameterKind::Texture { array_length, .. }
        | ParameterKind::Sampler { array_length, .. } => array_length,
        _ => None,
    }
}

fn element_name(parameter: &Parameter, element: usize) -> String {
    match array_length(parameter) {
        Some(_) => format!("{}[{element}]", parameter.name),
        None => parameter.name.clone(),
    }
}

/// Which element of an array of resources a path names, or 0 for a single one.
fn element_of(name: &str, length: Option<u32>, path: &str) -> Result<usize> {
    match (length, index_after(path, name)) {
        (None, _) if path == name => Ok(0),
        (Some(length), Some(index)) if index < length => Ok(index as usize),
        (None, _) => Err(Error::argument(format!(
            "`{name}` is bound whole, so `{path}` cannot be"
        ))),
        (Some(length), _) => Err(Error::argument(format!(
            "`{name}` is an array of {length}: name one element, such as `{name}[0]`, not `{path}`"
        ))),
    }
}

/// The bytes of the whole elements that fit, since Metal's callers round sizes up to a multiple of 16.
fn shared_size(name: &str, element: &Layout, bytes: usize) -> Result<u32> {
    match u32::try_from(bytes) {
        Ok(bytes) if bytes >= element.size || bytes == 0 => Ok(bytes - bytes % element.size.max(1)),
        Ok(_) => Err(Error::argument(format!(
            "`{name}` was given {bytes} bytes, but one `{element}` takes {}",
            element.size
        ))),
        Err(_) => Err(Error::Unsupported(format!(
            "no device has {bytes} bytes of shared memory for `{name}`"
        ))),
    }
}
