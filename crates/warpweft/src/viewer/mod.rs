//! A window that shows what kernels draw, and recordings that need no display.
//!
//! ```no_run
//! use warpweft::prelude::*;
//! use warpweft::viewer::{Viewer, pixel_kernel};
//!
//! let device = Device::auto()?;
//! let ripples = pixel_kernel!(&device, |position, frame| {
//!     let wave = (position.distance(frame.mouse) / 10.0 - 4.0 * frame.time).sin();
//!     Vec3::splat(0.5 + 0.5 * wave).extend(1.0)
//! });
//! Viewer::new("Ripples").run(ripples)?;
//! # Ok::<(), warpweft::Error>(())
//! ```

mod canvas;
mod overlay;
mod playback;
mod present;
mod window;

use glam::{UVec2, Vec2, uvec2};
use image::RgbImage;
use image::codecs::gif::{GifEncoder, Repeat};

pub use self::canvas::Canvas;
use self::present::Presenter;
#[doc(inline)]
pub use crate::__pixel_kernel as pixel_kernel;
use crate::{Error, GpuStruct, Texture};

/// From 1, the best colours, to 30, the fastest.
const GIF_SPEED: i32 = 10;

/// What a frame is drawn from. It can be passed to a kernel as it is.
#[derive(Clone, Copy, Debug, Default, PartialEq, GpuStruct)]
#[non_exhaustive]
pub struct Frame {
    /// The seconds since the start, less any pauses.
    pub time: f32,
    /// The seconds since the frame before.
    pub delta_time: f32,
    /// The frame's number. It is 0 at the start, and after a restart.
    pub index: u32,
    /// The size of the window or recording in pixels, never zero.
    pub size: UVec2,
    /// Where the pointer is, in texels of the texture on show. It starts in the middle.
    pub mouse: Vec2,
    /// Whether the left mouse button is down.
    pub is_pressed: bool,
}

/// Something to show. A [`Canvas`] is the usual one.
pub trait Scene {
    /// What ends the viewer early.
    type Error: From<Error>;

    /// Queues the work of a frame, and returns a 2D texture of normalised or float channels. If its size is not the
    /// frame's, it is scaled to fit.
    fn draw(&mut self, frame: Frame) -> Result<Texture, Self::Error>;

    /// Whether to draw a frame although time stands still. A paused window asks many times a second.
    fn has_changed(&mut self) -> bool {
        false
    }

    /// Text for a window to lay over the picture, such as an error.
    fn message(&self) -> Option<&str> {
        None
    }
}

/// Shows or records a [`Scene`].
///
/// In the window, Space pauses, R restarts, S saves a screenshot in the current folder, the up and down
/// arrows move through a texture's slices, and Escape or Q closes.
#[derive(Clone, Debug)]
#[must_use]
pub struct Viewer {
    title: String,
    size: UVec2,
    flip_y: bool,
    slice: Option<u32>,
    frames: Option<u32>,
    frame_rate: Option<u32>,
}

impl Viewer {
    /// A viewer of 800 by 600 pixels.
    pub fn new(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            size: uvec2(800, 600),
            flip_y: false,
            slice: None,
            frames: None,
            frame_rate: None,
        }
    }

    /// The size in pixels that the window opens with, or that a recording asks its scene for.
    pub fn size(self, width: u32, height: u32) -> Self {
        Self {
            size: uvec2(width, height).max(UVec2::ONE),
            ..self
        }
    }

    /// Whether row 0 is at the bottom, as in Unity and OpenGL, instead of at the top.
    pub fn flip_y(self, flip_y: bool) -> Self {
        Self { flip_y, ..self }
    }

    /// Which slice of a 3D texture, an array or a cube to show, or the last if there are fewer. The default is the
    /// middle one.
    pub fn slice(self, slice: u32) -> Self {
        Self {
            slice: Some(slice),
            ..self
        }
    }

    /// Stops after this many frames, at least one. Otherwise a window stays open, a GIF lasts four seconds
    /// and a snapshot takes the first frame.
    pub fn frames(self, frames: u32) -> Self {
        Self {
            frames: Some(frames.max(1)),
            ..self
        }
    }

    /// The frames in a second. Otherwise a window follows its monitor, and a recording has 25.
    pub fn frame_rate(self, frames_per_second: u32) -> Self {
        Self {
            frame_rate: Some(frames_per_second.max(1)),
            ..self
        }
    }

    /// Shows `scene` in a window until that is closed. Only the main thread can open windows.
    pub fn run<S: Scene>(&self, scene: S) -> Result<(), S::Error> {
        window::run(self, scene)
    }

    /// Draws the frames without a display, and returns the last.
    pub fn snapshot<S: Scene>(&self, mut scene: S) -> Result<RgbImage, S::Error> {
        let mut texture = scene.draw(self.recorded_frame(0, None))?;
        for index in 1..self.frames.unwrap_or(1) {
            texture = scene.draw(self.recorded_frame(index, Some(&texture)))?;
        }
        Ok(Presenter::new(self).image(&texture)?)
    }

    /// Draws the frames without a display, and returns the bytes of a GIF that loops.
    pub fn record_gif<S: Scene>(&self, mut scene: S) -> Result<Vec<u8>, S::Error> {
        let failed = |error: image::ImageError| Error::file(format!("cannot make a GIF: {error}"));
        let (rate, mut bytes) = (self.recording_rate(), Vec::new());
        let mut encoder = GifEncoder::new_with_speed(&mut bytes, GIF_SPEED);
        encoder.set_repeat(Repeat::Infinite).map_err(failed)?;
        let (mut presenter, mut shown) = (Presenter::new(self), None);
        for index in 0..self.frames.unwrap_or(rate.saturating_mul(4)) {
            let texture = scene.draw(self.recorded_frame(index, shown.as_ref()))?;
            let picture = image::DynamicImage::from(presenter.image(shown.insert(texture))?).into_rgba8();
            // A GIF counts in hundredths of a second, so some frames last longer to keep the rate.
            let start = |index: u32| u64::from(index) * 100 / u64::from(rate);
            let hundredths = (start(index + 1) - start(index)).max(1) as u32;
            let delay = image::Delay::from_numer_denom_ms(10 * hundredths, 1);
            encoder
                .encode_frame(image::Frame::from_parts(picture, 0, 0, delay))
                .map_err(failed)?;
        }
        drop(encoder);
        Ok(bytes)
    }

    fn recording_rate(&self) -> u32 {
        self.frame_rate.unwrap_or(25)
    }

    fn recorded_frame(&self, index: u32, shown: Option<&Texture>) -> Frame {
        let rate = self.recording_rate() as f32;
        Frame {
            time: index as f32 / rate,
            delta_time: rate.recip(),
            index,
            size: self.size,
            mouse: shown.map_or(self.size, dimensions).as_vec2() / 2.0,
            is_pressed: false,
        }
    }
}

fn dimensions(texture: &Texture) -> UVec2 {
    uvec2(texture.width(), texture.height())
}
