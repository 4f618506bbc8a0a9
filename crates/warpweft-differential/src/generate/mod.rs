//! Makes a program from a seed. It is free of races by construction, and never observes the bits of a NaN.
//!
//! A program is a tree of statements and expressions. Each *node* draws from a random stream of its own, so
//! leaving one out changes little else: that is how a failure is shrunk. Each program uses a random subset of
//! the types and features, because one that uses them all would switch off most optimisations.

mod control;
mod expression;
mod histograms;
mod launch;
mod memory;
mod quads;
mod statement;
mod streams;
mod teamwork;
mod textures;
mod tiles;
mod walks;

use rustc_hash::FxHashSet;
use warpweft_backend::Info;
use warpweft_ir::{Builder, Label, Scalar, Value};

use self::histograms::{Histogram, Lists};
use self::launch::Shape;
use self::memory::{Memory, Scalars};
use self::quads::Quads;
use self::streams::{Samples, Structs};
use self::textures::Textures;
use self::tiles::Tiles;
use crate::Case;
use crate::random::Random;

/// What a subject can be held to.
#[derive(Clone, Copy, Debug)]
pub struct Abilities {
    /// Whether floats and subgroups match the interpreter's. If not, only exact float arithmetic is used.
    is_exact: bool,
    /// Whether every program that can has subgroup operations, and needs 32 lanes.
    has_32_lanes: bool,
    has_i64: bool,
    group_threads: u32,
}

impl Abilities {
    pub fn of(device: &Info) -> Self {
        Self {
            is_exact: device.is_exact,
            has_32_lanes: false,
            has_i64: device.limits.has_i64,
            group_threads: device.limits.group_threads,
        }
    }

    /// For programs that test subgroups of 32 where the order of their float arithmetic is not the interpreter's.
    pub fn on_integers_and_32_lanes(self) -> Self {
        Self {
            is_exact: false,
            has_32_lanes: true,
            ..self
        }
    }
}

/// The program of a seed.
pub fn generate(seed: u64, abilities: Abilities) -> Case {
    generate_without(seed, abilities, &FxHashSet::default()).0
}

/// The program of a seed less the `pruned` nodes, and the nodes that it still has, parents first.
pub(crate) fn generate_without(seed: u64, abilities: Abilities, pruned: &FxHashSet<u64>) -> (Case, Vec<u64>) {
    let mut random = Random(Random(seed).bits());
    let features = Features::choose(&mut random, abilities);
    let shape = Shape::choose(&mut random, abilities, &features);
    let mut builder = Builder::new(format!("seed_{seed}"), shape.group_size);
    builder.kernel_mut().needs_32_lanes = abilities.has_32_lanes;
    let memory = Memory::declare(&mut builder, &mut random, &shape, &features);
    // What is bound to the slots after those of `memory`.
    let mut later = Vec::new();
    let (b, r) = (&mut builder, &mut random);
    let samples = Samples::declare(b, r, &features, &mut later);
    let mut generator = Generator {
        samples,
        textures: features
            .textures
            .then(|| Textures::declare(b, r, &shape, &features, &mut later)),
        tiles: features.tiles.then(|| Tiles::declare(b, r, &shape, samples.ty)),
        histogram: features
            .histogram
            .then(|| Histogram::declare(b, r, &features, &mut later)),
        lists: features.lists.then(|| Lists::declare(b, r, &mut later)),
        structs: features
            .structs
            .then(|| Structs::declare(b, r, &shape, &features, &mut later)),
        quads: features.quads.then(|| Quads::declare(b, r, &shape, &mut later)),
        builder,
        random,
        pruned,
        nodes: Vec::new(),
        features,
        shape,
        memory,
        visible: Vec::new(),
        context: Context::default(),
    };
    generator.body();

    let Generator {
        builder,
        mut random,
        nodes,
        shape,
        memory,
        ..
    } = generator;
    let case = Case {
        kernel: builder.finish().expect("generated programs are well formed"),
        grid: shape.grid,
        is_indirect: shape.is_indirect,
        uniforms: random.bytes(memory::UNIFORM_SIZE),
        buffers: [memory.buffers(&mut random, &shape), later].concat(),
    };
    (case, nodes)
}

/// What one program may use.
struct Features {
    is_exact: bool,
    /// The types of its values, apart from `bool`.
    types: Vec<Scalar>,
    /// Whether threads differ only in x, so that those along the other axes repeat one another's writes.
    repeats: bool,
    barriers: bool,
    subgroups: bool,
    atomics: bool,
    /// Whether it reads and writes the same buffers.
    updates: bool,
    loops: bool,
    returns: bool,
    arrays: bool,
    pointers: bool,
    math: bool,
    textures: bool,
    tiles: bool,
    histogram: bool,
    lists: bool,
    structs: bool,
    quads: bool,
    sweeps: bool,
    /// Whether it is little more than a sweep of two axes, on a grid that is wide enough for boxes of threads.
    is_wide: bool,
    /// What its statements and variables are multiplied by. A large program runs out of registers.
    scale: u32,
}

