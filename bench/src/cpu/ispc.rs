//! The ISPC ports: one shared library for each target, with and without fused multiply-adds.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use libloading::Library;
use rayon::prelude::*;

use crate::suite::Case;

const SOURCES: [(&str, &str); 6] = [
    ("prelude.isph", include_str!("../../peers/ispc/prelude.isph")),
    ("applied.isph", include_str!("../../peers/ispc/applied.isph")),
    ("ordinary.isph", include_str!("../../peers/ispc/ordinary.isph")),
    ("set_aside.isph", include_str!("../../peers/ispc/set_aside.isph")),
    ("tutorials.isph", include_str!("../../peers/ispc/tutorials.isph")),
    ("suite.ispc", include_str!("../../peers/ispc/suite.ispc")),
];
const TARGETS: [&str; 4] = ["avx2-i32x8", "avx2-i32x16", "avx512skx-i32x8", "avx512skx-i32x16"];

/// `Call` of the prelude.
#[repr(C)]
struct Call {
    resources: [usize; 8],
    scalars: [u32; 8],
    threads: [u32; 3],
    cores: u32,
}

pub struct Build {
    library: Library,
    pub fuses: bool,
}

/// Loads the builds that this processor runs from `folder`, after making any that it lacks.
pub fn load(folder: &Path) -> Result<Vec<Build>> {
    let mut builds = Vec::new();
    for (target, fuses) in TARGETS
        .into_iter()
        .flat_map(|target| [(target, true), (target, false)])
    {
        let path = folder.join(format!("{target}{}.so", if fuses { "" } else { "-unfused" }));
        if !path.exists() {
            compile(target, fuses, &path)?;
        }
        if target.starts_with("avx2") || has_avx512() {
            // SAFETY: the library is the suite's own, and has no initialisers.
            let library = unsafe { Library::new(&path.canonicalize()?) }?;
            builds.push(Build { library, fuses });
        }
    }
    Ok(builds)
}

pub fn has_avx512() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512vl");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

fn compile(target: &str, fuses: bool, library: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (name, text) in SOURCES {
        std::fs::write(folder.path().join(name), text)?;
    }
    let object = folder.path().join("suite.o");
    let mut ispc = Command::new("ispc");
    ispc.args(["-O3", "--pic", "--wno-perf", &format!("--target={target}")]);
    ispc.args((!fuses).then_some("--opt=disable-fma"));
    ispc.arg(folder.path().join("suite.ispc")).arg("-o").arg(&object);
    let mut linker = Command::new("cc");
    linker.arg("-shared").arg(&object).arg("-o").arg(library);
    for mut command in [ispc, linker] {
        let program = command.get_program().display().to_string();
        let status = command
            .status()
            .with_context(|| format!("cannot run `{program}`: is it on the PATH?"))?;
        ensure!(status.success(), "`{program}` failed for {target}");
    }
    Ok(())
}

impl Build {
    pub fn has_port_of(&self, case: &Case) -> bool {
        // SAFETY: the symbol is not used.
        unsafe { self.library.get::<*const ()>(case.name.as_bytes()) }.is_ok()
    }

    /// Runs a case's port on the current `rayon` pool.
    pub fn run(&self, case: &Case, resources: &mut [&mut [u32]]) -> Result<()> {
        // SAFETY: every port has this signature.
        let port = *unsafe {
            self.library
                .get::<unsafe extern "C" fn(&Call, u32, u32)>(case.name.as_bytes())
        }?;
        let scalars = case.scalars();
        let call = Call {
            resources: std::array::from_fn(|place| {
                resources
                    .get_mut(place)
                    .map_or(0, |words| words.as_mut_ptr() as usize)
            }),
            scalars: std::array::from_fn(|place| scalars.get(place).copied().unwrap_or(0)),
            threads: case.threads,
            cores: rayon::current_num_threads() as u32,
        };
        let pieces = match case.threads {
            [count, 1, 1] => count.div_ceil(256),
            [_, height, depth] => height * depth,
        };
        let share = pieces.div_ceil(16 * call.cores);
        (0..pieces.div_ceil(share))
            .into_par_iter()
            .with_max_len(1)
            .for_each(|task| {
                // SAFETY: the resources have the case's sizes, and pieces write disjoint parts of them.
                unsafe { port(&call, task * share, pieces.min((task + 1) * share)) }
            });
        Ok(())
    }
}
