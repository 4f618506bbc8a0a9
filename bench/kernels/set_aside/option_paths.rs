use std::f32::consts::TAU;

use warpweft::glam::UVec2;
use warpweft::{GpuStruct, atomic, callable, kernel, subgroup};

#[derive(Clone, Copy, GpuStruct)]
#[repr(C)]
pub struct Contract {
    spot: f32,
    strike: f32,
    volatility: f32,
    years: f32,
}

/// From just above zero to one.
#[callable]
fn uniform(state: &mut u32) -> f32 {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    ((*state >> 8) + 1) as f32 / 16_777_216.0
}

#[callable]
fn normal(state: &mut u32) -> f32 {
    let radius = (-2.0 * uniform(state).ln()).max(0.0).sqrt();
    radius * (TAU * uniform(state)).cos()
}

/// Prices Asian calls by Monte Carlo, with a thread for each path of each contract.
#[kernel(group_size = (256, 1))]
pub fn price(id: UVec2, contracts: &[Contract], prices: &mut [f32], paths: u32, dates: u32, rate: f32) {
    let contract = contracts[id.y as usize];
    let dt = contract.years / dates as f32;
    let drift = (rate - 0.5 * contract.volatility * contract.volatility) * dt;
    let shock = contract.volatility * dt.sqrt();

    let mut state = (id.y * paths + id.x + 1).wrapping_mul(0x9e37_79b9);
    let (mut spot, mut sum) = (contract.spot, 0.0);
    for _ in 0..dates {
        spot *= (drift + shock * normal(&mut state)).exp();
        sum += spot;
    }
    let payoff = (sum / dates as f32 - contract.strike).max(0.0);
    let total = subgroup::sum(payoff * (-rate * contract.years).exp());
    if subgroup::is_first() {
        atomic::add(&mut prices[id.y as usize], total / paths as f32);
    }
}
