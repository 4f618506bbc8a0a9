//! Jobs that do what host scripts do: arithmetic, jobs as steps, and saves between steps.

use crate::{Folder, SQUARE};

/// Appends `Value` to a log, once for each group.
const LOG: &str = "#pragma kernel Log
AppendStructuredBuffer<float> Seen;
float Value;
[numthreads(1, 1, 1)] void Log() { Seen.Append(Value); }
";

const START: &str = "file = 'log.compute'\n[resources]\nSeen = { new = 64, out = '-' }\n";

fn folder(rest: &str) -> Folder {
    Folder::with(&[
        ("job.toml", &format!("{START}{rest}")),
        ("log.compute", LOG),
        ("square.compute", SQUARE),
    ])
}

#[track_caller]
fn assert_prints(folder: &Folder, flags: &str, expected: &str) {
    let printed = folder.run(&format!("run job.toml {flags}"), 0);
    assert_eq!(
        printed.stdout.split_whitespace().collect::<Vec<_>>().join(" "),
        expected
    );
    assert_eq!(printed.stderr, "");
}

#[test]
fn sizes_follow_constants_and_flags() {
    let folder = folder(
        "[set]\nCount = 130\nValue = 'Count / 4'\n[[steps]]\nkernel = 'Log'\ngroups = 'ceil(Count / 64)'",
    );
    assert_prints(&folder, "", "32.5 32.5 32.5");
    assert_prints(&folder, "--set Count=64", "16");
    assert_prints(&folder, "--set Count=64 --set Value=7", "7");
}

#[test]
fn a_stride_doubles_and_an_inner_loop_grows() {
    let folder = folder(
        "[set]\nCount = 8\n[[steps]]\nrepeat = 'log2(Count)'\nindex = 'Stage'\nset = { Block = '1 << Stage' }
        steps = [{ kernel = 'Log', groups = 1, repeat = 'Stage', index = 'Pass', set = { Value = 'Block >> Stage - Pass - 1' } }]",
    );
    assert_prints(&folder, "", "2 2 4");
}

#[test]
fn a_step_may_define_a_constant_by_the_jobs() {
    let folder =
        folder("[set]\nValue = 8\n[[steps]]\nkernel = 'Log'\ngroups = 1\nset = { Value = 'Value / 2' }");
    assert_prints(&folder, "", "4");
    assert_prints(&folder, "--set Value=20", "10");
}

#[test]
fn formulas_measure_resources_and_counters() {
    let folder = folder(
        "A = { new = 'len(B) * Size.y' }\nB = { new = 'C' }\nC = { values = [1, 2, 3] }\n[set]\nSize = [1, 2]
        [[steps]]\nkernel = 'Log'\ngroups = 'Size'\nset = { Value = 'len(A)' }
        [[steps]]\nkernel = 'Log'\nthreads = 1\nrepeat = 'counter(Seen) > 1'\nset = { Value = 'counter(Seen)' }",
    );
    assert_prints(&folder, "", "6 6 2");
    assert_prints(&folder, "--new C=5", "10 10 2");
}

#[test]
fn a_fault_in_a_formula_names_its_place() {
    let step = "[set]\nCount = 100\nValue = 'Count'\n[[steps]]\nkernel = 'Log'\n";
    let faults = [
        (
            "groups = 'Count / 64'",
            "job.toml:7:1: groups: `Count / 64` gives 1.5625, which is not a whole number",
        ),
        ("groups = '1 - Count'", "-99, which is negative"),
        ("groups = 'Count << 30'", "too large"),
        ("groups = 'Cuont + 1'", "did you mean `Count`"),
        ("groups = 'Seen / 2'", "write `len(Seen)`"),
        ("threads = 'Sean'", "did you mean `Seen`"),
        ("groups = 1\nset = { A = 'B', B = 'A' }", "defined by itself"),
        ("groups = 1\nset = { Valeu = 1 }", "did you mean `Value`"),
        (
            "groups = '4 / (2 - I)'\nrepeat = 3\nindex = 'I'",
            "division by zero",
        ),
        ("groups = 1\nindex = 'Unused'", "no parameter `Unused`"),
    ];
    for (keys, expected) in faults {
        folder(&format!("{step}{keys}")).assert_says("run job.toml", 1, expected);
    }
    folder("A = { new = 'len(B)' }\nB = { new = 'len(A)' }\n[[steps]]\nclear = 'Seen'").assert_says(
        "run job.toml",
        1,
        "depends on itself",
    );
}

