//! Writes a module for each fenced `rust` block, named after its page and line, with the block as its docs.
//!
//! A block with no `main` may use `?`. It is run unless it is marked `no_run` or `compile_fail`.

use std::error::Error;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

/// Its blocks need MPI, so `warpweft-mpi` compiles them.
const MPI_PAGE: &str = "mpi.md";

fn main() -> Result<(), Box<dyn Error>> {
    let output = PathBuf::from(std::env::var("OUT_DIR")?).join("blocks.rs");
    // `cargo package --workspace` builds a copy of this crate, which has no manual beside it.
    if Path::new("Cargo.toml.orig").exists() {
        return Ok(fs::write(output, "")?);
    }

    let root = Path::new("../..");
    let (readme, docs) = (root.join("README.md"), root.join("docs"));
    println!(
        "cargo::rerun-if-changed={}\ncargo::rerun-if-changed={}",
        readme.display(),
        docs.display()
    );

    let mut pages = vec![readme];
    for entry in fs::read_dir(docs)? {
        pages.push(entry?.path());
    }
    pages.retain(|page| {
        page.is_file() && page.extension().is_some_and(|it| it == "md") && !page.ends_with(MPI_PAGE)
    });
    pages.sort();

    let mut modules = String::new();
    for page in pages {
        let stem = page
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let name = stem.replace(|character: char| !character.is_alphanumeric(), "_");
        for (line, block) in rust_blocks(&fs::read_to_string(&page)?) {
            writeln!(modules, "#[doc = {block:?}]\nmod {name}_line_{line} {{}}")?;
        }
    }
    Ok(fs::write(output, modules)?)
}

/// Each block with its fences, and the line on which it starts.
fn rust_blocks(page: &str) -> Vec<(usize, String)> {
    let (mut lines, mut blocks) = (page.lines().zip(1..), Vec::new());
    while let Some((line, number)) = lines.next() {
        let Some(tags) = line.trim_start().strip_prefix("```") else {
            continue;
        };
        let body = lines
            .by_ref()
            .map(|(line, _)| line)
            .take_while(|line| !line.trim_start().starts_with("```"));
        let mut code = body.collect::<Vec<_>>().join("\n");
        if tags.starts_with("rust") {
            assert!(
                !tags.contains("ignore"),
                "every Rust block is compiled: mark the one on line {number} `no_run`"
            );
            if !code.contains("fn main(") && !code.ends_with("(())") {
                code += "\nOk::<(), Box<dyn std::error::Error>>(())";
            }
            blocks.push((number, format!("```{tags}\n{code}\n```")));
        }
    }
    blocks
}
