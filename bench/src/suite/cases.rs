//! The cases, each at three sizes.

use warpweft::TextureShape;

use super::Class::{Constrained, General, Streaming};
use super::Number::{Float, Integer};
use super::{Case, Class, Contents, Kind, Number, Resource, Role, Source, Tolerance, rust_kernels};

/// What the sizes suit. Where memory is the bound, the first two are larger than the cache.
#[derive(Clone, Copy)]
pub enum Scale {
    Gpu,
    Cpu,
    /// For a test.
    Tiny,
}

macro_rules! shader {
    ($file:literal) => {
        Source::Shader {
            file: $file,
            text: include_str!(concat!("../../kernels/", $file)).into(),
        }
    };
}

const ROUNDED: Tolerance = Tolerance::Texels {
    codes: 1,
    outliers: 0.0,
};
const CHAOTIC: Tolerance = Tolerance::Texels {
    codes: 1,
    outliers: 0.03,
};
const SIGNED: Contents = Contents::RandomFloats(-1.0, 1.0);

pub fn all(scale: Scale) -> Vec<Case> {
    let size = |sizes: [u32; 3]| sizes[scale as usize];
    vec![
        square_1(size([1 << 28, 1 << 24, 256])),
        square_64(size([1 << 28, 1 << 24, 256])),
        add(size([1 << 25, 1 << 22, 256])),
        distance(size([8192, 4096, 32])),
        copy(size([8192, 4096, 16])),
        particles(size([1 << 24, 1 << 21, 256])),
        mandelbrot(size([4096, 512, 16])),
        path_tracer(size([1024, 128, 16]), size([8, 4, 1])),
        histogram(size([1 << 26, 1 << 22, 512])),
        reduction(size([1 << 26, 1 << 22, 512])),
        matmul(size([2048, 256, 32])),
        hexagon(size([8192, 1024, 16])),
        nbody(size([1 << 16, 1 << 12, 64])),
        blur(size([4096, 512, 16])),
        resample(size([8192, 2048, 16])),
        advect(size([256, 128, 8])),
        stencil(size([512, 256, 8])),
    ]
}

impl Case {
    /// Groups have the usual size for the grid's dimensions.
    fn new(name: &'static str, class: Class, source: Source, threads: &[u32]) -> Self {
        Self {
            name,
            class,
            source,
            threads: std::array::from_fn(|axis| threads.get(axis).copied().unwrap_or(1)),
            group_size: [[256, 1, 1], [16, 16, 1], [8, 8, 4]][threads.len() - 1],
            resources: Vec::new(),
            constants: Vec::new(),
            sizes: Vec::new(),
            tolerance: Tolerance::Exact,
        }
    }

    fn in_groups_of(self, group_size: [u32; 3]) -> Self {
        Self { group_size, ..self }
    }

    fn within(self, tolerance: Tolerance) -> Self {
        Self { tolerance, ..self }
    }

    fn with(mut self, name: &'static str, kind: Kind, contents: Contents, role: Role) -> Self {
        self.resources.push(Resource {
            name,
            kind,
            contents,
            role,
        });
        self
    }

    fn reading(self, name: &'static str, kind: Kind) -> Self {
        let contents = if matches!(kind, Kind::Image(_)) {
            Contents::RandomBits
        } else {
            SIGNED
        };
        self.with(name, kind, contents, Role::Input)
    }

    fn writing(self, name: &'static str, kind: Kind) -> Self {
        self.with(name, kind, Contents::Zeros, Role::Output)
    }

    fn constant(mut self, name: &'static str, number: Number) -> Self {
        self.constants.push((name, number));
        self
    }

    fn telling_peers(mut self, size: u32) -> Self {
        self.sizes.push(size);
        self
    }
}

fn words(count: u32) -> Kind {
    Kind::Buffer(count as usize)
}

fn square_image(side: u32) -> Kind {
    Kind::Image(TextureShape::d2(side, side))
}

fn square_1(count: u32) -> Case {
    Case::new("square_1", Streaming, shader!("square_1.compute"), &[count])
        .in_groups_of([1, 1, 1])
        .reading("InputBuffer", words(count))
        .writing("OutputBuffer", words(count))
        .telling_peers(count)
}

fn square_64(count: u32) -> Case {
    Case::new("square_64", Streaming, shader!("square_64.compute"), &[count])
        .in_groups_of([64, 1, 1])
        .with("DataBuffer", words(count), SIGNED, Role::Updated)
        .telling_peers(count)
}

fn add(count: u32) -> Case {
    Case::new("add", Streaming, shader!("add.metal"), &[count])
        .reading("left", words(4 * count))
        .reading("right", words(4 * count))
        .writing("sums", words(4 * count))
}

