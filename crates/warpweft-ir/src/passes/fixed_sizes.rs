//! Compiles a kernel for the sizes that its launches keep coming with.
//!
//! They become constants. The ordinary passes then prove most guards, unroll more loops and find more alignment.

use crate::analysis::Size;
use crate::{Constant, Extent, Grid, Input, Instruction, Kernel, Op};

/// What a kernel may take as given. Its code is right, and safe, only for a launch in which these [`hold`](Self::hold).
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FixedSizes {
    /// The threads of a grid that is launched whole.
    pub threads: Option<[u32; 3]>,
    pub values: Vec<(Size, Constant)>,
}

/// One launch, as far as its sizes go.
pub trait Measure {
    fn grid(&self) -> &Grid;
    fn uniforms(&self) -> &[u8];
    fn extent(&self, slot: u32) -> &Extent;

    fn size(&self, size: Size) -> Constant {
        size.read(self.uniforms(), |slot| self.extent(slot))
    }
}

impl FixedSizes {
    pub fn of(launch: &impl Measure, sizes: &[Size]) -> Self {
        let mut fixed = Self {
            threads: Some(launch.grid().threads),
            values: sizes.iter().map(|&size| (size, launch.size(size))).collect(),
        };
        fixed.keep_common(launch);
        fixed
    }

    pub fn is_empty(&self) -> bool {
        self.threads.is_none() && self.values.is_empty()
    }

    pub fn hold(&self, launch: &impl Measure) -> bool {
        self.threads
            .is_none_or(|threads| *launch.grid() == Grid::of_threads(threads))
            && self
                .values
                .iter()
                .all(|&(size, value)| launch.size(size) == value)
    }

    /// Forgets those that differ in `launch`.
    pub fn keep_common(&mut self, launch: &impl Measure) {
        self.threads
            .take_if(|threads| *launch.grid() != Grid::of_threads(*threads));
        self.values.retain(|&(size, value)| launch.size(size) == value);
    }

    /// Returns whether anything changed. Leaves copies and dead code for `simplify`.
    pub(super) fn put_into(&self, kernel: &mut Kernel) -> bool {
        if self.is_empty() {
            return false;
        }
        kernel.input_bounds.exact_threads = self.threads;
        let mut changed = false;
        kernel.edit_blocks(&mut |kernel, block| {
            for mut instruction in block.take_instructions() {
                let mut copies = Vec::new();
                for position in 0..instruction.results.len() {
                    if let Some(value) = self.value_of(kernel, &instruction, position) {
                        let ty = kernel.type_of(instruction.results[position]);
                        let result =
                            std::mem::replace(&mut instruction.results[position], kernel.new_value(ty));
                        copies.push(Instruction::copy(result, kernel.constant(value.convert(ty))));
                    }
                }
                changed |= !copies.is_empty();
                block.instructions.push(instruction);
                block.instructions.append(&mut copies);
            }
        });
        changed
    }

    fn value_of(&self, kernel: &Kernel, instruction: &Instruction, position: usize) -> Option<Constant> {
        if let Op::Input(input) = instruction.op {
            let is_single = |axis| self.threads.is_some_and(|threads| threads[axis as usize] == 1);
            return match input {
                Input::GlobalId(axis) | Input::GroupId(axis) if is_single(axis) => Some(0u32.into()),
                _ => Grid::of_threads(self.threads?)
                    .input(input, kernel.group_size)
                    .map(Constant::from),
            };
        }
        let wanted = Size::of(kernel, instruction, position)?;
        self.values
            .iter()
            .find(|(size, _)| *size == wanted)
            .map(|&(_, value)| value)
    }
}
