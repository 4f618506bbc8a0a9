//! `grad:NAME` in flags, jobs and tests. `conformance/gradients` has the values.

use crate::{Folder, SQUARE};

fn folder() -> Folder {
    Folder::with(&[
        ("k.compute", SQUARE),
        ("data.csv", "1\n2\n3\n4\n"),
        ("seed.csv", "1\n1\n0\n-1\n"),
    ])
}

const RUN: &str = "run k.compute --in Data=data.csv --set Gain=2";

#[test]
fn gradients_are_inputs_and_outputs_like_any_other() {
    let folder = folder();
    let outputs = "--out Data=after.csv --out grad:Data=before.csv --out grad:Gain=gain.csv";
    folder.run(&format!("{RUN} --in grad:Data=seed.csv {outputs}"), 0);
    let numbers = |name| {
        folder
            .read(name)
            .lines()
            .filter_map(|line| line.parse().ok())
            .collect::<Vec<f32>>()
    };
    assert_eq!(numbers("after.csv"), [2.0, 8.0, 18.0, 32.0]);
    assert_eq!(numbers("before.csv"), [4.0, 8.0, 0.0, -16.0]);
    assert_eq!(numbers("gain.csv"), [-11.0]);

    folder.assert_says(&format!("{RUN} {outputs}"), 0, "every gradient is zero");
    assert_eq!(numbers("before.csv"), [0.0; 4]);
}

#[test]
fn a_textures_gradient_is_read_back_from_its_bytes() {
    let source = "#pragma kernel Main
        RWTexture2D<float2> Image;
        [numthreads(8, 8, 1)] void Main(uint2 id : SV_DispatchThreadID) { Image[id] = 2 * Image[id].yx; }";
    let folder = Folder::with(&[("k.compute", source)]);
    let bytes = |numbers: &[f32]| numbers.iter().flat_map(|it| it.to_le_bytes()).collect::<Vec<_>>();
    folder.write("seed.bin", bytes(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]));
    let run = "run k.compute --in grad:Image=seed.bin --out grad:Image=before.bin";
    folder.run(&format!("{run} --new Image=2x2"), 0);
    assert_eq!(
        std::fs::read(folder.path("before.bin")).unwrap(),
        bytes(&[4.0, 2.0, 8.0, 6.0, 12.0, 10.0, 16.0, 14.0])
    );
    folder.assert_says(
        &format!("{run} --new Image=3x2"),
        1,
        "it has 32 bytes, and must have 48",
    );
}

#[test]
fn a_test_expects_gradients() {
    let job = |gain: &str| {
        format!(
            "version = 1\nfile = 'k.compute'\n[resources]\nData = {{ values = [1, 2, 3, 4] }}
            'grad:Data' = {{ values = [1, 0, 0, 0], expect = [4, 0, 0, 0] }}\n'grad:Gain' = {{ expect = [{gain}] }}
            [[steps]]\nkernel = 'Square'\nrepeat = 2"
        )
    };
    let folder = folder();
    folder.write("right.toml", job("3"));
    folder.write("wrong.toml", job("2"));
    folder.run("test right.toml", 0);
    assert!(folder.run("test wrong.toml", 1).stdout.contains("grad:Gain"));
}

#[test]
fn a_gradient_that_cannot_be_had_is_explained() {
    let folder = folder();
    folder.write("short.csv", "1\n");
    let refusals = [
        ("--out grad:Gian=-", "Gain"),
        ("--in grad:Data=seed.csv", "no gradient is asked for"),
        (
            "--in grad:Data=short.csv --out grad:Data=-",
            "must have 4 elements",
        ),
        (
            "--in grad:Gain=short.csv --out grad:Data=-",
            "no resource is named `Gain`",
        ),
    ];
    for (flags, words) in refusals {
        folder.assert_says(&format!("{RUN} {flags}"), 1, words);
    }

    folder.write(
        "bits.compute",
        SQUARE.replace("Data[id] * Data[id]", "asfloat(asuint(Data[id]) + 1)"),
    );
    let line = "run bits.compute --in Data=data.csv --in grad:Data=seed.csv --out grad:Data=lost.csv";
    folder.assert_says(line, 1, "bits.compute:5");
    assert!(!folder.path("lost.csv").exists());

    let steps = "[set]\nHalf = 0.5\nGain = 'Half * 2'\n[[steps]]\nkernel = 'Square'";
    folder.write("half.compute", format!("float Half;\n{SQUARE}"));
    folder.write("job.toml", format!("version = 1\nfile = 'half.compute'\n{steps}"));
    folder.assert_says("run job.toml --in Data=data.csv --out grad:Half=-", 1, "formula");
}
