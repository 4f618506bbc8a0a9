//! The shape of a launch, and the numbering that gives each thread memory of its own.

use warpweft_ir::{Axis, Builder, Grid, Input, Value};

use super::{Abilities, Features};
use crate::random::Random;

pub(super) struct Shape {
    pub group_size: [u32; 3],
    pub grid: Grid,
    pub is_indirect: bool,
    numbering: Numbering,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Numbering {
    AlongX,
    /// Row by row, with the grid's size as constants or else as inputs.
    ByRows {
        is_literal: bool,
    },
    /// Group by group, so that a thread can name its neighbours' numbers.
    ByGroups,
}

impl Shape {
    pub fn choose(random: &mut Random, abilities: Abilities, features: &Features) -> Self {
        let axes = if features.repeats || features.tiles || features.is_wide {
            2
        } else {
            random.pick(&[1, 1, 2, 2, 3])
        };
        let (sizes, most_threads): (&[u32], _) = match axes {
            1 => (&[1, 3, 8, 13, 16, 32, 32, 33, 64, 64, 100, 128, 256], 300),
            2 if features.tiles => (&[2, 3, 4, 8, 16], 36),
            2 => (&[1, 2, 3, 4, 7, 8, 8, 16], 20),
            _ => (&[1, 2, 3, 4, 5], 7),
        };
        let mut group_size = [0, 1, 2].map(|axis| if axis < axes { random.pick(sizes) } else { 1 });
        if features.tiles && !random.one_in(3) {
            let side = random.pick(&[4, 8, 8, 16]);
            group_size = [side, side, 1];
        }
        if axes == 1 && random.one_in(40) {
            group_size[0] = abilities.group_threads.min(1024);
        }
        let mut threads = [0, 1, 2].map(|axis| {
            if axis < axes {
                random.within(1..=most_threads)
            } else {
                1
            }
        });
        if random.one_in(12) {
            threads[random.below(axes) as usize] *= 7;
        }
        if features.is_wide {
            threads = [random.within(128..=140), random.within(32..=36), 1];
        }
        let is_indirect = random.one_in(8);
        if is_indirect || random.one_in(if features.tiles { 2 } else { 3 }) {
            threads = [0, 1, 2].map(|axis| threads[axis].next_multiple_of(group_size[axis]));
        }
        // Groups are merged only where their number allows it.
        if (features.barriers || features.subgroups) && random.one_in(2) {
            for axis in 0..axes.min(2) as usize {
                let box_size = group_size[axis] * random.pick(&[2, 4, 4]);
                threads[axis] = threads[axis].next_multiple_of(box_size);
            }
        }
        let mut grid = Grid::of_threads(threads);
        if !is_indirect && random.one_in(8) {
            grid.start = threads.map(|count| random.below(count));
            grid.end = [0, 1, 2].map(|axis| random.within(grid.start[axis] + 1..=threads[axis]));
        }
        let numbering = match (
            features.barriers && random.one_in(2),
            axes == 1 || features.repeats,
        ) {
            (true, _) => Numbering::ByGroups,
            (false, true) => Numbering::AlongX,
            (false, false) => Numbering::ByRows {
                is_literal: random.one_in(2),
            },
        };
        Self {
            group_size,
            grid,
            is_indirect,
            numbering,
        }
    }

    pub fn group_threads(&self) -> u32 {
        self.group_size.iter().product()
    }

    /// One more than the greatest [number](Self::thread_number) that a thread can have.
    pub fn thread_count(&self) -> u32 {
        let padded = |axis: usize| self.grid.threads[axis].next_multiple_of(self.group_size[axis]);
        match self.numbering {
            Numbering::AlongX => self.grid.threads[0],
            Numbering::ByRows { .. } => self.grid.threads.iter().product(),
            Numbering::ByGroups => (0..3).map(padded).product(),
        }
    }

    pub fn thread_number(&self, builder: &mut Builder) -> Value {
        match self.numbering {
            Numbering::AlongX => builder.input(Input::GlobalId(Axis::X)),
            Numbering::ByRows { is_literal } => {
                flatten(builder, Input::GlobalId, |builder, axis| match is_literal {
                    true => builder.constant(self.grid.threads[axis as usize]),
                    false => builder.input(Input::ThreadCount(axis)),
                })
            }
            Numbering::ByGroups => {
                let index = builder.input(Input::LocalIndex);
                self.number_in_group(builder, index)
            }
        }
    }

    pub fn has_neighbours(&self) -> bool {
        self.numbering == Numbering::ByGroups
    }

    /// The number of this group's thread with a local index, if threads [have neighbours](Self::has_neighbours).
    pub fn number_in_group(&self, builder: &mut Builder, index: Value) -> Value {
        let group = flatten(builder, Input::GroupId, |builder, axis| {
            builder.input(Input::GroupCount(axis))
        });
        let size = builder.constant(self.group_threads());
        builder.fma(group, size, index)
    }
}

fn flatten(
    builder: &mut Builder,
    id: fn(Axis) -> Input,
    size: impl Fn(&mut Builder, Axis) -> Value,
) -> Value {
    let z = builder.input(id(Axis::Z));
    [Axis::Y, Axis::X].into_iter().fold(z, |outer, axis| {
        let (size, id) = (size(builder, axis), builder.input(id(axis)));
        builder.fma(outer, size, id)
    })
}
