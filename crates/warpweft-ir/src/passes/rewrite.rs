//! The scaffold of a pass that replaces instructions one at a time.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{Block, Builder, Error, Exit, Instruction, Kernel, Label, Op, Value, Values};

/// Rebuilds a kernel, offering `replace` each instruction that is no region, with its operands up to date.
///
/// `replace` either appends other code and returns what stands for the results, or returns `None` to keep the
/// instruction.
pub fn rewrite(
    mut kernel: Kernel,
    replace: impl FnMut(&mut Builder, &Instruction) -> Option<Values>,
) -> Result<Kernel, Error> {
    let body = std::mem::take(&mut kernel.body);
    let mut rewriter = Rewriter::new(kernel, replace);
    rewriter.copy(&body);
    rewriter.builder.finish_unverified()
}

/// Copies blocks into a builder under new names, so a block may be copied more than once.
pub struct Rewriter<F> {
    pub builder: Builder,
    replace: F,
    /// What each of the original values now is.
    values: Vec<Value>,
    labels: FxHashMap<Label, Label>,
}

impl<F: FnMut(&mut Builder, &Instruction) -> Option<Values>> Rewriter<F> {
    /// Starts a new body for `kernel`. See [`rewrite`] for `replace`.
    pub fn new(kernel: Kernel, replace: F) -> Self {
        let values = kernel.values().collect();
        Self {
            builder: Builder::resume(kernel),
            replace,
            values,
            labels: FxHashMap::default(),
        }
    }

    /// What an original value has become in the latest copy.
    pub fn value(&self, original: Value) -> Value {
        self.values[original.index()]
    }

    pub fn values(&self, originals: &[Value]) -> Values {
        originals.iter().map(|&original| self.value(original)).collect()
    }

    /// Makes the following copies use `values` for `originals`.
    pub fn bind(&mut self, originals: &[Value], values: &[Value]) {
        for (original, &value) in originals.iter().zip(values) {
            self.values[original.index()] = value;
        }
    }

    /// Makes the following copies break to `label` instead of `original`.
    pub fn bind_label(&mut self, original: Label, label: Label) {
        self.labels.insert(original, label);
    }

    /// Appends a block's instructions, and its break or return. Returns what it yields.
    pub fn copy(&mut self, block: &Block) -> Values {
        self.builder.reserve(block.instructions.len());
        block
            .instructions
            .iter()
            .for_each(|instruction| self.copy_instruction(instruction));
        self.copy_exit(&block.exit)
    }

    /// Appends a break or a return, or returns what is yielded.
    pub fn copy_exit(&mut self, exit: &Exit) -> Values {
        let values = self.values(exit.values());
        match exit {
            Exit::Yield(_) => return values,
            Exit::Break(label, _) => self.builder.break_to(self.labels[label], &values),
            Exit::Return => self.builder.return_from_kernel(),
        }
        Values::new()
    }

    pub fn copy_instruction(&mut self, instruction: &Instruction) {
        self.builder.set_span(instruction.span);
        let results = match &instruction.op {
            Op::If {
                condition,
                then,
                otherwise,
            } => {
                self.builder.begin_if(self.value(*condition));
                let yielded = self.copy(then);
                self.builder.begin_else(&yielded);
                let yielded = self.copy(otherwise);
                self.builder.end_if(&yielded)
            }
            Op::Loop {
                label,
                parameters,
                initial,
                body,
            } => {
                let (new_label, new_parameters) = self.builder.begin_loop(&self.values(initial));
                self.bind_label(*label, new_label);
                self.bind(parameters, &new_parameters);
                let next = self.copy(body);
                self.builder.end_loop(&next)
            }
            Op::Scope { label, body } => {
                let new_label = self.builder.begin_scope();
                self.bind_label(*label, new_label);
                let yielded = self.copy(body);
                self.builder.end_scope(&yielded)
            }
            _ => self.copy_leaf(instruction),
        };
        self.bind(&instruction.results, &results);
        // A region that never ends has no results, and the code that names them is never reached.
        for &unreached in instruction.results.iter().skip(results.len()) {
            self.values[unreached.index()] = self.builder.zero(self.builder.type_of(unreached));
        }
    }

    fn copy_leaf(&mut self, instruction: &Instruction) -> Values {
        let mut instruction = instruction.clone();
        instruction.op.map_operands(|operand| self.value(operand));
        if let Some(results) = (self.replace)(&mut self.builder, &instruction) {
            return results;
        }
        let types: SmallVec<[_; 4]> = instruction
            .results
            .iter()
            .map(|&result| self.builder.type_of(result))
            .collect();
        if instruction.op.is_pure() {
            Values::from_elem(self.builder.pure(instruction.op, types[0]), 1)
        } else {
            self.builder.emit(instruction.op, &types)
        }
    }
}
