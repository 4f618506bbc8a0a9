use crate::{Folder, SQUARE};

const MOVE: &str = "struct Body { float3 position; uint id; };
kernel void advance(device Body* bodies, constant float3& step, uint id [[thread_position_in_grid]]) {
    bodies[id].position += step;
}
";

const PAINT: &str = "#pragma kernel Paint
RWTexture2D<float> Picture;
uint Rows = 1;
[numthreads(2, 2, 1)]
void Paint(uint2 id : SV_DispatchThreadID) {
    for (uint row = 0; row < Rows; row++) Picture[uint2(id.x, id.y * Rows + row)] = 1;
}
";

fn folder() -> Folder {
    Folder::with(&[
        ("square.compute", SQUARE),
        ("move.METAL", MOVE),
        ("paint.compute", PAINT),
        ("numbers.csv", "1\n2\n-3\n0.5\n4\n"),
        ("bodies.csv", "id;x;y;z\n7;0,5;1;2\n"),
        ("five.bin", "12345"),
        ("old.csv", "old"),
    ])
}

#[test]
fn threads_cover_the_output() {
    let printed = folder().run(
        "run square.compute --in Data=numbers.csv --set Gain=2 --out Data=-",
        0,
    );
    assert_eq!((&*printed.stdout, &*printed.stderr), ("2\n8\n18\n0.5\n32\n", ""));
}

#[test]
fn output_names_the_fields_of_a_struct() {
    let folder = folder();
    let line =
        "run move.METAL --in bodies=bodies.csv --set step=1,0,-2 --out bodies=- --out bodies=moved.json";
    let stdout = folder.run(line, 0).stdout;
    assert_eq!(
        stdout,
        "position.x  position.y  position.z  id\n       1.5           1           0   7\n"
    );
    assert_eq!(
        folder.read("moved.json"),
        "[\n  {\"position\": [1.5, 1, 0], \"id\": 7}\n]\n"
    );
}

#[test]
fn a_texture_survives_every_format() {
    let folder = folder();
    for file in ["half.png", "half.npy", "half.exr"] {
        folder.run(
            &format!("run paint.compute --new Picture=2x2 --threads 2,1 --out Picture={file}"),
            0,
        );
        let stdout = folder
            .run(
                &format!("run paint.compute --in Picture={file} --threads 0 --out Picture=-"),
                0,
            )
            .stdout;
        let reds = stdout
            .split_whitespace()
            .map(|texel| texel.split(',').next() != Some("0"));
        assert_eq!(
            reds.collect::<Vec<_>>(),
            [true, true, false, false],
            "{file}: {stdout}"
        );
    }
}

#[test]
fn a_half_drawn_picture_is_warned_of() {
    let (folder, line) = (
        folder(),
        "run paint.compute --new Picture=4x4 --groups 2,1 --out Picture=p.png",
    );
    folder.assert_says(line, 0, "covers only part of `Picture`: 4x2 threads for 4x4");
    assert_eq!(folder.run(&format!("{line} --set Rows=2"), 0).stderr, "");
}

#[test]
fn faults_name_their_cause() {
    let faults = [
        ("run square.compute --groups 1", 1, "`Data`"),
        ("run square.compute --out Data=-", 1, "`Data` has no size"),
        ("run square.compute --new Dta=4", 1, "did you mean `Data`?"),
        (
            "run square.compute --new Data=4 --set gain=1",
            1,
            "did you mean `Gain`?",
        ),
        (
            "run square.compute --new Data=4 --set Gain=1,2",
            1,
            "takes 1 number, not 2",
        ),
        ("run square.compute --new Data=4x4", 1, "not a texture"),
        (
            "run square.compute --in Data=five.bin",
            1,
            "five.bin: its 5 bytes are not whole elements",
        ),
        (
            "run square.compute --in Data=absent.csv",
            1,
            "cannot read absent.csv",
        ),
        (
            "run square.compute --new Data=4 --out Data=x.png",
            1,
            "x.png is a picture",
        ),
        (
            "run square.compute --new Data=4 --out Data=no/x.csv",
            1,
            "there is no folder no",
        ),
        ("run square.compute --new Data=18446744073709551615", 1, "memory"),
        ("run square.compute --new Data=4 --device abacus", 1, "abacus"),
        ("run absent.compute", 1, "absent.compute"),
        ("run square.compute --new Data=4 --new Data=8", 2, "given twice"),
        (
            "run square.compute --new Data=4 --groups 1 --threads 1",
            2,
            "cannot be used with",
        ),
        ("run square.compute --new Data", 2, "NAME=VALUE"),
        (
            "run square.compute --new Data=4 --report-nan",
            2,
            "--device checked",
        ),
        ("run square.compute --new Data=4 --trace 1", 2, "--device checked"),
        ("run square.compute --new Data=4 --trace 1,x", 2, "whole numbers"),
    ];
    let folder = folder();
    for (line, status, expected) in faults {
        folder.assert_says(line, status, expected);
    }
}

