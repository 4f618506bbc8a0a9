"""Arrays as buffers: the protocols, dtypes, shapes, strides and overlaps."""

import array
import ctypes
import gc
import weakref

import numpy as np
import pytest
from support import ID, copier, hlsl, metal, refused, run_script, saxpy

import warpweft

PARTICLES = f"""
    struct Particle {{ float3 position; float mass; uchar tag; }};
    kernel void k(device Particle* particles, {ID}) {{
        particles[id].position.z += particles[id].mass + particles[id].tag;
    }}"""


class OnlyDlpack:
    def __init__(self, inner):
        self.inner = inner

    def __dlpack__(self, **options):
        return self.inner.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.inner.__dlpack_device__()


class OldDlpack(OnlyDlpack):
    def __dlpack__(self, stream=None):
        return self.inner.__dlpack__()


def test_outputs_are_written_in_place(device):
    x, y = np.arange(5, dtype=np.float32), np.ones(5, np.float32)
    saxpy()(5, a=2, x=x, y=y, device=device)
    assert y.tolist() == [1, 3, 5, 7, 9]


def test_one_array_can_be_both_input_and_output(device):
    x = np.arange(3, dtype=np.float32)
    saxpy()(3, device, a=0.5, x=x, y=x)
    assert x.tolist() == [0, 1.5, 3]


@pytest.mark.parametrize("wrap", [OnlyDlpack, OldDlpack, memoryview, np.ctypeslib.as_ctypes])
def test_every_protocol_shares_memory(wrap):
    x, y = np.arange(4, dtype=np.float32), np.zeros(4, np.float32)
    saxpy()(3, a=1, x=wrap(x[1:]), y=wrap(y[1:]))
    assert y.tolist() == [0, 1, 2, 3]


def test_the_standard_library_has_arrays_too():
    y, raw = array.array("f", [1, 1]), bytearray(2)
    saxpy()(2, a=1, x=(ctypes.c_float * 2)(3, 4), y=y)
    copier("uchar")(2, x=b"hi", y=raw)
    assert (y.tolist(), raw) == ([4, 5], b"hi")


@pytest.mark.parametrize(
    ("element", "dtype"),
    [("half", "f2"), ("char", "i1"), ("ushort", "u2"), ("uint", "i4"), ("long", "i8"), ("bool", "?"), ("bfloat", "u2")],
)
def test_three_items_of_any_scalar(device, element, dtype):
    x, y = np.array([1, 0, 3], dtype), np.zeros(4, dtype)
    copier(element)(3, device, x=x, y=y[1:])
    assert y[1:].tolist() == x.tolist()


@pytest.mark.parametrize("dtype", ["float64", "int32", "uint8", "float16"])
def test_a_wrong_dtype_names_both_sides(dtype):
    with refused("`x`", "device float *", "float32", f"{dtype} of shape (4,)"):
        saxpy()(4, a=1, x=np.zeros(4, dtype), y=np.zeros(4, np.float32))


@pytest.mark.parametrize("dtype", ["object", "complex64", ">f4", "U3", "datetime64[s]", [("a", "O")]])
def test_a_dtype_that_no_shader_has_is_refused(dtype):
    with refused("`Raw`", str(np.dtype(dtype))):
        hlsl("RWByteAddressBuffer Raw; [numthreads(1, 1, 1)] void K() { Raw.Store(0, 1); }")(1, Raw=np.zeros(4, dtype))


def test_a_shape_must_suit_the_element():
    points, padded = np.ones((4, 3), np.float32), np.ones((4, 4), np.float32)
    packed = hlsl(
        "RWStructuredBuffer<float3> P; [numthreads(1, 1, 1)] void K(uint i : SV_DispatchThreadID) { P[i].z = i; }"
    )
    packed(4, P=points)
    packed(4, P=points.ravel())
    assert points[:, 2].tolist() == [0, 1, 2, 3]
    with refused("`P`", "(n, 3)", "(3, 4)"):
        packed(4, P=padded[:3])
    with refused("`x`", "(n, 4)", "padding", "(4, 3)"):
        copier("float3")(3, x=points, y=padded)
    assert np.zeros(2, copier("float3").dtype("x")).shape == (2, 4)


def test_structs_are_structured_dtypes(device):
    kernel = metal(PARTICLES)
    dtype = kernel.dtype("particles")
    assert (dtype.itemsize, [dtype.fields[name][1] for name in dtype.names]) == (32, [0, 16, 20])
    particles = np.zeros(3, dtype)
    particles["mass"], particles["tag"] = [1, 2, 3], 10
    kernel(2, device, particles=particles[1:])
    kernel(1, device, particles=particles.view(np.uint8).reshape(3, 32))
    assert particles["position"][:, 2].tolist() == [11, 12, 13]


