//! What a library lists, links and refuses. What kernels compute is tested on the devices.

use std::path::Path;

use crate::{Error, Module, Options, Source, Variant};

const PRELUDE: &str = "#include <metal_stdlib>\nusing namespace metal;\n";

fn compile_all(source: Source) -> Result<Vec<String>, Error> {
    let module = Module::load(source, &Options::default())?;
    let kernels = module.outline().kernels.clone();
    (0..kernels.len()).try_for_each(|index| module.compile(index, &Variant::default()).map(drop))?;
    Ok(kernels)
}

fn compile_text(text: &str) -> Result<Vec<String>, Error> {
    compile_all(Source::Text {
        name: "test.metal".into(),
        text: format!("{PRELUDE}{text}"),
    })
}

#[track_caller]
fn assert_refused(text: &str, expected: &str) {
    let message = compile_text(text).expect_err(text).to_string();
    assert!(
        message.contains(expected) && message.contains("test.metal:"),
        "expected `{expected}` in: {message}"
    );
}

#[test]
fn kernels_are_listed_in_order_under_their_host_names() {
    let kernels = compile_text(
        r#"template <typename T> kernel void fill(device T *out) { *out = 1; }
           template [[host_name("fill_" "half")]] kernel void fill(device half *);
           namespace blur { [[kernel]] void across() {} }
           template [[host_name("fill_int")]] [[kernel]] decltype(fill<int>) fill<int>;
           template kernel void fill<float>(device float *);
           fragment float4 shade(float4 at [[position]]) { return dfdx(at); }"#,
    );
    assert_eq!(
        kernels.unwrap(),
        ["fill_half", "blur::across", "fill_int", "fill<float>"]
    );
}

#[test]
fn a_file_for_ios_alone_is_read_for_ios() {
    assert_eq!(
        compile_text("#if __METAL_IOS__\nkernel void k() {}\n#endif").unwrap(),
        ["k"]
    );
}

#[test]
fn headers_and_definitions_are_found_in_the_project() {
    let project = tempfile::tempdir().unwrap();
    let write = |path: &str, text: &str| {
        let path = project.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap_or(Path::new("."))).unwrap();
        std::fs::write(&path, text).unwrap();
        path
    };
    write("Package.swift", "");
    write(
        "Shared/Noise.h",
        "#pragma once\nnamespace noise { float white(float); }\nfloat gain(float);",
    );
    write(
        "Shared/Private/Noise.metal",
        "#include \"Noise.h\"\nconstant float seed = 3;\nstatic float mixed(float x) { return x * seed; }
         float noise::white(float x) { return mixed(x); }
         float gain(float x) { return x; }\nkernel void other() {}",
    );
    let top = write(
        "Filters/Grain.metal",
        "#include <Effects/Noise.h>\nconstant int seed = 2;
         kernel void grain(device float *out) { out[seed] = gain(noise::white(out[0])); }",
    );
    assert_eq!(compile_all(Source::File(top)).unwrap(), ["grain"]);
}

#[test]
fn the_default_header_needs_no_include() {
    let source = Source::Text {
        name: "early.metal".into(),
        text:
            "METAL_FUNC float least() { return -INFINITY; } kernel void k(device float *p) { *p = least(); }"
                .into(),
    };
    let module = Module::load(source, &Options::default()).unwrap();
    assert!(
        module
            .compile(0, &Variant::default())
            .unwrap()
            .kernel
            .to_string()
            .contains("-inf")
    );
}

#[test]
fn features_that_are_missing_are_named() {
    for (body, feature) in [
        ("raytracing::ray r;", "ray tracing"),
        ("tensor<device float, dextents<int, 2>> t;", "tensors"),
        ("double d = 1;", "a type that Metal does not have"),
        (
            "constexpr sampler s(filter::bicubic);",
            "bicubic filtering is not supported",
        ),
    ] {
        assert_refused(&format!("kernel void k() {{ {body} }}"), feature);
    }
}