fn distance(side: u32) -> Case {
    Case::new(
        "distance",
        Streaming,
        shader!("distance.compute"),
        &[side, side, 2],
    )
    .in_groups_of([16, 32, 2])
    .with(
        "Float2s",
        words(2 * side * side),
        Contents::RandomFloats(0.0, side as f32),
        Role::Input,
    )
    .writing("Result", square_image(side))
    .constant("Width", Integer(side))
    .constant("Height", Integer(side))
    .within(ROUNDED)
}

fn copy(side: u32) -> Case {
    Case::new("copy", Streaming, shader!("copy.metal"), &[side, side])
        .reading("source", square_image(side))
        .writing("target", square_image(side))
        .telling_peers(side)
}

fn particles(count: u32) -> Case {
    Case::new(
        "particles",
        Streaming,
        Source::Rust(rust_kernels::launch_particles),
        &[count],
    )
    .with(
        "particles",
        words(7 * count),
        Contents::RandomFloats(1.0, 2.0),
        Role::Updated,
    )
    .constant("step", Float(0.016))
    .within(Tolerance::Floats(1e-5))
}

fn mandelbrot(side: u32) -> Case {
    Case::new(
        "mandelbrot",
        Constrained,
        Source::Rust(rust_kernels::launch_mandelbrot),
        &[side, side],
    )
    .writing("image", square_image(side))
    .constant("side", Integer(side))
    .constant("limit", Integer(256))
    .within(CHAOTIC)
}

fn path_tracer(side: u32, samples: u32) -> Case {
    Case::new(
        "path_tracer",
        Constrained,
        Source::Rust(rust_kernels::launch_path_tracer),
        &[side, side],
    )
    .writing("image", square_image(side))
    .constant("side", Integer(side))
    .constant("samples", Integer(samples))
    .within(CHAOTIC)
}

fn histogram(count: u32) -> Case {
    Case::new("histogram", Constrained, shader!("histogram.compute"), &[count])
        .with(
            "Values",
            words(count),
            Contents::RandomFloats(0.0, 1.0),
            Role::Input,
        )
        .with("Bins", words(256), Contents::Zeros, Role::Updated)
}

fn reduction(count: u32) -> Case {
    Case::new("reduction", Constrained, shader!("reduction.compute"), &[count])
        .reading("Values", words(count))
        .writing("Sums", words(count / 256))
        .within(Tolerance::Floats(1e-4))
}

fn matmul(side: u32) -> Case {
    Case::new("matmul", Constrained, shader!("matmul.metal"), &[side, side])
        .reading("left", words(side * side))
        .reading("right", words(side * side))
        .writing("product", words(side * side))
        .constant("side", Integer(side))
        .within(Tolerance::Floats(1e-3))
}

fn hexagon(side: u32) -> Case {
    Case::new(
        "hexagon",
        General,
        Source::Rust(rust_kernels::launch_hexagon),
        &[side, side],
    )
    .writing("image", square_image(side))
    .constant("side", Integer(side))
    .constant("time", Float(0.7))
    .within(ROUNDED)
}

fn nbody(count: u32) -> Case {
    Case::new("nbody", General, shader!("nbody.compute"), &[count])
        .with(
            "Bodies",
            words(4 * count),
            Contents::RandomFloats(0.0, 1.0),
            Role::Input,
        )
        .writing("Accelerations", words(4 * count))
        .constant("Count", Integer(count))
        .within(Tolerance::Floats(1e-4))
}

fn blur(side: u32) -> Case {
    Case::new("blur", General, shader!("blur.compute"), &[side, side])
        .reading("Source", square_image(side))
        .writing("Result", square_image(side))
        .constant("Width", Integer(side))
        .constant("Height", Integer(side))
        .within(ROUNDED)
}

fn resample(side: u32) -> Case {
    Case::new("resample", General, shader!("resample.metal"), &[side, side])
        .reading("source", square_image(side / 8 * 5))
        .writing("target", square_image(side))
        .constant("side", Integer(side))
        .telling_peers(side / 8 * 5)
        .within(ROUNDED)
}

fn advect(side: u32) -> Case {
    let cube = Kind::Image(TextureShape::d3(side, side, side));
    Case::new("advect", General, shader!("advect.compute"), &[side; 3])
        .reading("Field", cube)
        .writing("Result", cube)
        .constant("Side", Integer(side))
        .constant("Step", Float(3.0))
        .within(ROUNDED)
}

fn stencil(side: u32) -> Case {
    Case::new("stencil", General, shader!("stencil.metal"), &[side; 3])
        .reading("heat", words(side.pow(3)))
        .writing("next", words(side.pow(3)))
        .constant("side", Integer(side))
        .within(Tolerance::Floats(1e-5))
}
