"""PyTorch, CuPy and JAX. Each test is skipped without its library, and most without an NVIDIA GPU."""

import os

import numpy as np
import pytest
from support import ID, copier, hlsl, metal, refused, run_script, saxpy

import warpweft

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

needs_cuda = pytest.mark.skipif("cuda:0" not in warpweft.devices(), reason="no NVIDIA GPU")

# Long enough, at tens of milliseconds, that a launch which did not wait for it would show.
SPINS = 50_000_000


def slow_fill():
    """A kernel that sets `y[0]` to 1 after a long while."""
    kernel = metal("""kernel void k(device float* y, constant uint& n) {
        uint state = 1;
        for (uint i = 0; i < n; i++) state = (state * state + 2) | 1;
        y[0] = state & 1;
    }""")
    return lambda y: kernel(1, y=y, n=SPINS // 10)


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def jax():
    return pytest.importorskip("jax")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_cuda)])
def place(request):
    return request.param


def test_tensors_pick_their_device(torch, place):
    x, y = torch.arange(7.0, device=place), torch.ones(7, device=place)
    with warpweft.Device(place).profile() as profile:
        saxpy()(5, a=2, x=x[2:], y=y[1:])
    assert (y.tolist(), len(profile.launches)) == ([1, 5, 7, 9, 11, 13, 1], 1)


def test_tensors_run_on_any_device(torch, place, device):
    kernel = metal(
        "kernel void k(device const int* before, device int* after) "
        "{ for (int i = 0; i < 4; i++) after[i] += before[i]; }"
    )
    x = torch.ones(6, dtype=torch.int32, device=place)
    kernel(1, device, before=x[1:-1], after=x[2:])
    assert x.tolist() == [1, 1, 2, 3, 4, 5]


def test_strided_tensors_and_bfloat16(torch, place):
    x = torch.arange(24, dtype=torch.bfloat16, device=place).reshape(2, 3, 4)
    for view in [x.permute(2, 0, 1), x[1, :, 1:2].expand(3, 5), x[:, 1, ::3]]:
        y = torch.zeros(view.shape, dtype=x.dtype, device=place)
        copier("bfloat")(y.numel(), x=view, y=y)
        assert torch.equal(y, view)
    with refused("`y`", "strided"):
        copier("bfloat")(1, x=x, y=x.mT)
    with refused("`x`", "float32", "bfloat16"):
        copier("float")(1, x=x, y=x)


def test_tensors_that_are_more_than_their_memory(torch, place):
    x, y = torch.ones(2, device=place, requires_grad=True), torch.zeros(2, device=place)
    saxpy()(2, a=torch.tensor(3.0, device=place), x=x, y=y)
    with refused("`y`", "detach"):
        saxpy()(2, a=1, x=y, y=x)
    with torch.no_grad():
        saxpy()(2, a=1, x=y, y=x)
    saxpy()(2, a=1, x=torch.tensor([1j, 2j], device=place).conj().imag, y=y)
    assert (x.tolist(), y.tolist()) == ([4, 4], [2, 1])
    for odd in [y.to_sparse(), y.to("meta"), y.to(torch.complex64), y.to(torch.float8_e5m2)]:
        with refused("`x`"):
            saxpy()(2, a=1, x=odd, y=y)


def test_autograd_notices_a_write_to_a_tensor_that_it_saved(torch, place):
    weights, saved, kernel = torch.ones(2, device=place, requires_grad=True), torch.ones(2, device=place), saxpy()

    def write():
        kernel(2, a=1, x=saved, y=saved)

    for action in [write, warpweft.Device(place).record(write).replay]:
        loss = (weights * saved).sum()
        action()
        with refused("modified by an inplace operation", error=RuntimeError):
            loss.backward()
    with torch.inference_mode():
        saved = torch.ones(2, device=place)
        write()
    assert saved.tolist() == [2, 2]


