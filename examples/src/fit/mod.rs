//! Fits by gradient descent, and what they share: a loss, and an optimiser.

pub mod scene;
pub mod waves;

use warpweft::Result;
use warpweft::algorithms::{Scratch, Sum, reduce};
use warpweft::prelude::*;

/// The gradient of half the squared distance.
#[kernel]
fn subtract(id: usize, found: &[f32], wanted: &[f32], gradient: &mut [f32]) {
    gradient[id] = found[id] - wanted[id];
}

#[kernel]
fn square(id: usize, values: &mut [f32]) {
    values[id] *= values[id];
}

/// A step of Kingma and Ba's Adam. `means` are those of the gradient and of its square.
#[kernel]
fn adam(id: usize, values: &mut [f32], gradient: &[f32], means: &mut [Vec2], rate: f32, steps: f32) {
    let (slope, decay) = (gradient[id], vec2(0.8, 0.99));
    means[id] = decay * means[id] + (1.0 - decay) * vec2(slope, slope * slope);
    let mean = means[id] / (1.0 - decay.powf(steps));
    values[id] -= rate * mean.x / (mean.y.sqrt() + 1e-8);
}

/// Looks for the `unknowns` from which some work makes `found` equal to `wanted`.
pub struct Fit {
    pub unknowns: Buffer<f32>,
    pub found: Buffer<f32>,
    pub wanted: Buffer<f32>,
    work: Box<dyn Fn() -> Result<()>>,
    means: Buffer<Vec2>,
    steps: f32,
}

impl Fit {
    /// `unknowns` hold the truth, from which the work makes what is wanted. The fit then starts from `guess`.
    fn new(
        unknowns: Buffer<f32>,
        found: Buffer<f32>,
        guess: &[f32],
        work: impl Fn() -> Result<()> + 'static,
    ) -> Result<Self> {
        let device = found.device();
        let (wanted, means) = (
            device.buffer_zeroed(found.len())?,
            device.buffer_zeroed(unknowns.len())?,
        );
        work()?;
        wanted.copy_from(&found)?;
        unknowns.write(guess)?;
        Ok(Self {
            unknowns,
            found,
            wanted,
            work: Box::new(work),
            means,
            steps: 0.0,
        })
    }

    pub fn step(&mut self) -> Result<()> {
        let Self {
            unknowns,
            found,
            wanted,
            ..
        } = &*self;
        let device = found.device();
        let tape = device.tape().track(unknowns).record(&self.work)?;
        let gradients =
            tape.backward(|seeds| subtract::launch(device, found.len(), found, wanted, &seeds.of(found)?))?;
        let gradient = gradients.of(unknowns)?;
        drop(gradients);
        drop(tape);
        let (steps, rate) = (self.steps + 1.0, 0.04 / (1.0 + self.steps / 50.0));
        adam::launch(
            device,
            unknowns.len(),
            unknowns,
            &gradient,
            &self.means,
            rate,
            steps,
        )?;
        self.steps = steps;
        Ok(())
    }

    /// The squared distance between what is found now and what is wanted.
    pub fn loss(&self) -> Result<f32> {
        let (device, length) = (self.found.device(), self.found.len());
        let errors = device.buffer_zeroed(length)?;
        (self.work)()?;
        subtract::launch(device, length, &self.found, &self.wanted, &errors)?;
        square::launch(device, length, &errors)?;
        reduce(&errors, Sum, &mut Scratch::new())
    }
}
