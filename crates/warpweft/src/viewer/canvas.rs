//! The scene of a texture that follows the window's size.

use std::fmt;

use super::{Frame, Scene, dimensions};
use crate::{Device, Error, Format, Result, Texture};

/// A [`Scene`] that hands a closure a texture of the frame's size to draw on.
///
/// The texture keeps its contents from one frame to the next. It is new, and so zero, after a resize or a
/// restart.
pub struct Canvas<F> {
    device: Device,
    format: Format,
    texture: Option<Texture>,
    draw: F,
}

impl<F: FnMut(Frame, &Texture) -> Result<()>> Canvas<F> {
    /// A canvas of `rgba8`.
    pub fn new(device: &Device, draw: F) -> Self {
        Self {
            device: device.clone(),
            format: Format::Rgba8,
            texture: None,
            draw,
        }
    }

    /// Another format, such as `rgba32f` for a picture that builds up over many frames.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self {
            format,
            texture: None,
            ..self
        }
    }
}

impl<F: FnMut(Frame, &Texture) -> Result<()>> Scene for Canvas<F> {
    type Error = Error;

    fn draw(&mut self, frame: Frame) -> Result<Texture> {
        let texture = match self.texture.take() {
            Some(texture) if frame.index > 0 && dimensions(&texture) == frame.size => texture,
            _ => self.device.texture_2d(frame.size.x, frame.size.y, self.format)?,
        };
        (self.draw)(frame, &texture)?;
        Ok(self.texture.insert(texture).clone())
    }
}

impl<F> fmt::Debug for Canvas<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Canvas({} on {})", self.format, self.device)
    }
}

/// Makes a [`Canvas`](crate::viewer::Canvas) from the colour of one pixel:
/// `pixel_kernel!(&device, |position, frame| colour)`.
///
/// `position` is the `Vec2` of the pixel's centre, `frame` is the [`Frame`](crate::viewer::Frame), and the
/// colour is a `Vec4`. The body is kernel code, and captures what a [`kernel_closure!`](crate::kernel_closure)
/// can.
#[doc(hidden)]
#[macro_export]
macro_rules! __pixel_kernel {
    ($device:expr, |$position:pat_param, $frame:pat_param| $($colour:tt)+) => {{
        let viewer_target = $crate::Slot::<$crate::Texture>::new();
        let viewer_frame = $crate::Uniform::new(<$crate::viewer::Frame as ::core::default::Default>::default());
        let kernel = $crate::kernel_closure!(|viewer_pixel: $crate::glam::UVec2| {
            let shade = |$position: $crate::glam::Vec2, $frame: $crate::viewer::Frame| -> $crate::glam::Vec4 {
                $($colour)+
            };
            viewer_target.write(viewer_pixel, shade(viewer_pixel.as_vec2() + 0.5, viewer_frame));
        });
        $crate::viewer::Canvas::new($device, move |frame, texture| {
            viewer_target.attach(texture);
            viewer_frame.set(frame);
            kernel.launch(texture.device(), (frame.size.x, frame.size.y))
        })
    }};
}
