//! The derivatives of one pass over a tape, and what each step does to them.

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use warpweft_backend::{Binding, lock};
use warpweft_ir::Scalar;
use warpweft_rust::data::{encode, layout_of};

use super::launches::{PlacedConstant, Saved, TapedLaunch, whole, without_repeats};
use super::recorder::{Change, Copied, Recorder, Step, refusal};
use super::source::{Derived, Form};
use super::subjects::{Constant, Part, Scale, read_floats, write_floats};
use super::versions::MemoryId;
use super::{Differentiable, helpers};
use crate::{Buffer, Diagnostic, Error, FindingKind, GpuData, Place, Result, Uniform};

/// A shadow is spread over rows if this many threads add to each word of it. That is faster, and loses fewer digits.
const CROWD: u64 = 256;
const MAX_ROWS: u64 = 256;
const MAX_SPREAD_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode {
    Forward,
    Reverse,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Seeding,
    Running,
    Done,
}

/// The launches that share a shadow of their uniform bytes.
#[derive(PartialEq, Eq, Hash)]
struct UniformShape {
    constants: Vec<PlacedConstant>,
    row: usize,
    rows: usize,
}

/// The seeds of a pass over a [`Tape`](super::Tape), and then its results.
pub struct Derivatives<'a> {
    pub(super) tape: &'a Recorder,
    mode: Mode,
    phase: Phase,
    /// Those that are missing are zero.
    shadows: Mutex<FxHashMap<MemoryId, Buffer<u8>>>,
    uniforms: Mutex<FxHashMap<UniformShape, Buffer<u8>>>,
    seeded: Mutex<Vec<Part>>,
    /// By the number of the constant.
    seeded_constants: Mutex<FxHashMap<usize, Vec<f64>>>,
}

impl<'a> Derivatives<'a> {
    pub(super) fn new(tape: &'a Recorder, mode: Mode) -> Self {
        Self {
            tape,
            mode,
            phase: Phase::Seeding,
            shadows: Mutex::default(),
            uniforms: Mutex::default(),
            seeded: Mutex::default(),
            seeded_constants: Mutex::default(),
        }
    }

    /// The derivative of a buffer, a texture or a constant. Writing to that of a buffer or a texture seeds it.
    ///
    /// It is an error if `subject` stands for an input and is not tracked, or for an output whose derivative was
    /// [lost](Error::NoDerivative).
    pub fn of<S: Differentiable>(&self, subject: S) -> Result<S::Derivative> {
        subject.derivative_in(self)
    }

    /// Seeds forward mode with the change of a tracked uniform.
    pub fn set_uniform<T: GpuData>(&self, uniform: &Uniform<T>, change: T) -> Result<()> {
        let layout = layout_of::<T>();
        let numbers = read_floats(&layout, &encode(&[change])?);
        self.seed_constant(&Constant::Uniform(uniform.live_at(0), layout), numbers)
    }

    /// Seeds forward mode with the change of a shader's tracked constant: all of its scalars, in memory order.
    pub fn set_constant(&self, name: &str, change: &[f64]) -> Result<()> {
        self.seed_constant(&Constant::Named(name.into()), change.to_vec())
    }

    fn seed_constant(&self, constant: &Constant, numbers: Vec<f64>) -> Result<()> {
        if (self.mode, self.phase) != (Mode::Forward, Phase::Seeding) {
            return Err(Error::argument(
                "a constant is seeded only at the start of `Tape::forward`",
            ));
        }
        let (number, scalars) = self.find(constant)?;
        if numbers.len() != scalars {
            return Err(Error::argument(format!(
                "the constant has {scalars} scalars, not {}",
                numbers.len()
            )));
        }
        lock(&self.seeded_constants).insert(number, numbers);
        Ok(())
    }

    /// The number of a tracked constant, and how many scalars it has.
    pub(super) fn find(&self, constant: &Constant) -> Result<(usize, usize)> {
        let found = self.tape.constants.iter().position(|it| it.0 == *constant);
        match (
            found.map(|number| (number, self.tape.constants[number].1)),
            constant,
        ) {
            (Some((number, Some(scalars))), _) => Ok((number, scalars)),
            (Some(_), Constant::Named(name)) => Err(Error::argument(format!(
                "no kernel on the tape has a constant `{name}`"
            ))),
            (None, Constant::Named(name)) => {
                Err(Error::argument(format!("the tape does not track `{name}`")))
            }
            _ => Err(Error::argument("the tape does not track this uniform")),
        }
    }

    pub(super) fn of_constant(&self, constant: &Constant) -> Result<Vec<f64>> {
        if (self.mode, self.phase) != (Mode::Reverse, Phase::Done) {
            return Err(Error::argument(
                "a constant has a derivative only after `Tape::backward`",
            ));
        }
        let (number, scalars) = self.find(constant)?;
        let mut sums = vec![0.0; scalars];
        for (shape, shadow) in lock(&self.uniforms).iter() {
            for placed in shape.constants.iter().filter(|it| it.number == number) {
                for row in shadow.to_vec()?.chunks(shape.row) {
                    let terms = read_floats(&placed.layout, &row[placed.offset as usize..]);
                    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
                }
            }
        }
        Ok(sums)
    }

