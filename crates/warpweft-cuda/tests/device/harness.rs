//! Runs a kernel on the GPU and on the interpreter.

use std::num::NonZeroU32;
use std::process;
use std::sync::{Arc, LazyLock};

use warpweft_backend::{Backend, Binding, Command, Launch, Memory, Threads};
use warpweft_checked::Options;
use warpweft_ir::{
    Address, Axis, Builder, Extent, Grid, Input, Kernel, MathMode, Scalar, SlotKey, Specialisation, Value,
};

pub fn gpu() -> Option<&'static dyn Backend> {
    static GPU: LazyLock<Option<Arc<dyn Backend>>> = LazyLock::new(|| {
        let first = warpweft_cuda::devices().into_iter().next()?;
        Some(warpweft_cuda::open(first.index).unwrap())
    });
    GPU.as_deref()
}

/// A kernel under construction. Each thread writes a row of 64-bit columns.
pub struct Draft {
    pub b: Builder,
    pub id: Value,
    pub input: Address,
    pub whole_output: Address,
    output: Address,
    columns: Vec<String>,
}

/// The output's elements have a size that those of every test divide.
const ELEMENT_SIZE: u32 = 8 * 21;
const ROW_SIZE: u32 = 24 * ELEMENT_SIZE;

impl Draft {
    pub fn new(group_threads: u32) -> Self {
        let mut b = Builder::new("test", [group_threads, 1, 1]);
        let input = Address::start_of(b.buffer("input", false, 1));
        let rows = Address::start_of(b.buffer("output", true, ELEMENT_SIZE));
        let id = b.input(Input::GlobalId(Axis::X));
        let output = b.element(&rows, id, ROW_SIZE, None);
        Self {
            b,
            id,
            input,
            whole_output: rows,
            output,
            columns: Vec::new(),
        }
    }

    /// Reads the low bytes of one 64-bit word of the input.
    pub fn word(&mut self, index: Value, ty: Scalar) -> Value {
        let address = self.b.element(&self.input, index, 8, None);
        self.b.load(&address, ty, 1)[0]
    }

    /// The last column of this thread's row, which no report reaches.
    pub fn spare_cell(&self) -> Address {
        self.output.offset_by(ROW_SIZE - 8)
    }

    /// Writes a value to the next column. All NaNs are written alike.
    pub fn report(&mut self, name: impl Into<String>, mut value: Value) {
        match self.b.type_of(value) {
            Scalar::Bool => value = self.b.convert(value, Scalar::U32),
            ty if ty.is_float() => {
                let (is_nan, marker) = (self.b.ne(value, value), self.b.constant_like(value, 4242.0));
                value = self.b.select(is_nan, marker, value);
            }
            _ => {}
        }
        assert!(self.columns.len() < ROW_SIZE as usize / 8);
        self.b
            .store(&self.output.offset_by(8 * self.columns.len() as u32), &[value]);
        self.columns.push(name.into());
    }

    pub fn finish(self, groups: u32, input: &[u64]) -> Case {
        Case {
            kernel: self.b.finish().unwrap(),
            columns: self.columns,
            groups,
            input: input.iter().flat_map(|word| word.to_le_bytes()).collect(),
            math: MathMode::Precise,
        }
    }
}

/// A kernel with its launch. The input is also the uniform bytes.
pub struct Case {
    kernel: Kernel,
    columns: Vec<String>,
    groups: u32,
    input: Vec<u8>,
    pub math: MathMode,
}

#[derive(Clone, Copy, Debug)]
enum Route {
    Direct,
    Indirect,
    RecordedIndirect,
}

impl Case {
    #[track_caller]
    pub fn check(&self) {
        self.check_with(|found, expected| found == expected);
    }

    #[track_caller]
    pub fn check_with(&self, agree: impl Fn(u64, u64) -> bool) {
        for text in self.direct_and_indirect_ptx() {
            assemble(&text);
        }
        let Some(gpu) = gpu() else { return };
        let expected = self.run(&*warpweft_checked::open(Options::unchecked()), Route::Direct);
        for route in [Route::Direct, Route::Indirect, Route::RecordedIndirect] {
            let mut faults = vec![None; ROW_SIZE as usize / 8];
            for (index, (&found, &expected)) in self.run(gpu, route).iter().zip(&expected).enumerate() {
                let (thread, column) = (index / (ROW_SIZE as usize / 8), index % (ROW_SIZE as usize / 8));
                if !agree(found, expected) {
                    let name = self.columns.get(column).map_or("unnamed", String::as_str);
                    faults[column].get_or_insert(format!(
                        "{name}: thread {thread} has {found:#x}, not {expected:#x}"
                    ));
                }
            }
            let faults: Vec<_> = faults.into_iter().flatten().collect();
            assert!(faults.is_empty(), "{route:?}:\n{}", faults.join("\n"));
        }
    }