def test_pointers_into_slices_of_one_tensor_can_be_subtracted(torch, place, device):
    kernel = metal("kernel void k(device int* begin, device int* end, device int* out) { *out = end - begin; }")
    x, out = torch.zeros(8, dtype=torch.int32, device=place), torch.zeros(1, dtype=torch.int32, device=place)
    kernel(1, device, begin=x[1:2], end=x[6:], out=out)
    assert out.item() == 5
    with refused("`end` is an empty slice"):
        kernel(1, device, begin=x, end=x[8:], out=out)


def test_pointers_into_detached_slices_can_be_subtracted(torch, place, device):
    kernel = metal("kernel void k(device int* begin, device int* end, device int* out) { *out = end - begin; }")
    x, out = torch.zeros(8, dtype=torch.int32, device=place), torch.zeros(1, dtype=torch.int32, device=place)
    kernel(1, device, begin=x[1:2].detach(), end=x[6:].detach(), out=out)
    assert out.item() == 5
    with refused("`end` is an empty slice"):
        kernel(1, device, begin=x.detach(), end=x[8:].detach(), out=out)


def test_a_tensor_serves_as_a_texture_and_shares_ours(torch, place):
    kernel = hlsl("""
        Texture2D<float> Source; RWTexture2D<float> Target;
        [numthreads(8, 8, 1)] void K(uint2 id : SV_DispatchThreadID) { Target[id] = Source[id.yx]; }""")
    source, target = torch.rand(3, 2, device=place), warpweft.Device(place).texture((3, 2), "r32f")
    view = torch.from_dlpack(target)
    kernel(target.size, Source=source, Target=target)
    assert torch.equal(view, source.T)


def test_data_loader_workers_run_on_cpu(torch):
    def doubled(n):
        x = np.full(1 << 18, n, np.float32)
        saxpy()(x.size, a=1, x=x, y=x)
        return x[-1]

    assert doubled(1) == 2
    options = {"collate_fn": doubled, "multiprocessing_context": "fork", "timeout": 60}
    assert list(torch.utils.data.DataLoader(range(4), batch_size=None, num_workers=2, **options)) == [0, 2, 4, 6]


@needs_cuda
def test_arrays_on_two_devices_are_refused(torch):
    with refused("`x` is on cpu", "`y` is on cuda:0"):
        saxpy()(1, a=1, x=np.ones(1, np.float32), y=torch.ones(1, device="cuda"))


@needs_cuda
@pytest.mark.parametrize("is_side_stream", [False, True])
@pytest.mark.parametrize("has_own_buffer", [False, True])
def test_launches_are_ordered_with_torchs_stream(torch, is_side_stream, has_own_buffer):
    kernel, slow = saxpy(), slow_fill()
    one = warpweft.Device("cuda").buffer(np.float32([1])) if has_own_buffer else torch.ones(1, device="cuda")
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if is_side_stream else torch.cuda.default_stream()):
        # The first round compiles, which hides a missing wait.
        for _ in range(2):
            y, z = torch.zeros(1, device="cuda"), torch.zeros(1, device="cuda")
            torch.cuda._sleep(SPINS)
            y += 10
            kernel(1, a=1, x=one, y=y)
            y *= 2
            slow(z)
            assert (y + z).item() == 23


@needs_cuda
def test_an_exported_buffer_is_ordered_both_ways(torch):
    slow = slow_fill()
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(2):
            buffer = warpweft.Device("cuda").zeros(1, torch.float32)
            slow(buffer)
            view = torch.from_dlpack(buffer)
            assert view.item() == 1
            torch.cuda._sleep(SPINS)
            view += 1
            assert buffer.numpy() == 2


@needs_cuda
def test_recordings_and_graphs_hold_tensors(torch):
    kernel, x, y = saxpy(), torch.ones(4, device="cuda"), torch.zeros(4, device="cuda")
    recording = warpweft.Device("cuda").record(lambda: kernel(4, a=1, x=x, y=y))
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        torch.cuda._sleep(SPINS)
        x += 1
        recording.replay()
        assert y.tolist() == [2] * 4

    kernel(4, a=0, x=x, y=y)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        kernel(4, a=10, x=x, y=y)
    graph.replay()
    graph.replay()
    assert y.tolist() == [42] * 4
    y.resize_(1 << 24)
    with refused("`y`", "resized"):
        recording.replay()


