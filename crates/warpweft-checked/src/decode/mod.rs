//! Flattens a kernel into a list of steps over numbered registers.

mod decoder;
mod needed;
mod registers;
mod steps;
mod variables;

use warpweft_ir::analysis::{Cooperation, Resources};
use warpweft_ir::{Block, Kernel, Op, Resource, ResourceId, ResourceKind, Span, Specialisation, local_id};

use self::decoder::Decoder;
pub use self::registers::Allocation;
pub use self::steps::{Action, Barrier, Computation, Leaf, Site, Step};
use crate::{MAX_GROUP_THREADS, Options};

/// A kernel, ready to run.
pub struct Code {
    /// The kernel's tables. Its body has become `steps`.
    pub kernel: Kernel,
    pub specialisation: Specialisation,
    pub options: Options,
    pub steps: Vec<Step>,
    pub allocation: Allocation,
    /// The spans of the accesses to memory that threads may share.
    pub sites: Vec<Span>,
    /// The local id of each local index.
    pub local_ids: Vec<[u32; 3]>,
    /// Where each shared or private resource starts in the memory of its kind, unless registers hold it.
    pub bases: Vec<Option<u64>>,
    pub shared: Area,
    /// The private memory of one thread.
    pub private: Area,
    /// The bytes of all its variables, those in registers too.
    pub variables_size: u64,
    pub resources: Resources,
    /// For each resource, whether every access that can reach it is atomic or coherent.
    pub is_only_atomic: Vec<bool>,
    pub has_fences: bool,
    pub has_atomics: bool,
    /// Whether the subgroups of a group may wait for each other, and so have to exist at the same time.
    pub holds_whole_group: bool,
}

/// Resources of one kind, laid end to end.
#[derive(Clone, Copy)]
pub struct Area {
    pub size: u64,
    /// The size of the smallest scalar that the kernel moves here.
    pub word_size: u32,
}

impl Area {
    const EMPTY: Self = Self {
        size: 0,
        word_size: 8,
    };

    /// Gives the place of one more resource.
    fn add(&mut self, size: u32, scalar_sizes: u32) -> u64 {
        self.word_size = 1 << (self.word_size | scalar_sizes).trailing_zeros();
        let end = self.size + u64::from(size).next_multiple_of(8);
        std::mem::replace(&mut self.size, end)
    }
}

pub fn decode(kernel: &Kernel, specialisation: &Specialisation, options: Options) -> Code {
    let mut tables = kernel.clone();
    tables.body = Block::default();
    // A trace shows variables as it does other memory.
    let variables = match options.trace {
        None => variables::find(kernel, &mut tables),
        Some(_) => Default::default(),
    };

    let resources = Resources::of(kernel);
    let (mut shared, mut private) = (Area::EMPTY, Area::EMPTY);
    let place = |(id, resource): (ResourceId, &Resource)| match resource.kind {
        ResourceKind::Shared { size } => Some(shared.add(size, resources[id].scalar_sizes)),
        ResourceKind::Private { size } if !variables.contains_key(&id) => {
            Some(private.add(size, resources[id].scalar_sizes))
        }
        _ => None,
    };
    let bases = (0..).map(ResourceId).zip(&kernel.resources).map(place).collect();

    let mut decoded = Decoder::run(kernel, &mut tables, &variables, options);
    let allocation = registers::allocate(&tables, &mut decoded.steps, &decoded.lasting_cells);
    let cooperation = Cooperation::of(kernel);
    let local_indices = 0..kernel.group_threads().min(MAX_GROUP_THREADS);
    let variable_sizes = kernel
        .resources
        .iter()
        .filter(|its| its.is_private())
        .filter_map(Resource::fixed_size);
    Code {
        kernel: tables,
        specialisation: specialisation.clone(),
        options,
        steps: decoded.steps,
        allocation,
        sites: decoded.sites,
        local_ids: local_indices
            .map(|index| local_id(kernel.group_size, index))
            .collect(),
        bases,
        shared,
        private,
        variables_size: variable_sizes
            .map(|size| u64::from(size).next_multiple_of(8))
            .sum(),
        resources,
        is_only_atomic: only_atomic(kernel),
        has_fences: kernel.body.any(&|op| *op == Op::Fence),
        has_atomics: cooperation.has_atomics,
        holds_whole_group: cooperation.cooperates || cooperation.has_atomics,
    }
}

fn only_atomic(kernel: &Kernel) -> Vec<bool> {
    let (mut flags, mut any_may_be_plain) = (vec![true; kernel.resources.len()], false);
    kernel.body.walk(&mut |instruction| {
        let effects = instruction.op.effects();
        match effects
            .target()
            .filter(|_| !effects.is_atomic)
            .map(|target| target.fixed())
        {
            Some(Some(id)) => flags[id.index()] = false,
            Some(None) => any_may_be_plain = true,
            None => {}
        }
    });
    flags.into_iter().map(|flag| flag && !any_may_be_plain).collect()
}
