//! CubeCL as a peer: the program in `peers/cubecl`, run once for each case.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::suite::Case;

/// The milliseconds of a launch, and its result.
pub fn run(program: &Path, case: &Case, inputs: &[Vec<u32>]) -> Result<(f64, Vec<u32>)> {
    let job = serde_json::json!({
        "name": case.name,
        "threads": case.threads,
        "group_size": case.group_size,
        "words": Vec::from_iter(inputs.iter().map(Vec::len)),
        "scalars": case.scalars(),
        "result": case.result(),
    });
    // Files, since a pipe moves gigabytes slowly.
    let (mut input, output) = (tempfile::NamedTempFile::new()?, tempfile::NamedTempFile::new()?);
    writeln!(input, "{job}")?;
    for words in inputs {
        input.write_all(bytemuck::cast_slice(words))?;
    }
    let status = Command::new(program)
        .stdin(input.reopen()?)
        .stdout(output.reopen()?)
        .status()
        .with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(status.success(), "it ended with {status}");
    let bytes = std::fs::read(output.path())?;
    let (time, result) = bytes.split_first_chunk().context("it wrote nothing")?;
    Ok((f64::from_le_bytes(*time), bytemuck::pod_collect_to_vec(result)))
}
