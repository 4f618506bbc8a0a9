//! One kernel of a shader, compiled for one choice of keywords and function constants.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use warpweft_backend::lock;
use warpweft_ir::{Constant, with_default_float_modes};
use warpweft_shader::{self as front, FunctionConstant, Parameter, ParameterKind};

use super::access::Studies;
use super::table::{Tables, Value, first_index_after, root_of};
use super::{Shader, constants, diagnostic};
use crate::derivatives::NamedConstant;
use crate::error::{Diagnostic, Result};
use crate::launch::{GroupSize, Runnable};
use crate::resource::Resource;

/// Past this many, a shader drops the variants that no kernel is using: a function constant has no end of
/// values.
const MAX_KEPT: usize = 1024;

pub(super) struct Variant {
    pub(super) runnable: Runnable,
    pub(super) studies: Studies,
    pub(super) parameters: Vec<Parameter>,
    pub(super) group_size: front::GroupSize,
    pub(super) uniform_size: usize,
    pub(super) warnings: Vec<Diagnostic>,
    /// The parameters that are constants in the source, and buffers here.
    pub(super) constants_in_buffers: Vec<String>,
    /// The typed buffers that are textures here, and need not be.
    pub(super) buffers_in_textures: Vec<String>,
    /// The arrays of resources that are as long as what has been set, each with its greatest length.
    open_arrays: Vec<(String, u32)>,
    /// Whether the code depends on which of its arguments are one buffer.
    pub(super) compares_pointers: bool,
    /// Whether it was compiled for some that are, or for ranges of one.
    pub(super) merges_buffers: bool,
    /// Whether it turns pointers into integers and back.
    pub(super) rebuilds_pointers: bool,
    /// The parameters whose starts a launch must give.
    pub(super) ranges: Vec<String>,
    indices: FxHashMap<String, usize>,
}

impl Variant {
    /// The variant of kernel number `index` that the values in `tables` call for.
    pub(super) fn select(shader: &Shader, index: usize, tables: Tables<'_>) -> Result<Arc<Self>> {
        let outline = shader.0.module.outline();
        let mut choice = front::Variant::default();
        for set in &outline.keyword_sets {
            choice
                .keywords
                .extend(chosen_keyword(set, tables).map(str::to_owned));
        }
        for constant in &outline.function_constants {
            let value = function_constant_value(constant, tables.entries_for(&constant.name))?;
            choice
                .function_constants
                .extend(value.map(|value| (constant.name.clone(), value)));
        }
        // Each choice may bring parameters that call for more, as a table of argument buffers in another does.
        loop {
            let variant = Self::compile(shader, index, &choice)?;
            if !variant.refine(&mut choice, tables) {
                return Ok(variant);
            }
        }
    }

    /// Adds what the values of this variant's parameters call for to its choice, and says whether that changed.
    fn refine(&self, choice: &mut front::Variant, tables: Tables<'_>) -> bool {
        let size = |choice: &front::Variant| {
            choice.constants_in_buffers.len()
                + choice.buffers_in_textures.len()
                + choice.same_buffers.len()
                + choice.ranges.len()
                + usize::from(choice.casts_ignore_ranges)
                + choice.array_lengths.len()
        };
        let before = size(choice);
        let mut buffers: Vec<(&String, &Resource)> = Vec::new();
        for parameter in self
            .parameters
            .iter()
            .filter(|it| is_constant(it) || self.compares_pointers)
        {
            let name = &parameter.name;
            let Some((_, Value::Buffer { resource, .. })) = tables.entries_for(name).last() else {
                continue;
            };
            if is_constant(parameter) && !choice.constants_in_buffers.contains(name) {
                choice.constants_in_buffers.push(name.clone());
            }
            let first = buffers.iter().find(|(_, other)| other.is_same_range(resource));
            if let Some((first, _)) = first.filter(|_| self.compares_pointers) {
                choice.same_buffers.retain(|(later, _)| later != name);
                choice.same_buffers.push((name.clone(), String::clone(first)));
            }
            buffers.push((name, resource));
        }
        if self.compares_pointers {
            buffers.retain(|(name, _)| self.parameters[self.indices[*name]].is_reached);
            for &(name, own) in &buffers {
                let is_related =
                    |&(_, other): &(_, &Resource)| own.may_share_buffer(other) && !own.is_same_range(other);
                if buffers.iter().any(is_related) && !choice.ranges.contains(name) {
                    choice.ranges.push(name.clone());
                }
            }
            choice.casts_ignore_ranges |= self.rebuilds_pointers && !choice.ranges.is_empty();
        }
        for Parameter { name, .. } in self.parameters.iter().filter(|it| is_typed_buffer(it)) {
            if let Some((_, Value::Texture(_))) = tables.entries_for(name).last() {
                choice.buffers_in_textures.push(name.clone());
            }
        }
        for (name, _) in &self.open_arrays {
            let indices = tables
                .entries_for(name)
                .filter_map(|(path, _)| first_index_after(path, name));
            let is_new = !choice.array_lengths.iter().any(|(known, _)| known == name);
            let length = indices
                .max()
                .filter(|_| is_new)
                .map(|last| last.saturating_add(1));
            choice
                .array_lengths
                .extend(length.map(|length| (name.clone(), length)));
        }
        size(choice) != before
    }

