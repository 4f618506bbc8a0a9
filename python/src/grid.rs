//! Which threads a launch runs.

use pyo3::prelude::*;

use crate::dtype::lengths_of;
use crate::error::refusal;

/// The threads of a launch, if plain numbers do not say enough.
///
/// `group_size` is for a kernel whose source fixes none.
#[pyclass(frozen, module = "warpweft")]
pub struct Grid {
    pub size: Size,
    pub group_size: Option<[u32; 3]>,
}

pub enum Size {
    Threads([u32; 3]),
    Groups([u32; 3]),
    Indirect { counts: Py<PyAny>, index: usize },
}

#[pymethods]
impl Grid {
    /// Exactly these threads: groups at the edges may be partial. Metal's `dispatchThreads`.
    #[staticmethod]
    #[pyo3(signature = (threads, group_size = None))]
    pub fn threads(threads: &Bound<'_, PyAny>, group_size: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        Self::new(Size::Threads(extent_of(threads, "a grid")?), group_size)
    }

    /// Whole groups. Unity's `Dispatch`, and Metal's `dispatchThreadgroups`.
    #[staticmethod]
    #[pyo3(signature = (groups, group_size = None))]
    fn groups(groups: &Bound<'_, PyAny>, group_size: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        Self::new(Size::Groups(extent_of(groups, "a number of groups")?), group_size)
    }

    /// As many groups as three 32-bit integers from `counts[index]` on say when the launch starts.
    ///
    /// `counts` is a buffer or an array. An earlier kernel can write it, and nothing is read back.
    #[staticmethod]
    #[pyo3(signature = (counts, index = 0, group_size = None))]
    fn indirect(counts: Py<PyAny>, index: usize, group_size: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        Self::new(Size::Indirect { counts, index }, group_size)
    }
}

impl Grid {
    fn new(size: Size, group_size: Option<&Bound<'_, PyAny>>) -> PyResult<Self> {
        let group_size = group_size
            .map(|size| extent_of(size, "a group size"))
            .transpose()?;
        Ok(Self { size, group_size })
    }

    /// `counts` stands on the device for those of an indirect grid.
    pub fn resolve(&self, counts: Option<&warpweft::Buffer<u8>>) -> warpweft::Result<warpweft::Grid> {
        let grid = match (&self.size, counts) {
            (Size::Threads(threads), _) => warpweft::Grid::threads(*threads),
            (Size::Groups(groups), _) => warpweft::Grid::groups(*groups),
            (Size::Indirect { index, .. }, Some(counts)) => {
                warpweft::Grid::indirect(&counts.cast::<u32>()?, *index)
            }
            (Size::Indirect { .. }, None) => {
                return Err(warpweft::Error::Internal("a grid has no counts".into()));
            }
        };
        Ok(match self.group_size {
            Some(size) => grid.group_size(size),
            None => grid,
        })
    }
}

fn extent_of(value: &Bound<'_, PyAny>, what: &str) -> PyResult<[u32; 3]> {
    match lengths_of(value, what)?[..] {
        [x] => Ok([x, 1, 1]),
        [x, y] => Ok([x, y, 1]),
        [x, y, z] => Ok([x, y, z]),
        ref other => Err(refusal(format!("{what} has 1, 2 or 3 axes, not {}", other.len()))),
    }
}
