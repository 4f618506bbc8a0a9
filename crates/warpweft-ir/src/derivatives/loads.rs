//! Makes one load of those that read the same place, in memory that the launch does not write. Their gradients are then
//! summed in a register.
//!
//! The usual passes cannot do this yet, since only a [`Frame`] knows which bindings overlap.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Content;
use super::prepare::{Frame, size_of, target};
use crate::analysis::Resources;
use crate::{Block, Bounds, Builder, Instruction, Kernel, Op, ResourceId, Values};

/// Leaves copies for `simplify`.
pub(super) fn gather(kernel: &mut Kernel, frame: &Frame) {
    let (resources, contents) = (Resources::of(kernel), frame.contents(kernel));
    let accessed = || {
        resources
            .accessed(kernel)
            .map(|(id, _)| (id, frame.memory(kernel, id)))
    };
    let written = accessed().filter(|&(id, _)| resources[id].is_written);
    let written: FxHashSet<_> = written.map(|(_, memory)| memory).collect();
    let constant = accessed().filter(|(_, memory)| !written.contains(memory));
    let with_activity = |(id, memory)| (id, contents.get(&memory).is_some_and(Content::has_derivative));
    let constant = Constant(constant.map(with_activity).collect());

    let mut body = std::mem::take(&mut kernel.body);
    constant.hoist(kernel, &mut body);
    constant.merge(&mut body, &mut FxHashMap::default());
    kernel.body = body;
}

/// The resources that the launch does not write, each with whether it has derivatives.
struct Constant(FxHashMap<ResourceId, bool>);

impl Constant {
    /// For a load of one fixed place, whether it has a derivative.
    fn fixed_load(&self, kernel: &Kernel, op: &Op) -> Option<bool> {
        let Op::Load(access) = op else { return None };
        let is_fixed = access.address.terms.is_empty()
            && access.address.offset >= 0
            && access.address.offset % i64::from(access.element.size()) == 0
            && access.bounds != Bounds::Proved
            && op.all_operands(|guard| kernel.constant_of(guard).is_some());
        self.0.get(&target(access)).copied().filter(|_| is_fixed)
    }

    /// Moves out of loops the fixed loads that have a derivative, and those that a loop's opening test may read.
    fn hoist(&self, kernel: &mut Kernel, block: &mut Block) {
        for mut instruction in block.take_instructions() {
            let mut loads = Vec::new();
            match &mut instruction.op {
                Op::Loop { body, .. } => self.extract(kernel, body, true, &mut loads),
                op => op.blocks_mut().for_each(|inner| self.hoist(kernel, inner)),
            }
            for mut load in loads {
                // The loop may never have come to it, so being out of range is no fault here.
                if let Op::Load(access) = &mut load.op
                    && access.bounds == Bounds::Checked
                {
                    let end = access.address.offset as u64
                        + load.results.len() as u64 * u64::from(access.element.size());
                    access.bounds = Bounds::Guarded(Builder::append(kernel, block, |b| {
                        let (end, size) = (b.constant(end), size_of(b, target(access)));
                        b.le(end, size)
                    }));
                }
                block.instructions.push(load);
            }
            block.instructions.push(instruction);
        }
    }

    fn extract(
        &self,
        kernel: &Kernel,
        block: &mut Block,
        mut opens_loop: bool,
        found: &mut Vec<Instruction>,
    ) {
        found.extend(block.instructions.extract_if(.., |Instruction { op, .. }| {
            opens_loop &= !op.is_region();
            self.fixed_load(kernel, op)
                .is_some_and(|has_derivative| has_derivative || opens_loop)
        }));
        for Instruction { op, .. } in &mut block.instructions {
            let is_loop = matches!(op, Op::Loop { .. });
            op.blocks_mut()
                .for_each(|inner| self.extract(kernel, inner, is_loop, found));
        }
    }

    /// `known` has the results of the loads that are in scope.
    fn merge(&self, block: &mut Block, known: &mut FxHashMap<(Op, usize), Values>) {
        let mut own = Vec::new();
        for mut instruction in block.take_instructions() {
            instruction
                .op
                .blocks_mut()
                .for_each(|inner| self.merge(inner, known));
            if matches!(&instruction.op, Op::Load(access) if self.0.get(&target(access)) == Some(&true)) {
                let key = (instruction.op.clone(), instruction.results.len());
                if let Some(earlier) = known.get(&key) {
                    let pairs = instruction.results.iter().zip(earlier);
                    block
                        .instructions
                        .extend(pairs.map(|(&result, &value)| Instruction::copy(result, value)));
                    continue;
                }
                known.insert(key.clone(), instruction.results.clone());
                own.push(key);
            }
            block.instructions.push(instruction);
        }
        own.iter().for_each(|key| drop(known.remove(key)));
    }
}
