//! The cases, each at three sizes, and the words in which they are described.

/// The shader of this name in `kernels`, with its port.
macro_rules! shader {
    ($($folder:literal,)? $name:ident . $extension:ident) => {
        program!($($folder,)? $name, $crate::suite::Source::Shader {
            file: concat!(stringify!($name), ".", stringify!($extension)),
            text: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"), "/kernels/",
                $($folder, "/",)? stringify!($name), ".", stringify!($extension)
            ))
            .into(),
        })
    };
}

/// The Rust kernel that a function launches, with its port.
macro_rules! rust {
    ($($folder:literal,)? $name:ident, $launch:path) => {
        program!($($folder,)? $name, $crate::suite::Source::Rust($launch))
    };
}

macro_rules! program {
    ($($folder:literal,)? $name:ident, $source:expr) => {
        $crate::suite::cases::Program {
            name: stringify!($name),
            source: $source,
            port: include_str!(concat!(
                env!("CARGO_MANIFEST_DIR"), "/peers/cuda/", $($folder, "/",)? stringify!($name), ".cu"
            )),
        }
    };
}

mod applied;
mod games;
mod images;
mod learning;
mod libraries;
mod ordinary;
mod ragged;
mod searching;
mod set_aside;
mod terrain;
mod tools;
mod tutorials;

use warpweft::{Format, TextureShape};

use super::{Case, Class, Contents, Kind, Number, Resource, Role, Source, Tolerance};

/// What the sizes suit. Where memory is the bound, the first two are larger than the cache.
#[derive(Clone, Copy)]
pub enum Scale {
    Gpu,
    Cpu,
    /// For a test.
    Tiny,
}

impl Scale {
    fn pick(self, sizes: [u32; 3]) -> u32 {
        sizes[self as usize]
    }
}

/// The cases that ISPC, plain Rust and CubeCL have ports of too.
pub fn common(scale: Scale) -> Vec<Case> {
    tutorials::cases(scale)
}

/// Every case. Each has a CUDA port.
pub fn all(scale: Scale) -> Vec<Case> {
    let mut cases = common(scale);
    cases.extend(ordinary::cases(scale));
    cases.extend(applied::cases(scale));
    cases.extend(learning::cases(scale));
    cases.extend(searching::cases(scale));
    cases.extend(images::cases(scale));
    cases.extend(games::cases(scale));
    cases.extend(libraries::cases(scale));
    cases.extend(tools::cases(scale));
    cases.extend(set_aside::cases(scale));
    cases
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
const UNIT: Contents = Contents::RandomFloats(0.0, 1.0);

struct Program {
    name: &'static str,
    source: Source,
    port: &'static str,
}

impl Case {
    /// Groups have the usual size for the grid's dimensions.
    fn new(program: Program, class: Class, threads: &[u32]) -> Self {
        Self {
            name: program.name,
            class,
            source: program.source,
            port: program.port,
            is_set_aside: false,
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
        let contents = if matches!(kind, Kind::Image(_, Format::Rgba8)) {
            Contents::RandomBits
        } else {
            SIGNED
        };
        self.with(name, kind, contents, Role::Input)
    }

    fn given(self, name: &'static str, kind: Kind, contents: Contents) -> Self {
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
    Kind::Image(TextureShape::d2(side, side), Format::Rgba8)
}

fn float_image(width: u32, height: u32) -> Kind {
    Kind::Image(TextureShape::d2(width, height), Format::R32Float)
}

fn colour_image(side: u32) -> Kind {
    Kind::Image(TextureShape::d2(side, side), Format::Rgba32Float)
}
