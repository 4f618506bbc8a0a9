//! Compares gradients with finite differences.

use warpweft_ir::{Layout, Scalar};

use super::budget::State;
use super::launches::TapedLaunch;
use super::recorder::{Recorder, Step};
use super::subjects::{Part, Scale, Subject, read_floats, write_floats};
use super::{Stored, TapeBuilder};
use crate::{Error, Result};

/// The steps that are tried, as shares of each number's size. Rounding spoils a short one, and a kink a long one.
const STEPS: [f64; 4] = [1e-2, 1e-3, 1e-4, 1e-6];

/// The slope of a random weighting of an output, as one input moves in a random direction, by two methods.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Agreement {
    /// From the gradient.
    pub derivative: f64,
    /// From central differences, with the step that comes nearest.
    pub difference: f64,
}

impl Agreement {
    /// How far apart the two are, as a share of the larger. Below 0.01 is agreement for `f32`.
    pub fn error(&self) -> f64 {
        match self.derivative == self.difference {
            true => 0.0,
            false => {
                (self.derivative - self.difference).abs() / self.derivative.abs().max(self.difference.abs())
            }
        }
    }
}

/// A fixed sequence of numbers whose magnitudes lie between a half and one.
fn pattern(seed: u64, count: usize) -> Vec<f64> {
    let number = |index: u64| {
        let mixed = (index + (seed << 40) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let bits = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 53;
        ((bits / 2) as f64 / 2048.0 + 0.5) * if bits.is_multiple_of(2) { 1.0 } else { -1.0 }
    };
    (0..count as u64).map(number).collect()
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The whole of a part as one value.
fn layout_of(part: &Part) -> Result<Layout> {
    let element = part.element.clone().unwrap_or(Layout::scalar(Scalar::F32));
    let size = u32::try_from(part.resource.size())
        .ok()
        .filter(|_| part.scale == Scale::Same);
    let size =
        size.ok_or_else(|| Error::argument("differences need 32-bit channels, and less than 4 GiB"))?;
    let count = size / element.size.max(1);
    Ok(Layout::array(element, count))
}

/// Moves the floats in `bytes` along a direction.
fn nudge(layout: &Layout, bytes: &mut [u8], direction: &[f64], step: f64) {
    let numbers = read_floats(layout, bytes).into_iter().zip(direction);
    write_floats(
        layout,
        bytes,
        &numbers
            .map(|(number, along)| number + step * along)
            .collect::<Vec<_>>(),
    );
}

/// A pattern that suits the size of `numbers`.
fn direction_for(seed: usize, numbers: &[f64]) -> Vec<f64> {
    let mean = numbers.iter().map(|it| it.abs()).sum::<f64>() / numbers.len() as f64;
    let scale = if mean.is_normal() { mean } else { 1.0 };
    pattern(seed as u64 + 1, numbers.len())
        .into_iter()
        .map(|along| along * scale)
        .collect()
}

impl TapeBuilder {
    /// Records `work`, and compares the gradient of `output` with finite differences: once for each tracked input, in
    /// their order. The extra runs are on copies.
    pub fn compare_with_differences(
        self,
        output: impl Stored,
        work: impl FnOnce() -> Result<()>,
    ) -> Result<Vec<Agreement>> {
        let (subjects, output) = (self.subjects.clone(), output.part());
        let tape = self.record_from(true, work)?;
        let (recorded, layout) = (&tape.recorded, layout_of(&output)?);
        let weights = pattern(0, layout.leaf_count());
        let gradients = tape.backward(|seeds| {
            let mut bytes = vec![0; output.resource.size() as usize];
            write_floats(&layout, &mut bytes, &weights);
            seeds.of_part(&output)?.write(&bytes)
        })?;

        let mut start = recorded.budget.segments[0].start.clone();
        for part in recorded.parts.iter().chain([&output]) {
            start
                .entry(part.id())
                .or_insert_with(|| recorded.device.version_of(part.memory(), &recorded.pool));
        }
        let compare = |(seed, subject): (usize, &Subject)| {
            let (gradient, values, constant) = match subject {
                Subject::Part(part) => {
                    let floats = |bytes: Vec<u8>| Ok::<_, Error>(read_floats(&layout_of(part)?, &bytes));
                    (
                        floats(gradients.of_part(part)?.to_vec()?)?,
                        floats(recorded.read(part, &start)?)?,
                        None,
                    )
                }
                Subject::Constant(constant) => {
                    let (number, scalars) = gradients.find(constant)?;
                    let values = recorded.first_value_of(number).unwrap_or(vec![0.0; scalars]);
                    (gradients.of_constant(constant)?, values, Some(number))
                }
            };
            let direction = direction_for(seed, &values);
            let loss = |step: f64| {
                let mut state = start.clone();
                if let Subject::Part(part) = subject {
                    let mut bytes = recorded.read(part, &state)?;
                    nudge(&layout_of(part)?, &mut bytes, &direction, step);
                    let memory = recorded.writable(part.memory(), &mut state)?;
                    recorded
                        .device
                        .backend()
                        .write(&memory, part.bytes().start, &bytes)?;
                }
                recorded.rerun_nudged(&mut state, constant, &direction, step)?;
                Ok::<_, Error>(dot(
                    &read_floats(&layout, &recorded.read(&output, &state)?),
                    &weights,
                ))
            };
            let mut trials = Vec::new();
            for step in STEPS {
                trials.push(Agreement {
                    derivative: dot(&gradient, &direction),
                    difference: (loss(step)? - loss(-step)?) / (2.0 * step),
                });
            }
            // A step that is lost in rounding changes nothing, and would agree with a gradient that is wrongly zero.
            let changes = trials
                .iter()
                .filter(|it| it.difference != 0.0 && !it.error().is_nan());
            Ok(changes
                .min_by(|a, b| a.error().total_cmp(&b.error()))
                .copied()
                .unwrap_or(trials[0]))
        };
        subjects.iter().enumerate().map(compare).collect()
    }
}

impl Recorder {
    fn read(&self, part: &Part, state: &State) -> Result<Vec<u8>> {
        let mut bytes = vec![0; part.resource.size() as usize];
        self.device
            .backend()
            .read(&state[&part.id()].memory(), part.bytes().start, &mut bytes)?;
        Ok(bytes)
    }

    fn first_value_of(&self, constant: usize) -> Option<Vec<f64>> {
        self.steps.iter().find_map(|step| {
            let Step::Launch(launch) = step else { return None };
            let placed = launch.constants.iter().find(|it| it.number == constant)?;
            Some(read_floats(
                &placed.layout,
                &launch.uniforms[placed.offset as usize..],
            ))
        })
    }

    /// Runs every step, with one constant moved along a direction.
    fn rerun_nudged(
        &self,
        state: &mut State,
        constant: Option<usize>,
        direction: &[f64],
        step: f64,
    ) -> Result<()> {
        for taped in &self.steps {
            let Step::Launch(launch) = taped else {
                self.rerun_transfer(taped, state)?;
                continue;
            };
            let mut nudged = TapedLaunch::clone(launch);
            for placed in launch.constants.iter().filter(|it| Some(it.number) == constant) {
                nudge(
                    &placed.layout,
                    &mut nudged.uniforms[placed.offset as usize..],
                    direction,
                    step,
                );
            }
            self.rerun_launch(&nudged, state)?;
        }
        Ok(())
    }
}
