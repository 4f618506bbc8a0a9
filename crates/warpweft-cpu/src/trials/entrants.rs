//! The ways of running a kernel that each round tries.

use std::sync::Arc;

use warpweft_backend::Result;
use warpweft_ir::Optimised;
use warpweft_ir::passes::schedule::{can_merge, merge, widen};
use warpweft_ir::passes::{FixedSizes, Measure};

use crate::form::Form;
use crate::gang::Shape;
use crate::launch::Call;

/// The most threads or groups along one side of a box.
pub(super) const LONGEST_SIDE: u32 = 8;

const ONE: [u32; 3] = [1; 3];

/// Gangs lie along x, so a box has its copies across that.
const BOXES: [[u32; 3]; 5] = [[1, 2, 1], [1, 4, 1], [1, 8, 1], [1, 1, 4], [1, 1, 8]];

/// The most instructions that merging may make of a kernel, or with [`LONGEST_SIDE`] copies a quarter of that.
const MERGED_SIZE: usize = 5000;

#[derive(Clone)]
pub struct Entrant {
    pub form: Arc<Form>,
    pub shape: Shape,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Round {
    /// Gangs of other widths, and one core.
    Shapes,
    /// The kernel again, for the sizes that have stayed the same, and with neighbouring accesses joined.
    Sizes,
    /// That, with a box of threads or groups in each.
    Boxes,
    /// The shapes again, if the code has changed.
    Reshapes,
}

impl Round {
    pub const FIRST: Self = Self::Shapes;

    pub fn next(self) -> Option<Self> {
        match self {
            Self::Shapes => Some(Self::Sizes),
            Self::Sizes => Some(Self::Boxes),
            Self::Boxes => Some(Self::Reshapes),
            Self::Reshapes => None,
        }
    }

    /// About how many times as long as the first compile those for it and the rounds before it take.
    pub fn compiles(self) -> u32 {
        match self {
            Self::Shapes => 2,
            Self::Sizes => 4,
            Self::Boxes => 20,
            Self::Reshapes => 28,
        }
    }

    /// The `leader`, and then its rivals, compiled. One that cannot be is left out.
    pub fn entrants(self, call: &Call<'_>, leader: &Entrant, sizes: &FixedSizes) -> Vec<Entrant> {
        let mut entrants = match self {
            Self::Reshapes if Arc::ptr_eq(&leader.form, &call.program.general) => Vec::new(),
            Self::Shapes | Self::Reshapes => reshaped(call, leader),
            Self::Sizes => reformed(call, leader, sizes, |_| vec![ONE]),
            Self::Boxes if call.program.may_merge() => {
                reformed(call, leader, sizes, |kernel| boxes(call, kernel))
            }
            Self::Boxes => Vec::new(),
        };
        entrants.retain(|entrant| entrant.can_run(call));
        entrants.insert(0, leader.clone());
        entrants
    }
}

/// Those that suit a kernel and its grid.
fn boxes(call: &Call<'_>, kernel: &Optimised) -> Vec<[u32; 3]> {
    let extents = call.grid().extents();
    let fits = |copies: &[u32; 3]| {
        let count: u32 = copies.iter().product();
        let limit = if count < LONGEST_SIDE {
            MERGED_SIZE
        } else {
            MERGED_SIZE / 4
        };
        kernel.body.size() * count as usize <= limit
            && (0..3).all(|axis| extents[axis].is_multiple_of(copies[axis]))
            // Otherwise slabs are not cut to suit boxes.
            && call.program.may_merge()
            && can_merge(kernel, *copies)
    };
    BOXES.into_iter().filter(fits).collect()
}

/// The kernel for these sizes, with each box that `choose` gives for it.
fn reformed(
    call: &Call<'_>,
    leader: &Entrant,
    sizes: &FixedSizes,
    choose: impl FnOnce(&Optimised) -> Vec<[u32; 3]>,
) -> Vec<Entrant> {
    let Ok(kernel) = call.program.optimised_for(sizes) else {
        return Vec::new();
    };
    let entrant = |copies| -> Result<_> {
        let (kernel, shape) = match copies {
            ONE => (kernel.clone(), leader.shape),
            // The copies take the registers that a wider gang would.
            _ => (merge(&kernel, copies)?, call.guess().shape),
        };
        let form = Form::new(widen(kernel)?, call.program.instructions)?;
        Ok(Entrant {
            form: Arc::new(form.given(sizes.clone(), copies)),
            shape: Shape {
                is_alone: leader.shape.is_alone,
                ..shape
            },
        })
    };
    choose(&kernel).into_iter().flat_map(entrant).collect()
}

fn reshaped(call: &Call<'_>, leader: &Entrant) -> Vec<Entrant> {
    let shapes = leader.form.planner.shapes(leader.shape, call.cores());
    let entrant = |shape: Shape| Entrant {
        form: leader.form.clone(),
        shape,
    };
    shapes
        .into_iter()
        .filter(|&shape| shape != leader.shape)
        .map(entrant)
        .collect()
}

impl Entrant {
    fn can_run(&self, call: &Call<'_>) -> bool {
        self.form.suits(call) && call.compiled(self, call.grid()).is_ok()
    }

    /// The one that `number` picks of all that the rounds could come to.
    pub fn any(call: &Call<'_>, number: u64) -> Self {
        let [for_form, for_box, for_shape, ..] = number.to_be_bytes().map(usize::from);
        let choose = |kernel: &Optimised| {
            let all = [vec![ONE], boxes(call, kernel)].concat();
            vec![all[for_box % all.len()]]
        };
        let other =
            (for_form % 4 != 0).then(|| reformed(call, &call.guess(), &call.all_sizes(), choose).pop());
        let entrant = other.flatten().unwrap_or_else(|| call.guess());
        let all = [reshaped(call, &entrant), vec![entrant]].concat();
        let entrant = all[for_shape % all.len()].clone();
        if entrant.can_run(call) {
            entrant
        } else {
            call.guess()
        }
    }
}
