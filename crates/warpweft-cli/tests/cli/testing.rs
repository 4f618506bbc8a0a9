//! `warpweft test`.

use crate::{Folder, SQUARE, native};

/// Fills `Image` from `Data`.
pub const PAINT: &str = "#pragma kernel Paint
StructuredBuffer<float> Data;
RWTexture2D<float4> Image;
[numthreads(1, 1, 1)] void Paint(uint2 id : SV_DispatchThreadID) { Image[id] = float4(Data[2 * id.y + id.x], 0.25, 0, 1); }
";

/// A job that leaves `Data` as it is, and a shader in which that holds this type.
pub fn keeping(element: &str, keys: &str) -> Folder {
    let shader = format!(
        "struct Item {{ float2 at; uint id; }}; RWStructuredBuffer<{element}> Data;
        [numthreads(1, 1, 1)] void Keep(uint id : SV_DispatchThreadID) {{ Data[id] = Data[id]; }}"
    );
    let job = format!("[resources]\nData = {{ {keys} }}\n[[steps]]\nfile = 'keep.compute'");
    Folder::with(&[("keep.compute", &shader), ("job.toml", &job)])
}

pub fn painting(values: &str, keys: &str) -> String {
    format!(
        "[resources]\nData = {{ values = [{values}] }}\nImage = {{ {keys} }}\n[[steps]]\nfile = 'paint.compute'"
    )
}

#[track_caller]
pub fn assert_fails(folder: &Folder, line: &str, expected: &[&str]) {
    let printed = folder.run(line, 1).stdout;
    assert!(
        expected.iter().all(|part| printed.contains(part)),
        "{expected:?}\n{printed}"
    );
}

#[test]
fn a_failure_names_the_first_and_the_worst_and_counts() {
    let folder = keeping(
        "Item",
        "values = [0, 0, 1, 1, 2.5, 2, 0, 0, 3, 9, 0, 4], expect = 'want.csv'",
    );
    folder.write("want.csv", "id,at.x,at.y\n1,0,0\n2,1,2\n3,0,0\n4,1,0\n");
    let expected = [
        "FAILED  job.toml on checked",
        "job.toml:2:8: `Data` differs from want.csv: 2 of 4 elements differ",
        "first: element 1 (at.y) is 2.5, expected 2",
        "worst: element 3 (at.x) is 9, expected 1",
        "1 test: 0 passed, 1 failed",
    ];
    assert_fails(&folder, "test", &expected);
}

#[test]
fn tolerances_pass_what_they_say_and_no_more() {
    let cases = [
        ("float", "100.1", "100", "1e-3", true),
        ("float", "100.2", "100", "1e-3", false),
        ("float", "100.1", "100", "{ absolute = 1e-3 }", false),
        ("float", "0.001", "0", "{ relative = 0.5 }", false),
        ("float", "1.0000002", "1", "{ ulps = 2 }", true),
        ("float", "1.0000002", "1", "{ ulps = 1 }", false),
        ("float", "-1e-45", "1e-45", "{ ulps = 2 }", true),
        ("float", "-0.0", "0", "0", true),
        ("float", "inf", "inf", "0", true),
        (
            "float",
            "inf",
            "3.4028235e38",
            "{ ulps = 9, relative = 0.5 }",
            false,
        ),
        ("float", "1", "inf", "0.5", false),
        (
            "float",
            "nan",
            "1",
            "{ absolute = 1e30, equal_nan = true }",
            false,
        ),
        ("float", "nan", "nan", "0.5", false),
        ("float", "nan", "nan", "{ equal_nan = true }", true),
        ("float", "0", "7", "1", false),
        ("uint", "8", "7", "1", true),
        ("uint", "1002", "1000", "1", false),
        ("uint64_t", "9007199254740993", "9007199254740992", "0", false),
        (
            "Item",
            "0, 0, 100001",
            "0, 0, 100000",
            "{ absolute = 2, relative = 0.1 }",
            false,
        ),
        ("int", "3, 1, 1", "1, 1, 3", "'any order'", true),
        ("int", "3, 3, 1", "1, 1, 3", "'any order'", false),
        ("float", "nan, 1", "1, nan", "'any order'", false),
        (
            "float2",
            "1, 5, 1.001, 2",
            "1, 2, 1.001, 5",
            "{ absolute = 0.01, any_order = true }",
            true,
        ),
        (
            "float2",
            "1, 2, 3, 4",
            "1, 4, 3, 2",
            "{ absolute = 0.01, any_order = true }",
            false,
        ),
        ("float", "1, 2", "1, 2, 0", "0.1", false),
        ("float", "1", "1", "-1", false),
        ("float", "1", "2", "inf", false),
        ("float", "1", "1", "{ ulp = 1 }", false),
    ];
    for (element, actual, expected, tolerance, passes) in cases {
        let keys = format!("values = [{actual}], expect = [{expected}], tolerance = {tolerance}");
        let status = keeping(element, &keys).command("test").output().unwrap().status;
        assert_eq!(status.code(), Some(i32::from(!passes)), "{keys}");
    }
}

#[test]
fn nothing_passes_for_lack_of_data() {
    let folder = keeping("float", "new = 0, expect = 'want.bin'");
    assert_fails(
        &folder,
        "test",
        &["there is no file want.bin: `--update` writes it"],
    );
    folder.write("want.bin", "");
    assert_fails(&folder, "test", &["nothing to compare"]);
    assert_fails(&folder, "test --update", &["nothing to compare"]);
    keeping("float", "new = 0, expect = []").run("test", 0);
    keeping("float", "new = 1").assert_says("test .", 1, "found no test");
    assert_fails(&folder, "test job.toml absent", &["cannot read absent"]);
}

