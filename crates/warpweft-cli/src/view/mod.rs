//! `warpweft view`.

mod constants;
mod live;
mod show;
mod watch;

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use image::ImageFormat;
use warpweft::viewer::Viewer;

use self::live::Live;
use self::show::Show;
use crate::data::output;
use crate::job::flags::SessionFlags;
use crate::job::syntax::picture_size;
use crate::report::UsageError;

const USUAL_SIZE: [u32; 2] = [800, 600];
/// The longest side of a window or recording.
const LONGEST_SIDE: u32 = 16384;

const HELP: &str = "Constants named time, delta_time, frame, resolution and mouse are set for each frame.
Keys: Space pauses, R restarts, S saves a screenshot, Up and Down change the slice, Escape closes.
Saving a file reloads it.

Examples:
  warpweft view plasma.compute
  warpweft view edges.metal --in source=photo.jpg --set threshold=0.2
  warpweft view fluid.toml --frames 120 -o fluid.gif";

#[derive(Debug, clap::Args)]
#[command(after_help = HELP)]
pub struct View {
    /// The texture to show [default: the job's `show`, or else one that the last kernel writes]
    #[arg(long, value_name = "NAME")]
    show: Option<String>,
    /// The slice of a 3D texture, an array or a cube to start with [default: the middle one]
    #[arg(long, value_name = "N")]
    slice: Option<u32>,
    /// The size of the window, and of each written texture that is not given [default: 800x600]
    #[arg(long, value_name = "WxH", value_parser = size)]
    size: Option<[u32; 2]>,
    /// Stop after this many frames [default: never; four seconds of a GIF; the first for a picture]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    frames: Option<u32>,
    /// Frames in a second [default: the monitor's; 25 with -o]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    fps: Option<u32>,
    /// Open no window: record every frame to a .gif, or the last to a .png or .jpg
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    #[command(flatten)]
    flags: SessionFlags,
}

impl View {
    pub fn execute(self) -> Result<()> {
        if !self.flags.job.data.outputs.is_empty() {
            let message = "`view` takes no --out: name the texture with --show, and record it with -o";
            return Err(UsageError(message.into()).into());
        }
        let recording = self
            .output
            .as_deref()
            .map(|path| anyhow::Ok((path, recording_format(path)?)))
            .transpose()?;
        let device = self.flags.device.open()?;
        let show = Show::load(&self, &device, self.size.unwrap_or(USUAL_SIZE))?;

        let [width, height] = self
            .size
            .map_or_else(|| show.natural_size(recording.is_none()), Ok)?;
        let title = self.flags.file.file_name().unwrap_or_default().to_string_lossy();
        let mut viewer = Viewer::new(title).size(width, height).flip_y(show.flips_y());
        if let Some(slice) = self.slice {
            let shape = show.texture()?.shape();
            if slice >= shape.extent()[2] {
                bail!("the texture on show is {shape}, so it has no slice {slice}");
            }
            viewer = viewer.slice(slice);
        }
        viewer = self.frames.into_iter().fold(viewer, Viewer::frames);
        viewer = self.fps.into_iter().fold(viewer, Viewer::frame_rate);

        let Some((path, format)) = recording else {
            return viewer.run(Live::new(&self, device, show));
        };
        output::check_destination(path, &show.files())?;
        let bytes = if format == ImageFormat::Gif {
            viewer.record_gif(show)?
        } else {
            let mut bytes = Cursor::new(Vec::new());
            viewer.snapshot(show)?.write_to(&mut bytes, format)?;
            bytes.into_inner()
        };
        output::write_file(path, |file| Ok(file.write_all(&bytes)?))
    }
}

fn recording_format(path: &Path) -> Result<ImageFormat> {
    let format = ImageFormat::from_path(path).ok();
    let Some(format @ (ImageFormat::Gif | ImageFormat::Png | ImageFormat::Jpeg)) = format else {
        return Err(UsageError(format!(
            "-o takes a .gif, .png or .jpg file, not {}",
            path.display()
        ))
        .into());
    };
    Ok(format)
}

fn size(text: &str) -> Result<[u32; 2]> {
    match picture_size(text)? {
        size @ [..=LONGEST_SIDE, ..=LONGEST_SIDE] => Ok(size),
        _ => bail!("no side may be longer than {LONGEST_SIDE}"),
    }
}
