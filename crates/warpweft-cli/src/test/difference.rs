//! Pictures of where a texture differs from the expected one.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use image::ImageFormat;

use super::comparison::{Mismatch, worst};
use super::samples::Pair;
use crate::data::number::Storage;
use crate::data::pixels::Pixels;
use crate::data::{self, FileFormat, FileOptions, output};
use crate::job::Session;

/// The brightest that a texel which passes is drawn.
const BACKDROP: f64 = 96.0;

pub struct Differences {
    folder: PathBuf,
    written: HashSet<String>,
}

impl Differences {
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            written: HashSet::new(),
        }
    }

    /// Writes the slice with the worst texel, and says where. There is none for a buffer, or if the sizes differ.
    pub fn draw(
        &mut self,
        session: &Session,
        resource: &str,
        pair: &Pair,
        mismatch: &Mismatch,
    ) -> Result<Option<String>> {
        let (Some([size, _]), Some((worst, _))) = (pair.sizes, worst(mismatch.errors.iter().copied())) else {
            return Ok(None);
        };
        let slice = worst / (size[0] as usize * size[1] as usize);
        let job = session.job.job_files[0]
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy();
        let path = self.new_path(&format!("{job}-{resource}-{}", session.device.info().id()));
        std::fs::create_dir_all(&self.folder)
            .with_context(|| format!("cannot make {}", self.folder.display()))?;
        let options = FileOptions {
            flip_y: session.job.files.flip_y,
            ..FileOptions::default()
        };
        let (format, pixels) = (
            FileFormat::Picture(ImageFormat::Png),
            paint(pair, mismatch, size, slice),
        );
        output::write_file(&path, |file| {
            data::write_texture(file, format, pixels, 2, options)
        })?;
        let part = if size[2] > 1 {
            format!(", for slice {slice}")
        } else {
            String::new()
        };
        Ok(Some(format!("{}{part}", path.display())))
    }

    fn new_path(&mut self, name: &str) -> PathBuf {
        let stem = name.replace(|it: char| !it.is_alphanumeric() && it != '-', "_");
        let mut names = std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
        let name = names
            .find(|name| self.written.insert(name.to_lowercase()))
            .unwrap_or_default();
        self.folder.join(format!("{name}.diff.png"))
    }
}

/// Texels that differ go from red to yellow for the worst, or are magenta if not finite. The rest show the expected
/// texture, in dim grey.
fn paint(pair: &Pair, mismatch: &Mismatch, [width, height, _]: [u32; 3], slice: usize) -> Pixels {
    let area = width as usize * height as usize;
    let colours = &pair.element.members[..pair.element.members.len().min(3)];
    let brightness = |texel: &[u8]| {
        colours
            .iter()
            .map(|it| it.storage.load(&texel[it.offset..]).to_f64().abs())
            .sum()
    };
    let texels = pair
        .expected
        .chunks_exact(pair.element.size)
        .skip(slice * area)
        .take(area);
    let backdrop: Vec<f64> = texels.map(brightness).collect();
    let brightest = greatest(backdrop.iter().copied());
    let mut pixels: Vec<_> = backdrop
        .iter()
        .map(|it| [(it / brightest * BACKDROP).min(BACKDROP) as u8; 3])
        .collect();

    let worst = greatest(mismatch.errors.iter().map(|&(_, error)| error));
    for &(index, error) in mismatch.errors.iter().filter(|(index, _)| index / area == slice) {
        pixels[index % area] = match error.is_finite() {
            true => [255, (error / worst * 255.0) as u8, 0],
            false => [255, 0, 255],
        };
    }
    Pixels {
        size: [width, height, 1],
        channels: 3,
        storage: Storage::U8,
        bytes: pixels.into_flattened(),
    }
}

fn greatest(numbers: impl Iterator<Item = f64>) -> f64 {
    numbers
        .filter(|it| it.is_finite())
        .fold(f64::MIN_POSITIVE, f64::max)
}
