//! The set-aside kernels that are written in Rust, and their launches.

#[path = "../../../../kernels/set_aside/neurons.rs"]
mod neurons;
#[path = "../../../../kernels/set_aside/option_paths.rs"]
mod option_paths;
#[path = "../../../../kernels/set_aside/shallow_water.rs"]
mod shallow_water;
#[path = "../../../../kernels/set_aside/shortest_paths.rs"]
mod shortest_paths;

use anyhow::Result;
use warpweft::Device;

use crate::suite::Bound::{self, Buffer};
use crate::suite::Class::{Cooperative, General};
use crate::suite::Number::{Float, Integer};
use crate::suite::cases::ragged::Ragged;
use crate::suite::cases::{Scale, words};
use crate::suite::rust_kernels::mismatch;
use crate::suite::{Case, Contents, Role, Tolerance};

pub fn cases(scale: Scale) -> Vec<Case> {
    let size = |sizes| scale.pick(sizes);
    vec![
        shallow_water(size([4096, 2048, 16])),
        neurons(size([1 << 21, 1 << 16, 256]), size([40, 40, 10])),
        option_paths(size([256, 32, 2]), size([8192, 2048, 256]), size([64, 64, 4])),
        shortest_paths(size([1 << 22, 1 << 19, 256])),
    ]
}

/// A swell with ripples, on a current that outruns the waves where it is shallow.
fn shallow_water(side: u32) -> Case {
    let water = Contents::records(side * side, move |cell, dice| {
        let [u, v] = [cell % side, cell / side].map(|at| at as f32 / side as f32);
        let depth = 1.2 + (17.0 * u).sin() * (13.0 * v).cos() + dice.between(-0.05, 0.05);
        [depth, depth * (5.0 * v - 2.5), depth * (2.5 - 5.0 * u)]
    });
    Case::new(
        rust!("set_aside", shallow_water, launch_shallow_water),
        General,
        &[side, side],
    )
    .given("before", words(3 * side * side), water)
    .writing("after", words(3 * side * side))
    .constant("side", Integer(side))
    .constant("dt_over_dx", Float(0.05))
    .within(Tolerance::Floats(1e-5))
}

fn launch_shallow_water(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Buffer(before), Buffer(after)], &[(_, Integer(side)), (_, Float(dt_over_dx))]) =
        (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(shallow_water::step::launch(
        device,
        case.grid(),
        &before.cast()?,
        &after.cast()?,
        side as i32,
        dt_over_dx,
    )?)
}

/// Some are about to fire, and a spike magnifies rounding.
fn neurons(count: u32, steps: u32) -> Case {
    let membranes = Contents::records(count, |_, dice| {
        let [m, h, n] = [(0.02, 0.3), (0.3, 0.7), (0.25, 0.45)].map(|(low, high)| dice.between(low, high));
        [dice.between(-75.0, -45.0), m, h, n, 0.0]
    });
    Case::new(rust!("set_aside", neurons, launch_neurons), General, &[count])
        .given("currents", words(count), Contents::RandomFloats(0.0, 20.0))
        .with("neurons", words(5 * count), membranes, Role::Updated)
        .constant("steps", Integer(steps))
        .constant("dt", Float(0.01))
        .within(Tolerance::MostFloats {
            error: 1e-3,
            outliers: 1e-4,
        })
}

fn launch_neurons(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Buffer(currents), Buffer(neurons)], &[(_, Integer(steps)), (_, Float(dt))]) =
        (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(neurons::simulate::launch(
        device,
        case.grid(),
        &currents.cast()?,
        &neurons.cast()?,
        steps,
        dt,
    )?)
}

fn option_paths(count: u32, paths: u32, dates: u32) -> Case {
    let contracts = Contents::records(count, |_, dice| {
        let [spot, strike] = dice.floats(85.0, 115.0);
        [spot, strike, dice.between(0.15, 0.5), dice.between(0.5, 2.0)]
    });
    Case::new(
        rust!("set_aside", option_paths, launch_option_paths),
        Cooperative,
        &[paths, count],
    )
    .in_groups_of([256, 1, 1])
    .given("contracts", words(4 * count), contracts)
    .with("prices", words(count), Contents::Zeros, Role::Updated)
    .constant("paths", Integer(paths))
    .constant("dates", Integer(dates))
    .constant("rate", Float(0.03))
    .within(Tolerance::Floats(1e-3))
}

fn launch_option_paths(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let ([Buffer(contracts), Buffer(prices)], &[(_, Integer(paths)), (_, Integer(dates)), (_, Float(rate))]) =
        (resources, &case.constants[..])
    else {
        return mismatch(case);
    };
    Ok(option_paths::price::launch(
        device,
        case.grid(),
        &contracts.cast()?,
        &prices.cast()?,
        paths,
        dates,
        rate,
    )?)
}

/// Nodes have 2 to 22 edges. A quarter are in the frontier, and about a fifth of their offers are taken.
fn shortest_paths(nodes: u32) -> Case {
    let graph = Ragged {
        rows: nodes,
        mean: 12,
        spread: 10,
    };
    let edges = Contents::records(graph.total(), move |_, dice| {
        [dice.below(nodes), 1 + dice.below(800)]
    });
    let frontier = Contents::records(nodes / 32, |_, dice| dice.bits() & dice.bits());
    let distances = || Contents::records(nodes, |_, dice| (dice.bits() >> 22) + 1000);
    Case::new(
        rust!("set_aside", shortest_paths, launch_shortest_paths),
        Cooperative,
        &[nodes],
    )
    .given("starts", words(nodes + 1), graph.starts())
    .given("edges", words(2 * graph.total()), edges)
    .given("frontier", words(nodes / 32), frontier)
    .given("distances", words(nodes), distances())
    .with("next_frontier", words(nodes / 32), Contents::Zeros, Role::Updated)
    .with("next_distances", words(nodes), distances(), Role::Updated)
}

fn launch_shortest_paths(device: &Device, case: &Case, resources: &[Bound]) -> Result<()> {
    let [
        Buffer(starts),
        Buffer(edges),
        Buffer(frontier),
        Buffer(distances),
        Buffer(next_frontier),
        Buffer(next_distances),
    ] = resources
    else {
        return mismatch(case);
    };
    Ok(shortest_paths::relax::launch(
        device,
        case.grid(),
        starts,
        &edges.cast()?,
        frontier,
        distances,
        next_frontier,
        next_distances,
    )?)
}
