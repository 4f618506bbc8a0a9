//! A fixed set of seeds, small enough for every run of the tests.

use std::time::Duration;

use warpweft_checked::Options;
use warpweft_differential::{Subject, check};

const PATIENCE: Duration = Duration::from_secs(120);

fn assert_agrees(subject: &Subject, seeds: std::ops::Range<u64>) {
    for seed in seeds {
        if let Err(failure) = check(subject, seed, PATIENCE) {
            panic!("{failure:#}");
        }
    }
}

#[test]
fn the_passes_agree_with_the_interpreter() {
    assert_agrees(&Subject::Passes, 0..100);
}

#[test]
fn the_scheduler_agrees_with_the_interpreter() {
    assert_agrees(&Subject::Scheduled, 100..150);
}

#[test]
fn machine_code_agrees_with_the_interpreter() {
    match warpweft_cpu::open(None).unwrap() {
        Some(processor) => {
            assert_agrees(&Subject::Device(processor.clone()), 200..340);
            processor
                .referee()
                .unwrap()
                .set_trials(warpweft_backend::Trials::Shuffled);
            assert_agrees(&Subject::Device(processor), 340..400);
        }
        None => assert!(
            std::env::var("CI").as_deref() != Ok("true"),
            "this processor has no compiled target to test"
        ),
    }
}

#[test]
fn a_wrong_device_is_caught_and_its_program_shrunk() {
    let narrow = Subject::Device(warpweft_checked::open(Options {
        subgroup_size: 16,
        ..Options::default()
    }));
    let failure = (0..200)
        .find_map(|seed| check(&narrow, seed, PATIENCE).err())
        .expect("a program differs");
    assert!(failure.to_string().contains("wrong result"), "{failure}");
    let mut instructions = 0;
    failure.case.kernel.body.walk(&mut |_| instructions += 1);
    assert!(instructions < 60, "{failure:#}");
}
