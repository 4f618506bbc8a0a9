//! The machine code that NVIDIA's assembler makes of PTX.

use std::path::Path;
use std::process::Command;

/// The name of each instruction in a listing, without its guard and its modifiers.
pub fn operations(listing: &str) -> impl Iterator<Item = &str> {
    listing.lines().filter_map(|line| {
        let mut words = line.split_once("*/")?.1.split_whitespace();
        words.find(|word| !word.starts_with('@'))?.split('.').next()
    })
}

/// None without NVIDIA's tools, which CI has.
pub fn machine_code(text: &str, architecture: &str) -> Option<String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.ptx"), text).unwrap();
    output_of(
        "ptxas",
        &["-arch", architecture, "test.ptx", "-o", "test.cubin"],
        folder.path(),
    )?;
    output_of("nvdisasm", &["--print-code", "test.cubin"], folder.path())
}

fn output_of(tool: &str, arguments: &[&str], folder: &Path) -> Option<String> {
    let Ok(output) = Command::new(tool).args(arguments).current_dir(folder).output() else {
        let is_ci = std::env::var("CI").as_deref() == Ok("true");
        assert!(!is_ci, "there is no `{tool}` on the PATH");
        return None;
    };
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