#[test]
fn a_finding_stops_the_run_and_keeps_the_old_output() {
    let (folder, line) = (
        folder(),
        "run square.compute --device checked --new Data=3 --groups 1 --out Data=old.csv",
    );
    folder.assert_says(line, 1, "out of bounds");
    assert_eq!(folder.read("old.csv"), "old");
    folder.assert_says(&format!("{line} --findings warn"), 0, "square.compute:5:");
    assert_eq!(folder.read("old.csv"), "0\n0\n0\n");
}

#[test]
fn time_shows_each_phase() {
    let stderr = folder().run("run square.compute --new Data=4 --time", 0).stderr;
    for phase in ["compile", "upload", "kernels", "download"] {
        assert!(
            stderr
                .lines()
                .any(|line| line.contains(phase) && line.ends_with(" ms")),
            "{stderr}"
        );
    }
}

#[test]
fn a_constant_that_is_read_from_a_buffer_cannot_be_set() {
    const BLOCK: &str = "cbuffer Frame { float gain; }; RWBuffer<float> Out;
        [numthreads(1, 1, 1)] void Main() { Out[0] = gain; }";
    let folder = Folder::with(&[("block.compute", BLOCK), ("frame.bin", "0123456789abcdef")]);
    for path in ["gain", "Frame.gain"] {
        let line = format!("run block.compute --in Frame=frame.bin --set {path}=9 --new Out=1 --out Out=-");
        let stderr = folder.run(&line, 1).stderr;
        assert!(stderr.contains("`Frame` is bound to a buffer"), "{stderr}");
    }
}

#[test]
fn a_buffer_that_is_loaded_to_be_consumed_starts_full() {
    let source = |declaration: &str, next: &str| {
        format!(
            "{declaration}<float> In; RWStructuredBuffer<float> Out;
            [numthreads(1, 1, 1)] void Main(uint id : SV_DispatchThreadID) {{ Out[id] = {next}; }}"
        )
    };
    let folder = folder();
    folder.write(
        "consume.compute",
        source("ConsumeStructuredBuffer", "In.Consume() + In.Consume()"),
    );
    folder.write(
        "down.compute",
        source("RWStructuredBuffer", "In[In.DecrementCounter()]"),
    );
    folder.write(
        "both.compute",
        source(
            "RWStructuredBuffer",
            "In.DecrementCounter() + In.IncrementCounter()",
        ),
    );
    let data = "--in In=numbers.csv --out Out=-";
    let printed = |line: &str| folder.run(&format!("run {line} {data} --new Out=1"), 0).stdout;
    assert_eq!(printed("consume.compute"), "4.5\n");
    assert_eq!(printed("consume.compute --counter In=2"), "3\n");
    assert_eq!(printed("down.compute"), "4\n");
    folder.assert_says(
        &format!("run both.compute {data} --new Out=1"),
        1,
        "--counter In=",
    );
    folder.assert_says(
        &format!("run consume.compute {data} --new Out=3"),
        1,
        "consumed 1 more of `In`",
    );
    folder.assert_says("run consume.compute --new In=4 --new Out=1", 1, "--counter In=");
}

#[test]
fn a_trace_is_printed() {
    let line = "run square.compute --device checked --in Data=numbers.csv --threads 4 --trace 2,0,0";
    let printed = folder().run(line, 0).stdout;
    assert!(
        printed.contains("Data[2] is -3.0") && printed.ends_with("Data[2] = 9.0\n"),
        "{printed}"
    );
}

#[test]
fn a_header_may_name_a_kernel() {
    let top = format!("#include \"square.hlsl\"\n{PAINT}");
    let folder = Folder::with(&[("square.hlsl", SQUARE), ("top.compute", &top), ("two.csv", "2")]);
    let printed = folder.run(
        "run top.compute --kernel Square --in Data=two.csv --out Data=-",
        0,
    );
    assert_eq!(printed.stdout.trim(), "4");
}
