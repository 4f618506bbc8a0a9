use warpweft::glam::{IVec2, Vec2, Vec3};
use warpweft::{callable, kernel};

const GRAVITY: f32 = 9.81;

/// The flux of depth and momentum along `normal`, and the speeds of the slowest and the fastest wave.
#[callable]
fn flux(water: Vec3, normal: Vec2) -> (Vec3, f32, f32) {
    let speed = (water.y * normal.x + water.z * normal.y) / water.x;
    let celerity = (GRAVITY * water.x).sqrt();
    let pressure = 0.5 * GRAVITY * water.x * water.x;
    let carried = water * speed + Vec3::new(0.0, normal.x, normal.y) * pressure;
    (carried, speed - celerity, speed + celerity)
}

/// What crosses the face between two cells, by the HLL solver.
#[callable]
fn crossing(left: Vec3, right: Vec3, normal: Vec2) -> Vec3 {
    let (from_left, left_slow, left_fast) = flux(left, normal);
    let (from_right, right_slow, right_fast) = flux(right, normal);
    let (slow, fast) = (left_slow.min(right_slow), left_fast.max(right_fast));
    if slow >= 0.0 {
        from_left
    } else if fast <= 0.0 {
        from_right
    } else {
        (from_left * fast - from_right * slow + (right - left) * (slow * fast)) / (fast - slow)
    }
}

/// Water flows out freely at the edges.
#[callable]
fn water_at(cells: &[Vec3], cell: IVec2, side: i32) -> Vec3 {
    let inside = cell.clamp(IVec2::ZERO, IVec2::splat(side - 1));
    cells[(inside.y * side + inside.x) as usize]
}

/// One finite-volume step of the shallow water equations. A cell holds its depth and its momentum.
#[kernel]
pub fn step(cell: IVec2, before: &[Vec3], after: &mut [Vec3], side: i32, dt_over_dx: f32) {
    let here = water_at(before, cell, side);
    let west = crossing(water_at(before, cell - IVec2::X, side), here, Vec2::X);
    let east = crossing(here, water_at(before, cell + IVec2::X, side), Vec2::X);
    let south = crossing(water_at(before, cell - IVec2::Y, side), here, Vec2::Y);
    let north = crossing(here, water_at(before, cell + IVec2::Y, side), Vec2::Y);
    after[(cell.y * side + cell.x) as usize] = here - (east - west + north - south) * dt_over_dx;
}
