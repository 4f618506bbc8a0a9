//! Builds kernels, and runs them on the interpreter.

use warpweft_backend::{Binding, Command, Launch, Threads};
use warpweft_checked::Options;
use warpweft_ir::passes::schedule::{Hardware, Plan};
use warpweft_ir::passes::{Tuning, hoist, optimise};
use warpweft_ir::{
    Address, Axis, Builder, Extent, Grid, Input, Kernel, Op, Optimised, Scalar, Scheduled, SlotKey,
    Specialisation, Value,
};

/// So small that modest grids are interleaved.
pub const HARDWARE: Hardware = Hardware {
    groups: [65_535; 3],
    group_size: [256, 256, 64],
    resident_threads: 64,
    ..Hardware::LARGE
};
pub const WORDS: u32 = 6000;

/// A kernel under construction, with an input and an output of [`WORDS`] words.
pub struct Draft {
    pub b: Builder,
    pub input: Address,
    pub output: Address,
}

impl Draft {
    pub fn build(group_size: [u32; 3], body: impl FnOnce(&mut Self)) -> Kernel {
        let mut b = Builder::new("test", group_size);
        let input = Address::start_of(b.buffer("input", false, 4));
        let output = Address::start_of(b.buffer("output", true, 4));
        let mut draft = Self { b, input, output };
        body(&mut draft);
        draft.b.finish().unwrap()
    }

    /// The thread's place in the whole grid.
    pub fn index(&mut self) -> Value {
        Axis::ALL.into_iter().rfold(self.b.constant(0u32), |index, axis| {
            let (count, id) = (
                self.b.input(Input::ThreadCount(axis)),
                self.b.input(Input::GlobalId(axis)),
            );
            self.b.fma(index, count, id)
        })
    }

    pub fn load(&mut self, index: Value) -> Value {
        let address = self.b.element(&self.input, index, 4, None);
        self.b.load(&address, Scalar::U32, 1)[0]
    }

    /// Adds, so that a thread that ran twice shows.
    pub fn add(&mut self, index: Value, value: Value) {
        let address = self.b.element(&self.output, index, 4, None);
        let old = self.b.load(&address, Scalar::U32, 1)[0];
        let sum = self.b.add(old, value);
        self.b.store(&address, &[sum]);
    }

    pub fn is_below(&mut self, value: Value, limit: u32) -> Value {
        let limit = self.b.constant(limit);
        self.b.lt(value, limit)
    }
}

pub fn two_slots() -> Specialisation {
    Specialisation {
        slots: vec![SlotKey::default(); 2],
        ..Specialisation::default()
    }
}

pub fn run_on(kernel: &Kernel, grid: Grid, uniforms: &[u8], input: &[u32]) -> Vec<u32> {
    let device = warpweft_checked::open(Options::unchecked());
    let size = u64::from(WORDS) * 4;
    let bindings = [(); 2].map(|()| Binding {
        memory: device.allocate(size).unwrap(),
        extent: Extent::buffer(size),
    });
    let input: Vec<_> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    device.write(&bindings[0].memory, 0, &input).unwrap();
    let launch = Launch {
        program: &device.compile(kernel, &two_slots()).unwrap(),
        threads: Threads::Direct(grid),
        bindings: &bindings,
        uniforms,
    };
    device.submit(&Command::Launch(launch)).unwrap();
    let mut output = vec![[0; 4]; WORDS as usize];
    device
        .read(&bindings[1].memory, 0, output.as_flattened_mut())
        .unwrap();
    output.into_iter().map(u32::from_le_bytes).collect()
}

pub fn run(kernel: &Kernel, grid: Grid, uniforms: &[u8]) -> Vec<u32> {
    let input: Vec<_> = (1..=WORDS)
        .map(|index| index.wrapping_mul(2_654_435_761) >> 20)
        .collect();
    run_on(kernel, grid, uniforms, &input)
}

pub fn optimised(kernel: &Kernel) -> Optimised {
    optimise(kernel, &two_slots(), &Tuning::GPU).unwrap()
}

pub fn count(kernel: &Kernel, test: impl Fn(&Op) -> bool) -> usize {
    let mut count = 0;
    kernel
        .body
        .walk(&mut |instruction| count += usize::from(test(&instruction.op)));
    count
}

#[track_caller]
pub fn assert_plan_agrees(kernel: &Kernel, plan: Plan, grid: Grid) {
    assert_scheduled_agrees(kernel, plan.apply(&optimised(kernel)).unwrap(), plan, grid);
}

#[track_caller]
pub fn assert_scheduled_agrees(kernel: &Kernel, scheduled: Scheduled, plan: Plan, grid: Grid) {
    let (physical, prologue) = hoist(scheduled, true).unwrap();
    let (extent, mut arguments) = (
        Extent::buffer(u64::from(WORDS) * 4),
        vec![0; prologue.size() as usize],
    );
    prologue.run(&grid, &[], |_| &extent, &mut arguments);
    let physical_grid = Grid::of_groups(plan.groups(&grid).unwrap(), plan.group_size());
    let expected = run(kernel, grid, &[]);
    assert!(
        expected.iter().any(|&word| word != 0),
        "the test writes nothing on {grid:?}"
    );
    assert!(
        run(&physical, physical_grid, &arguments) == expected,
        "{plan:?} on {grid:?} of\n{}",
        *physical
    );
}
