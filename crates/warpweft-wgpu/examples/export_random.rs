//! Writes random programs as HLSL and WGSL, for `conformance/judges` to compile.
//!
//!     export_random FOLDER FIRST_SEED COUNT

use std::error::Error;
use std::path::Path;

use warpweft_checked::Options;
use warpweft_differential::{Abilities, generate};
use warpweft_wgpu::{Language, export};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [folder, first, count] = &arguments[..] else {
        return Err("usage: export_random FOLDER FIRST_SEED COUNT".into());
    };
    std::fs::create_dir_all(folder)?;
    let abilities = Abilities::of(warpweft_checked::open(Options::unchecked()).info());
    for seed in (first.parse()?..).take(count.parse()?) {
        let case = generate(seed, abilities);
        for (language, extension) in [(Language::Hlsl, "hlsl"), (Language::Wgsl, "wgsl")] {
            match export(&case.kernel, &case.specialisation(), language) {
                Ok(text) => std::fs::write(Path::new(folder).join(format!("{seed}.{extension}")), text)?,
                Err(warpweft_backend::Error::Unsupported(_)) => {}
                Err(error) => return Err(format!("seed {seed}: {error}").into()),
            }
        }
    }
    Ok(())
}
