//! How types lie in memory, and how places are read, written and taken apart.

mod access;
mod handles;
mod measure;
mod parts;

pub(super) use measure::Measure;
