use warpweft::glam::{UVec2, Vec2};
use warpweft::kernel;

const EAST: [i32; 9] = [0, 1, 0, -1, 0, 1, -1, -1, 1];
const NORTH: [i32; 9] = [0, 0, 1, 0, -1, 1, 1, -1, -1];
const WEIGHTS: [f32; 9] = [
    4.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 9.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
    1.0 / 36.0,
];

/// One step of a lattice Boltzmann fluid on a periodic square: stream, then collide.
#[kernel]
pub fn step(cell: UVec2, before: &[f32], after: &mut [f32], side: u32, relaxation: f32) {
    let size = side as i32;
    let mut flows = [0.0f32; 9];
    let mut density = 0.0;
    let mut momentum = Vec2::ZERO;
    for k in 0..9 {
        let x = (cell.x as i32 - EAST[k] + size) % size;
        let y = (cell.y as i32 - NORTH[k] + size) % size;
        flows[k] = before[((k as i32 * size + y) * size + x) as usize];
        density += flows[k];
        momentum += Vec2::new(EAST[k] as f32, NORTH[k] as f32) * flows[k];
    }
    let velocity = momentum / density;
    for k in 0..9 {
        let along = velocity.dot(Vec2::new(EAST[k] as f32, NORTH[k] as f32));
        let shape = 1.0 + 3.0 * along + 4.5 * along * along - 1.5 * velocity.length_squared();
        let place = (k as u32 * side + cell.y) * side + cell.x;
        after[place as usize] = flows[k] + relaxation * (WEIGHTS[k] * density * shape - flows[k]);
    }
}
