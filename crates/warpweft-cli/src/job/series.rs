//! Paths with numbers in them, such as `pass{Pass}.npy` and `mip{level}.png`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

/// The part of a texture that one file of a series holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Piece {
    pub level: u32,
    /// A layer, a face or a slice. None for all of them.
    pub layer: Option<u32>,
}

pub const LEVEL: &str = "level";
pub const LAYER: &str = "layer";

/// Replaces each `{FIELD}` that has a number. `{FIELD:03}` pads it with zeros.
pub fn fill(template: &str, mut number_of: impl FnMut(&str) -> Result<Option<u64>>) -> Result<String> {
    let (mut filled, mut rest) = (String::new(), template);
    while let Some((before, after)) = rest.split_once('{')
        && let Some((inside, after)) = after.split_once('}')
    {
        let padded = inside
            .rsplit_once(':')
            .and_then(|(field, width)| Some((field, width.parse::<u8>().ok()?)));
        let (field, width) = padded.unwrap_or((inside, 0));
        filled += &match number_of(field)? {
            Some(number) => format!("{before}{number:0width$}", width = width.into()),
            None => format!("{before}{{{inside}}}"),
        };
        rest = after;
    }
    Ok(filled + rest)
}

/// The path with a number for one of its fields, if it has that field.
pub fn numbered(path: &Path, field: &str, number: u32) -> Option<PathBuf> {
    let template = path.to_str()?;
    let filled = fill(template, |own| Ok((own == field).then_some(number.into()))).ok()?;
    (filled != template).then(|| filled.into())
}

pub fn has_field(path: &Path, field: &str) -> bool {
    numbered(path, field, 0).is_some()
}

/// For each level that there are files for, the files of its layers. The first level is always listed.
pub fn existing(layers: &[PathBuf]) -> Vec<Vec<PathBuf>> {
    let of_level = |level| {
        let paths = layers
            .iter()
            .map(|path| numbered(path, LEVEL, level).unwrap_or_else(|| path.clone()));
        paths.flat_map(existing_layers).collect::<Vec<_>>()
    };
    let has_levels = layers.iter().any(|path| has_field(path, LEVEL));
    let smaller = (1..)
        .map(of_level)
        .take_while(|files| has_levels && files.iter().any(|file| file.exists()));
    // No texture has more levels than a size has bits.
    std::iter::once(of_level(0))
        .chain(smaller)
        .take(u32::BITS as usize)
        .collect()
}

/// Fails if a series of layers or levels goes on after a file that is missing.
pub fn require_whole(path: &Path) -> Result<()> {
    /// No texture has more layers.
    const LAST: u32 = 2048;
    let first_level = numbered(path, LEVEL, 0).unwrap_or(path.to_owned());
    let first_layer = existing_layers(first_level.clone()).swap_remove(0);
    let layer = u32::from(numbered(&first_level, LAYER, 1) == Some(first_layer));
    let of_layer = numbered(path, LAYER, layer).unwrap_or(path.to_owned());
    for (series, field, numbers) in [(first_level, LAYER, layer..LAST), (of_layer, LEVEL, 0..u32::BITS)] {
        let files = numbers.map_while(|number| numbered(&series, field, number));
        let mut rest = files.skip_while(|file| file.exists());
        if let (Some(missing), Some(later)) = (rest.next(), rest.find(|file| file.exists())) {
            bail!(
                "there is no {}, though there is {}",
                missing.display(),
                later.display()
            );
        }
    }
    Ok(())
}

/// Layers count from 0, or from 1 if there is no file for 0.
fn existing_layers(path: PathBuf) -> Vec<PathBuf> {
    let from =
        |first| (first..).map_while(|layer| numbered(&path, LAYER, layer).filter(|file| file.exists()));
    let found = [0, 1]
        .into_iter()
        .map(|first| from(first).collect::<Vec<_>>())
        .find(|files| !files.is_empty());
    found.unwrap_or_else(|| vec![numbered(&path, LAYER, 0).unwrap_or(path)])
}
