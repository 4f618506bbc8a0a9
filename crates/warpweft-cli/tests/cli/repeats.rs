//! Steps that are repeated often enough to run as recordings.

use crate::Folder;

const KERNELS: &str = "#pragma kernel Mix
#pragma kernel Keep
StructuredBuffer<uint> A;
RWStructuredBuffer<uint> B;
AppendStructuredBuffer<uint> Kept;
uint Value;
[numthreads(1, 1, 1)] void Mix() { B[0] = (B[0] * 31 + A[0] + Value) % 1000003; }
[numthreads(1, 1, 1)] void Keep() { Kept.Append(Value); }
";

const RESOURCES: &str = "file = 'kernels.compute'
[resources]
A = { values = [1], out = '-' }
B = { values = [2], out = '-' }
";

const MIX: &str = "kernel = 'Mix', groups = 1";

fn folder(rest: &str) -> Folder {
    let job = format!("{RESOURCES}{rest}");
    Folder::with(&[("job.toml", &job), ("kernels.compute", KERNELS)])
}

/// `checked` runs every step by itself.
#[track_caller]
fn assert_as_step_by_step(rest: &str) {
    let folder = folder(rest);
    let on = |device| folder.run(&format!("run job.toml --device {device}"), 0).stdout;
    assert_eq!(on("cpu"), on("checked"), "{rest}");
}

#[test]
fn every_repetition_runs_once() {
    for count in [129, 1000, 1001] {
        let folder = folder(&format!(
            "[[steps]]\nkernel = 'Mix'\ngroups = 1\nset = {{ Value = 7 }}\nrepeat = {count}\nswap = ['A', 'B']"
        ));
        let (a, b) = (0..count).fold((1, 2), |(a, b), _| ((b * 31 + a + 7) % 1_000_003, a));
        let printed = folder.run("run job.toml --device cpu", 0).stdout;
        let numbers: Vec<u32> = printed
            .split_whitespace()
            .filter_map(|word| word.parse().ok())
            .collect();
        assert_eq!(numbers, [a, b]);
    }
}

#[test]
fn swaps_may_take_several_repetitions_to_come_round() {
    assert_as_step_by_step(&format!(
        "C = {{ values = [3], out = '-' }}
        [[steps]]\nrepeat = 500\nswap = ['B', 'C']\nsteps = [{{ {MIX}, set = {{ Value = 1 }}, swap = ['A', 'B'] }}]"
    ));
}

#[test]
fn indices_keep_counting() {
    let counted = format!("{{ {MIX}, repeat = 3, index = 'Pass', set = {{ Value = 'Pass' }} }}");
    let before = format!("{{ {MIX}, set = {{ Value = 'Pass * 10' }} }}");
    assert_as_step_by_step(&format!("[[steps]]\nrepeat = 200\nsteps = [{before}, {counted}]"));
    assert_as_step_by_step(&format!(
        "[[steps]]\nrepeat = 140\nindex = 'Value'\nsteps = [{{ {MIX} }}]
        [[steps]]\nrepeat = 3\nindex = 'Value'\nsteps = [{{ {MIX}, repeat = 140 }}]"
    ));
}

#[test]
fn steps_that_need_the_host_still_run() {
    assert_as_step_by_step(&format!(
        "Kept = {{ new = 200 }}
        [[steps]]\nrepeat = 200\nset = {{ Value = 'counter(Kept)' }}
        steps = [{{ {MIX}, swap = ['A', 'B'] }}, {{ kernel = 'Keep', groups = 1 }}]"
    ));
    let full = folder(
        "Kept = { new = 150 }\n[[steps]]\nkernel = 'Keep'\ngroups = 1\nrepeat = 200\nset = { Value = 1 }",
    );
    let errors = full.run("run job.toml --device cpu", 1).stderr;
    assert!(
        errors.contains("room for 150 elements, but its counter reached 151"),
        "{errors}"
    );
}