    fn compile(shader: &Shader, index: usize, choice: &front::Variant) -> Result<Arc<Self>> {
        let key = (index, choice.clone());
        if let Some(variant) = lock(&shader.0.variants).get(&key) {
            return Ok(variant.clone());
        }
        let compiled = with_default_float_modes(|| shader.0.module.compile(index, choice))?;
        let group_size = match compiled.group_size {
            front::GroupSize::Declared(_) => GroupSize::Fixed,
            front::GroupSize::AtDispatch { max_threads } => GroupSize::Chosen {
                axes: None,
                max_threads,
            },
        };
        let names = compiled.parameters.iter().map(|parameter| parameter.name.clone());
        let constants = compiled.parameters.iter().filter_map(named_constant).collect();
        let variant = Self {
            studies: Studies::default(),
            indices: names.zip(0..).collect(),
            runnable: Runnable::new(compiled.kernel, group_size).with_constants(constants),
            parameters: compiled.parameters,
            group_size: compiled.group_size,
            uniform_size: compiled.uniform_size as usize,
            warnings: compiled.warnings.iter().map(diagnostic).collect(),
            constants_in_buffers: choice.constants_in_buffers.clone(),
            buffers_in_textures: choice.buffers_in_textures.clone(),
            open_arrays: compiled.open_arrays,
            compares_pointers: compiled.compares_pointers,
            merges_buffers: !(choice.same_buffers.is_empty() && choice.ranges.is_empty()),
            rebuilds_pointers: compiled.rebuilds_pointers,
            ranges: choice.ranges.clone(),
        };
        let mut variants = lock(&shader.0.variants);
        // Only as the count doubles, since all of them may be in use.
        if variants.len() >= MAX_KEPT && variants.len().is_power_of_two() {
            variants.retain(|_, variant| Arc::strong_count(variant) > 1);
        }
        Ok(variants.entry(key).or_insert(Arc::new(variant)).clone())
    }

    /// The index of the parameter that a path names or leads into. A struct that holds resources is several
    /// parameters, with names such as `lists[0].items`.
    pub(super) fn find(&self, path: &str) -> Option<usize> {
        let mut ends = path
            .match_indices(['.', '['])
            .map(|(end, _)| end)
            .chain([path.len()]);
        ends.find_map(|end| self.indices.get(&path[..end]).copied())
    }

    /// Whether other resources, or none, could call for another variant.
    pub(super) fn depends_on_resources(&self) -> bool {
        self.merges_buffers || !self.constants_in_buffers.is_empty() || !self.open_arrays.is_empty()
    }

    /// The greatest length of the array with this name, if it is as long as what has been set.
    pub(super) fn open_length(&self, name: &str) -> Option<u32> {
        let array = self.open_arrays.iter().find(|(array, _)| array == name);
        array.map(|&(_, most)| most)
    }

    /// Whether an array that is as long as what has been set lies in the parameter that a path starts at.
    pub(super) fn may_grow(&self, path: &str) -> bool {
        self.open_arrays
            .iter()
            .any(|(array, _)| root_of(array) == root_of(path))
    }

    /// The index of the `cbuffer` that parameter number `index` is, or is a member of.
    pub(super) fn block_of(&self, index: usize) -> Option<usize> {
        let block = self.parameters[index]
            .block()
            .map_or(Some(index), |name| self.find(name))?;
        matches!(self.parameters[block].kind, ParameterKind::Block { .. }).then_some(block)
    }
}

fn named_constant(parameter: &Parameter) -> Option<NamedConstant> {
    let (layout, offset) = match &parameter.kind {
        ParameterKind::Constant { layout, offset, .. } => (Some(layout.clone()), Some(*offset)),
        ParameterKind::Buffer { .. } | ParameterKind::Block { .. } if parameter.is_reached => (None, None),
        _ => return None,
    };
    Some(NamedConstant {
        name: parameter.name.clone(),
        layout,
        offset: offset.filter(|_| parameter.is_reached),
    })
}

/// Whether a parameter takes plain values, unless it is given a buffer.
pub(super) fn is_constant(parameter: &Parameter) -> bool {
    matches!(
        parameter.kind,
        ParameterKind::Constant { .. } | ParameterKind::Block { is_buffer: false, .. }
    )
}

/// Whether a parameter is a `Buffer<T>` that takes a buffer, unless it is given a texture.
pub(super) fn is_typed_buffer(parameter: &Parameter) -> bool {
    matches!(
        parameter.kind,
        ParameterKind::Buffer {
            kind: front::BufferKind::Typed,
            ..
        }
    )
}

/// Of the keywords of a set that are on, the one that was turned on last.
fn chosen_keyword<'a>(set: &[String], tables: Tables<'a>) -> Option<&'a str> {
    let mut enabled = Vec::new();
    for (keyword, value) in tables
        .entries()
        .filter(|(path, _)| set.iter().any(|keyword| keyword == path))
    {
        if let &Value::Keyword(is_on) = value {
            enabled.retain(|other| *other != keyword);
            enabled.extend(is_on.then_some(keyword));
        }
    }
    enabled.pop()
}

/// The components of a function constant after these entries, if there are any.
pub(super) fn function_constant_value<'a>(
    constant: &FunctionConstant,
    entries: impl IntoIterator<Item = (&'a str, &'a Value)>,
) -> Result<Option<Vec<Constant>>> {
    let mut bytes = None;
    for (path, value) in entries {
        let bytes = bytes.get_or_insert_with(|| vec![0; constant.layout.size as usize]);
        constants::write(&constant.layout, bytes, path, value)?;
    }
    Ok(bytes.map(|bytes| {
        constant
            .layout
            .leaves()
            .iter()
            .map(|leaf| leaf.read(&bytes))
            .collect()
    }))
}
