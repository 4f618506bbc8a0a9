//! Metal kernels. Most of the language is tested by `.metal` files that check their own results.

mod arguments;
mod matrices;

use warpweft::{Grid, MathMode, Shader, ShaderOptions, Target};

use crate::harness::{assert_fails, each_device, kernel_of};

/// What the files are written with. `opaque` hides a value from the compiler.
const PRELUDE: &str = "\
#include <metal_stdlib>
#define TEST(name) kernel void name(device uint *memory, device atomic_uint *verdicts, constant uint &zero, \
    uint id [[thread_position_in_grid]], uint lane [[thread_index_in_simdgroup]], \
    uint width [[threads_per_simdgroup]])
#define EXPECT(...) atomic_fetch_or_explicit(&verdicts[__LINE__], all(__VA_ARGS__) ? 1 : 2, \
    memory_order_relaxed)
#define opaque(...) (zero == 0 ? (__VA_ARGS__) : decay_t<decltype(__VA_ARGS__)>())
using namespace metal;
";

const HELD: u32 = 1;

/// Runs every kernel of a file in one group. Each `EXPECT` must be reached, and hold in every thread.
fn run_checks(name: &str, text: &str, threads: u32) {
    run_checks_with(name, text, threads, MathMode::Precise);
}

fn run_checks_with(name: &str, text: &str, threads: u32, math: MathMode) {
    let source = format!("{PRELUDE}{text}");
    let shader = Shader::from_source(name, &source).unwrap_or_else(|error| panic!("{error}"));
    let lines: Vec<&str> = source.lines().collect();
    each_device(|device| {
        let device = &device.with_math(math);
        let verdicts = device.buffer_zeroed::<u32>(lines.len() + 1)?;
        for name in shader.kernel_names() {
            let (kernel, memory) = (shader.kernel(name)?, device.buffer_zeroed::<u32>(256)?);
            kernel
                .set_buffer("memory", &memory)?
                .set_buffer("verdicts", &verdicts)?
                .set("zero", 0u32)?;
            kernel.dispatch(device, Grid::groups(1).group_size(threads))?;
        }
        let verdicts = verdicts.to_vec()?;
        let checks = lines
            .iter()
            .zip(&verdicts[1..])
            .filter(|(line, _)| line.trim_start().starts_with("EXPECT"));
        let wrong: Vec<_> = checks.filter(|(_, verdict)| **verdict != HELD).collect();
        assert!(
            wrong.is_empty(),
            "not reached (0) or false (2, 3) in {name}: {wrong:#?}"
        );
        Ok(())
    });
}

#[test]
fn expressions_and_statements() {
    run_checks("expressions.metal", include_str!("expressions.metal"), 1);
}

#[test]
fn pointers_and_layouts() {
    run_checks("memory.metal", include_str!("memory.metal"), 1);
}

#[test]
fn structs_and_templates() {
    run_checks("classes.metal", include_str!("classes.metal"), 1);
}

#[test]
fn copies_and_moves() {
    run_checks("copies.metal", include_str!("copies.metal"), 1);
}

#[test]
fn names_bases_and_enums() {
    run_checks("lookup.metal", include_str!("lookup.metal"), 1);
}

#[test]
fn overloads_and_namespaces() {
    run_checks("overloads.metal", include_str!("overloads.metal"), 1);
}

#[test]
fn declarations_and_layouts() {
    run_checks("declarations.metal", include_str!("declarations.metal"), 1);
}

#[test]
fn what_libraries_are_written_with() {
    run_checks("libraries.metal", include_str!("libraries.metal"), 32);
}

#[test]
fn references_and_ranges() {
    run_checks("references.metal", include_str!("references.metal"), 1);
}

#[test]
fn what_would_give_a_wrong_result_is_refused() {
    const TYPES: &str = "
        struct View { device uint *data; uint count; };
        struct Inward { int own; thread int *at; Inward(int) : at(&own) {} };
        struct Copied { Copied() {} Copied(const thread Copied &) {} };
        template <typename T> struct Byte;
        template <> struct Byte<char> {};
        template <> struct Byte<signed char> {};
        template <typename T> void either(vec<T, 2>) { Byte<T>(); }
        struct Guard { ~Guard(); };
        Guard::~Guard() { threadgroup_barrier(mem_flags::mem_none); }";
    for (body, cause) in [
        (
            "((device View *)memory)->count = 1;",
            "seeing the bytes of a `uint` as a `View`",
        ),
        (
            "union { device uint *pointer; ulong bits; } both;",
            "seeing the bytes",
        ),
        ("Inward many[2] = {1, 2};", "may point into itself"),
        ("Guard guard;", "a destructor"),
        ("union { uint bits; float number; };", "a nameless union"),
        ("int byte __attribute__((mode(QI)));", "the attribute `mode`"),
        (
            "float pair __attribute__((ext_vector_type(2)));",
            "outside a `typedef`",
        ),
        (
            "auto next = [n = 0]() mutable { return n++; }; auto other = next;",
            "copying a `mutable` lambda",
        ),
        (
            "Copied held; auto read = [held] { held; }; auto other = read;",
            "copying a lambda whose capture has a copy constructor",
        ),
        (
            "struct Tally { mutable int n; } held; auto next = [held] { held.n++; }; auto other = next;",
            "copying a `mutable` lambda",
        ),
        (
            "static_cast<__attribute__((vector_size(8))) int>(1);",
            "outside a `typedef`",
        ),
        ("enum class alignas(8) Wide : char {};", "an alignment of its own"),
        (
            "struct S { int f(char) { return 1; } int f(signed char) { return 2; } }; S().f('a');",
            "take the same types",
        ),
        (
            "struct S { int f(int n) { static const int k = n; return k; } } s; s.f(1); s.f(2);",
            "differs between calls",
        ),
        ("either(char2(1).x + char2(1));", "this may be either"),
        ("extern constant int missing;", "does not define it"),
        ("[](int a = 1, int b) {}();", "takes 2 arguments"),
        ("for (uint each : View{}) {}", "has no `begin` and `end`"),
    ] {
        let source = format!("{PRELUDE}{TYPES} TEST(refused) {{ {body} }}");
        let code = kernel_of("refused.metal", &source).and_then(|kernel| kernel.emit(Target::Ir));
        assert_fails(code, &["refused.metal:", cause]);
    }
}

#[test]
fn standard_library() {
    run_checks("library.metal", include_str!("library.metal"), 1);
}

#[test]
fn the_library_keeps_its_own_names() {
    let source = |value: &str| {
        format!("{PRELUDE} kernel void first(device int *out) {{ array<T, N> all = {{}}; *out = {value}; }}")
    };
    let options = || ShaderOptions::new().define("N", "4").define("T", "int");
    each_device(|device| {
        let shader = options().from_source("sized.metal", &source("all.size()"))?;
        let out = device.buffer_zeroed::<i32>(1)?;
        shader
            .kernel("first")?
            .set_buffer("out", &out)?
            .dispatch(device, 1)?;
        assert_eq!(out.to_vec()?, [4]);
        Ok(())
    });
    let misspelt = options().from_source("sized.metal", &source("simd_balot(true)"));
    let error = misspelt
        .and_then(|shader| shader.kernel("first"))
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("`simd_balot`") && !error.contains("__simd"),
        "{error}"
    );
}

#[test]
fn threads_cooperate() {
    run_checks("cooperation.metal", include_str!("cooperation.metal"), 64);
}
