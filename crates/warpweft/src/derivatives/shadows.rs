//! The derivatives of one pass over a tape.

use std::collections::hash_map::Entry;
use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use warpweft_backend::lock;
use warpweft_rust::data::{encode, layout_of};

use super::launches::{PlacedConstant, Saved};
use super::recorder::{Recorder, Step, refusal};
use super::subjects::{Constant, Part, Scale, read_floats};
use super::versions::{MemoryId, unset_memory};
use super::{Differentiable, Stored, helpers};
use crate::{Buffer, Diagnostic, Error, GpuData, Place, Result, Uniform};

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
pub(super) struct UniformShape {
    pub constants: Vec<PlacedConstant>,
    pub row: usize,
    pub rows: usize,
}

/// The seeds of a pass over a [`Tape`](super::Tape), and then its results.
pub struct Derivatives<'a> {
    pub(super) tape: &'a Recorder,
    pub(super) mode: Mode,
    phase: Phase,
    /// Those that are missing are zero.
    shadows: Mutex<FxHashMap<MemoryId, Buffer<u8>>>,
    /// The user's seeds that stand for shadows, until something would write one.
    lent: Mutex<FxHashMap<MemoryId, Buffer<u8>>>,
    pub(super) uniforms: Mutex<FxHashMap<UniformShape, Buffer<u8>>>,
    seeded: Mutex<Vec<Part>>,
    /// By the number of the constant.
    pub(super) seeded_constants: Mutex<FxHashMap<usize, Vec<f64>>>,
}

impl<'a> Derivatives<'a> {
    pub(super) fn new(tape: &'a Recorder, mode: Mode) -> Self {
        Self {
            tape,
            mode,
            phase: Phase::Seeding,
            shadows: Mutex::default(),
            lent: Mutex::default(),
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

    /// Seeds a buffer or a texture with `seed`, which has the bytes of its derivative.
    ///
    /// `seed` is copied only if the pass has to change it, so leave it alone until the pass returns.
    pub fn set(&self, resource: impl Stored, seed: impl Stored) -> Result<()> {
        let (part, seed) = (resource.part(), seed.part());
        if self.phase != Phase::Seeding {
            return Err(Error::argument("a seed is set only at the start of a pass"));
        }
        seed.check(&self.tape.device)?;
        let (size, given) = (part.scale.apply(part.resource.size()), seed.resource.size());
        if given != size || seed.scale != Scale::Same {
            return Err(Error::argument(format!(
                "the derivative has {size} bytes, with any texels as 32-bit floats, and its seed has {given}"
            )));
        }
        let is_tracked = self.tape.parts.iter().any(|tracked| tracked.id() == part.id());
        let is_whole = part.resource.size() == part.memory().size() && size.is_multiple_of(4);
        let is_shadow = lock(&self.shadows)
            .values()
            .any(|shadow| shadow.part().id() == seed.id());
        let may_lend = is_whole && !part.has_integers() && !is_tracked && !is_shadow;
        if self.check_part(&part)?.is_some() && may_lend && !self.has_shadow(part.id()) {
            lock(&self.lent).insert(part.id(), seed.as_bytes()?);
            return Ok(());
        }
        self.of_part(&part)?.copy_from(&seed.as_bytes()?)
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

    /// Refuses a part that has no derivative now. Gives none if nothing in it ever had one.
    fn check_part(&self, part: &Part) -> Result<Option<Scale>> {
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
        // A resource that is created with its contents is no step of the tape.
        if is_output && known.is_none() {
            let refuse = |reason| {
                refusal(format!(
                    "cannot differentiate a resource that the tape has not seen: {reason}"
                ))
            };
            self.tape.check_host(refuse)?;
        }
        if is_output && let Some(loss) = known.and_then(|known| known.content.loss_in(&part.floats())) {
            let place = loss.place.as_ref().map(Place::new);
            return Err(Error::NoDerivative(Diagnostic::new(
                true,
                loss.to_string(),
                place,
            )));
        }
        match known.and_then(|known| known.scale) {
            Some(scale) if scale != part.scale => Err(refusal(
                "this memory has its derivatives as narrow texels on the tape, or the reverse",
            )),
            scale => Ok(scale),
        }
    }

    pub(super) fn of_part(&self, part: &Part) -> Result<Buffer<u8>> {
        if self.check_part(part)?.is_none() {
            let size = part.scale.apply(part.resource.size());
            return self.tape.device.buffer_zeroed(size as usize);
        }
        let shadow = self.shadow(part.id(), &part.bytes())?;
        match self.phase {
            Phase::Seeding => lock(&self.seeded).push(part.clone()),
            _ => helpers::keep_floats(&shadow, part.element.as_ref())?,
        }
        Ok(shadow)
    }

    pub(super) fn has_shadow(&self, memory: MemoryId) -> bool {
        lock(&self.shadows).contains_key(&memory) || lock(&self.lent).contains_key(&memory)
    }

    pub(super) fn lent_seed(&self, memory: MemoryId) -> Option<Buffer<u8>> {
        lock(&self.lent).get(&memory).cloned()
    }

    /// A shadow is whole words, with one to spare for a range that ends within a word.
    fn shadow_size(&self, memory: MemoryId) -> u64 {
        let known = &self.tape.known[&memory];
        known
            .scale
            .unwrap_or_default()
            .apply(known.memory.size())
            .next_multiple_of(4)
            + 4
    }

    /// A new shadow, which the caller fills.
    pub(super) fn unset_shadow(&self, memory: MemoryId) -> Result<Buffer<u8>> {
        let device = &self.tape.device;
        let shadow = Buffer::of_memory(device, unset_memory(device, self.shadow_size(memory))?);
        lock(&self.shadows).insert(memory, shadow.clone());
        Ok(shadow)
    }

    pub(super) fn whole_shadow(&self, memory: MemoryId) -> Result<(Buffer<u8>, Scale)> {
        let scale = self.tape.known[&memory].scale.unwrap_or_default();
        let lent = lock(&self.lent).remove(&memory);
        if let Some(seed) = lent {
            self.unset_shadow(memory)?.copy_range_from(&seed, .., 0)?;
        }
        let shadow = match lock(&self.shadows).entry(memory) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(place) => {
                let zeros = self
                    .tape
                    .device
                    .buffer_zeroed(self.shadow_size(memory) as usize)?;
                place.insert(zeros).clone()
            }
        };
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
        let visit = &mut |step: &Step, saved: &Saved| self.pass_through(step, saved);
        match self.mode {
            Mode::Forward => self.tape.sweep_forward(visit)?,
            Mode::Reverse => self.tape.sweep_backward(visit)?,
        }
        lock(&self.lent).clear();
        self.phase = Phase::Done;
        Ok(())
    }
}

impl fmt::Debug for Derivatives<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivatives").finish_non_exhaustive()
    }
}
