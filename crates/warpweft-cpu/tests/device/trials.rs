//! Launches that are cut into slabs, at which several ways of running a kernel take turns.

use warpweft_backend::Trials;
use warpweft_ir::{Axis, BinaryOp, Builder, Grid, Input, Kernel, Scalar};

use crate::{allocate, compile, launch, new_buffer, processor_with, read};

/// Each thread adds its number and one to its own word, so one that is missed or run twice shows.
fn counting(cooperates: bool) -> Kernel {
    let mut b = Builder::new("counting", [16, 2, 1]);
    let element = new_buffer(&mut b, 4);
    let mut number = b.constant(0u32);
    for axis in Axis::ALL.into_iter().rev() {
        let (count, id) = (b.input(Input::ThreadCount(axis)), b.input(Input::GlobalId(axis)));
        number = b.fma(number, count, id);
    }
    if cooperates {
        b.barrier();
    }
    let (address, added) = (element(&mut b, number), b.binary_with(BinaryOp::Add, number, 1));
    let old = b.load(&address, Scalar::U32, 1)[0];
    let new = b.add(old, added);
    b.store(&address, &[new]);
    b.finish().unwrap()
}

/// Launches until the trials are over, and then over grids and buffers that the winner was not made for.
fn assert_counts_once(cores: usize, cooperates: bool, threads: [u32; 3]) {
    let device = processor_with(cores);
    let Some(referee) = device.referee() else {
        return;
    };
    referee.set_trials(Trials::Blocking);
    let program = compile(&*device, &counting(cooperates));
    let assert_adds = |threads: [u32; 3], words: u32, is_over: &dyn Fn(u64) -> bool| {
        let (bindings, mut launches) = ([allocate(&*device, 4 * u64::from(words))], 0u32);
        loop {
            let on_trial = referee.launches_on_trial();
            launch(&*device, &program, Grid::of_threads(threads), &bindings).unwrap();
            launches += 1;
            if is_over(on_trial) {
                break;
            }
            assert!(launches < 500, "the trials do not end");
        }
        let count: u32 = threads.iter().product();
        let expected = (1..=words).map(|number| if number <= count { number * launches } else { 0 });
        let found = read(&*device, &bindings[0], 0..4 * u64::from(words));
        assert!(
            found.into_iter().eq(expected.flat_map(u32::to_le_bytes)),
            "{threads:?}"
        );
        launches
    };
    let ([x, y, z], count) = (threads, threads.iter().product());
    let launches = assert_adds(threads, count, &|before| referee.launches_on_trial() == before);
    assert!(launches > 2, "there were no trials");
    for (threads, words) in [
        (threads, count - 1000),
        ([x + 1, y + 1, z], count),
        ([x + 5, y, z], 2 * count),
    ] {
        assert_adds(threads, words, &|_| true);
    }
}

#[test]
fn every_thread_runs_once_during_trials_and_after() {
    assert_counts_once(1, false, [300_001, 1, 1]);
    assert_counts_once(3, false, [500, 640, 1]);
    assert_counts_once(1, false, [64, 64, 64]);
    assert_counts_once(3, true, [512, 512, 1]);
    assert_counts_once(1, true, [300_001, 1, 1]);
}