#[test]
fn faults_in_a_body_are_explained() {
    for (body, expected) in [
        ("out[0] = smoothsetp(0, 1, 2);", "did you mean `smoothstep`?"),
        ("int2 v = float2(1);", "without a cast"),
        ("float3 v = float4(1);", "cannot be converted"),
        ("float4 v = float4(1, 2, 3);", "needs 4 components"),
        ("if (float2(1) < 2) {}", "use `any` or `all`"),
        ("out[1.5] = 0;", "an index must be an integer"),
        ("gain = 2;", "`constant` address space"),
        ("float2 v; v.xx = 1;", "cannot write to `v.xx`"),
        (
            "thread float *p = out;",
            "cannot convert `device float *` to `thread float *`",
        ),
        ("auto p = (constant float *)out;", "a cast cannot move"),
        ("thread float &r = out[0];", "cannot refer to"),
        ("int a[2] = {1, 2, 3};", "too many initialisers"),
        ("int n = gain; int a[n];", "must be a constant"),
        ("int a; float a;", "already declared"),
        ("out[0] = as_type<half>(gain);", "of 2 bytes"),
        ("out[0] = mix(gain, 1);", "`mix` takes 3 arguments"),
        (
            "atomic_fetch_add_explicit(out, 1, memory_order_relaxed);",
            "needs a `device` or `threadgroup` atomic",
        ),
        (
            "image.sample(sampler(), float2(0));",
            "declare it with `access::sample`",
        ),
        ("image.get_widht();", "did you mean `get_width`?"),
        (
            "static_assert(sizeof(float3) == 12, \"tight\");",
            "static assertion failed: tight",
        ),
        ("return 1;", "returns `void`"),
    ] {
        let header =
            "kernel void k(device float *out, constant float &gain, texture2d<float, access::read> image)";
        assert_refused(&format!("{header} {{ {body} }}"), expected);
    }
}

#[test]
fn faults_in_declarations_are_explained() {
    for (text, expected) in [
        ("kernel void k(float gain) {}", "write `constant float &gain`"),
        ("kernel void k(float *p) {}", "must point to `device`"),
        (
            "kernel void k(device float *p [[texture(0)]]) {}",
            "cannot be a `texture` argument",
        ),
        (
            "kernel void k(float2 p [[thread_position_in_grid]]) {}",
            "must be a `uint` or `ushort`",
        ),
        (
            "kernel void k(array<sampler, 2> a [[sampler(0)]], sampler b [[sampler(1)]]) {}",
            "both have sampler index 1",
        ),
        (
            "kernel void k() {} kernel void k() {}",
            "two kernels are named `k`",
        ),
        (
            "constant int a [[function_constant(1)]], b [[function_constant(1)]];",
            "both function constant 1",
        ),
        (
            "int f(int); kernel void k() { f(1); }",
            "declared but never defined",
        ),
        (
            "int f(int n) { return 1 + f(n); } kernel void k() { f(1); }",
            "recursion is allowed only as the last thing",
        ),
        (
            "void f(int n) { for (;;) f(n); } kernel void k() { f(1); }",
            "recursion is allowed only as the last thing",
        ),
        (
            "int f(thread int *p) { int own = *p + 1; return f(&own); } kernel void k() { int n = 0; f(&n); }",
            "a pointer or reference to a local",
        ),
        (
            "kernel void k() { metal::simdgroup_matrix<float, 16, 16> m; }",
            "8 rows and 8 columns",
        ),
        (
            "kernel void k(device int *p) { metal::simdgroup_matrix<int, 8, 8> m; simdgroup_load(m, p); }",
            "holds `half`, `bfloat` or `float`, not `int`",
        ),
        (
            "void f(int2); void f(int3); kernel void k() { f(int4(1)); }",
            "no `f` takes (int4)",
        ),
        (
            "template <class T> void f(T x) { x.y; } kernel void k() { f(1); }",
            "in `f<int>`",
        ),
        (
            "struct S { S inner; }; kernel void k() { S s; }",
            "contains itself",
        ),
        (
            "struct S { device int *p; int n; }; kernel void k(device S *all) { all[0].n = 1; }",
            "writing to a field of an argument buffer",
        ),
        (
            "struct S { device int *p; int n; }; kernel void k(device S *all) { all++; all->n = 1; }",
            "writing to a field of an argument buffer",
        ),
        (
            "struct T { atomic_int n; }; struct S { device int *p; T t; }; kernel void k(device S &s) {}",
            "an atomic in an argument buffer",
        ),
    ] {
        assert_refused(text, expected);
    }
}

