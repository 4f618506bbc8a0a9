use crate::{Folder, SQUARE};

const ADD: &str = "kernel void add(const device int* from, device int* to, constant int& amount,
                uint id [[thread_position_in_grid]]) { to[id] = 2 * from[id] + amount; }
";

const FILTER: &str = "#pragma kernel Keep
#pragma kernel Shade
StructuredBuffer<int> Points;
AppendStructuredBuffer<int> Kept;
RWStructuredBuffer<int> Survivors;
[numthreads(8, 1, 1)] void Keep(uint id : SV_DispatchThreadID) { if (Points[id] > 0) Kept.Append(Points[id]); }
[numthreads(1, 1, 1)] void Shade(uint id : SV_DispatchThreadID) { Survivors[id] *= 10; }
";

const DIFFUSE: &str = "#pragma kernel Diffuse
Texture2D<float> Heat;
RWTexture2D<float> Next;
float Rate;
[numthreads(8, 8, 1)] void Diffuse(uint2 id : SV_DispatchThreadID) { Next[id] = Heat[id] + Rate; }
";

/// The TOML blocks of the manual.
fn documented_job(index: usize) -> String {
    let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/jobs.md")).unwrap();
    let block = manual.split("```toml\n").nth(index + 1).unwrap();
    block.split("```").next().unwrap().to_owned()
}

#[test]
fn the_documented_ping_pong_ends_in_the_first_texture() {
    let folder = Folder::with(&[("heat.toml", &documented_job(0)), ("heat.compute", DIFFUSE)]);
    folder.run(
        "run heat.compute --new Heat=2x1 --new Next=2x1 --set Rate=1 --out Next=start.npy",
        0,
    );
    let printed = folder.run("run heat.toml --new Next=2x1 --set Rate=0.5 --out Heat=-", 0);
    assert_eq!(printed.stdout, "251  251\n");
}

#[test]
fn the_documented_count_stays_on_the_device() {
    let files = [
        ("in/job.toml", &*documented_job(1)),
        ("in/filter.compute", FILTER),
        ("in/points.csv", "3\n-1\n0\n5\n"),
    ];
    let folder = Folder::with(&files);
    assert_eq!(folder.run("run in/job.toml", 0).stderr, "");
    let mut kept: Vec<_> = folder.read("in/kept.csv").lines().map(str::to_owned).collect();
    kept.sort();
    assert_eq!(kept, ["30", "50"]);
}

#[test]
fn a_flag_replaces_the_constant_of_a_step() {
    let job = r#"
        [resources]
        Data = { values = [3], out = "-" }

        [[steps]]
        file = "square.compute"
        set = { Gain = 2 }
    "#;
    let folder = Folder::with(&[("job.toml", job), ("square.compute", SQUARE)]);
    assert_eq!(folder.run("run job.toml", 0).stdout, "18\n");
    assert_eq!(folder.run("run job.toml --set Gain=5", 0).stdout, "45\n");
}