/// Squares `Data` twice, by way of a buffer of its own.
const CALLEE: &str = "file = '../square.compute'
[resources]
Data = { in = 'missing.csv', out = 'unwanted.csv' }
Scratch = { new = 'len(Data)' }
[set]
Gain = 1
[[setup]]
kernel = 'Square'
[[steps]]
copy = 'Data'
to = 'Scratch'
[[steps]]
kernel = 'Square'
bind = { Data = 'Scratch' }
[[steps]]
copy = 'Scratch'
to = 'Data'
";

#[test]
fn a_job_is_a_step_of_another() {
    let job = "[resources]\nData = { values = [2], out = '-' }\nOther = { values = [1, 3], out = '-' }
        [[steps]]\njob = 'parts/twice.toml'\nrepeat = 2
        [[steps]]\njob = 'parts/twice.toml'\nbind = { Data = 'Other' }\nset = { Gain = 'len(Other)' }";
    let folder = Folder::with(&[
        ("job.toml", job),
        ("parts/twice.toml", CALLEE),
        ("square.compute", SQUARE),
    ]);
    assert_prints(&folder, "", "# Data 256 # Other 8 648");
    assert!(!folder.path("parts/unwanted.csv").exists());
    assert_prints(
        &folder,
        "--out Data=a.csv --out Other=b.csv --out twice#2/Scratch=-",
        "8 648",
    );

    folder.write(
        "job.toml",
        job.replace("{ Data = 'Other' }", "{ Date = 'Other' }"),
    );
    folder.assert_says("run job.toml", 1, "job.toml:7:9: that job has no resource `Date`");
    folder.write("job.toml", job.replace("Gain", "Gian"));
    folder.assert_says("run job.toml", 1, "did you mean `Gain`");
    folder.write("job.toml", job);
    folder.write("parts/twice.toml", "[[steps]]\njob = '../job.toml'");
    folder.assert_says("run job.toml", 1, "a step of itself");
}

#[test]
fn the_indices_of_two_jobs_are_apart() {
    let folder = folder(
        "[[steps]]\nrepeat = 2\nindex = 'I'
        steps = [{ job = 'inner.toml', set = { Base = '10 * I' } }, { kernel = 'Log', groups = 1, set = { Value = '-1 - I' } }]",
    );
    folder.write(
        "inner.toml",
        "[[steps]]\nfile = 'log.compute'\ngroups = 1\nrepeat = 3\nindex = 'I'\nset = { Value = 'Base + I' }",
    );
    assert_prints(&folder, "", "0 1 2 -1 10 11 12 -2");
}

#[test]
fn a_resource_is_saved_after_any_step() {
    let job = "file = 'square.compute'\n[resources]\nData = { in = 'start.csv' }
        [[steps]]\nsave = { Data = 'before.json' }
        [[steps]]\nkernel = 'Square'\nrepeat = 3\nindex = 'Pass'\nsave = { Data = 'pass{Pass + 1:02}.csv' }";
    let folder = Folder::with(&[
        ("in/job.toml", job),
        ("in/square.compute", SQUARE),
        ("in/start.csv", "2\n"),
    ]);
    folder.run("run in/job.toml", 0);
    assert_eq!(
        ["01", "02", "03"].map(|pass| folder.read(&format!("in/pass{pass}.csv"))),
        ["4\n", "16\n", "256\n"]
    );
    assert!(folder.read("in/before.json").contains('2'));

    folder.write("in/job.toml", job.replace("before.json", "start.csv"));
    folder.assert_says("run in/job.toml", 1, "which the command reads");
    folder.write("in/job.toml", job.replace("Pass + 1", "Past"));
    folder.assert_says("run in/job.toml", 1, "did you mean `Pass`");
}

#[test]
fn the_formulas_of_a_step_that_is_skipped_do_no_harm() {
    let folder = folder(
        "[set]\nCount = 1\n[[steps]]\nrepeat = 'Count > 1'
        steps = [{ kernel = 'Log', groups = 'Count / 2', set = { Value = '6 / (Count - 1)' } }]",
    );
    assert_prints(&folder, "", "");
    assert_prints(&folder, "--set Count=4", "2 2");
}

#[test]
fn a_job_takes_the_keywords_of_its_step() {
    let folder = folder("[[steps]]\njob = 'inner.toml'\ndefine = ['BIAS=5']");
    folder.write("inner.toml", "[[steps]]\nfile = 'log.compute'\ngroups = 1");
    folder.write("log.compute", LOG.replace("(Value)", "(BIAS)"));
    assert_prints(&folder, "", "5");
}
