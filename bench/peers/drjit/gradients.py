"""The programs of bench/kernels/derivatives in Dr.Jit. Prints the milliseconds of each, with its gradient.

A time is that of the kernels alone, without the tracing that Dr.Jit repeats for every run.

Usage: derivatives.py DIVISOR [PROGRAM...]
"""

import json
import statistics
import sys
from collections.abc import Callable
from typing import Any

import drjit as dr  # type: ignore[import-not-found]
from drjit.auto.ad import Array2f, Array2i, Array3f, Array4f, Float, Int, UInt  # type: ignore[import-not-found]

Array = Any
Program = tuple[Callable[..., Array], list[Array]]

generator = dr.rng(seed=0)


def random(count: int, low: float, high: float) -> Array:
    return low + (high - low) * generator.random(Float, count)


def march(divisor: int) -> Program:
    size = 2048 // divisor

    def run(*spheres: Array) -> Array:
        index = dr.arange(UInt, size * size)
        direction = dr.normalize(Array3f(Float(index % size) / size - 0.5, Float(index // size) / size - 0.5, 1))

        def step(k: Array, depth: Array) -> tuple[Array, Array]:
            point = direction * depth
            nearest = 4 - point.z
            for sphere in spheres:
                d = dr.norm(point - sphere.xyz) - sphere.w
                h = dr.maximum(0.3 - abs(nearest - d), 0)
                nearest = dr.minimum(nearest, d) - h * h / 1.2
            return k + 1, depth + nearest

        start = dr.zeros(UInt, size * size), dr.zeros(Float, size * size)
        return dr.exp(-0.5 * dr.while_loop(start, lambda k, _: k < 64, step, max_iterations=64)[1])

    return run, [Array4f(x, x * x - 0.2, 2.5, 0.3) for x in (-0.6, -0.2, 0.2, 0.6)]


def mpm(divisor: int) -> Program:
    count, size, dt = (1 << 20) // divisor**2, 512, 1e-5

    def weight(d: Array, node: int) -> Array:
        return 0.75 - d * d if node == 1 else 0.5 * dr.square(1.5 - abs(d))

    def stencil(position: Array) -> list[tuple[Array, Array, Array]]:
        base, nodes = Array2i(position * size - 0.5), []
        for j, i in [(j, i) for j in range(3) for i in range(3)]:
            d = Array2f(i, j) - (position * size - Array2f(base))
            nodes.append((UInt((base.y + j) * size + base.x + i), weight(d.x, i) * weight(d.y, j), d))
        return nodes

    def run(position: Array, velocity: Array, affine: Array, volume: Array) -> Array:
        for _ in range(4):
            stress = -4 * dt * 400 * size * size * (volume - 1)
            a, grid = affine + Array4f(stress, 0, 0, stress), dr.zeros(Float, 4 * size * size)
            for node, w, d in stencil(position):
                momentum = velocity + Array2f(dr.dot(a.xy, d), dr.dot(a.zw, d)) / size
                dr.scatter_add(grid, Array4f(w * momentum.x, w * momentum.y, w, 0), node)
            sums = dr.unravel(Array4f, grid)
            velocities = dr.ravel(sums.xy / (sums.z + 1e-6) - Array2f(0, 9.8 * dt))
            velocity, affine = Array2f(0), Array4f(0)
            for node, w, d in stencil(position):
                v = w * dr.gather(Array2f, velocities, node)
                velocity += v
                affine += 4 * size * Array4f(v.x * d.x, v.x * d.y, v.y * d.x, v.y * d.y)
            position, volume = position + dt * velocity, volume * (1 + dt * (affine.x + affine.w))
        return [position, velocity, affine, volume]

    position = Array2f(random(count, 0.1, 0.9), random(count, 0.1, 0.9))
    return run, [position, dr.zeros(Array2f, count), dr.zeros(Array4f, count), dr.ones(Float, count)]


def cloth(divisor: int) -> Program:
    size = 2048 // divisor
    index = dr.arange(Int, size * size)
    x, y = index % size, index // size

    def run(position: Array, velocity: Array) -> Array:
        for _ in range(4):
            force = Array3f(0, -9.8, 0)
            for j, i in [(j, i) for j in (-1, 0, 1) for i in (-1, 0, 1) if i or j]:
                inside = (x + i >= 0) & (x + i < size) & (y + j >= 0) & (y + j < size)
                # Each neighbour is another thread's, so combining the additions of a warp gains nothing.
                d = dr.gather(Array3f, position, index + j * size + i, inside, dr.ReduceMode.Direct) - position
                stretch = 1 - (i * i + j * j) ** 0.5 * dr.rsqrt(dr.squared_norm(d))
                force += dr.select(inside, 50 * d * stretch, 0)
            velocity = 0.99 * velocity + 0.001 * force
            position = position + 0.001 * velocity
            dr.eval(position, velocity)
        return position

    start = Array3f(Float(x), 0, Float(y)) + Array3f([random(size * size, 0, 0.1) for _ in range(3)])
    return run, [start, dr.zeros(Array3f, size * size)]


def nbody(divisor: int) -> Program:
    count = 32768 // divisor

    # The gradient comes in two parts, since one array cannot be read both in the loop and before it.
    def run(bodies: Array, own: Array) -> Array:
        def attract(j: Array, total: Array) -> tuple[Array, Array]:
            other = dr.gather(Array4f, bodies, j)
            d = other.xyz - own
            inverse = dr.rsqrt(dr.squared_norm(d) + 0.01)
            return j + 1, total + d * (other.w * inverse * inverse * inverse)

        start = dr.zeros(UInt, count), dr.zeros(Array3f, count)
        return dr.while_loop(start, lambda j, _: j < count, attract, max_iterations=-1)[1]

    bodies = random(4 * count, 0, 1)
    return run, [bodies, dr.unravel(Array4f, bodies).xyz]


def layer_norm(divisor: int) -> Program:
    rows = 131072 // divisor**2

    def run(x: Array, gain: Array, bias: Array) -> Array:
        centred = x - dr.repeat(dr.block_sum(x, 1024) / 1024, 1024)
        scale = dr.rsqrt(dr.block_sum(centred * centred, 1024) / 1024 + 1e-5)
        return centred * dr.repeat(scale, 1024) * dr.tile(gain, rows) + dr.tile(bias, rows)

    return run, [random(1024 * rows, -1, 1), random(1024, 0.5, 1.5), random(1024, -1, 1)]


def splat(divisor: int) -> Program:
    size = 2048 // divisor

    def run(splats: Array) -> Array:
        centre, image = splats.xy * size, dr.zeros(Float, size * size)
        for j, i in [(j, i) for j in range(-2, 3) for i in range(-2, 3)]:
            pixel = Array2i(centre) + Array2i(i, j)
            d = (Array2f(pixel) + 0.5 - centre) / (0.5 + splats.z)
            glow = splats.w * dr.exp(-dr.squared_norm(d))
            dr.scatter_add(image, glow, pixel.y * size + pixel.x, mode=dr.ReduceMode.Direct)
        return image

    return run, [Array4f([random(size * size, 0.1, 0.9) for _ in range(4)])]


def warp(divisor: int) -> Program:
    size = 8192 // divisor

    def run(source: Array, flow: Array) -> Array:
        index = dr.arange(UInt, size * size)
        place = Array2f(Float(index % size), Float(index // size)) + 4 * flow
        base = dr.floor(dr.detach(place))

        def texel(i: int, j: int) -> Array:
            at = dr.clip(Array2i(base) + Array2i(i, j), 0, size - 1)
            return dr.gather(Float, source, at.y * size + at.x, mode=dr.ReduceMode.Direct)

        f = place - base
        return dr.lerp(dr.lerp(texel(0, 0), texel(1, 0), f.x), dr.lerp(texel(0, 1), texel(1, 1), f.x), f.y)

    return run, [random(size * size, -1, 1), Array2f(random(size * size, -1, 1), random(size * size, -1, 1))]


def milliseconds(program: Program) -> float:
    run, inputs = program
    dr.make_opaque(inputs)
    seeds = dr.detach(run(*inputs))
    dr.make_opaque(seeds)
    samples = []
    for _ in range(4):
        tracked = [dr.detach(array) for array in inputs]
        dr.enable_grad(tracked)
        with dr.scoped_set_flag(dr.JitFlag.KernelHistory):
            output = run(*tracked)
            dr.set_grad(output, seeds)
            dr.enqueue(dr.ADMode.Backward, output)
            dr.traverse(dr.ADMode.Backward)
            dr.eval(output, dr.grad(tracked))
        samples.append(sum(kernel["execution_time"] for kernel in dr.kernel_history()))
    return float(statistics.median(samples[1:]))


if __name__ == "__main__":
    programs = [march, mpm, cloth, nbody, layer_norm, splat, warp]
    wanted = [program for program in programs if not sys.argv[2:] or program.__name__ in sys.argv[2:]]
    print(json.dumps({program.__name__: milliseconds(program(int(sys.argv[1]))) for program in wanted}))
