//! How users overrule a tape.

use std::fmt;
use std::sync::Arc;

use warpweft_backend::lock;
use warpweft_ir::derivatives::Content;

use super::recorder::{Change, Step, refusal};
use super::subjects::Part;
use super::versions::{Version, copy_whole};
use super::{Derivatives, Differentiable, Stored};
use crate::{Buffer, Device, Error, GpuData, Result};

/// Makes what a buffer or texture holds now a constant, for the tape that this thread is recording, if any.
///
/// Inside [`Device::record`] it is recorded, and does that at each replay.
pub fn stop_gradient(resource: impl Stored) {
    let part = resource.part();
    if !part.resource.device().capture_stop(&part) {
        part.stop_gradient();
    }
}

impl Part {
    pub(crate) fn stop_gradient(&self) {
        let Some(recorder) = self.resource.device().recorder() else {
            return;
        };
        let mut recorder = lock(&recorder);
        if recorder.overwrite(self.memory(), &self.bytes()) {
            recorder.push(Step::Stop(Change {
                memory: self.id(),
                bytes: self.bytes(),
                source: None,
            }));
        }
    }
}

type Backward = dyn Fn(&RuleContext<'_>) -> Result<()> + Send + Sync;

/// A gradient of one's own for some work, such as a solver, which a tape then does not look into.
#[must_use]
pub struct Rule {
    inputs: Vec<Part>,
    outputs: Vec<Part>,
    backward: Box<Backward>,
}

impl Rule {
    /// `backward` reads the gradients of the outputs, and adds to those of the inputs. It replaces the gradient of what
    /// is both.
    pub fn new(backward: impl Fn(&RuleContext<'_>) -> Result<()> + Send + Sync + 'static) -> Self {
        Self {
            inputs: Vec::new(),
            outputs: Vec::new(),
            backward: Box::new(backward),
        }
    }

    /// Names something that the work reads.
    pub fn input(mut self, resource: impl Stored) -> Self {
        self.inputs.push(resource.part());
        self
    }

    /// Names something that the work overwrites.
    pub fn output(mut self, resource: impl Stored) -> Self {
        self.outputs.push(resource.part());
        self
    }

    /// Runs `work`. If this thread is recording a tape, the rule stands for it there.
    pub fn run(self, device: &Device, work: impl FnOnce() -> Result<()>) -> Result<()> {
        device.refuse_while_recording("apply a rule")?;
        let Some(recorder) = device.recorder().filter(|it| lock(it).ruled.is_none()) else {
            return work();
        };
        let named = || self.inputs.iter().chain(&self.outputs);
        named().try_for_each(|part| part.check(device))?;
        let pool = lock(&recorder).pool.clone();
        let versions = |parts: &[Part]| {
            parts
                .iter()
                .map(|it| device.version_of(it.memory(), &pool))
                .collect()
        };
        let before = versions(&self.inputs);
        lock(&recorder).ruled = Some(named().map(Part::id).collect());
        let outcome = work();
        let mut recorder = lock(&recorder);
        recorder.ruled = None;
        outcome?;

        let mut lost = Content::default();
        for input in &self.inputs {
            if let Some(loss) = recorder.know(input.memory()).content.loss_in(&input.floats()) {
                lost = Content::lost(loss);
            }
        }
        for output in &self.outputs {
            recorder.overwrite(output.memory(), &output.bytes());
            recorder.include(output.memory(), output.scale, &output.floats())?;
            recorder.include(output.memory(), output.scale, &lost)?;
        }
        let after = versions(&self.outputs);
        recorder.push(Step::Rule(TapedRule {
            rule: self,
            before,
            after,
        }));
        Ok(())
    }
}

pub(super) struct TapedRule {
    rule: Rule,
    /// The inputs before the work, and the outputs after it.
    before: Vec<Arc<Version>>,
    after: Vec<Arc<Version>>,
}

impl TapedRule {
    pub fn apply(&self, gradients: &Derivatives<'_>) -> Result<()> {
        let Rule {
            inputs,
            outputs,
            backward,
        } = &self.rule;
        if !outputs.iter().any(|output| gradients.has_shadow(output.id())) {
            return Ok(());
        }
        backward(&RuleContext {
            gradients,
            taped: self,
        })?;
        let mut overwritten = outputs
            .iter()
            .filter(|output| !inputs.iter().any(|input| output.is_within(input)));
        overwritten.try_for_each(|output| gradients.of_part(output)?.fill(0))
    }
}

/// What a [`Rule`] works with.
pub struct RuleContext<'a> {
    gradients: &'a Derivatives<'a>,
    taped: &'a TapedRule,
}

impl RuleContext<'_> {
    /// The gradient so far with respect to an input or an output.
    pub fn gradient<S: Differentiable + Stored>(&self, resource: S) -> Result<S::Derivative> {
        let (part, rule) = (resource.part(), &self.taped.rule);
        if !rule
            .inputs
            .iter()
            .chain(&rule.outputs)
            .any(|named| part.is_within(named))
        {
            return Err(refusal(
                "a `Rule` has the gradients of its own inputs and outputs only",
            ));
        }
        self.gradients.of(resource)
    }

    /// A copy of an input, as it was before the work.
    pub fn input<T: GpuData>(&self, buffer: &Buffer<T>) -> Result<Buffer<T>> {
        copy_of(buffer, &self.taped.rule.inputs, &self.taped.before)
    }

    /// A copy of an output, as it was after the work.
    pub fn output<T: GpuData>(&self, buffer: &Buffer<T>) -> Result<Buffer<T>> {
        copy_of(buffer, &self.taped.rule.outputs, &self.taped.after)
    }
}

fn copy_of<T: GpuData>(buffer: &Buffer<T>, parts: &[Part], versions: &[Arc<Version>]) -> Result<Buffer<T>> {
    let part = buffer.part();
    let position = parts.iter().position(|named| part.is_within(named));
    let position =
        position.ok_or_else(|| Error::argument("the rule does not name this buffer in that role"))?;
    let (memory, bytes) = (versions[position].memory(), part.bytes());
    let copy = buffer.device().buffer_zeroed::<u8>(memory.size() as usize)?;
    copy_whole(buffer.device(), &memory, copy.resource().memory())?;
    copy.slice(bytes.start as usize..bytes.end as usize)?.cast()
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rule").finish_non_exhaustive()
    }
}

impl fmt::Debug for RuleContext<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RuleContext").finish_non_exhaustive()
    }
}