#[test]
fn runaway_sources_meet_a_limit() {
    for (text, expected) in [
        (
            "template <int N> struct S : S<N + 1> {}; kernel void k() { S<0> s; }",
            "nest more than",
        ),
        (
            "template <int N> void f() { f<N + 1>(); } kernel void k() { f<0>(); }",
            "nest more than",
        ),
        (
            "constexpr int f() { for (;;) {} } kernel void k() { int a[f()]; }",
            "steps to evaluate",
        ),
        ("kernel void k() { float4 a[1 << 20][1 << 20]; }", "the limit is"),
    ] {
        assert_refused(text, expected);
    }
}

/// Forty declarations, in each of which `@` is its number and `$` that of the one before.
fn doubling(step: &str) -> String {
    let line = |level: u32| {
        step.replace('@', &level.to_string())
            .replace('$', &(level - 1).to_string())
    };
    (1..=40).map(line).collect()
}

#[test]
fn types_that_double_meet_a_limit() {
    let diamonds = doubling("struct A@ : S$ {}; struct B@ : S$ {}; struct S@ : A@, B@ {};");
    assert_refused(
        &format!("struct S0 {{}}; {diamonds} kernel void k() {{ S40 s; }}"),
        "the number of bases",
    );
    let functions = doubling("using F@ = void (*)(F$, F$);");
    assert_refused(
        &format!("using F0 = int; {functions} kernel void k() {{ F40 f; }}"),
        "the nesting of this type",
    );
}

#[test]
fn long_names_and_lists_meet_a_limit() {
    assert_refused(
        &format!("constant int {} = 1;", "n".repeat(1025)),
        "the length of this name",
    );
    assert_refused(
        &format!("void f(int{});", ", int".repeat(512)),
        "the number of parameters",
    );
    assert_refused(
        &format!("template <int{}> void f();", ", int".repeat(512)),
        "the number of parameters",
    );
}

#[test]
fn the_library_keeps_its_meaning_whatever_the_source_defines_later() {
    let text = "#define T 1\n#undef INT_MAX\n#define JOIN(a, b) a##b
        static_assert(JOIN(numeric, _limits)<int>::max() == 0x7fffffff); kernel void k() {}";
    assert_eq!(compile_text(text).unwrap(), ["k"]);
}

#[test]
fn a_lambda_from_elsewhere_may_write_to_its_argument() {
    let text = "template <typename F> int changed(F change) { int value = 0; change(value); return value; }
        kernel void k() { static_assert(changed([](thread int &value) { value = 3; }) == 3); }";
    assert_eq!(compile_text(text).unwrap(), ["k"]);
}

#[test]
fn a_file_without_the_library_is_told_to_include_it() {
    let source = Source::Text {
        name: "test.metal".into(),
        text: "kernel void k(texture2d<float, access::read> image) {}".into(),
    };
    assert!(
        compile_all(source)
            .unwrap_err()
            .to_string()
            .contains("#include <metal_stdlib>")
    );
}

#[test]
fn each_of_many_kernels_costs_the_same_however_many_there_are() {
    let kernel = |n| {
        format!(
            "struct P{n} {{ int x; }}; constant int c{n} = {n}; namespace {{ int f{n}(P{n} p) {{ return p.x + c{n}; }} }}
            kernel void k{n}(device int *out) {{ for (int x : Span{{out}}) *out = f{n}({{x}}); }}
            template [[host_name(\"t{n}\")]] kernel void fill<{n}>(device int *);\n"
        )
    };
    let costs = |count: usize| {
        let text = format!(
            "{PRELUDE} struct Span {{ device int *at; }};
            device int *begin(Span s) {{ return s.at; }} device int *end(Span s) {{ return s.at + 1; }}
            template <int N> kernel void fill(device int *out) {{ *out = N; }} {}",
            (0..count).map(kernel).collect::<String>()
        );
        let name = "test.metal".into();
        let module = Module::load(Source::Text { name, text }, &Options::default()).unwrap();
        [0, 1, 2 * count - 1].map(|index| module.compile(index, &Variant::default()).unwrap().reading_cost)
    };
    assert_eq!(costs(40), costs(400));
}
