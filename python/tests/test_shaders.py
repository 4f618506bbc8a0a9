"""Reading shaders, and what is said of their faults."""

import pickle

import numpy as np
import pytest
from support import ID, hlsl, metal, refused

import warpweft


def test_a_file_with_includes_and_macros(tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/base.hlsl").write_text("static const int Base = 40;")
    source = """#pragma kernel A
        #pragma kernel B
        #include "base.hlsl"
        RWStructuredBuffer<int> Out;
        [numthreads(2, 3, 1)] void A() { Out[0] = Base + EXTRA + ON; }
        [numthreads(1, 1, 1)] void B() { missing(); }"""
    (tmp_path / "é.compute").write_text(source.replace("\n", "\r\n"), encoding="utf-8-sig")
    shader = warpweft.load(tmp_path / "é.compute", defines={"EXTRA": 1, "ON": True}, include_dirs=[tmp_path / "more"])
    out = np.zeros(1, np.int32)
    shader["A"](1, Out=out)
    assert (out, list(shader), "A" in shader, shader["A"].group_size) == (42, ["A", "B"], True, (2, 3, 1))
    with refused("é.compute:6", "missing", error=warpweft.CompileError):
        shader["B"]
    with refused("`C`", error=KeyError):
        shader["C"]
    with refused("none.metal", error=FileNotFoundError):
        warpweft.load(tmp_path / "none.metal")


def test_the_dialect_of_hlsl_follows_from_the_text():
    text = "RWStructuredBuffer<int> Out; [numthreads(1, 1, 1)] void K() { false && ++Out[0]; }"
    for source, language, expected in [(text, "hlsl", 0), ("#pragma kernel K\n" + text, "hlsl", 1)]:
        out = np.zeros(1, np.int32)
        warpweft.compile(source, language)["K"](1, Out=out)
        assert out == expected
    with refused("`language`", "`glsl`"):
        warpweft.compile(text, "glsl")


def test_a_compile_error_shows_the_line():
    with refused("bad.metal:2:", "x[0] = nothing;", error=warpweft.CompileError) as raised:
        warpweft.compile("kernel void k(device int* x) {\n  x[0] = nothing;\n}", "metal", name="bad.metal")
    assert pickle.loads(pickle.dumps(raised.value)).diagnostics[0].place == ("bad.metal", 2, 10)


def test_checked_raises_its_findings_after_the_launch():
    kernel, y = metal(f"kernel void k(device int* y, {ID}) {{\n y[id] = 7; }}"), np.zeros(2, np.int32)
    with refused("element 2 of `y`", "y[id] = 7;", error=warpweft.FindingsError) as raised:
        kernel(3, y=y, device="checked")
    (finding,) = raised.value.findings
    assert (finding.kind, finding.places[0].line, y.tolist()) == ("out of bounds", 4, [7, 7])


def test_checked_takes_options():
    kernel = metal("kernel void k(device int* y) { for (int i = 0; i < 100; i++) y[0]++; }")
    with refused("step budget", error=warpweft.FindingsError):
        kernel(1, warpweft.Device("checked", step_budget=10), y=np.zeros(1, np.int32))


def test_kernels_print_to_stdout_and_assert(capsys):
    hlsl('[numthreads(1, 1, 1)] void K() { printf("%d\\n", 42); }')(1)
    assert capsys.readouterr().out == "42\n"
    with pytest.raises(warpweft.KernelAssertionError) as raised:
        metal("kernel void k(constant int& n) { assert(n > 0); }")(1, n=0)
    assert raised.value.place.line == 3
