"""Goes past each limit of docs/limits.md, and checks that the refusal names it and comes soon.

python tools/limits.py target/release/warpweft [WORD]

With a word, only the cases whose names hold it are run.
"""

import re
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from measure import Cost, measure

MOST_SECONDS = 2
MOST_MEBIBYTES = 1024


@dataclass(frozen=True)
class Case:
    name: str
    language: str
    source: Callable[[], str]
    refusal: str
    """A regular expression that the error must match."""
    headers: dict[str, str] = field(default_factory=dict)
    only_at_launch: bool = False
    """Whether the limit is a device's, which `check` does not know."""
    resources: tuple[str, ...] = ("Data=64",)


def hlsl(name: str, refusal: str, *, top: Callable[[], str] = str, body: Callable[[], str] = str) -> Case:
    def source() -> str:
        kernel = "[numthreads(64, 1, 1)] void Main(uint id : SV_DispatchThreadID)"
        return (
            f"RWStructuredBuffer<float> Data;\n{top()}\n{kernel} {{\nfloat a = Data[id];\n{body()}\nData[id] = a; }}\n"
        )

    return Case(name, "hlsl", source, refusal)


def metal(name: str, refusal: str, *, top: Callable[[], str] = str, body: Callable[[], str] = str) -> Case:
    def source() -> str:
        head = "#include <metal_stdlib>\nusing namespace metal;"
        kernel = "kernel void Main(device float *Data, uint id [[thread_position_in_grid]])"
        return f"{head}\n{top()}\n{kernel} {{\nfloat a = Data[id];\n{body()}\nData[id] = a; }}\n"

    return Case(name, "metal", source, refusal)


def chain(first: str, step: str, count: int) -> Callable[[], str]:
    """A first line, and then a step in which `@` is its number and `$` that of the one before."""
    return lambda: "\n".join(
        [first, *(step.replace("@", str(i)).replace("$", str(i - 1)) for i in range(1, count + 1))]
    )


def text(*pieces: str | tuple[str, int]) -> Callable[[], str]:
    """Some pieces in a row, each with its number of repetitions if it has one."""
    return lambda: "".join(piece if isinstance(piece, str) else piece[0] * piece[1] for piece in pieces)


def doubling(name: str, leaf: str, make: Callable[..., Case] = hlsl, top: str = "") -> Case:
    calls = chain(f"{top}\nfloat f0(float x) {{ {leaf} }}", "float f@(float x) { return f$(f$(x)); }", 40)
    return make(f"calls that double 40 times: {name}", "limit|steps|values", top=calls, body=text("a = f40(a);"))


def cases() -> Iterable[Case]:
    yield from source_cases()
    yield from nesting_cases()
    yield from inlining_cases()
    yield from memory_cases()


def source_cases() -> Iterable[Case]:
    yield hlsl("source size", "16777216", top=text(("// filler\n", 1_700_000)))
    megabyte = {"filler.h": "#if 0\n" + "a+\n" * 350_000 + "#endif\n"}
    yield replace(
        hlsl("source size, by includes", "16777216", top=text(('#include "filler.h"\n', 20))), headers=megabyte
    )
    endless = {"self.h": '#include "self.h"\n'}
    yield replace(hlsl("include depth", "depth of `#include`", top=text('#include "self.h"')), headers=endless)
    tree = {f"{i}.h": f'#include "{i + 1}.h"\n' * 2 for i in range(40)} | {"40.h": ""}
    yield replace(hlsl("includes that double", "number of inclusions", top=text('#include "0.h"')), headers=tree)
    yield hlsl(
        "macro depth", "nesting of macros", top=chain("#define M0 1", "#define M@ M$", 300), body=text("a = M300;")
    )
    doubled = chain("#define M0 a;", "#define M@ M$ M$", 40)
    yield hlsl("macros that double", "tokens", top=doubled, body=text("M40"))
    pasted = text("#define P(x) x##x\n#define Q(x) P(x)\n")
    yield metal("pasting that doubles", "tokens", top=pasted, body=text(("Q(", 60), "a", (")", 60), ";"))
    yield hlsl("tokens", "number of tokens", body=text(("a = a + 1;\n", 400_000)))
    yield hlsl("a long name", "length of this name", body=text("float ", ("n", 1_000_000), ";"))
    yield metal("parameters", "number of parameters", top=text("void f(int", (", int", 100_000), ");"))


