//! HLSL's `cbuffer`s, whose members can be set one by one, all at once, or through a buffer.

use warpweft_ir::{Layout, Shape};
use warpweft_shader::ParameterKind;

use super::{Arguments, Given};
use crate::error::{Error, Result};
use crate::resource::Resource;
use crate::shader::constants;
use crate::shader::table::{Tables, Value, lies_in, root_of};

impl Arguments {
    /// The `cbuffer` that parameter number `index` is or lies in, if plain values are set under its name.
    pub(super) fn block_with_values(&self, index: usize, tables: Tables<'_>) -> Option<usize> {
        let block = self.variant.block_of(index)?;
        let parameter = &self.variant.parameters[block];
        let is_plain = matches!(parameter.kind, ParameterKind::Block { is_buffer: false, .. });
        let is_set = tables.entries_for(&parameter.name).next().is_some();
        (is_plain && is_set && parameter.is_reached).then_some(block)
    }

    /// Refuses a value for a member that came after its `cbuffer`'s buffer, and so was not replaced by it.
    pub(super) fn check_not_in_buffer(&self, index: usize, tables: Tables<'_>) -> Result<()> {
        let Some(block) = self.variant.block_of(index).filter(|&block| block != index) else {
            return Ok(());
        };
        let (member, block) = (&self.variant.parameters[index], &self.variant.parameters[block]);
        if !block.is_reached || !matches!(block.kind, ParameterKind::Block { is_buffer: true, .. }) {
            return Ok(());
        }
        let own = tables
            .entries()
            .filter(|(path, value)| *path == block.name || (value.is_plain() && lies_in(path, &member.name)));
        match own.last() {
            Some((path, _)) if path != block.name => Err(bound_whole(&block.name, &format!("`{path}`"))),
            _ => Ok(()),
        }
    }

    /// Works out a `cbuffer` and its members together, since the values of each replace those of the other.
    pub(super) fn resolve_block(&mut self, block: usize, tables: Tables<'_>) -> Result<()> {
        let variant = self.variant.clone();
        let is_inside =
            |&index: &usize| variant.block_of(index) == Some(block) && variant.parameters[index].is_reached;
        (0..variant.parameters.len())
            .filter(is_inside)
            .for_each(|index| self.reset(index));

        let values = tables
            .entries()
            .filter(|(_, value)| !matches!(value, Value::Keyword(_)));
        let own =
            values.filter_map(|(path, value)| Some((variant.find(path).filter(is_inside)?, path, value)));
        let own: Vec<_> = own.collect();
        for (position, &(index, path, value)) in own.iter().enumerate() {
            let wholes = [root_of(path), &variant.parameters[block].name];
            if !own[position + 1..]
                .iter()
                .any(|(_, later, _)| wholes.contains(later))
            {
                self.apply(index, path, value)?;
            }
        }
        Ok(())
    }

    /// Passes a plain value for a `cbuffer` on to its members, and says whether it was one.
    pub(super) fn apply_to_block(&mut self, index: usize, path: &str, value: &Value) -> Result<bool> {
        let Some(block) = self.variant.block_of(index).filter(|_| value.is_plain()) else {
            return Ok(false);
        };
        let variant = self.variant.clone();
        let name = &variant.parameters[block].name;
        let layout = match &variant.parameters[block].kind {
            ParameterKind::Block { is_buffer: true, .. } => {
                return Err(bound_whole(name, &format!("`{path}`")));
            }
            ParameterKind::Block { layout, .. } if index == block => layout,
            _ => return Ok(false),
        };
        let mut bytes = vec![0; layout.size as usize];
        constants::write(layout, &mut bytes, path, value)?;

        let member = |path: &str| {
            let is_inside = |&at: &usize| variant.block_of(at) == Some(block);
            // A member that has a namesake in another namespace is listed with its own.
            let qualified = || {
                let suffix = format!("::{}", root_of(path));
                let mut members = (0..variant.parameters.len()).filter(is_inside);
                members.find(|&at| variant.parameters[at].name.ends_with(&suffix))
            };
            variant.find(path).filter(is_inside).or_else(qualified)
        };
        if let Some(inner) = path[name.len()..].strip_prefix('.') {
            return member(inner)
                .map_or(Ok(()), |at| self.apply(at, inner, value))
                .map(|()| true);
        }
        let Shape::Struct { fields, .. } = &layout.shape else {
            return Ok(true);
        };
        for field in fields.iter() {
            if let Some(at) = member(&field.name) {
                self.copy_member(at, &field.layout, &bytes[field.offset as usize..]);
            }
        }
        Ok(true)
    }

    /// Sets the constant that is parameter number `index` from its bytes in a constant buffer's layout.
    fn copy_member(&mut self, index: usize, packed: &Layout, bytes: &[u8]) {
        let parameter = &self.variant.parameters[index];
        if let ParameterKind::Constant { layout, offset, .. } = &parameter.kind
            && parameter.is_reached
        {
            for (from, to) in packed.leaves().iter().zip(layout.leaves()) {
                to.write(&mut self.uniforms[*offset as usize..], from.read(bytes));
            }
            self.given[index] = vec![Given::Constant];
        }
    }
}

/// Refuses a buffer that ends before the last member of a constant buffer does.
pub(super) fn check_size(layout: &Layout, buffer: &Resource, name: &str) -> Result<()> {
    let needed = match &layout.shape {
        Shape::Struct { fields, .. } => fields.iter().map(|field| field.offset + field.layout.size).max(),
        _ => Some(layout.size),
    };
    match (needed, buffer.extent.size) {
        (Some(needed), size) if size < needed.into() => Err(Error::argument(format!(
            "`{name}` was given {size} bytes, but its members take {needed}"
        ))),
        _ => Ok(()),
    }
}

/// The error for a value of some `part` of a constant buffer that is read from a buffer.
pub(super) fn bound_whole(name: &str, part: &str) -> Error {
    Error::argument(format!(
        "`{name}` is bound to a buffer, so {part} cannot be set: write to the buffer, or set `{name}` whole"
    ))
}
