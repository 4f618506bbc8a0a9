//! What a thread knows of itself and of its launch.

use warpweft_backend::Error;
use warpweft_ir::{Input, Query, Scalar, Target, Value};

use super::control::Subgroup;
use super::lanes::{lanes, lowest};
use super::{Flow, Group};

impl Subgroup<'_> {
    /// The lanes that are threads of the launch.
    pub(super) fn existing_lanes(&self, group: &Group<'_>) -> u64 {
        let (context, threads) = (group.context, self.code.local_ids.len() as u32);
        let width = self.code.options.subgroup_size.min(threads - self.first);
        let all = u64::MAX >> (u64::BITS - width);
        let exists = |local_index| context.is_launched(context.global_id(group.id, local_index));
        if exists(0) && exists(threads - 1) {
            return all;
        }
        let existing = lanes(all).filter(|&lane| exists(self.first + lane as u32));
        existing.fold(0, |mask, lane| mask | 1 << lane)
    }

    pub(super) fn input(&self, group: &Group<'_>, input: Input, result: Value) {
        let (code, row) = (self.code, self.registers.row(result));
        let count_from = |start: u32| {
            for (lane, cell) in row.iter().enumerate() {
                cell.set(u64::from(start) + lane as u64);
            }
        };
        let same = match input {
            Input::GlobalId(axis) | Input::LocalId(axis) => {
                let (axis, size) = (axis as usize, code.kernel.group_size[axis as usize]);
                let start = match input {
                    Input::GlobalId(_) => group.id[axis].wrapping_mul(size),
                    _ => 0,
                };
                if size > 1 {
                    for (cell, id) in row.iter().zip(&code.local_ids[self.first as usize..]) {
                        cell.set(start.wrapping_add(id[axis]).into());
                    }
                    return;
                }
                start
            }
            Input::LocalIndex => return count_from(self.first),
            Input::SubgroupLane => return count_from(0),
            Input::GroupId(axis) => group.id[axis as usize],
            Input::SubgroupSize => code.options.subgroup_size,
            Input::SubgroupId => self.first / code.options.subgroup_size,
            _ => (group.context.grid.input(input, code.kernel.group_size)).unwrap_or_default(),
        };
        self.registers.fill(result, same.into());
    }

    pub(super) fn query(&self, group: &Group<'_>, target: Target, query: Query, result: Value) {
        let answer = |lane| {
            let resource = self.resolve(target, lane).map(|id| self.code.kernel.resource(id));
            resource.map_or(0, |resource| match (resource.slot(), query) {
                (Some(slot), _) => group.context.bindings[slot as usize].extent.query(query),
                (None, Query::Size | Query::WindowSize) => resource.fixed_size().unwrap_or(0).into(),
                (None, _) => 0,
            })
        };
        match target {
            Target::Fixed(_) => self.registers.fill(result, answer(lowest(self.active))),
            Target::Chosen(_) => {
                lanes(self.active).for_each(|lane| self.registers.set(result, lane, answer(lane)));
            }
        }
    }

    pub(super) fn argument(&self, group: &Group<'_>, offset: u32, result: Value) -> Flow {
        let (block, ty) = (group.context.uniforms, self.code.kernel.type_of(result));
        let size = if ty == Scalar::Bool { 4 } else { ty.size() as usize };
        if offset as usize + size > block.size() {
            return Err(Error::Invalid(format!("the argument block ends before byte {offset}")).into());
        }
        let bits = block.load(offset as usize, size);
        let bits = if ty == Scalar::Bool {
            u64::from(bits != 0)
        } else {
            bits
        };
        self.registers.fill(result, bits);
        Ok(())
    }
}
