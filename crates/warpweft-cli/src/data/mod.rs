//! Data files: reading them into a kernel's own layout, and writing results out again.

pub mod element;
pub mod elements;
mod input;
mod input_file;
pub mod interrupt;
mod json;
mod mesh;
pub mod names;
mod npy;
pub mod number;
pub mod output;
pub mod picture;
pub mod pixels;
mod table;
#[cfg(test)]
mod tests;
pub mod text;
pub mod texture;

use std::io::Write;
use std::path::Path;

use anyhow::{Result, bail};
use image::ImageFormat;

use self::elements::Elements;
use self::input::Notes;
pub use self::input::{Inputs, Texels};
pub use self::input_file::InputFile;
use self::mesh::MeshFormat;
use self::pixels::Pixels;
pub use self::table::DecimalMark;
use self::table::Table;

/// The choices that a file cannot make for itself.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
#[command(next_help_heading = "File options")]
pub struct FileOptions {
    /// Treat a picture's last row as y = 0, as Unity does
    #[arg(long)]
    pub flip_y: bool,
    /// The decimal mark of tables, where their numbers do not show it
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// Whether a table's first row of 0,1,2... is a header, as pandas writes one
    #[arg(long, value_name = "BOOL")]
    pub numbered_header: Option<bool>,
    /// Whether a row of data may start with a label such as #1, which would otherwise be a comment
    #[arg(long, value_name = "BOOL")]
    pub hash_labels: Option<bool>,
    /// Pass over blank rows in a table of one column, where they may be missing values
    #[arg(long)]
    pub skip_blank_rows: bool,
    /// Write PNG files with 16 bits a channel, even if no input has them
    #[arg(long)]
    pub png16: bool,
}

/// What a file's extension says that it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Bytes,
    Npy,
    Npz,
    Mesh(MeshFormat),
    Json,
    /// The delimiter is for writing. Without one, columns are aligned with spaces.
    Table(Option<u8>),
    Picture(ImageFormat),
}

impl FileFormat {
    pub fn of(path: &Path) -> Result<Self> {
        if output::is_stdout(path) {
            return Ok(Self::Table(None));
        }
        let extension = path
            .extension()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        Ok(match extension.as_str() {
            "bin" => Self::Bytes,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "obj" => Self::Mesh(MeshFormat::Obj),
            "ply" => Self::Mesh(MeshFormat::Ply),
            "json" | "jsonl" => Self::Json,
            "csv" => Self::Table(Some(b',')),
            "tsv" => Self::Table(Some(b'\t')),
            "txt" => Self::Table(None),
            "png" => Self::Picture(ImageFormat::Png),
            "jpg" | "jpeg" => Self::Picture(ImageFormat::Jpeg),
            "exr" => Self::Picture(ImageFormat::OpenExr),
            _ => bail!(
                "the extension of {} names no format: expected .bin, .npy, .npz, .csv, .tsv, .txt, .json, .obj, .ply, .png, .jpg or .exr",
                path.display()
            ),
        })
    }

    /// Refuses a format that is only read.
    pub fn for_writing(self, path: &Path) -> Result<Self> {
        match self {
            Self::Npz | Self::Mesh(_) => bail!(
                "{} is of a format that is read, but not written: use .npy",
                path.display()
            ),
            format => Ok(format),
        }
    }

    /// The format of a file that holds a buffer.
    pub fn of_buffer(path: &Path) -> Result<Self> {
        match Self::of(path)? {
            Self::Picture(_) => bail!(
                "{} is a picture, which a buffer cannot hold: use .bin, .npy, .csv, .tsv, .txt or .json",
                path.display()
            ),
            format => Ok(format),
        }
    }

    /// The format of a file that holds a texture with this many axes.
    pub fn of_texture(path: &Path, axes: usize) -> Result<Self> {
        match Self::of(path)? {
            Self::Table(_) | Self::Json if axes > 1 && !output::is_stdout(path) => {
                bail!(
                    "{} is a table, which cannot hold a texture: use .png, .jpg, .exr or .npy",
                    path.display()
                )
            }
            format => Ok(format),
        }
    }
}

fn oriented(mut pixels: Pixels, options: FileOptions) -> Pixels {
    if options.flip_y {
        pixels.flip();
    }
    pixels
}

/// Writes a buffer's elements.
pub fn write_buffer(output: &mut dyn Write, format: FileFormat, elements: Elements<'_>) -> Result<()> {
    let element = elements.element;
    match format {
        FileFormat::Npy => {
            npy::write_header(output, element, &[elements.count])?;
            elements
                .pieces()
                .try_for_each(|piece| npy::write_values(output, element, &piece?))
        }
        FileFormat::Json => json::write(output, elements),
        FileFormat::Table(Some(delimiter)) => table::write_delimited(output, elements, delimiter),
        FileFormat::Table(None) => table::write_aligned(output, elements),
        _ => elements
            .pieces()
            .try_for_each(|piece| Ok(output.write_all(&piece?)?)),
    }
}

/// Whether `path` is a table that [`update_table`] can write again with no other change.
pub fn can_update(path: &Path) -> bool {
    let is_table = matches!(FileFormat::of(path), Ok(FileFormat::Table(_)));
    is_table && !output::is_stream(path) && std::fs::read_to_string(path).is_ok()
}

/// Writes the table at `path` again, with a buffer's elements in the cells that they were read from.
pub fn update_table(
    output: &mut dyn Write,
    path: &Path,
    resource: &str,
    elements: Elements<'_>,
    options: FileOptions,
) -> Result<()> {
    let text = std::fs::read_to_string(path)?;
    Table::parse(&text, elements.element, resource, options, &mut Notes::default())?.update(output, elements)
}

/// Writes a texture's texels. An array gets the last `axes` of (depth, height, width).
pub fn write_texture(
    output: &mut dyn Write,
    format: FileFormat,
    pixels: Pixels,
    axes: usize,
    options: FileOptions,
) -> Result<()> {
    let [width, height, depth] = pixels.size.map(|length| length as usize);
    match format {
        FileFormat::Picture(format) => {
            picture::write(output, oriented(pixels, options), format, options.png16)
        }
        FileFormat::Npy => {
            npy::write_header(output, &pixels.texel(), &[depth, height, width][3 - axes..])?;
            npy::write_values(output, &pixels.texel(), &pixels.bytes)
        }
        FileFormat::Table(_) | FileFormat::Json => table::write_texels(output, &pixels),
        _ => Ok(output.write_all(&pixels.bytes)?),
    }
}
