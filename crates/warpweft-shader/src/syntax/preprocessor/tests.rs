use std::path::Path;

use crate::source::Input;
use crate::syntax::{Language, Options, Preprocessed, preprocess};

fn words(output: &Preprocessed) -> String {
    assert_eq!(output.diagnostics, []);
    output
        .tokens
        .iter()
        .map(|token| token.text.as_str())
        .collect::<Vec<_>>()
        .join(" ")
        .trim_end()
        .to_owned()
}

fn run(text: &str) -> Preprocessed {
    preprocess(&Input::from_text("test", text), &Options::new(Language::Hlsl))
}

#[track_caller]
fn assert_expands(text: &str, expected: &str) {
    assert_eq!(words(&run(text)), expected);
}

#[track_caller]
fn assert_refused(text: &str, cause: &str) {
    let diagnostics = run(text).diagnostics;
    assert!(
        diagnostics.iter().any(|error| error.message.contains(cause)),
        "{diagnostics:?}"
    );
}

#[test]
fn numbers_end_before_a_swizzle() {
    assert_expands(
        "1.xxx 0.5f.xy 1..x 1.e3 1.f 1.#INF 0x1e+2",
        "1 . xxx 0.5f . xy 1. . x 1.e3 1.f 1.#INF 0x1e + 2",
    );
}

#[test]
fn lines_are_spliced_everywhere() {
    assert_expands("fo\\\no +\\ \n= // a \\\n b\nc", "foo += c");
    assert_expands("#define A 1 /* x\n */ 2\nA", "1 2");
}

#[test]
fn a_macro_never_expands_inside_itself() {
    assert_expands("#define a b + a\n#define b a * b\na", "a * b + a");
    assert_expands("#define f(x) x + f\n#define id(x) x\nid(f(1))(2)", "1 + f ( 2 )");
}

#[test]
fn a_replacement_takes_arguments_from_what_follows() {
    assert_expands(
        "#define twice(x) x x\n#define alias twice\nalias\n(1) twice;",
        "1 1 twice ;",
    );
}

#[test]
fn arguments_expand_unless_pasted_or_quoted() {
    let macros = "#define N 4\n#define raw(a, b) a##b #b\n#define cooked(a, b) raw(a, b)\n";
    assert_expands(
        &format!("{macros}raw(float, N) cooked(float, N)"),
        "floatN \"N\" float4 \"4\"",
    );
    assert_expands("#define s(x) #x\ns( a  +\"q\\n\" )", r#""a +\"q\\n\"""#);
}

#[test]
fn pasting_takes_empty_and_mismatched_operands() {
    assert_expands(
        "#define j(a, b, c) [a##b##c]\nj(x,,z) j(,,) j(,y,1)",
        "[ xz ] [ ] [ y1 ]",
    );
    assert_expands("#define m(a, b) a##.##b\nm(v, x)", "v . x");
}

#[test]
fn variadic_macros() {
    assert_expands(
        "#define f(a, ...) g(a, ##__VA_ARGS__)\nf(1) f(1, 2, 3)",
        "g ( 1 ) g ( 1 , 2 , 3 )",
    );
    assert_expands("#define f(...) 0 __VA_OPT__(, __VA_ARGS__)\nf() f(1)", "0 0 , 1");
}

#[test]
fn conditions_follow_c() {
    let truths = [
        "-1 < 0",
        "-1 > 0u",
        "1 || 1 / 0",
        "(2 + 3) * 4 == 20",
        "!defined X && !UNKNOWN",
        "0 ? 0 : 'a' == 97",
    ];
    for condition in truths {
        assert_expands(&format!("#if {condition}\nyes\n#else\nno\n#endif"), "yes");
    }
    assert_expands(
        "#if 0\n#if junk(\n#else\ndon't\n#endif\n#elif __has_include(\"UnityCG.cginc\")\nb\n#endif",
        "b",
    );
}

#[test]
fn malformed_directives_are_named() {
    assert_refused("#if 1\n", "no `#endif`");
    assert_refused("#endif", "has no `#if`");
    assert_refused("#if 1 / 0\n#endif", "division by zero");
    assert_refused("#defnie A", "unknown directive");
    assert_refused("#define f(a, b) a\nf(1)", "takes 2 arguments, but has 1");
    assert_refused("#define f(a) a\nf(1", "no closing");
    assert_refused("/* a", "never closed");
}

#[test]
fn runaway_macros_meet_a_limit() {
    let doubling: String = (0..40)
        .map(|n| format!("#define m{n}(x) m{}(x##x)\n", n + 1))
        .collect();
    assert_refused(&format!("{doubling}m0(a)"), "past the limit");
    assert_refused(
        &format!("#define f(x) x\n{}1{}", "f(".repeat(300), ")".repeat(300)),
        "nesting of macros",
    );
    assert_refused(&format!("#if {}\n#endif", "(".repeat(5000)), "past the limit");
}

/// Preprocesses the first of some files, which are written to a folder of their own.
fn run_files(files: &[(&str, &str)]) -> Preprocessed {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let input = Input::from_path(&folder.path().join(Path::new(files[0].0))).unwrap();
    preprocess(&input, &Options::new(Language::Hlsl))
}

#[test]
fn includes_follow_unitys_rules() {
    let top = r#"
        #include "lib/Beside.cginc"
        #include "Assets/Shared/Root.hlsl"
        #include "/lib/Slash.hlsl"
        #include "LIB\windows.HLSL"
        #include "Packages/com.example.noise/Noise.hlsl"
        #include "UnityCG.cginc"
    "#;
    let output = run_files(&[
        ("Assets/Effect/Top.compute", top),
        (
            "Assets/Effect/lib/Beside.cginc",
            "\u{FEFF}beside\r\n#include \"NearTop.hlsl\"",
        ),
        ("Assets/Effect/NearTop.hlsl", "near_top"),
        ("Assets/Shared/Root.hlsl", "root"),
        ("Assets/Effect/lib/Slash.hlsl", "slash"),
        ("Assets/Effect/lib/Windows.hlsl", "windows"),
        (
            "Packages/Noise/package.json",
            r#"{ "name": "com.example.noise" }"#,
        ),
        ("Packages/Noise/Noise.hlsl", "package"),
        ("Assets/Effect/UnityCG.cginc", "real_header"),
    ]);
    assert_eq!(
        words(&output),
        "beside near_top root slash windows package real_header"
    );
    assert_eq!(output.included_files.len(), 7);
}

#[test]
fn pragma_once_holds_for_every_spelling_of_a_path() {
    let output = run_files(&[
        ("a.hlsl", "#include \"b/b.h\"\n#include \"b/../b/b.h\""),
        ("b/b.h", "#pragma once\nb"),
    ]);
    assert_eq!(words(&output), "b");
}

#[test]
fn a_file_that_includes_itself_meets_a_limit() {
    let output = run_files(&[("a.hlsl", "#include \"a.hlsl\"")]);
    assert!(output.diagnostics[0].message.contains("depth of `#include`"));
}
