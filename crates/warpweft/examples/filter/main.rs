//! Loads a picture, sharpens it with a Metal kernel in groups of 16 by 16 threads, and saves it.
//!
//! ```sh
//! cargo run --example filter -- photo.png sharpened.png
//! ```

use std::process::ExitCode;

use warpweft::{Device, Format, Grid, Shader};

const GROUP_SIDE: u32 = 16;

fn filter(input: &str, output: &str) -> warpweft::Result<()> {
    let device = Device::auto()?;
    let library = Shader::from_source("sharpen.metal", include_str!("sharpen.metal"))?;
    let sharpen = library.kernel("sharpen")?;

    let source = device.load_texture(input)?;
    let (width, height) = (source.width(), source.height());
    let result = device.texture_2d(width, height, Format::Rgba8)?;

    sharpen
        .set_texture(0, &source)?
        .set_texture(1, &result)?
        .set("amount", 1.5f32)?;
    let groups = (width.div_ceil(GROUP_SIDE), height.div_ceil(GROUP_SIDE));
    sharpen.dispatch(&device, Grid::groups(groups).group_size((GROUP_SIDE, GROUP_SIDE)))?;
    result.save(output)
}

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let outcome = match &arguments[..] {
        [input, output] => filter(input, output).map_err(|error| error.to_string()),
        _ => Err("usage: filter INPUT.png OUTPUT.png".to_owned()),
    };
    outcome
        .inspect_err(|message| eprintln!("{message}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