    /// For a kernel that is too long for the interpreter.
    pub fn run_on_gpu(&self) -> Option<Vec<u64>> {
        assemble(&self.ptx());
        Some(self.run(gpu()?, Route::Direct))
    }

    pub fn ptx(&self) -> String {
        warpweft_cuda::emit(&self.kernel, &self.specialisation()).unwrap()
    }

    pub fn direct_and_indirect_ptx(&self) -> [String; 2] {
        let emit = |grid| warpweft_cuda::emit_for(&self.kernel, &self.specialisation(), grid).unwrap();
        [Some(self.grid()), None].map(emit)
    }

    fn grid(&self) -> Grid {
        Grid::of_groups([self.groups, 1, 1], self.kernel.group_size)
    }

    fn specialisation(&self) -> Specialisation {
        Specialisation {
            math: self.math,
            slots: vec![SlotKey::default(); 2],
            samplers: Vec::new(),
        }
    }

    fn run(&self, device: &dyn Backend, route: Route) -> Vec<u64> {
        let output = device
            .allocate(u64::from(self.grid().threads[0]) * u64::from(ROW_SIZE))
            .unwrap();
        let bindings = [upload(device, &self.input), output].map(|memory| Binding {
            extent: Extent::buffer(memory.size()),
            memory,
        });
        let counts = upload(
            device,
            [7, self.groups, 1, 1].map(u32::to_le_bytes).as_flattened(),
        );
        let program = device.compile(&self.kernel, &self.specialisation()).unwrap();
        let command = Command::Launch(Launch {
            program: &program,
            threads: match route {
                Route::Direct => Threads::Direct(self.grid()),
                _ => Threads::Indirect {
                    memory: counts.clone(),
                    offset: 4,
                },
            },
            bindings: &bindings,
            uniforms: &self.input,
        });
        let recording = matches!(route, Route::RecordedIndirect)
            .then(|| device.record(std::slice::from_ref(&command), None));
        match recording.transpose().unwrap().flatten() {
            Some(mut recording) => recording.replay(NonZeroU32::MIN).unwrap(),
            None => device.submit(&command).unwrap(),
        }
        let bytes = download(device, &bindings[1].memory);
        bytes
            .as_chunks()
            .0
            .iter()
            .copied()
            .map(u64::from_le_bytes)
            .collect()
    }
}

pub fn upload(device: &dyn Backend, bytes: &[u8]) -> Arc<dyn Memory> {
    let memory = device.allocate(bytes.len() as u64).unwrap();
    device.write(&memory, 0, bytes).unwrap();
    memory
}

pub fn download(device: &dyn Backend, memory: &Arc<dyn Memory>) -> Vec<u8> {
    let mut bytes = vec![0; memory.size() as usize];
    device.read(memory, 0, &mut bytes).unwrap();
    bytes
}

/// Runs `commands` once, as a graph.
pub fn replay(gpu: &dyn Backend, commands: &[Command<'_>]) {
    let mut graph = gpu.record(commands, None).unwrap().unwrap();
    graph.replay(NonZeroU32::MIN).unwrap();
}

pub fn noise(count: u64) -> Vec<u64> {
    let mix = |word: u64| (word ^ word >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (1..=count).map(|index| mix(mix(index)).rotate_left(23)).collect()
}

#[track_caller]
fn assemble(text: &str) {
    assert!(text.contains(".entry kernel_test"));
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("test.ptx"), text).unwrap();
    let mut ptxas = process::Command::new("ptxas");
    let Ok(output) = ptxas
        .args(["-arch=sm_90", "-O0", "test.ptx"])
        .current_dir(&folder)
        .output()
    else {
        return assert!(
            std::env::var("CI").as_deref() != Ok("true"),
            "there is no `ptxas` on the PATH"
        );
    };
    let errors = String::from_utf8_lossy(&output.stderr);
    let first_line = errors
        .split("line ")
        .nth(1)
        .and_then(|rest| rest.split(';').next()?.parse::<usize>().ok());
    let culprit = first_line
        .and_then(|line| text.lines().nth(line - 1))
        .unwrap_or_default();
    assert!(
        output.status.success() && errors.is_empty(),
        "{culprit}\n{errors}"
    );
}
