use warpweft::prelude::*;

#[derive(Clone, Copy)]
struct Settings {
    gain: f32,
}

#[kernel]
fn run(id: usize, values: &mut [f32], settings: Settings) {
    values[id] *= settings.gain;
}

fn main() {}
