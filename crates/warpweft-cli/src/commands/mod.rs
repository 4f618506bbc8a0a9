//! The subcommands that are small enough for one file each.

pub mod demo;
pub mod devices;
pub mod emit;
pub mod list;
pub mod run;

use std::path::Path;

use anyhow::Result;

use crate::data::output;

/// Prints a result on standard output. Unlike `println!`, it survives a closed pipe, and shows escape codes
/// as text.
pub fn print(text: impl std::fmt::Display) -> Result<()> {
    let text = text.to_string();
    output::write_file(Path::new("-"), |output| {
        Ok(writeln!(output, "{}", warpweft::printable(&text))?)
    })
}
