//! How a device fails.

use std::fmt;

use warpweft_ir::{Grid, SourceLocation};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// There is no such device here.
    #[error("{0}")]
    Unavailable(String),
    /// An allocation failed. The device still works.
    #[error("out of memory: the device has no room for {size} bytes")]
    OutOfMemory { size: u64 },
    /// The kernel or launch is past a limit, which the text names along with a device that has room.
    #[error("{0}")]
    Unsupported(String),
    /// The compiler refused the kernel.
    #[error(transparent)]
    Compile(#[from] warpweft_ir::Error),
    /// The driver failed, and the device may be lost.
    #[error("{0}")]
    Driver(String),
    /// The caller broke the [`Backend`](crate::Backend) contract.
    #[error("{0}")]
    Invalid(String),
    /// A launch on the host was stopped part of the way, by [`interruptible`](crate::interruptible).
    #[error("the launch was interrupted")]
    Interrupted,
    /// The checked device found bugs in a launch that it has run, so its results can still be read.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))]
    Findings(Vec<Finding>),
}

impl Error {
    /// For a grid that no plan can fold into a GPU's.
    pub fn too_many_groups(grid: &Grid) -> Self {
        let ([x, y, z], most) = (grid.threads, u32::MAX);
        Self::Unsupported(format!(
            "{x} x {y} x {z} threads make more groups than the {most} that one launch on a GPU can have"
        ))
    }

    pub fn foreign_handle() -> Self {
        Self::Invalid("a handle belongs to another device".into())
    }
}

/// A bug in a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub kind: FindingKind,
    /// What happened the first time, with the names and numbers involved.
    pub message: String,
    /// The places involved, each with what happened there.
    pub places: Vec<(SourceLocation, String)>,
    /// How often it happened at these places.
    pub count: u64,
}

/// The sorts of `Finding`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside a resource, an array or a window.
    OutOfBounds,
    /// Two threads touch the same memory with nothing to order them, and one writes.
    DataRace,
    /// Some live threads of a group reach a barrier that others pass by.
    DivergentBarrier,
    /// A value is used that was read from shared memory, or from a variable, that nothing had set.
    UninitialisedRead,
    /// Loops ran past `CheckOptions::step_budget`.
    StepBudget,
    /// An operation made a NaN out of numbers.
    Nan,
    /// An address is no multiple of the size of the scalar that is read or written there.
    Misaligned,
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::OutOfBounds => "out of bounds",
            Self::DataRace => "data race",
            Self::DivergentBarrier => "divergent barrier",
            Self::UninitialisedRead => "uninitialised read",
            Self::StepBudget => "step budget",
            Self::Nan => "NaN",
            Self::Misaligned => "misaligned access",
        })
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)?;
        if self.count > 1 {
            write!(f, " ({} times)", self.count)?;
        }
        for (place, what) in &self.places {
            write!(f, "\n  {place}: {what}")?;
            if let Some(text) = &place.text {
                write!(f, "\n    | {}", text.trim())?;
            }
        }
        Ok(())
    }
}