    pub(super) fn of_part(&self, part: &Part) -> Result<Buffer<u8>> {
        part.check(&self.tape.device)?;
        let known = self.tape.known.get(&part.id());
        let is_input = (self.mode == Mode::Forward) == (self.phase == Phase::Seeding);
        let is_output = !is_input && self.phase != Phase::Running;
        if is_input
            && self.phase != Phase::Running
            && !self.tape.parts.iter().any(|tracked| part.is_within(tracked))
        {
            return Err(Error::argument(
                "the tape does not track this resource: `track` it before recording",
            ));
        }
        if is_output && let Some(loss) = known.and_then(|known| known.content.loss_in(&part.floats())) {
            let place = loss.place.as_ref().map(Place::new);
            return Err(Error::NoDerivative(Diagnostic::new(
                true,
                loss.to_string(),
                place,
            )));
        }
        let bytes = part.scale.range(&part.bytes());
        let Some(scale) = known.and_then(|known| known.scale) else {
            // Nothing in it ever had a derivative.
            return self.tape.device.buffer_zeroed((bytes.end - bytes.start) as usize);
        };
        if scale != part.scale {
            return Err(refusal(
                "this memory has its derivatives as narrow texels on the tape, or the reverse",
            ));
        }
        let shadow = self.shadow(part.id(), &part.bytes())?;
        match self.phase {
            Phase::Seeding => lock(&self.seeded).push(part.clone()),
            _ => helpers::keep_floats(&shadow, part.element.as_ref())?,
        }
        Ok(shadow)
    }

    pub(super) fn has_shadow(&self, memory: MemoryId) -> bool {
        lock(&self.shadows).contains_key(&memory)
    }

    /// It is whole words, with one to spare for a range that ends within a word.
    fn whole_shadow(&self, memory: MemoryId) -> Result<(Buffer<u8>, Scale)> {
        let (known, mut shadows) = (&self.tape.known[&memory], lock(&self.shadows));
        let scale = known.scale.unwrap_or_default();
        if let Some(shadow) = shadows.get(&memory) {
            return Ok((shadow.clone(), scale));
        }
        let size = scale.apply(known.memory.size()).next_multiple_of(4) + 4;
        let shadow = self.tape.device.buffer_zeroed(size as usize)?;
        shadows.insert(memory, shadow.clone());
        Ok((shadow, scale))
    }

    /// The shadow of some bytes of a memory.
    pub(super) fn shadow(&self, memory: MemoryId, bytes: &Range<u64>) -> Result<Buffer<u8>> {
        let (shadow, scale) = self.whole_shadow(memory)?;
        let bytes = scale.range(bytes);
        shadow.slice(bytes.start as usize..bytes.end as usize)
    }

    pub(super) fn propagate(&mut self) -> Result<()> {
        self.phase = Phase::Running;
        for part in lock(&self.seeded).iter() {
            helpers::keep_floats(&self.shadow(part.id(), &part.bytes())?, part.element.as_ref())?;
        }
        let visit = &mut |step: &Step, saved: &Saved| match (step, self.mode) {
            (Step::Launch(launch), _) => self.launch(launch, saved),
            (Step::Transfer(_, Some(change)) | Step::Stop(change), _) => self.change(change),
            (Step::Transfer(_, None), _) => Ok(()),
            (Step::Rule(rule), Mode::Reverse) => rule.apply(self),
            (Step::Rule(_), Mode::Forward) => Err(refusal(
                "a `Rule` gives gradients only, so its tape has no forward mode",
            )),
        };
        match self.mode {
            Mode::Forward => self.tape.sweep_forward(visit)?,
            Mode::Reverse => self.tape.sweep_backward(visit)?,
        }
        self.phase = Phase::Done;
        Ok(())
    }

    fn change(
        &self,
        Change {
            memory,
            bytes,
            source,
        }: &Change,
    ) -> Result<()> {
        let copied = source
            .as_ref()
            .filter(|it| self.mode == Mode::Reverse || self.has_shadow(it.memory));
        if !self.has_shadow(*memory) && (self.mode == Mode::Reverse || copied.is_none()) {
            return Ok(());
        }
        let target = self.shadow(*memory, bytes)?;
        match (copied, self.mode) {
            (Some(from), Mode::Forward) => return target.copy_from(&self.shadow(from.memory, &from.bytes)?),
            (Some(from), Mode::Reverse) if self.has_shadow(from.memory) => {
                helpers::add_rows(
                    &self.shadow(from.memory, &from.bytes)?,
                    &target,
                    self.float_type(from)?,
                )?;
            }
            (Some(from), Mode::Reverse) => self.shadow(from.memory, &from.bytes)?.copy_from(&target)?,
            (None, _) => {}
        }
        target.fill(0)
    }

