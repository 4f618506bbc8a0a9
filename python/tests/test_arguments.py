"""Everything else that a launch takes: constants, grids, keywords, textures and samplers."""

import fractions

import numpy as np
import pytest
from support import ID, hlsl, metal, refused, saxpy

import warpweft
from warpweft import Grid


def results(kernel, count, dtype=np.float32, grid=1, **arguments):
    out = np.zeros(count, dtype)
    kernel(grid, out=out, **arguments)
    return out.tolist()


@pytest.mark.parametrize("a", [3, 3.0, np.float64(3), np.int8(3), np.array(3.0), [3], fractions.Fraction(3)])
def test_a_number_is_converted_to_the_declared_type(a):
    y = np.zeros(1, np.float32)
    saxpy()(1, a=a, x=[0.5], y=y)
    assert y == 1.5


def test_a_number_that_does_not_fit_is_refused():
    kernel = metal("kernel void k(constant uchar& n, device ulong* out, constant ulong& big) { *out = big - n; }")
    assert results(kernel, 1, np.uint64, n=True, big=2**64 - 1) == [2**64 - 2]
    loop = []
    loop.append(loop)
    for n in [256, -1, 1.5, 10**400, "1", [1, 2], [], {}, 1j, object(), loop, np.zeros(2)]:
        with refused("`n`"):
            results(kernel, 1, np.uint64, n=n, big=0)


def test_a_struct_is_a_dict_a_tuple_or_an_item_of_a_structured_array():
    kernel = metal("""
        struct Light { float3 colour; int power; };
        kernel void k(constant Light& light, device float* out) { out[0] = light.colour.z * light.power; }""")
    stored = np.zeros(1, kernel.dtype("light"))
    stored[0] = ((1, 2, 3), 5)
    for light in [{"power": 5, "colour": (1, 2, 3)}, ((1, 2, 3), 5), [1, 2, 3, 5], stored[0]]:
        assert results(kernel, 1, light=light) == [15]
    assert results(kernel, 1, light=warpweft.Device("cpu").buffer(stored)) == [15]
    assert results(kernel, 1, light=stored) == [15]
    with refused("`light`", "float64"):
        results(kernel, 1, light=warpweft.Device("cpu").zeros(4, "float64"))
    with refused("`light`", "`power`"):
        results(kernel, 1, light={"colour": (1, 2, 3)})
    with refused("`light`", "`color`", "colour"):
        results(kernel, 1, light={"color": (1, 2, 3), "power": 1})
    with refused("`light`", "2 numbers", "3"):
        results(kernel, 1, light={"colour": (1, 2), "power": 1})


def test_a_matrix_has_rows_and_columns_as_in_numpy():
    m, v = np.arange(6).reshape(2, 3), [1, 10, 100]
    kernels = [metal("kernel void k(constant float3x2& m, constant float3& v, device float2* Out) { *Out = m * v; }")]
    for order in ["row_major", "column_major"]:
        kernels.append(
            hlsl(f"""
            {order} float2x3 m; float3 v; RWStructuredBuffer<float2> Out;
            [numthreads(1, 1, 1)] void K() {{ Out[0] = mul(m, v); }}""")
        )
    for kernel in kernels:
        out = np.zeros(2, np.float32)
        kernel(1, m=m, v=v, Out=out)
        np.testing.assert_array_equal(out, m @ v)
        with refused("`m`", "2 rows"):
            kernel(1, m=m.T, v=v, Out=out)


def test_an_hlsl_constant_is_zero_unless_this_call_sets_it():
    kernel = hlsl("""
        float4 Weights[3]; float Bias; RWStructuredBuffer<float> Out;
        [numthreads(1, 1, 1)] void K() { Out[0] = Weights[0].y + Weights[2].x + Bias; }""")
    out = np.zeros(1, np.float32)
    kernel(1, Weights=np.ones((3, 4)), Bias=10, Out=out)
    assert out == 12
    with pytest.warns(UserWarning, match="`Bias` is not set"):
        kernel(1, Weights=[(0, 7, 0, 0)], Out=out)
    assert out == 7


def test_names_are_checked():
    x = np.zeros(1, np.float32)
    with refused("`z`", "a, x, y"):
        saxpy()(1, a=1, x=x, y=x, z=1)
    with refused("`z`", "a, x, y"):
        saxpy()(1, a=1, x=x, z=object())
    with refused("`a`", "`y`"):
        saxpy()(1, x=x, y=None)
    with refused("name=value"):
        saxpy()(1, x)


def test_a_parameter_may_be_called_device_or_grid():
    kernel = hlsl(
        "int device, grid; RWStructuredBuffer<int> Out; [numthreads(1, 1, 1)] void K() { Out[0] = device - grid; }"
    )
    out = np.zeros(1, np.int32)
    kernel(1, "checked", device=5, grid=2, Out=out)
    assert out == 3


def test_grids(device):
    kernel = metal("""
        kernel void k(device uint* out, uint3 id [[thread_position_in_grid]], uint3 all [[threads_per_grid]],
                      uint3 group [[dispatch_threads_per_threadgroup]]) {
            if (id.x + id.y + id.z == 0) { out[0] = all.x; out[1] = all.y; out[2] = all.z; out[3] = group.x; }
        }""")

    def seen(grid):
        return results(kernel, 4, np.uint32, grid, device=device)

    assert seen(np.int64(7))[:3] == [7, 1, 1]
    assert seen([5, 4, 3])[:3] == seen(np.array([5, 4, 3]))[:3] == [5, 4, 3]
    assert seen(Grid.threads((9, 2), group_size=4)) == [9, 2, 1, 4]
    assert seen(Grid.groups((3, 2), (8, 2))) == [24, 4, 1, 8]
    counts = np.array([9, 2, 3, 1], np.uint32)
    assert seen(Grid.indirect(counts, 1, 4)) == seen(Grid.indirect(device.buffer(counts)[1:], 0, 4)) == [8, 3, 1, 4]
    for grid in [-1, 2**32, 1.0, (), (1, 2, 3, 4), "12", None, np.ones(100)]:
        with refused("grid"):
            seen(grid)
    with refused("`counts`", "float64"):
        seen(Grid.indirect(np.ones(3)))


