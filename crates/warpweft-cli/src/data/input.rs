//! Reads input files, and remembers what the outputs must know of them.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use warpweft::Format;

use super::element::{Element, Raw};
use super::mesh::Mesh;
use super::npy::Archive;
use super::number::Storage;
use super::output::{self, FileId};
use super::table::Table;
use super::texture::{self, Wanted};
use super::{FileFormat, FileOptions, InputFile, json, npy, oriented, picture, text};
use crate::report;

/// How the text starts that a clone has in place of a large file, until that is fetched.
const LFS_POINTER: &[u8] = b"version https://git-lfs.github.com/spec/";

/// What a reader has to say of a file, apart from its values.
#[derive(Debug, Default)]
pub struct Notes {
    pub warnings: Vec<String>,
    /// What else the file holds, in words.
    pub left_out: Option<String>,
    /// Whether it is read for a texture, whose table cannot be updated cell by cell.
    pub is_for_texels: bool,
    pub is_16_bit_picture: bool,
    pub drops_channels: bool,
    /// The type of an array whose bytes were taken as they are.
    pub raw_item: Option<Element>,
}

impl Notes {
    pub fn warn(&mut self, warning: String) {
        const MOST: usize = 20;
        if self.warnings.len() < MOST && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// The first level of a texture, as the device stores it.
pub struct Texels {
    pub size: [u32; 3],
    pub format: Format,
    pub bytes: Vec<u8>,
}

impl Texels {
    pub fn row(format: Format, bytes: Vec<u8>) -> Result<Self> {
        let width = u32::try_from(bytes.len() / format.size() as usize).context("it is too long")?;
        Ok(Self {
            size: [width, 1, 1],
            format,
            bytes,
        })
    }
}

/// The input files of a job.
pub struct Inputs {
    pub options: FileOptions,
    pub has_16_bit_picture: bool,
    /// Whether a file had channels that its texture lacks.
    pub dropped_channels: bool,
    /// The type of the latest file, if it was an array whose bytes were taken as they are.
    pub raw_item: Option<Element>,
    left_out: HashMap<FileId, String>,
    substitute: Option<Vec<u8>>,
}

impl Inputs {
    pub fn new(options: FileOptions) -> Self {
        Self {
            options,
            has_16_bit_picture: false,
            dropped_channels: false,
            raw_item: None,
            left_out: HashMap::new(),
            substitute: None,
        }
    }

    /// Makes the next read take these bytes, in place of its file's.
    pub fn substitute(&mut self, bytes: Vec<u8>) {
        self.substitute = Some(bytes);
    }

    /// What a file holds apart from what was read, and replacing it would lose.
    pub fn left_out_of(&self, file: &FileId) -> Option<&str> {
        self.left_out.get(file).map(String::as_str)
    }

    /// Reads a buffer's elements. `-` is a table on standard input.
    pub fn read_buffer(&mut self, input: &InputFile, element: &Element, resource: &str) -> Result<Vec<u8>> {
        let path = &input.path;
        let (format, options) = (FileFormat::of_buffer(path)?, self.options);
        if input.is_raw && !matches!(format, FileFormat::Npy | FileFormat::Npz | FileFormat::Bytes) {
            bail!(
                "`:raw` is for the bytes of an array, and {} is none",
                path.display()
            );
        }
        let (part, raw) = (
            input.part.as_deref(),
            if input.is_raw { Raw::Always } else { element.raw },
        );
        let element = &Element {
            raw,
            ..element.clone()
        };
        self.read(path, |file, notes| match format {
            FileFormat::Npz => Archive::open(file)?.read_buffer(part, element, resource, notes),
            FileFormat::Mesh(format) => Mesh::parse(file, format)?.read_buffer(part, element, resource),
            _ => decode_buffer(file, format, element, resource, options, notes),
        })
    }

    /// Reads a texture's texels. A single row of them may be in any file that holds a buffer.
    pub fn read_texture(&mut self, input: &InputFile, wanted: Wanted, resource: &str) -> Result<Texels> {
        let path = &input.path;
        let (format, options) = (FileFormat::of_texture(path, wanted.axes)?, self.options);
        match (format, wanted.axes) {
            (_, 1) if input.is_raw || format == FileFormat::Bytes => {
                let format = wanted.row_of(Vec::new())?.format;
                let mut texel = Element::packed(Storage::U8, format.size() as usize);
                texel.name = format.to_string();
                return Texels::row(format, self.read_buffer(input, &texel, resource)?);
            }
            _ if input.is_raw => bail!("`:raw` is for a buffer or a 1D texture"),
            (FileFormat::Npy | FileFormat::Npz | FileFormat::Picture(_), _) => {}
            (FileFormat::Table(_), 1) => {
                return wanted.row_of(self.read(path, |file, notes| {
                    notes.is_for_texels = true;
                    decode_buffer(file, format, &wanted.texel(), resource, options, notes)
                })?);
            }
            (_, 1) => return wanted.row_of(self.read_buffer(input, &wanted.texel(), resource)?),
            _ => bail!(
                "{} does not say how large the texture is: use .png, .jpg, .exr or .npy",
                path.display()
            ),
        }
        self.read(path, |file, notes| match format {
            FileFormat::Npz => Archive::open(file)?.read(input.part.as_deref(), resource, |file| {
                decode_texture(file, FileFormat::Npy, wanted, options, notes)
            }),
            _ => decode_texture(file, format, wanted, options, notes),
        })
    }

    fn read<T>(&mut self, path: &Path, decode: impl FnOnce(Vec<u8>, &mut Notes) -> Result<T>) -> Result<T> {
        let mut notes = Notes::default();
        let decoded = decode(
            self.substitute.take().map_or_else(|| read_file(path), Ok)?,
            &mut notes,
        );
        for warning in notes.warnings {
            report::warn(format_args!("{}: {warning}", path.display()));
        }
        self.raw_item = notes.raw_item;
        self.dropped_channels |= notes.drops_channels;
        self.has_16_bit_picture |= notes.is_16_bit_picture;
        self.left_out
            .extend(notes.left_out.map(|rest| (FileId::of(path), rest)));
        decoded.with_context(|| path.display().to_string())
    }
}

fn read_file(path: &Path) -> Result<Vec<u8>> {
    let mut piped = Vec::new();
    let bytes = match output::is_stdout(path) {
        true => std::io::copy(&mut std::io::stdin(), &mut piped).map(|_| piped),
        false => std::fs::read(path),
    };
    let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
    if bytes.starts_with(LFS_POINTER) {
        bail!(
            "{} is a Git LFS pointer, not the data: run `git lfs pull`",
            path.display()
        );
    }
    Ok(bytes)
}

pub(super) fn decode_buffer(
    file: Vec<u8>,
    format: FileFormat,
    element: &Element,
    resource: &str,
    options: FileOptions,
    notes: &mut Notes,
) -> Result<Vec<u8>> {
    match format {
        FileFormat::Npy => npy::read_buffer(file, element, notes),
        FileFormat::Json => json::read(text::content(&text::decode(file)), element, resource, notes),
        FileFormat::Table(_) => {
            // Only UTF-8 is written again as it was.
            let is_utf8 = str::from_utf8(&file).is_ok();
            let text = text::decode(file);
            let table = Table::parse(&text, element, resource, options, notes)?;
            if (!is_utf8 || notes.is_for_texels) && notes.left_out.is_none() && table.has_words() {
                notes.left_out = Some("its header or comments".to_owned());
            }
            table.read()
        }
        _ => element.whole_elements(file),
    }
}

pub(super) fn decode_texture(
    file: Vec<u8>,
    format: FileFormat,
    wanted: Wanted,
    options: FileOptions,
    notes: &mut Notes,
) -> Result<Texels> {
    let is_picture = format != FileFormat::Npy;
    let pixels = match is_picture {
        true => oriented(picture::read(&file, wanted, notes)?, options),
        false => npy::read_texture(file, wanted.axes)?,
    };
    let (size, format) = (pixels.size, wanted.format_for(&pixels, is_picture)?);
    notes.is_16_bit_picture = is_picture && pixels.storage == Storage::U16;
    let kept = format.channels() as usize;
    if kept < pixels.channels && (!is_picture || pixels.holds_more_than(kept)) {
        notes.drops_channels = true;
        notes.left_out = Some("its other channels".to_owned());
    }
    Ok(Texels {
        size,
        format,
        bytes: texture::store(pixels, is_picture, format)?,
    })
}