def test_a_struct_that_is_laid_out_otherwise_names_the_field():
    packed = np.zeros(2, [("position", "f4", 3), ("mass", "f4"), ("tag", "u1")])
    with refused("`particles`", "`mass` is at offset 16 in the shader and 12 in the array"):
        metal(PARTICLES)(2, particles=packed)
    with refused("`particles`", "kernel.dtype", "float32 of shape (2, 8)"):
        metal(PARTICLES)(2, particles=np.zeros((2, 8), np.float32))


def test_a_shader_finds_its_structs_by_name():
    shader = warpweft.compile(
        """#pragma kernel K
        struct Inner { bool on; float2x2 turn; };
        struct Outer { Inner parts[2]; int last; };
        RWStructuredBuffer<Outer> All;
        [numthreads(1, 1, 1)] void K() { All[0].last = All[0].parts[1].on; }""",
        "hlsl",
    )
    inner = np.dtype([("on", "u4"), ("turn", "f4", (2, 2))])
    assert shader.dtype("Inner") == inner
    assert shader.dtype("Outer") == np.dtype([("parts", inner, 2), ("last", "i4")])
    with refused("`Other`", "`Outer`"):
        shader.dtype("Other")


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::-1, 1::2],
        lambda a: np.broadcast_to(a[1], (3, 6)),
        lambda a: a[:, 2:3],
        lambda a: OnlyDlpack(a[::2]),
    ],
)
@pytest.mark.parametrize(("element", "dtype"), [("float", np.float32), ("uchar", np.uint8)])
def test_strided_inputs_are_read_in_order(device, view, element, dtype):
    x = view(np.arange(24, dtype=dtype).reshape(4, 6))
    expected = np.from_dlpack(x) if isinstance(x, OnlyDlpack) else x
    y = np.zeros(expected.shape, dtype)
    copier(element)(y.size, device, x=x, y=y)
    np.testing.assert_array_equal(y, expected)


def test_an_unaligned_array_works(device):
    x, y = (np.zeros(13, np.uint8)[1:].view(np.float32) for _ in range(2))
    x[:] = [1, 2, 3]
    saxpy()(3, device, a=2, x=x, y=y)
    assert y.tolist() == [2, 4, 6]


def test_an_output_must_be_writable_and_dense():
    x, frozen = np.ones(4, np.float32), np.ones(4, np.float32)
    frozen.flags.writeable = False
    for y, problem in [
        (frozen, "read-only"),
        (OnlyDlpack(frozen), "read-only"),
        (x[::2], "strided"),
        ([0.0], "`list`"),
    ]:
        with refused("`y`", problem):
            saxpy()(2, a=1, x=x, y=y)
    saxpy()(4, a=1, x=frozen, y=x)
    assert x.tolist() == [2] * 4


def test_a_pointer_that_is_only_read_takes_a_read_only_array():
    kernel = metal(f"kernel void k(device uchar* x, device uchar* y, {ID}) {{ y[id] = x[id]; }}")
    y = np.zeros(2, np.uint8)
    kernel(2, x=b"ab", y=y)
    assert y.tobytes() == b"ab"


def test_arrays_that_overlap_are_one_memory(device):
    kernel = metal(
        "kernel void k(device const int* before, device int* after) "
        "{ for (int i = 0; i < 4; i++) after[i] += before[i]; }"
    )
    x = np.ones(6, np.int32)
    kernel(1, device, before=x[1:-1], after=x[2:])
    assert x.tolist() == [1, 1, 2, 3, 4, 5]


def test_nothing_outside_a_view_is_touched(device):
    whole = np.zeros(8, np.float32)
    kernel = metal(f"kernel void k(device float* y, {ID}) {{ y[int(id) - 2] = 1; }}")
    try:
        kernel(8, device, y=whole[2:5])
    except warpweft.FindingsError:
        assert device.name == "checked"
    assert whole.tolist() == [0, 0, 1, 1, 1, 0, 0, 0]


def test_empty_arrays_and_grids_do_nothing(device):
    empty, y = np.zeros((0, 3), np.float32), np.ones(1, np.float32)
    saxpy()(0, device, a=1, x=empty, y=empty)
    saxpy()((5, 0), device, a=1, x=y, y=y)
    assert y == 1


def test_each_launch_has_its_own_arrays_whatever_came_before(device):
    kernel, y = saxpy(), np.zeros(2, np.float32)
    x, other = np.float32([1, 2]), np.float32([10, 20])
    for given in [x, x, other, x, [100, 200], x, x[::-1], x, device.buffer(other), x]:
        kernel(2, a=1, x=given, y=y)
    with refused("`a`"):
        kernel(2, a=[1, 2], x=other, y=y)
    kernel(2, a=1, x=other, y=y)
    kernel(2, device, a=1, x=other, y=y)
    assert y.tolist() == [148, 293]
    with pytest.raises(warpweft.FindingsError):
        for length in [2, 1]:
            kernel(2, "checked", a=1, x=x[:length], y=y)


