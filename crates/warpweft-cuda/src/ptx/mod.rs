//! Writes a physical kernel as PTX text.
//!
//! The kernel has one parameter, laid out by [`Parameters`]. Registers are untyped: `%r` has 32 bits, `%d`
//! 64, and `%p` is a predicate. Every float operation names its rounding, so the assembler fuses nothing.

/// Appends one instruction.
macro_rules! emit {
    ($writer:expr, $($text:tt)*) => {
        $writer.instruction(format_args!($($text)*))
    };
}

mod approximate;
mod arithmetic;
mod atomics;
mod control;
mod entry;
mod idioms;
mod loop_test;
mod matrices;
mod memory;
mod operand;
mod parameters;
mod rounding;
mod subgroup;

use std::fmt::{self, Write};

use warpweft_ir::analysis::{Uniformity, used_values};
use warpweft_ir::{Error, Instruction, Kernel, MathMode, Op, Physical, Scalar, Value};

pub(crate) use self::approximate::tuning;
pub(crate) use self::control::can_loop;
use self::control::{BranchTarget, Frame};
pub(crate) use self::entry::RESERVED_SHARED;
use self::idioms::Idiom;
pub(crate) use self::loop_test::loop_test;
pub(crate) use self::memory::Storage;
use self::operand::{Operand, Registers};
pub(crate) use self::parameters::Parameters;

/// What the text depends on beyond the kernel.
#[derive(Clone, Copy)]
pub(crate) struct Options {
    /// The compute capability, such as 90.
    pub architecture: u32,
    /// Whether one instruction can add four floats to memory.
    pub has_vector_atomics: bool,
    /// Whether a kernel can start while the one before it runs, and wait for it itself.
    pub has_dependent_launch: bool,
    pub math: MathMode,
    /// Whether a fixed number of groups loop over tiles whose count lies in device memory.
    pub is_indirect: bool,
    /// The most registers that a thread may have, unless the assembler decides.
    pub registers: Option<u32>,
}

/// A kernel as PTX, with what it takes to launch it.
pub(crate) struct Assembly {
    pub text: String,
    pub entry: String,
    pub parameters: Parameters,
    /// The bytes of shared memory to ask for at the launch.
    pub dynamic_shared: u32,
    /// Whether it waits for the kernel before it, and so may be started early.
    pub is_dependent: bool,
    /// The bytes of a thread's own arrays.
    pub private: u64,
}

/// Writes `kernel`, whose argument block has `arguments` bytes.
pub(crate) fn write(kernel: &Physical, arguments: u32, options: Options) -> Result<Assembly, Error> {
    let storage = Storage::of(kernel);
    let mut writer = Writer {
        kernel,
        options,
        parameters: Parameters::new(&storage.slots, arguments, options.is_indirect),
        storage,
        uniformity: Uniformity::within_group(kernel),
        in_warp: control::has_subgroup_op(&kernel.body).then(|| Uniformity::within_warp(kernel)),
        idioms: idioms::find(kernel),
        registers: Registers::new(kernel),
        frames: Vec::new(),
        targets: 0,
        is_used: used_values(kernel),
        rounds_upward: kernel.body.any(&arithmetic::rounds_upward),
        uses_vector_atomics: false,
        uses_tensor_cores: false,
        body: String::new(),
        unexpected: None,
    };
    writer.entry();
    match writer.unexpected.take() {
        Some(instruction) => Err(Error::Invalid(format!("`{instruction}` was not lowered for PTX"))),
        None => Ok(writer.finish()),
    }
}

struct Writer<'a> {
    kernel: &'a Kernel,
    options: Options,
    parameters: Parameters,
    storage: Storage,
    uniformity: Uniformity,
    /// Present if the kernel has subgroup operations.
    in_warp: Option<Uniformity>,
    /// For each value.
    idioms: Vec<Option<Idiom>>,
    registers: Registers,
    /// The enclosing regions, outermost first.
    frames: Vec<Frame<'a>>,
    targets: u32,
    is_used: Vec<bool>,
    rounds_upward: bool,
    uses_vector_atomics: bool,
    uses_tensor_cores: bool,
    body: String,
    /// The first operation that the passes should have removed.
    unexpected: Option<String>,
}

impl Writer<'_> {
    fn instruction(&mut self, text: fmt::Arguments<'_>) {
        writeln!(self.body, "    {text};").expect("writing to a string succeeds");
    }

    fn new_target(&mut self) -> BranchTarget {
        self.targets += 1;
        BranchTarget(self.targets)
    }

    fn mark(&mut self, place: BranchTarget) {
        writeln!(self.body, "{place}:").expect("writing to a string succeeds");
    }

    fn operand(&mut self, value: Value) -> Operand {
        self.registers.of(self.kernel, value)
    }

    fn operands(&mut self, values: &[Value]) -> Vec<Operand> {
        values.iter().map(|&value| self.operand(value)).collect()
    }

    fn temporary(&mut self, ty: Scalar) -> Operand {
        self.registers.fresh(ty)
    }

    fn refuse(&mut self, op: &Op) {
        self.unexpected.get_or_insert_with(|| format!("{op:?}"));
    }

    /// Appends an instruction that is no region.
    fn leaf(&mut self, Instruction { op, results, .. }: &Instruction) {
        match op {
            Op::Input(input) => self.input(*input, results[0]),
            Op::Argument(offset) => self.argument(*offset, results[0]),
            Op::Load(_) | Op::Store(..) | Op::Atomic(..) => self.access(op, results),
            Op::Barrier => self.barrier(),
            Op::SubgroupBarrier => emit!(self, "bar.warp.sync %active"),
            Op::Fence => emit!(self, "fence.sc.gpu"),
            Op::Subgroup(op, operands) => self.subgroup(*op, operands, results[0]),
            Op::Matrix(..) | Op::LoadMatrices { .. } => self.matrix(op, results),
            _ if op.is_arithmetic() => match self.idioms[results[0].index()] {
                Some(idiom) => self.idiom(idiom, results[0]),
                None => self.arithmetic(op, results[0]),
            },
            _ => self.refuse(op),
        }
    }
}
