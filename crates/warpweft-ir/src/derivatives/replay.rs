//! What both modes start from: a new kernel, and the source's values as it works them out again.

use rustc_hash::FxHashMap;

use super::Shadow;
use super::activity::Activity;
use super::rules::{Factor, Slope, derivative_type};
use super::shadow::Shadows;
use crate::{Access, Block, Builder, Error, Instruction, Kernel, Op, Value, Values};

pub(super) struct Replay<'a> {
    pub b: Builder,
    pub activity: &'a Activity<'a>,
    pub shadows: Shadows,
    /// What each of the source's values is in the latest replay of it.
    values: FxHashMap<Value, Value>,
    is_whole: bool,
}

impl<'a> Replay<'a> {
    pub fn new(activity: &'a Activity<'a>, shadows: &[Shadow]) -> Self {
        let mut tables = activity.kernel.clone();
        tables.body = Block::default();
        let mut b = Builder::resume(tables);
        Self {
            shadows: Shadows::declare(&mut b, activity, shadows),
            b,
            activity,
            values: FxHashMap::default(),
            is_whole: true,
        }
    }

    pub fn finish(self) -> Result<Kernel, Error> {
        if !self.is_whole {
            return Err(Error::Invalid(
                "a derivative needs a value that was not kept".into(),
            ));
        }
        self.b.finish()
    }

    pub fn value(&mut self, source: Value) -> Value {
        if self.b.constant_of(source).is_some() {
            return source;
        }
        let known = self.values.get(&source).copied();
        self.is_whole &= known.is_some();
        known.unwrap_or_else(|| self.b.zero(self.b.type_of(source)))
    }

    pub fn values(&mut self, sources: impl IntoIterator<Item = Value>) -> Values {
        sources.into_iter().map(|source| self.value(source)).collect()
    }

    /// A region that never ends has no results, and zeros stand for them.
    pub fn bind(&mut self, sources: impl IntoIterator<Item = Value>, values: &[Value]) {
        for (position, source) in sources.into_iter().enumerate() {
            let zero = || self.b.zero(self.b.type_of(source));
            let value = values.get(position).copied().unwrap_or_else(zero);
            self.values.insert(source, value);
        }
    }

    /// Repeats an instruction that is no region.
    pub fn leaf(&mut self, instruction: &Instruction) {
        self.is_whole &= !self.activity.is_volatile(instruction);
        let results = match self.activity.rules.marked_value(&instruction.op) {
            Some(value) => self.values([value]),
            None => {
                let mut op = instruction.op.clone();
                op.map_operands(|operand| self.value(operand));
                self.b.emit_like(op, &instruction.results)
            }
        };
        self.bind(instruction.results.iter().copied(), &results);
    }

    pub fn access(&mut self, source: &Access) -> Access {
        let mut op = Op::Load(source.clone());
        op.map_operands(|operand| self.value(operand));
        op.access().unwrap_or(source).clone()
    }

    /// The operands of an arithmetic instruction that have a derivative, each with its slope.
    pub fn slopes(&self, instruction: &Instruction) -> Vec<(Value, Slope)> {
        let activity = self.activity;
        let slopes = activity
            .rules
            .slopes(activity.kernel, instruction)
            .into_iter()
            .flatten();
        slopes
            .filter(|&(operand, _)| activity.is_active(operand))
            .collect()
    }

    pub fn factor(&mut self, slope: Slope) -> Factor {
        let values = self.values(slope.reads());
        slope.evaluate(&mut self.b, &values)
    }

    /// A derivative in the type that suits one of the source's values.
    pub fn suited_to(&mut self, source: Value, derivative: Option<Value>) -> Value {
        let ty = derivative_type(self.b.type_of(source));
        match derivative {
            Some(derivative) => self.b.convert(derivative, ty),
            None => self.b.zero(ty),
        }
    }
}

/// The `values` at these positions.
pub(super) fn pick<'a>(values: &'a [Value], positions: &'a [usize]) -> impl Iterator<Item = Value> + 'a {
    positions.iter().map(|&position| values[position])
}
