//! The CUDA ports, and NVIDIA's two compilers for them.

use std::ffi::CString;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cudarc::nvrtc::{result as nvrtc, sys};

/// The port of a kernel that does nothing.
pub const EMPTY: &str = include_str!("../../peers/cuda/empty.cu");

fn source(port: &str) -> String {
    [include_str!("../../peers/cuda/prelude.cuh"), port].concat()
}

fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command
        .output()
        .with_context(|| format!("cannot run {program}"))?;
    ensure!(
        output.status.success(),
        "{program} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

pub fn version() -> Result<String> {
    let text = output_of(Command::new("nvcc").arg("--version"))?;
    let release = text
        .split("release ")
        .nth(1)
        .and_then(|rest| rest.split(',').next());
    Ok(format!("nvcc {}", release.context("nvcc gave no version")?))
}

/// Machine code for a port and its variants.
pub fn build(port: &str, architecture: u32, flags: &[&str]) -> Result<Vec<u8>> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("port.cu"), source(port))?;
    let mut command = Command::new("nvcc");
    command
        .current_dir(&folder)
        .arg(format!("-arch=sm_{architecture}"))
        .args(flags);
    output_of(command.args(["-O3", "-DVARIANTS", "-cubin", "port.cu"]))?;
    Ok(std::fs::read(folder.path().join("port.cubin"))?)
}

/// What a whole program prints.
pub fn build_and_run(text: &str, architecture: u32, libraries: &[&str]) -> Result<String> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("peer.cu"), text)?;
    let mut command = Command::new("nvcc");
    command
        .current_dir(&folder)
        .arg(format!("-arch=sm_{architecture}"));
    output_of(command.args(["-O3", "peer.cu", "-o", "peer"]).args(libraries))?;
    output_of(&mut Command::new(folder.path().join("peer")))
}

/// Machine code for a port alone, from the run-time compiler.
pub fn build_at_run_time(port: &str, architecture: u32) -> Result<Vec<u8>> {
    // SAFETY: this loads NVIDIA's library, whose initialisers are harmless.
    let is_present = unsafe { sys::is_culib_present() };
    ensure!(is_present, "libnvrtc is not on the library path");
    let text = CString::new(source(port))?;
    let program = nvrtc::create_program(&text, None)?;
    // SAFETY: the program is alive until the last call, and `code` has the size that the library asks for.
    unsafe {
        nvrtc::compile_program(program, &[format!("-arch=sm_{architecture}")])?;
        let mut size = 0;
        sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
        let mut code = vec![0u8; size];
        sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast()).result()?;
        nvrtc::destroy_program(program)?;
        Ok(code)
    }
}