impl Features {
    fn choose(random: &mut Random, abilities: Abilities) -> Self {
        use Scalar::{BF16, F16, F32, F64, I8, I16, I32, I64, U8, U16, U32, U64};
        let mut types = vec![U32, I32, U32, I32, F32, F32];
        types.extend(
            [I8, U8, I16, U16, I64, U64, F16, BF16, F64]
                .into_iter()
                .filter(|_| random.one_in(5)),
        );
        types.retain(|ty| (abilities.is_exact || !ty.is_float()) && (abilities.has_i64 || ty.size() < 8));
        let repeats = random.one_in(12);
        let tiles = random.one_in(8) && !repeats;
        Self {
            is_exact: abilities.is_exact,
            types,
            repeats,
            barriers: tiles || (random.one_in(4) && !repeats),
            subgroups: ((random.one_in(5) && abilities.is_exact) || abilities.has_32_lanes) && !repeats,
            atomics: random.one_in(3) && !repeats,
            updates: random.one_in(2) && !repeats,
            loops: !random.one_in(4),
            returns: random.one_in(3),
            arrays: random.one_in(2),
            pointers: random.one_in(4),
            math: random.one_in(4),
            textures: random.one_in(5) && !repeats,
            tiles,
            histogram: random.one_in(4) && !repeats,
            lists: random.one_in(8) && !repeats,
            structs: random.one_in(5) && !repeats,
            quads: random.one_in(6) && !repeats,
            sweeps: random.one_in(3),
            is_wide: random.one_in(50) && !repeats && !tiles,
            scale: random.pick(&[1, 1, 1, 2, 2, 4]),
        }
    }
}

/// Whether a value may differ between the threads of a group.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Spread {
    Uniform,
    Varying,
}

/// Where in the program the generator is.
#[derive(Clone, Default)]
struct Context {
    /// Whether some live threads of the group may be elsewhere, which rules out a barrier.
    has_diverged: bool,
    /// Whether threads may read one another's memory here. They then write none of it.
    is_exchanging: bool,
    /// The regions that a break may leave, each with whether the group must leave it together.
    exits: Vec<(Label, bool)>,
    /// Where this thread has been in memory that changes, for later accesses to come back to.
    places: Vec<Scalars>,
    depth: u32,
    loop_depth: u32,
}

struct Generator<'a> {
    builder: Builder,
    random: Random,
    pruned: &'a FxHashSet<u64>,
    nodes: Vec<u64>,
    features: Features,
    shape: Shape,
    memory: Memory,
    samples: Samples,
    quads: Option<Quads>,
    textures: Option<Textures>,
    tiles: Option<Tiles>,
    histogram: Option<Histogram>,
    lists: Option<Lists>,
    structs: Option<Structs>,
    /// The values in scope, for expressions to use again.
    visible: Vec<(Value, Spread)>,
    context: Context,
}

impl Generator<'_> {
    /// Runs `build` on a random stream of its own, unless shrinking has pruned it.
    fn node<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let name = self.random.bits();
        if self.pruned.contains(&name) {
            return None;
        }
        self.nodes.push(name);
        let outer = std::mem::replace(&mut self.random, Random(name));
        let built = build(self);
        self.random = outer;
        Some(built)
    }

    /// Runs `build` as the inside of a region, whose values and context end with it.
    fn nested<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let (visible, context) = (self.visible.len(), self.context.clone());
        self.context.depth += 1;
        let built = build(self);
        self.visible.truncate(visible);
        self.context = context;
        built
    }

    fn any_type(&mut self) -> Scalar {
        self.random.pick(&self.features.types)
    }

    fn any_spread(&mut self) -> Spread {
        if self.random.one_in(3) {
            Spread::Uniform
        } else {
            Spread::Varying
        }
    }

    fn body(&mut self) {
        if self.features.is_wide {
            self.node(Self::sweep_of_two_axes);
            self.node(Self::statement);
            return;
        }
        for variable in self.memory.variables.clone() {
            self.node(|this| {
                if !this.random.one_in(5) {
                    let value = this.expression(variable.ty, Spread::Varying, 1);
                    this.assign(&variable, value);
                }
            });
        }
        for _ in 0..self.random.within(1..=10) * self.features.scale {
            self.node(Self::statement);
        }
        for variable in self.memory.variables.clone() {
            self.node(|this| {
                if !this.random.one_in(5) {
                    let value = this.read(&variable);
                    this.observe(value);
                }
            });
        }
    }
}
