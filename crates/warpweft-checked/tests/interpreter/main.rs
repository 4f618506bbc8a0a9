//! The interpreter on hand-built IR. The suite of `warpweft` tests it from the three languages.

mod execution;
mod findings;

use warpweft_backend::{Binding, Command, Launch, Result, Threads};
use warpweft_checked::Options;
use warpweft_ir::{Address, Axis, Builder, Extent, Grid, Input, Scalar, SlotKey, Specialisation, Value};

/// A kernel with one buffer of words.
struct Case {
    builder: Builder,
    data: Address,
    id: Value,
}

impl Case {
    fn new(group_size: u32) -> Self {
        let mut builder = Builder::new("case", [group_size, 1, 1]);
        let data = Address::start_of(builder.buffer("data", true, 4));
        let id = builder.input(Input::GlobalId(Axis::X));
        Self { builder, data, id }
    }

    fn store(&mut self, index: Value, value: Value) {
        let address = self.builder.element(&self.data, index, 4, None);
        self.builder.store(&address, &[value]);
    }

    fn load(&mut self, index: Value) -> Value {
        let address = self.builder.element(&self.data, index, 4, None);
        self.builder.load(&address, Scalar::U32, 1)[0]
    }

    /// The buffer after a launch, and what the launch said.
    fn run(self, options: Options, grid: Grid, words: usize) -> (Vec<u32>, Result<()>) {
        let device = warpweft_checked::open(options);
        let specialisation = Specialisation {
            slots: vec![SlotKey::default()],
            ..Specialisation::default()
        };
        let program = device
            .compile(&self.builder.finish().unwrap(), &specialisation)
            .unwrap();
        let memory = device.allocate(words as u64 * 4).unwrap();
        let outcome = device.submit(&Command::Launch(Launch {
            program: &program,
            threads: Threads::Direct(grid),
            bindings: &[Binding {
                memory: memory.clone(),
                extent: Extent::buffer(memory.size()),
            }],
            uniforms: &[],
        }));
        let mut bytes = vec![0; words * 4];
        device.read(&memory, 0, &mut bytes).unwrap();
        (
            bytes
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u32::from_le_bytes)
                .collect(),
            outcome,
        )
    }
}

fn threads(count: u32) -> Grid {
    Grid::of_threads([count, 1, 1])
}