def test_keywords_hold_for_one_call():
    kernel = hlsl("""
        #pragma multi_compile _ SHIFTED
        RWStructuredBuffer<int> Out;
        #ifdef SHIFTED
        int Shift;
        #else
        static int Shift = 0;
        #endif
        [numthreads(1, 1, 1)] void K() { Out[0] = 1 + Shift; }""")
    out = np.zeros(1, np.int32)
    for arguments, expected in [({"Shift": 4, "SHIFTED": True}, 5), ({"SHIFTED": False}, 1), ({}, 1)]:
        kernel(1, Out=out, **arguments)
        assert out == expected
    assert kernel.parameters(SHIFTED=True).keys() - kernel.parameters().keys() == {"Shift"}


def test_function_constants_and_threadgroup_memory(device):
    kernel = metal(f"""
        constant int scale [[function_constant(0)]];
        kernel void k(device int* out, threadgroup int* shared, {ID}) {{
            shared[id] = scale * id;
            threadgroup_barrier(mem_flags::mem_threadgroup);
            out[id] = shared[2 - id];
        }}""")
    for scale in [2, 3, 2]:
        assert results(kernel, 3, np.int32, 3, scale=scale, shared=12, device=device) == [2 * scale, scale, 0]
    with refused("`scale`"):
        results(kernel, 3, np.int32, 3, shared=12)
    parameters = kernel.parameters(scale=1)
    assert parameters["out"][::2] == ("buffer", np.int32, True)
    assert (parameters["shared"].kind, parameters["scale"].kind) == ("threadgroup", "function_constant")


def test_lists_and_dicts_hold_resources():
    kernel = metal("""
        struct Layer { device const float* values; float weight; };
        kernel void k(constant Layer* layers, array<texture2d<float>, 2> maps, device float* out) {
            for (int i = 0; i < 2; i++) out[i] = layers[i].values[0] * layers[i].weight + maps[i].read(uint2(0)).x;
        }""")
    layers = [{"values": np.float32([n]), "weight": 10} for n in [1, 2]]
    assert results(kernel, 2, layers=layers, maps=[np.float32([[n]]) for n in [3, 4]]) == [13, 24]
    with refused("`maps`", "list"):
        results(kernel, 2, layers=layers, maps=np.float32([[1]]))


def test_any_element_of_a_table_can_be_an_output(device):
    kernel = metal("struct Row { device int* cells; }; kernel void k(constant Row* rows) { *rows[1].cells = 7; }")
    rows = [{"cells": np.zeros(1, np.int32)} for _ in range(2)]
    kernel(1, device, rows=rows)
    assert [row["cells"][0] for row in rows] == [0, 7]


def test_an_array_serves_as_a_texture(device):
    kernel = hlsl("""
        Texture2D<float4> Source; RWTexture2D<float> Target;
        [numthreads(8, 8, 1)] void K(uint2 id : SV_DispatchThreadID) { Target[id] = Source[id].g; }""")
    source, target = np.arange(24, dtype=np.uint8).reshape(2, 3, 4), np.zeros((2, 3), np.float32)
    kernel((3, 2), device, Source=source[::-1], Target=target)
    np.testing.assert_allclose(target, source[::-1, :, 1] / 255, rtol=1e-6)
    for wrong, words in [(source[..., :3], "(2, 3, 3)"), (source.ravel(), "(24,)"), (source / 2, "float64")]:
        with refused("`Source`", words):
            kernel((3, 2), Source=wrong, Target=target)


@pytest.mark.parametrize(
    ("declaration", "read", "shape"),
    [
        ("texture1d<int>", "1u", (2,)),
        ("texture1d_array<int>", "2u, 1", (2, 3)),
        ("texture3d<int>", "uint3(3, 2, 1)", (2, 3, 4)),
        ("texture2d_array<int>", "uint2(3, 2), 1", (2, 3, 4)),
        ("texturecube<int>", "uint2(1), 5", (6, 2, 2)),
        ("texturecube_array<int>", "uint2(1), 5, 2", (3, 6, 2, 2)),
    ],
)
def test_every_kind_of_texture_has_a_shape(declaration, read, shape):
    kernel = metal(f"kernel void k({declaration} t, device int* out) {{ *out = t.read({read}).x; }}")
    texels = np.arange(np.prod(shape), dtype=np.int16).reshape(shape)
    kind = declaration.removeprefix("texture").removesuffix("<int>")
    texture = warpweft.Device("cpu").texture(texels, "r16i", kind=kind)
    assert texture.shape == shape
    assert results(kernel, 1, np.int32, t=texels) == results(kernel, 1, np.int32, t=texture) == [texels.size - 1]


def test_samplers(device):
    kernel = metal(
        "kernel void k(texture2d<float> t, sampler s, device float* out) { *out = t.sample(s, float2(1, 0)).x; }"
    )
    texels = np.float32([[2, 4]])
    for sampler, expected in [(warpweft.Sampler(), 4), (warpweft.Sampler("linear", ("repeat", "clamp", "clamp")), 3)]:
        assert results(kernel, 1, t=texels, s=sampler, device=device) == [expected]
    with refused("`wrap`", "mirror", "`round`"):
        warpweft.Sampler(wrap="round")
    with refused("`s`", "Sampler"):
        results(kernel, 1, t=texels, s="linear")