def test_a_launch_keeps_no_argument_alive(device):
    kernel, x = saxpy(), np.ones(4, np.float32)
    kernel(4, device, a=1, x=x, y=x)
    reference = weakref.ref(x)
    del x
    gc.collect()
    assert reference() is None
    with refused("`x`"):
        kernel(4, device, a=1, y=np.ones(4, np.float32))


def test_a_large_array_is_not_copied():
    growth = run_script("""
        import resource, numpy as np
        from support import saxpy
        def peak(): return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        x = np.ones(2**26, np.float32)
        saxpy()(1, a=1, x=x[:1], y=x[:1])
        before = peak()
        saxpy()(x.size, a=1, x=x, y=x)
        assert x[-1] == 2
        print(peak() - before)""")
    assert int(growth) < 32 << 10


@pytest.mark.parametrize(
    "interface",
    [
        {},
        {"shape": (4,), "typestr": "<f4", "data": (4096, False)},
        {"shape": (4,), "typestr": "<f4", "data": (0, False)},
        {"shape": (2**62, 8), "typestr": "<f4", "data": (4096, False)},
        {"shape": (4,), "typestr": "<f4", "data": (4096, False), "strides": (-(2**62),)},
        {"shape": (4,), "typestr": "<f4", "data": (4096, False), "strides": (4, 4)},
        "nonsense",
    ],
)
def test_a_false_cuda_interface_is_an_error(interface):
    liar = type("Liar", (), {"__cuda_array_interface__": interface})()
    with refused("`x`"):
        saxpy()(4, a=1, x=liar, y=np.zeros(4, np.float32))


def test_pointers_into_slices_of_one_array_can_be_subtracted(device):
    kernel = metal("""kernel void k(device const int* begin, device const int* end, device int* out) {
        if (end - begin > 0) for (auto at = begin; at != end; ++at) *out += *at;
    }""")
    distances = metal("kernel void k(device int* begin, device int* end, device int* out) { *out = end - begin; }")
    x = np.int32([1, 2, 4, 8, 16])
    for begin, end, total in [(x[1:], x[4:], 14), (x[:2], x[2:], 3), (x[3:], x, 0)]:
        out = np.int32([0])
        kernel(1, device, begin=begin, end=end, out=out)
        assert out[0] == total
    for end, distance in [(x[4:], 4), (x[1:2], 1)]:
        distances(1, device, begin=x[:1], end=end, out=out)
        assert out[0] == distance
    with refused("`end` is an empty slice"):
        distances(1, device, begin=x, end=x[5:], out=out)
    own = device.buffer(x)
    distances(1, device, begin=own, end=own[5:], out=out)
    assert out[0] == 5


def test_slices_that_name_no_base_keep_their_distance(device):
    kernel = metal("""kernel void k(device uchar* begin, device const uchar* end, device int* out) {
        out[0] = end - begin;
        out[1] = (ulong)end - (ulong)begin;
        out[2] = begin < end;
        *begin = *end;
    }""")
    for first, second in [(0, 8), (3, 37), (21, 2)]:
        x, out = np.arange(48, dtype=np.uint8), np.int32([0, 0, 0])
        view = memoryview(x)
        kernel(1, device, begin=view[first : first + 4], end=view[second : second + 4], out=out)
        assert out.tolist() == [second - first, second - first, first < second]
        assert x.tolist() == [second if at == first else at for at in range(48)]


REBUILDS_POINTERS = """kernel void k(device const int* begin, device const int* end, device int* out) {
    out[0] = end - begin;
    out[1] = *(device const int*)(((ulong)begin + 7) & ~3ul);
    for (auto at = end; at < end + 2; ++at) out[2] += *at;
}"""


def test_a_kernel_that_rebuilds_pointers_is_refused_slices_of_one_array(device):
    kernel, x = metal(REBUILDS_POINTERS), np.arange(12, dtype=np.int32)
    with refused("`begin` and `end`", "integers and back"):
        kernel(1, device, begin=x[:4], end=x[8:], out=np.int32([0, 0, 0]))
    for begin, end, expected in [(x[:4], x[8:].copy(), [1, 17]), (x[4:], x[4:], [5, 9])]:
        out = np.int32([0, 0, 0])
        kernel(1, device, begin=begin, end=end, out=out)
        assert out[1:].tolist() == expected


def test_a_kernel_that_rebuilds_pointers_subtracts_slices_that_name_no_base(device):
    view, out = memoryview(np.arange(12, dtype=np.int32)), np.int32([0, 0, 0])
    metal(REBUILDS_POINTERS)(1, device, begin=view[:4], end=view[8:], out=out)
    assert out.tolist() == [8, 1, 17]


def test_a_numpy_scalar_is_an_input_and_no_output():
    y = np.zeros((), np.float32)
    saxpy()(1, a=2, x=np.float32(3), y=y)
    assert y == 6
    with refused("`y`", "read-only"):
        saxpy()(1, a=2, x=y, y=np.float32(3))