def nesting_cases() -> Iterable[Case]:
    yield hlsl("parentheses", "nesting", body=text("a = ", ("(", 100_000), "a", (")", 100_000), ";"))
    yield metal("blocks", "nesting", body=text(("{", 100_000), ("}", 100_000)))
    yield hlsl("a long sum", "nesting", body=text("a = a", (" + a", 400_000), ";"))
    calls = chain("float f0(float x) { return x; }", "float f@(float x) { return f$(x) + 1; }", 5000)
    yield hlsl("calls in calls", "deep|limit", top=calls, body=text("a = f5000(a);"))
    yield hlsl("branches in branches", "256", body=text(("if (a > id) { a *= 2;", 300), ("}", 300)))
    yield metal(
        "a struct template without end",
        "256 deep",
        top=text("template <int N> struct S : S<N + 1> {};"),
        body=text("S<0> s;"),
    )
    endless = text("template <int N> float f(float x) { return f<N + 1>(x); }")
    yield metal("a function template without end", "deep|limit", top=endless, body=text("a = f<0>(a);"))
    constants = chain("static const float c0 = 1;", "static const float c@ = c$ + 1;", 300)
    yield hlsl("globals that each need the next", "256 deep", top=constants, body=text("a = c300;"))
    tree = text(
        "template <int N, typename T> struct S { static constexpr constant int n = S<N - 1, S<N, T>>::n + S<N - 1, T>::n; };",
        "template <typename T> struct S<0, T> { static constexpr constant int n = 1; };",
    )
    yield metal("templates that double", "steps", top=tree, body=text("a = S<40, int>::n;"))
    yield metal(
        "a constant without end", "steps", top=text("constexpr int f() { for (;;) {} }"), body=text("int n[f()];")
    )
    diamonds = chain("struct S0 {};", "struct A@ : S$ {}; struct B@ : S$ {}; struct S@ : A@, B@ {};", 40)
    yield metal("bases that double", "number of bases", top=diamonds, body=text("S40 s;"))
    functions = chain("using F0 = int;", "using F@ = void (*)(F$, F$);", 40)
    yield metal("types that double", "nesting of this type", top=functions, body=text("F40 f;"))
    packs = text("template <typename... T> int f(T... t) { return f(t..., t...); }")
    yield metal("packs that double", "steps", top=packs, body=text("f(1);"))


def inlining_cases() -> Iterable[Case]:
    yield doubling("nothing", "return x;")
    yield doubling("arithmetic", "return x * x + 1;")
    yield doubling("transcendentals", "return pow(sin(x), x);")
    yield doubling("early returns", "if (x > 1) return 2; return x * 3;")
    yield doubling("matrices", "float4x4 m = x; return determinant(mul(m, m));")
    yield doubling("local arrays", "float n[50]; n[uint(x)] = x; return n[2];")
    yield doubling("templates", "return twice(x);", metal, "template <typename T> T twice(T x) { return x + x; }")
    yield doubling("lambdas", "return [=](auto y) { return x + y; }(1);", metal)
    yield doubling("samplers", "constexpr sampler s(filter::linear); return x;", metal)
    padded = "struct alignas(65536) T { float x; };"
    yield doubling("tables", "const T t[2] = {}; return t[uint(x)].x;", metal, padded)
    yield doubling("an error", "return misspelt;", metal)
    folded = chain("constexpr int f0(int x) { return x + 1; }", "constexpr int f@(int x) { return f$(f$(x)); }", 40)
    yield metal("calls that double 40 times: constants", "steps", top=folded, body=text("a = f40(1);"))
    for name, leaf in [
        ("transcendentals", "pow(sin(x), x)"),
        ("texture samples", "Image.SampleLevel(linear_repeat, x, x)"),
    ]:
        first = f"Texture2D<float> Image; SamplerState linear_repeat; float f0(float x) {{ return {leaf}; }}"
        calls = chain(first, "float f@(float x) { return f$(f$(x)); }", 15)
        case = hlsl(f"instructions, from {name}", "2097152", top=calls, body=text("a = f15(a) + Image[id];"))
        yield replace(case, only_at_launch=True, resources=("Data=64", "Image=4x4:rgba8"))
    yield hlsl("statements", "steps|values", body=text(("a = a * a + 1;\n", 120_000)))
    yield hlsl("blocks in a row", "steps", body=text(("{ float b; }\n", 199_000)))
    yield hlsl("statements on one line", "steps|values", body=text(("a = a * a + 1;", 120_000)))


