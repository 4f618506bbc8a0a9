use warpweft::prelude::*;

#[callable]
fn energy(speeds: &[f32]) -> f32 {
    let moving = speeds.iter().copied().peekable().filter(|speed| *speed > 0.0);
    moving.map(|speed| speed * speed).sum::<f32>().sqrt()
}

fn main() {}