#[test]
fn an_offset_starts_a_buffer_at_any_element() {
    let job = |offsets: &str| {
        format!(
            r#"
            [resources]
            all = {{ values = [1, 0, 0, 0], out = "-" }}

            [[steps]]
            file = "add.metal"
            bind = {{ from = "all", to = "all" }}
            offset = {{ {offsets} }}
            set = {{ amount = 1 }}
            threads = 1
            repeat = 3
            index = "pass"
            "#
        )
    };
    let run = |offsets, status| {
        Folder::with(&[("job.toml", &job(offsets)), ("add.metal", ADD)]).run("run job.toml", status)
    };
    assert_eq!(
        run(r#"from = "pass", to = "pass + 1""#, 0).stdout,
        "1\n3\n7\n15\n"
    );
    let refusal = run(r#"to = "pass + 5""#, 1).stderr;
    assert!(
        refusal.contains("the offset of `to`: 5 is past the end of a buffer of 4"),
        "{refusal}"
    );
    assert!(
        run(r#"amount = "pass""#, 1)
            .stderr
            .contains("`amount` has a level or an offset, but no resource")
    );
}

#[test]
fn steps_nest_and_mix_languages() {
    let job = r#"
        [resources]
        from = { values = [1, 2], out = "-" }
        to = { new = 2 }
        saved = { new = 2, out = "-" }
        Data = { values = [3], out = "-" }
        Points = { values = [4] }
        Kept = { new = 4, counter = 3, out = "-" }

        [[setup]]
        reset_counter = "Kept"

        [[steps]]
        repeat = 3
        index = "amount"
        steps = [{ file = "add.metal", swap = ["from", "to"] }, { file = "filter.compute", kernel = "Keep" , threads = 1 }]

        [[steps]]
        copy = "from"
        to = "saved"

        [[steps]]
        clear = "from"

        [[steps]]
        file = "square.compute"
        set = { Gain = -1 }
    "#;
    let folder = Folder::with(&[
        ("job.toml", job),
        ("add.metal", ADD),
        ("square.compute", SQUARE),
        ("filter.compute", FILTER),
    ]);
    let expected = "# Data\n-9\n# Kept\n4\n4\n4\n# from\n0\n0\n# saved\n12\n20\n";
    assert_eq!(folder.run("run job.toml", 0).stdout, expected);
}

#[test]
fn a_fault_names_its_line() {
    let start = "file = 'square.compute'\n[resources]\nData = { new = 4 }\n[[steps]]\n";
    let faults = [
        (
            "kernel = 'Square'\nrepeats = 2",
            "job.toml:6:1: unknown field `repeats`",
        ),
        (
            "kernel = 'Square'\ngroups = [1, -1]",
            "job.toml:4:1: groups: -1 is not a whole number",
        ),
        (
            "kernel = 'Square'\nbind = { Data = 'Dat' }",
            "job.toml:4:1: no resource is named `Dat`",
        ),
        (
            "kernel = 'Square'\nswap = ['Data', 'Other']",
            "job.toml:4:1: no resource is named `Other`",
        ),
        ("kernel = 'Square'\nclear = 'Data'", "a step does one of"),
        ("clear = 'Data'\nthreads = 4", "`threads` means nothing"),
        ("kernel = 'Cube'", "`Cube`"),
    ];
    for (step, expected) in faults {
        let folder = Folder::with(&[
            ("job.toml", &format!("{start}{step}")),
            ("square.compute", SQUARE),
        ]);
        folder.assert_says("run job.toml", 1, expected);
    }
    Folder::with(&[("job.toml", "version = 2\nnovelty = 1")]).assert_says(
        "run job.toml",
        1,
        "version 1, not 2",
    );
}

#[test]
fn a_long_job_runs_and_names_its_last_line() {
    const STEPS: usize = 3000;
    let resources: String = (0..STEPS)
        .map(|step| format!("r{step} = {{ values = [1] }}\n"))
        .collect();
    let step = |step| {
        let bind = format!("bind = {{ from = 'r{step}', to = 'r{}' }}", step + 1);
        format!("[[steps]]\nfile = 'add.metal'\nindex = 'amount'\nrepeat = 2\n{bind}\n")
    };
    let steps: String = (0..STEPS - 1).map(step).collect();
    let job = format!("[resources]\n{resources}{steps}");
    let folder = Folder::with(&[("job.toml", &job), ("add.metal", &ADD.replace("2 * ", ""))]);
    assert_eq!(folder.run("run job.toml --out r2999=-", 0).stdout, "3000\n");
    folder.write("job.toml", format!("{job}[[steps]]\nclear = 'none'"));
    folder.assert_says(
        "run job.toml",
        1,
        &format!("job.toml:{}:1", job.lines().count() + 1),
    );
}

#[test]
fn no_appended_element_is_lost() {
    let job = "file = 'filter.compute'\n[resources]\nPoints = { values = [4, 4, -1] }\nKept = { new = 2 }\n\
        Saved = { new = 2 }\n[[steps]]\nkernel = 'Keep'\nthreads = 3\n[[steps]]\ncopy = 'Kept'\nto = 'Saved'";
    let folder = Folder::with(&[("job.toml", job), ("filter.compute", FILTER)]);
    assert_eq!(folder.run("run job.toml --out Saved=-", 0).stdout, "4\n4\n");
    folder.assert_says(
        "run job.toml --new Kept=1 --new Saved=1 --out Kept=-",
        1,
        "its counter reached 2",
    );
    folder.write("job.toml", format!("{job}\n[[steps]]\nreset_counter = 'Kept'"));
    folder.assert_says(
        "run job.toml --new Kept=1 --new Saved=1 --out Saved=-",
        1,
        "job.toml:6:1: `Kept` has room for 1 elements",
    );
}

#[test]
fn an_old_job_of_version_1_prints_what_it_did() {
    let job = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/version1/every_key.toml");
    let folder = Folder::with(&[]);
    let printed = Folder::finish(folder.command("run").arg(job), job, 0);
    assert_eq!(printed.stdout, include_str!("../version1/printed.txt"));
    assert_eq!(printed.stderr, "");
}
