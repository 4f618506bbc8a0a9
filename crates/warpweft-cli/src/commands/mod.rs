//! The subcommands that are small enough for one file each.

pub mod check;
pub mod demo;
pub mod devices;
pub mod emit;
pub mod list;
pub mod run;

use std::path::Path;

use anyhow::Result;

use crate::data::output;

/// Prints a result on standard output. A closed pipe is an error here, and not a panic.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    output::write_file(Path::new("-"), |output| Ok(writeln!(output, "{text}")?))
}