#[test]
fn a_broken_job_fails_and_other_toml_is_passed_over() {
    let folder = keeping("float", "values = [1], expect = [1], out = 'unwanted.csv'");
    folder.write(
        "Cargo.toml",
        "[package]\nname = 'a'\ninclude = ['resources/a.metal']",
    );
    folder.write("tasks.toml", "[[steps]]\nrun = 'make'");
    assert!(folder.run("test", 0).stdout.contains("1 test: 1 passed"));
    assert!(!folder.path("unwanted.csv").exists());
    for typo in ["expected =", "expect = ="] {
        folder.write(
            "deep/typo.toml",
            folder.read("job.toml").replace("expect =", typo),
        );
        assert_fails(
            &folder,
            "test",
            &[
                &native("FAILED  deep/typo.toml"),
                "ok      job.toml",
                "1 passed, 1 failed",
            ],
        );
    }
}

#[test]
fn a_test_whose_sections_are_misspelt_fails() {
    let folder = keeping("float", "values = [1], expect = [1]");
    let misspelt = folder
        .read("job.toml")
        .replace("resources", "resource")
        .replace("steps", "step");
    folder.write("misspelt.toml", misspelt);
    assert_fails(&folder, "test", &["FAILED  misspelt.toml", "1 passed, 1 failed"]);
}

#[test]
fn a_finding_fails_on_checked_alone() {
    let job =
        "[resources]\nData = { values = [3], expect = [9] }\n[[steps]]\nfile = 'square.compute'\ngroups = 1";
    let folder = Folder::with(&[("job.toml", job), ("square.compute", SQUARE)]);
    assert_fails(&folder, "test", &["square.compute:5"]);
    assert_fails(
        &folder,
        "test --device cpu,checked --step-budget 9",
        &["ok      job.toml on cpu", "FAILED  job.toml on checked"],
    );
    folder.run("test --device cpu", 0);
    folder.run("test --findings warn", 0);
    folder.assert_says("run job.toml --device cpu,checked", 2, "only `test`");
}

#[test]
fn a_texture_that_differs_is_drawn() {
    let keys = "new = '2x2', expect = 'want.png'";
    let folder = Folder::with(&[
        ("paint.compute", PAINT),
        ("job.toml", &painting("0, 0.2, 1, 0", keys)),
    ]);
    folder.run("test --update", 0);
    folder.run("test", 0);
    assert!(!folder.path("warpweft-differences").exists());

    // Clamped to a picture's codes, the last two would pass.
    folder.write("job.toml", painting("0, 0.4, 1.5, nan", keys));
    let expected = [
        "3 of 4 texels",
        "first: texel (1, 0) (r) is 102/255, expected 51/255",
        "worst: texel (1, 1) (r) is nan",
    ];
    assert_fails(&folder, "test", &expected);
    let picture = image::open(folder.path("warpweft-differences/job-Image-checked.diff.png"))
        .unwrap()
        .into_rgb8();
    let [same, off, worst, nan] = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|at| picture[at].0);
    assert!(same[0] == same[1] && same[0] < 100, "{same:?}");
    assert_eq!([off, worst, nan], [[255, 101, 0], [255, 255, 0], [255, 0, 255]]);

    for (tolerance, status) in [("1", 0), ("0.004", 0), ("{ ulps = 1 }", 0), ("0.003", 1)] {
        folder.write(
            "job.toml",
            painting("0, 0.204, 1, 0", &format!("{keys}, tolerance = {tolerance}")),
        );
        folder.run("test", status);
    }
    folder.write("job.toml", painting("0, 0.2, 1, 0", &keys.replace("2x2", "4x1")));
    assert_fails(&folder, "test", &["it is 4x1, not 2x2"]);
    folder.write(
        "job.toml",
        painting("0, 0.2, 1, 0", &keys.replace("2x2", "2x2:r8")),
    );
    assert_fails(&folder, "test", &["more channels"]);
}

#[test]
fn the_report_is_junit_whose_text_stays_text() {
    let folder = keeping("float", "values = [1], expect = [1]");
    folder.write(
        "a&b.toml",
        folder
            .read("job.toml")
            .replace("expect = [1]", "expect = \"<\\u001b]]>\\uffff.csv\""),
    );
    folder.write("c.toml", folder.read("job.toml").replace("keep", "gone"));
    assert!(!folder.run("test --junit report.xml", 1).stdout.contains('\x1b'));
    let report = folder.read("report.xml");
    let expected = [
        r#"<testsuite name="warpweft" tests="3" failures="1" errors="1""#,
        r#"<testcase name="a&amp;b.toml" classname="checked""#,
        "&lt;\\u001b]]&gt;\u{fffd}.csv",
        "<error message=\"error: cannot read gone.compute",
    ];
    assert!(expected.iter().all(|part| report.contains(part)), "{report}");
    folder.assert_says("test --junit c.toml job.toml", 1, "does not end in .xml");
}

#[test]
fn the_documented_project_ends_up_green() {
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/testing.md")).unwrap();
    let block = |language: &str| {
        manual
            .split(&format!("```{language}\n"))
            .nth(1)
            .unwrap()
            .split("```")
            .next()
            .unwrap()
    };
    let shader = "Assets/Shaders/Fall.compute";
    let folder = Folder::with(&[(shader, block("hlsl")), ("ShaderTests/fall.toml", block("toml"))]);
    let lines = manual
        .lines()
        .map(|line| line.trim_start_matches("      - run: "));
    for command in lines.filter_map(|line| line.strip_prefix("warpweft ")) {
        folder.run(command, 0);
    }
    assert!(folder.path("shaders.sarif").exists() && folder.path("shaders.xml").exists());
    folder.write(shader, block("hlsl").replace("9.81", "9.8"));
    assert_fails(&folder, "test ShaderTests", &["2 of 2 elements differ"]);
}
