//! Example programs in Rust, HLSL and Metal. `warpweft demo` runs those that draw.
//!
//! They are here to be read and copied, and are no stable API.

pub mod attention;
pub mod beads;
pub mod blur;
pub mod cloth;
pub mod cornell;
pub mod downsample;
pub mod edges;
pub mod fit;
pub mod fluid;
pub mod fog;
pub mod hello;
pub mod julia;
pub mod knot;
pub mod mandelbrot;
pub mod mpm;
pub mod particles;
pub mod sdf;
pub mod sph;

use warpweft::{Result, Texture};

/// Draws the picture of a time in seconds, which never goes back.
pub type Painter = Box<dyn FnMut(f32) -> Result<()>>;

/// An example that draws.
pub struct Demo {
    pub name: &'static str,
    pub about: &'static str,
    /// A time at which the picture is worth keeping.
    pub seconds: f32,
    /// Sets up to draw into an image, on the image's device.
    pub start: fn(Texture) -> Result<Painter>,
}

pub const DEMOS: &[Demo] = &[
    sdf::DEMO,
    mandelbrot::DEMO,
    julia::DEMO,
    cornell::DEMO,
    knot::DEMO,
    fog::DEMO,
    particles::DEMO,
    edges::DEMO,
    blur::DEMO,
    fluid::DEMO,
    cloth::DEMO,
    mpm::DEMO,
    sph::DEMO,
    fit::scene::DEMO,
    fit::waves::DEMO,
];

/// Counts the steps of a simulation, so that its state depends on the time and not on the frame rate.
#[derive(Default)]
struct Clock {
    steps: u32,
}

impl Clock {
    const RATE: f32 = 60.0;

    /// The steps that are due by this time, and have not been taken yet. The first is due at once.
    fn due(&mut self, seconds: f32) -> std::ops::Range<u32> {
        let taken = self.steps;
        self.steps = taken.max(((seconds * Self::RATE) as u32).saturating_add(1));
        taken..self.steps
    }
}

/// Loads a file of the `shaders` folder, which is built in.
macro_rules! shader {
    ($name:literal) => {
        warpweft::Shader::from_source(
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name)),
        )
    };
}

use shader;