    fn float_type(&self, copied: &Copied) -> Result<Scalar> {
        let is_single =
            |ty: &Option<Scalar>| ty.map_or(self.tape.is_single_precision, |ty| ty == Scalar::F32);
        match copied.types[..] {
            [Some(ty)] => Ok(ty),
            _ if copied.types.iter().all(is_single) => Ok(Scalar::F32),
            _ => Err(refusal(
                "cannot add up the gradients of a copy that may hold floats of several sizes: copy it with a kernel",
            )),
        }
    }

    fn launch(&self, launch: &TapedLaunch, saved: &Saved) -> Result<()> {
        let Some(derived) = &launch.derived else {
            return Ok(());
        };
        let id = |slot: usize| MemoryId::of(&launch.bindings[slot].memory);
        let mut used = launch.source.used_slots();
        let has_seed = used.any(|(slot, is_written)| {
            (is_written || self.mode == Mode::Forward) && self.has_shadow(id(slot))
        });
        if !has_seed && (self.mode == Mode::Reverse || launch.constants.is_empty()) {
            return Ok(());
        }

        let (device, mut bindings) = (&self.tape.device, launch.bindings.clone());
        for (slot, version) in &saved.values {
            bindings[*slot].memory = version.memory();
        }
        let (unused, mut spread) = (whole(device.scratch()?), Vec::new());
        for (slot, usage) in derived.study.slots.iter().enumerate() {
            if !usage.needs_shadow {
                bindings.push(unused.clone());
                continue;
            }
            let (extent, (shadow, scale)) = (&launch.bindings[slot].extent, self.whole_shadow(id(slot))?);
            let (start, size) = (
                scale.apply(extent.offset),
                scale.apply(extent.size).next_multiple_of(4),
            );
            let mut shadow = shadow.slice(start as usize..(start + size) as usize)?;
            let rows = rows_for(launch, size);
            if self.mode == Mode::Reverse && usage.can_spread && rows > 1 && size == extent.size {
                let rows = device.buffer_zeroed(rows * size as usize)?;
                spread.push((slot, std::mem::replace(&mut shadow, rows.clone()), rows));
            }
            bindings.push(shadow.resource().binding());
        }
        bindings.push(
            saved
                .journal
                .as_ref()
                .map_or(unused, |journal| whole(&journal.memory)),
        );
        if derived.study.needs_uniform_shadow {
            bindings.push(self.uniform_shadow(launch, derived)?);
        }

        let is_spread = |slot| spread.iter().any(|it| it.0 == slot);
        let form = match self.mode {
            Mode::Forward => Form::Tangent,
            Mode::Reverse => Form::Adjoint((0..launch.bindings.len()).map(is_spread).collect()),
        };
        let outcome = launch.queue(device, &*derived.kernel(&launch.source, form)?, bindings, false);
        let spoilers = [
            FindingKind::DataRace,
            FindingKind::DivergentBarrier,
            FindingKind::StepBudget,
        ];
        without_repeats(outcome, &spoilers)?;
        spread
            .iter()
            .try_for_each(|(_, shadow, rows)| helpers::add_rows(shadow, rows, Scalar::F32))
    }

    fn uniform_shadow(&self, launch: &TapedLaunch, derived: &Derived) -> Result<Binding> {
        let row = derived.study.uniform_row() as usize;
        let most = 1 << (MAX_SPREAD_BYTES / row as u64).max(1).ilog2();
        let shape = UniformShape {
            constants: launch.constants.clone(),
            row,
            rows: if self.mode == Mode::Reverse {
                rows_for(launch, 4).min(most)
            } else {
                1
            },
        };
        let mut uniforms = lock(&self.uniforms);
        if let Some(shadow) = uniforms.get(&shape) {
            return Ok(shadow.resource().binding());
        }
        let shadow = if self.mode == Mode::Reverse {
            self.tape.device.buffer_zeroed(row * shape.rows)?
        } else {
            let (seeds, mut bytes) = (lock(&self.seeded_constants), vec![0; row]);
            for placed in &shape.constants {
                let numbers = seeds.get(&placed.number).map_or(&[][..], Vec::as_slice);
                write_floats(&placed.layout, &mut bytes[placed.offset as usize..], numbers);
            }
            self.tape.device.buffer(&bytes)?
        };
        Ok(uniforms.entry(shape).or_insert(shadow).resource().binding())
    }
}

/// Over how many rows a launch spreads the gradients of `size` bytes.
fn rows_for(launch: &TapedLaunch, size: u64) -> usize {
    let crowds = launch.threads() / size.div_ceil(4).max(1) / CROWD;
    1 << crowds
        .min(MAX_SPREAD_BYTES / size.max(1))
        .clamp(1, MAX_ROWS)
        .ilog2()
}

impl fmt::Debug for Derivatives<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivatives").finish_non_exhaustive()
    }
}
