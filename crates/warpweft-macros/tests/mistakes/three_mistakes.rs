use warpweft::prelude::*;

fn weight(distance: f32) -> f32 {
    1.0 - distance
}

#[callable]
fn near(points: &[Vec2], centre: Vec2) -> impl Iterator<Item = f32> {
    points.iter().map(move |point| point.distance(centre)).filter(|&distance| distance < 1.0)
}

#[kernel]
fn density(id: usize, points: &[Vec2], densities: &mut [f32]) {
    let mut distances: Vec<f32> = near(points, points[id]).collect();
    distances.sort_by(f32::total_cmp);
    let total: f32 = distances.iter().take(8).map(|&distance| weight(distance).powi(2)).sum();
    densities[id] = (total / distances.len() as f32).squareroot().max(0.0);
}

fn main() {}
