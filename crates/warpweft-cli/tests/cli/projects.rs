//! `warpweft check` on folders.

use serde_json::{Value, json};

use crate::{Folder, SQUARE, native};

const KEYWORDS: &str = "#pragma kernel Main
#pragma multi_compile _ WIND
#pragma multi_compile LOW HIGH
#pragma multi_compile SHADOW __
RWStructuredBuffer<float> Data;
[numthreads(1, 1, 1)] void Main() {
    float _ = 1;
#if defined(WIND) && defined(HIGH)
    Data[0] = both;
#elif defined(HIGH)
    Data[0] = high;
#elif !defined(SHADOW) && !defined(WIND)
    Data[0] = unlit;
#endif
}
";

#[test]
fn a_unity_project_is_searched() {
    let folder = Folder::with(&[
        (
            "Assets/Square.compute",
            &format!("#include \"Lib/Shared.compute\"\n{SQUARE}"),
        ),
        (
            "Assets/Lib/Shared.compute",
            "float Twice(float x) { return 2 * x; }",
        ),
        ("Assets/Lib/Part.hlsl", "[numthreads(SIZE, 1, 1)] void Part() {}"),
        ("Assets/._Square.compute", "\0"),
        ("Library/PackageCache/Other.compute", "broken"),
        (
            "Tests/good.toml",
            "[resources]\nData = { in = 'gone.csv' }\n[[steps]]\njob = 'part.toml'",
        ),
        (
            "Tests/part.toml",
            "[[steps]]\nfile = '../Assets/Square.compute'\nthreads = 'len(Data)'",
        ),
        ("pyproject.toml", "[project]"),
    ]);
    let printed = folder.run("check .", 0);
    assert_eq!(
        printed.stdout,
        native("Assets/Square.compute: ok (Square)\nTests/good.toml: ok (Square)\n")
    );
    let summary =
        "checked 1 shader (1 kernel, 1 variant) and 1 job: 2 passed, 0 failed, with 0 errors and 1 warning";
    assert!(
        printed.stderr.contains(summary) && printed.stderr.contains(&native("no file Tests/gone.csv")),
        "{}",
        printed.stderr
    );

    folder.write(
        "Tests/good.toml",
        folder.read("Tests/good.toml") + "\nset = { Gian = 2 }",
    );
    folder.assert_says(
        "check Tests",
        1,
        &native("Tests/good.toml:3:1: kernel `Square` has no parameter `Gian`"),
    );
    folder.run("check . --exclude Tests", 0);
    folder.assert_says("check Assets/Lib/Part.hlsl", 1, "SIZE");
    folder.write("Empty/readme.txt", "");
    folder.assert_says("check Empty", 1, "found no kernel and no job in `Empty`");
}

#[test]
fn an_xcode_project_finds_its_headers_by_name() {
    let folder = Folder::with(&[
        (
            "App/Shaders/Fill.metal",
            "#import \"Types.h\"\n#include <Kit/Kit.h>\nkernel void fill(device Item* all) { all[0].mass = one; }",
        ),
        ("App/Shaders/Draw.metal", "fragment float4 draw() { return 1; }"),
        ("App/Shared/Types.h", "struct Item { float mass; };"),
        ("Kit/Kit.h", "#include \"Fill.metal\""),
        ("Kit/Fill.metal", "constant float one = 1;"),
    ]);
    assert_eq!(
        folder.run("check .", 0).stdout,
        native("App/Shaders/Fill.metal: ok (fill)\n")
    );
}

#[test]
fn each_keyword_is_tried_and_every_combination_on_request() {
    let folder = Folder::with(&[("a.compute", KEYWORDS)]);
    let found = |flags: &str| {
        let files: Value =
            serde_json::from_str(&folder.run(&format!("check --json . {flags}"), 1).stdout).unwrap();
        let diagnostics = files[0]["diagnostics"].as_array().unwrap().iter();
        diagnostics
            .map(|it| json!([it["line"], it["keywords"]]))
            .collect::<Value>()
    };
    assert_eq!(found(""), json!([[11, ["HIGH"]], [13, ["LOW", "_=_"]]]));
    assert_eq!(
        found("--keywords all"),
        json!([[11, ["HIGH"]], [9, ["WIND", "HIGH"]], [13, ["LOW", "_=_"]]])
    );
    assert_eq!(found("-D WIND"), json!([[9, ["HIGH"]]]));
    folder.assert_says("check a.compute", 1, "note: with -D HIGH");
    folder.run("check a.compute --keywords default", 0);
    assert_eq!(
        folder.run("check a.compute -D LOW -D SHADOW", 0).stdout,
        "a.compute: ok (Main) in 2 variants\n"
    );
}

#[test]
fn sarif_has_each_problem_once_at_its_place() {
    let shader = format!("#include \"../a b#/common.hlsl\"\n{SQUARE}");
    let folder = Folder::with(&[
        ("src/one.compute", &shader),
        ("src/two.compute", &shader),
        ("a b#/common.hlsl", "\n#error {0} [see](x)"),
        ("job.toml", "[[steps]]\nkernel = 'Square'\n  repeats = 2"),
    ]);
    folder.assert_says(
        "check . --sarif out.sarif",
        1,
        "0 passed, 3 failed, with 2 errors",
    );
    let log: Value = serde_json::from_str(&folder.read("out.sarif")).unwrap();
    let results = log["runs"][0]["results"].as_array().unwrap();
    let places = results.iter().map(|it| &it["locations"][0]["physicalLocation"]);
    let places: Value = places
        .map(|it| json!([it["artifactLocation"]["uri"], it["region"]["startLine"]]))
        .collect();
    assert_eq!(places, json!([["job.toml", 3], ["a%20b%23/common.hlsl", 2]]));
    assert_eq!(
        (&log["version"], &results[1]["level"]),
        (&json!("2.1.0"), &json!("error"))
    );
    let message = results[1]["message"]["text"].as_str().unwrap();
    assert!(message.contains(r"{{0}} \[see\](x)"), "{message}");
    folder.assert_says(
        "check --sarif src/one.compute src/two.compute",
        1,
        "does not end in .sarif",
    );
}
