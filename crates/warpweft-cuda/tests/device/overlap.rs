//! A kernel starts while the one before it runs, so its machine code must touch no memory before it waits.

use std::path::Path;
use std::process::Command;

use warpweft_ir::{Address, Scalar};

use crate::harness::Draft;

/// The instructions that reach a buffer. `LDC` reads the kernel's own parameters.
const ACCESSES: [&str; 7] = ["LD", "LDG", "ST", "STG", "ATOM", "ATOMG", "REDG"];

/// What `griddepcontrol.wait` becomes.
const WAIT: &str = "ACQBULK";

#[test]
fn no_access_is_scheduled_above_the_wait() {
    // A table and a large uniform are read with no guard, at addresses that are known from the start.
    for source in ["buffer", "table", "uniform"] {
        let mut d = Draft::new(64);
        let start = match source {
            "buffer" => d.input.clone(),
            "table" => Address::start_of(d.b.table("table", Vec::from_iter(0..=255))),
            _ => Address::start_of(d.b.uniform("uniform", 0, 6000)),
        };
        let first = d.b.load(&start, Scalar::U32, 1)[0];
        d.report("first", first);
        let element = d.b.element(&start, d.id, 4, None);
        let own = d.b.load(&element, Scalar::U32, 1)[0];
        d.report("own", own);

        for text in d.finish(4, &[0; 750]).direct_and_indirect_ptx() {
            assert!(text.contains("ld.global.nc"), "{text}");
            for architecture in ["sm_90", "sm_100", "sm_120"] {
                let Some(code) = machine_code(&text, architecture) else {
                    return;
                };
                let first = operations(&code).find(|name| *name == WAIT || ACCESSES.contains(name));
                assert_eq!(first, Some(WAIT), "{source} on {architecture}:\n{code}");
                assert!(operations(&code).any(|name| name == "LDG"), "{code}");
            }
        }
    }
}

/// The name of each instruction in a listing, without its guard and its modifiers.
fn operations(listing: &str) -> impl Iterator<Item = &str> {
    listing.lines().filter_map(|line| {
        let mut words = line.split_once("*/")?.1.split_whitespace();
        words.find(|word| !word.starts_with('@'))?.split('.').next()
    })
}

/// None without NVIDIA's tools, which CI has.
fn machine_code(text: &str, architecture: &str) -> Option<String> {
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