def memory_cases() -> Iterable[Case]:
    yield hlsl("one array", "268435456", body=text("float n[1 << 20][1 << 20]; a = n[id][id];"))
    structs = chain("struct S0 { float x; };", "struct S@ { S$ a, b; };", 40)
    yield metal("structs that double", "268435456", top=structs, body=text("S40 s;"))
    yield hlsl("a whole copy", "262144", body=text("float n[1 << 20]; float m[1 << 20] = n; a = m[id];"))
    yield metal("a whole initialiser", "262144", body=text("float n[1 << 24] = {a}; a = n[id];"))
    yield metal(
        "constructors of an array", "steps|values", top=text("struct S { float x = 1; };"), body=text("S n[1 << 24];")
    )
    yield hlsl("resources", "4096", top=text("Texture2D<float> Images[5000];"), body=text("a = Images[id][0];"))
    samplers = chain("", "constexpr sampler s@(lod_clamp(0, @));", 300)
    yield metal("samplers", "number of different samplers", body=samplers)
    yield hlsl("constants", "1048576", top=text("float4 Many[100000];"), body=text("a = Many[id].x;"))
    yield Case(
        "threads in a group",
        "hlsl",
        text("RWStructuredBuffer<float> Data; [numthreads(64, 64, 1)] void Main() { Data[0] = 1; }"),
        "1024",
    )
    shared = hlsl(
        "shared memory",
        "shared memory",
        top=text("groupshared float n[1 << 24];"),
        body=text("n[id] = a; a = n[uint(a)];"),
    )
    yield replace(shared, only_at_launch=True)
    yield replace(
        hlsl("local arrays", "limit", body=text("float n[1 << 26]; n[id] = a; a = n[uint(a)];")), only_at_launch=True
    )
    yield replace(hlsl("one buffer", "memory"), only_at_launch=True, resources=("Data=4000000000000",))


def fault(case: Case, cost: Cost) -> str | None:
    if cost.seconds > MOST_SECONDS or cost.mebibytes > MOST_MEBIBYTES:
        return "too costly"
    if cost.status <= 0 or "panicked" in cost.errors:
        return f"not refused (status {cost.status})"
    if not re.search(case.refusal, cost.errors):
        return f"refused for another cause: {cost.errors.splitlines()[0]}"
    return None


def run(binary: str, case: Case) -> bool:
    """Prints a case's row, and says whether it passed."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, f"case.{case.language}")
        file.write_text(case.source())
        for name, header in case.headers.items():
            Path(folder, name).write_text(header)
        launch = ["run", "--device", "cpu", "--groups", "1", *(f"--new={new}" for new in case.resources)]
        if case.language == "metal":
            launch += ["--group-size", "64"]
        ways = [launch] if case.only_at_launch else [["check"], launch]
        costs = [measure([binary, *way, str(file)], most_seconds=5 * MOST_SECONDS) for way in ways]
    faults = [fault(case, cost) for cost in costs]
    cells = [f"{cost}: **{why}**" if why else str(cost) for cost, why in zip(costs, faults)]
    print(f"| {case.name} |", " | ".join([""] * (2 - len(cells)) + cells), "|", flush=True)
    return not any(faults)


def main(binary: str, word: str = "") -> None:
    print("| Past the limit | `check` | `run` on `cpu` |\n| --- | --- | --- |")
    passes = [run(binary, case) for case in cases() if word in case.name]
    sys.exit(0 if all(passes) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