@needs_cuda
def test_many_constants_and_indirect_counts_with_tensors(torch):
    kernel = metal(f"""
        struct Table {{ float values[2000]; }};
        kernel void k(constant Table& table, device float* y, {ID}) {{ y[id] = table.values[999 * id]; }}""")
    y, counts = torch.zeros(3, device="cuda"), torch.tensor([9, 2, 1, 1], dtype=torch.int32, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.synchronize()
        kernel(3, table={"values": np.arange(2000)}, y=y)
        kernel(warpweft.Grid.indirect(counts[1:], group_size=1), table={"values": np.ones(2000)}, y=y)
        assert y.tolist() == [1, 1, 1998]


@needs_cuda
@pytest.mark.parametrize("library", ["torch", "cupy", "jax"])
@pytest.mark.parametrize("is_ours_first", [False, True])
def test_either_library_can_start_first(library, is_ours_first):
    pytest.importorskip(library)
    ours = "import warpweft; y = warpweft.Device('cuda').buffer([1, 1], 'float32')"
    theirs = {
        "torch": "import torch as xp; x = xp.ones(2, device='cuda') * 2",
        "cupy": "import cupy as xp; x = xp.ones(2, 'float32') * 2",
        "jax": "import jax.numpy as xp; x = xp.ones(2) * 2",
    }[library]
    lines = [ours, theirs] if is_ours_first else [theirs, ours]
    lines += ["from support import saxpy", "saxpy()(2, a=3, x=x, y=y)", "print((xp.from_dlpack(y) + x).tolist())"]
    assert run_script("\n".join(lines)) == "[9.0, 9.0]\n"


@needs_cuda
def test_cupy_arrays_on_a_side_stream(cupy, device):
    slow, kernel = slow_fill(), saxpy()
    for _ in range(2):
        with cupy.cuda.Stream(non_blocking=True):
            x, y = cupy.zeros(4, "float32"), cupy.ones(2, "float32")
            slow(x)
            x += 1
            kernel(2, device, a=2, x=x[::2], y=y)
            assert (y * 2).tolist() == [10, 6]
    warpweft.Device("cuda").wait()


@needs_cuda
def test_the_cuda_array_interface_has_structs_and_streams(cupy):
    kernel = metal(f"struct S {{ uchar a; float b; }}; kernel void k(device S* s, {ID}) {{ s[id].b = s[id].a + id; }}")
    host = np.zeros(3, kernel.dtype("s"))
    host["a"] = 5
    with cupy.cuda.Stream(non_blocking=True):
        raw = cupy.asarray(host.view(np.uint8))
        fields = {"shape": (3,), "typestr": "|V8", "descr": host.dtype.descr}
        kernel(3, s=type("Other", (), {"__cuda_array_interface__": raw.__cuda_array_interface__ | fields})())
        assert raw.get().view(host.dtype)["b"].tolist() == [5, 6, 7]
        raw[0] = 9
        kernel(1, s=cupy.ndarray(3, host.dtype, raw.data))
        assert raw.get().view(host.dtype)["b"].tolist() == [9, 6, 7]


def test_jax_arrays_are_inputs(jax, place):
    kernel, device = saxpy(), warpweft.Device(place)
    with jax.default_device(jax.devices(place)[0]):
        square = jax.numpy.ones((1024, 1024))
        for n in range(3):
            y = device.zeros(4, "float32")
            kernel(4, a=2, x=(square @ square @ square)[0, :4] + n, y=y)
            assert jax.numpy.from_dlpack(y).tolist() == [2 * (2**20 + n)] * 4
        with refused("`y`", "JAX"):
            kernel(4, a=1, x=square, y=square)
        halves = np.zeros(2, jax.numpy.bfloat16)
        copier("bfloat")(2, device, x=jax.numpy.array([1.5, 3], "bfloat16"), y=halves)
        assert halves.tolist() == [1.5, 3]
