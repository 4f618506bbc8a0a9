//! How grids are divided among gangs and cores, and what a launch refuses.

use rayon::prelude::*;
use warpweft_backend::Error;
use warpweft_ir::{AtomicOp, Axis, BinaryOp, Builder, Extent, Grid, Input, Kernel, Scalar};

use crate::{allocate, assert_agrees, compile, launch, new_buffer, processor, read};

/// Each thread adds its ids to its own word, so one that is missed or run twice shows.
fn numbering(group_size: [u32; 3], cooperates: bool) -> Kernel {
    let mut b = Builder::new("numbering", group_size);
    let element = new_buffer(&mut b, 4);
    let (mut place, mut digest) = (b.constant(0u32), b.input(Input::LocalIndex));
    for axis in Axis::ALL {
        let (count, id) = (b.input(Input::ThreadCount(axis)), b.input(Input::GlobalId(axis)));
        place = b.fma(place, count, id);
        for input in [Input::LocalId(axis), Input::GroupId(axis)] {
            let (factor, input) = (b.constant(31u32), b.input(input));
            digest = b.fma(digest, factor, input);
        }
    }
    if cooperates {
        b.barrier();
    }
    let address = element(&mut b, place);
    b.atomic(AtomicOp::Add, &address, digest);
    b.finish().unwrap()
}

#[test]
fn every_thread_runs_once_whatever_the_shape() {
    let part = Grid {
        threads: [50, 20, 9],
        start: [7, 3, 1],
        end: [43, 17, 8],
    };
    let shapes = [
        [1, 1, 1],
        [9000, 1, 1],
        [1, 9000, 1],
        [2, 3, 1500],
        [96, 32, 4],
        [97, 31, 3],
    ];
    let grids: Vec<_> = shapes.map(Grid::of_threads).into_iter().chain([part]).collect();
    for group_size in [
        [1, 1, 1],
        [100, 1, 1],
        [1024, 1, 1],
        [8, 8, 4],
        [16, 16, 1],
        [32, 2, 2],
        [3, 5, 7],
    ] {
        for cooperates in [false, true] {
            assert_agrees(&numbering(group_size, cooperates), &grids, &[4 * 96 * 32 * 4]);
        }
    }
}

#[test]
fn tallies_come_to_the_same_on_any_number_of_cores() {
    for (op, ty) in [
        (AtomicOp::Add, Scalar::U32),
        (AtomicOp::Min, Scalar::I32),
        (AtomicOp::And, Scalar::U64),
    ] {
        let mut b = Builder::new("tally", [64, 1, 1]);
        let bin = new_buffer(&mut b, ty.size());
        let id = b.input(Input::GlobalId(Axis::X));
        let hash = b.binary_with(BinaryOp::Mul, id, 0x9e37_79b9u32);
        let (scattered, dense) = (
            b.binary_with(BinaryOp::Shr, hash, 22),
            b.binary_with(BinaryOp::And, id, 1023),
        );
        for index in [scattered, dense] {
            let (address, hash) = (bin(&mut b, index), b.convert(hash, ty));
            let value = b.binary_with(BinaryOp::Or, hash, -0x7f7f_7f80i64);
            b.atomic(op, &address, value);
        }
        let grids = [100, 60_001].map(|threads| Grid::of_threads([threads, 1, 1]));
        assert_agrees(&b.finish().unwrap(), &grids, &[1000 * u64::from(ty.size())]);
    }
}

#[test]
fn launches_from_inside_rayon_do_not_deadlock() {
    let device = processor();
    let program = compile(&*device, &numbering([64, 1, 1], false));
    let results: Vec<_> = (0..16)
        .into_par_iter()
        .map(|_| {
            let bindings = [allocate(&*device, 1 << 18)];
            launch(&*device, &program, Grid::of_threads([1 << 16, 1, 1]), &bindings).unwrap();
            read(&*device, &bindings[0], 0..1 << 18)
        })
        .collect();
    assert!(results[0].iter().any(|&byte| byte != 0));
    assert!(results.iter().all(|result| *result == results[0]));
}

#[test]
fn a_binding_that_claims_more_than_its_memory_is_refused() {
    let device = processor();
    let program = compile(&*device, &numbering([64, 1, 1], false));
    let mut binding = allocate(&*device, 64);
    binding.extent = Extent::buffer(1 << 20);
    for bindings in [&[binding][..], &[]] {
        let outcome = launch(&*device, &program, Grid::of_threads([1 << 18, 1, 1]), bindings);
        assert!(matches!(outcome, Err(Error::Invalid(_))), "{outcome:?}");
    }
}
