"""Kernels under PyTorch's autograd. Without PyTorch, all of this is skipped."""

import pytest
from support import ID, hlsl, metal, refused

import warpweft

torch = pytest.importorskip("torch")
function = pytest.importorskip("warpweft.torch").function


def random(device, *shape, dtype=torch.float64):
    place = "cuda" if device.name.startswith("cuda") else "cpu"
    numbers = torch.rand(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))
    return numbers.to(place).requires_grad_()


def test_buffers_constants_and_updates_in_place_pass_gradcheck(device):
    kernel = function(
        hlsl("""StructuredBuffer<double3> X; RWStructuredBuffer<double2> Y; RWStructuredBuffer<double> Z;
        double2x3 M; double Rate; uint Steps;
        [numthreads(4, 1, 1)] void K(uint id : SV_DispatchThreadID) {
            for (uint k = 0; k < Steps; k++) Y[id] *= Rate * mul(M, X[(id + k) % 4]);
            Z[id] = Y[id].x * Y[id].y;
        }""")
    )

    def run(x, y, m, rate):
        return kernel(4, device, X=x, Y=y, Z=torch.zeros_like(y[:, 0]), M=m, Rate=rate, Steps=3)

    inputs = [random(device, 4, 3), random(device, 4, 2), random(device, 2, 3), random(device)]
    before = inputs[1].clone()
    assert torch.autograd.gradcheck(run, inputs, nondet_tol=1e-12)
    assert torch.equal(inputs[1], before)


def test_a_tensor_may_be_strided_or_given_twice(device):
    source = f"kernel void k(device const float* a, device const float* b, device float* y, {ID})"
    product = function(metal(source + "{ y[id] = a[id] * b[id]; }"))
    x = random(device, 6, dtype=torch.float32)
    squares = product(6, device, a=x, b=x, y=torch.empty_like(x))
    product(3, device, a=squares[::2], b=x[3:], y=torch.empty_like(x[3:])).sum().backward()
    (expected,) = torch.autograd.grad(((x * x)[::2] * x[3:]).sum(), x)
    assert torch.allclose(x.grad, expected)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_sampling_has_the_gradients_of_grid_sample(device, dtype):
    sample = function(
        hlsl("""Texture2D<float> Image; SamplerState sampler_linear_clamp;
        StructuredBuffer<float2> Points; RWStructuredBuffer<float> Y;
        [numthreads(5, 1, 1)] void K(uint id : SV_DispatchThreadID) {
            Y[id] = Image.SampleLevel(sampler_linear_clamp, Points[id], 0);
        }""")
    )
    image, points = random(device, 3, 4, dtype=dtype), random(device, 5, 2, dtype=torch.float32)
    ours = sample(5, device, Image=image, Points=points, Y=torch.empty_like(points[:, 0]))
    theirs = torch.nn.functional.grid_sample(
        image.float()[None, None], 2 * points[None, None] - 1, padding_mode="border", align_corners=False
    )
    found, expected = (torch.autograd.grad(it.square().sum(), [image, points]) for it in (ours, theirs))
    assert all(torch.allclose(a, b, atol=2e-3) for a, b in zip(found, expected, strict=True))


def test_what_would_be_wrong_is_refused(device):
    x = random(device, 2, dtype=torch.float32)
    head = f"kernel void k(device const float* x, device float* y, {ID})"
    bits = function(metal(head + "{ y[id] = as_type<float>(as_type<uint>(x[id]) + 1); }"))
    with refused(":3:", "bits", error=warpweft.DerivativeError):
        bits(2, device, x=x, y=torch.empty_like(x)).sum().backward()
    square = function(metal(head + "{ y[id] = x[id] * x[id]; }"))
    with refused("`x` would get no gradient"):
        square(2, device, x=[x[0], x[1]], y=torch.empty_like(x))
    changed = x + 1
    y = square(2, device, x=changed, y=torch.empty_like(x))
    changed += 1
    with refused("modified by an inplace operation", error=RuntimeError):
        y.sum().backward()
