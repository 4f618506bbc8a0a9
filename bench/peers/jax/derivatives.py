"""The programs of bench/kernels/derivatives under `jax.jit`. Prints the milliseconds of each, with its gradient.

Usage: derivatives.py DIVISOR [PROGRAM...]
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import jax  # type: ignore[import-not-found]
import jax.numpy as jnp  # type: ignore[import-not-found]

Array = Any
Program = tuple[Callable[..., Array], list[Array]]


def random(shape: tuple[int, ...], low: float, high: float) -> Array:
    return jax.random.uniform(jax.random.key(len(shape)), shape, minval=low, maxval=high)


def march(divisor: int) -> Program:
    size = 2048 // divisor

    def run(spheres: Array) -> Array:
        index = jnp.arange(size * size)
        x, y = index % size / size - 0.5, index // size / size - 0.5
        scale = jax.lax.rsqrt(x * x + y * y + 1)

        # Recomputing a step is faster than keeping all of its values.
        def step(depth: Array, _: None) -> tuple[Array, None]:
            point = [x * scale * depth, y * scale * depth, scale * depth]
            nearest = 4 - point[2]
            for i in range(4):
                d = jnp.sqrt(sum((point[k] - spheres[i, k]) ** 2 for k in range(3))) - spheres[i, 3]
                h = jnp.maximum(0.3 - abs(nearest - d), 0)
                nearest = jnp.minimum(nearest, d) - h * h / 1.2
            return depth + nearest, None

        return jnp.exp(-0.5 * jax.lax.scan(jax.checkpoint(step), jnp.zeros(size * size), length=64)[0])

    return run, [jnp.array([[x, x * x - 0.2, 2.5, 0.3] for x in (-0.6, -0.2, 0.2, 0.6)])]


def mpm(divisor: int) -> Program:
    count, size, dt = (1 << 20) // divisor**2, 512, 1e-5

    def step(state: list[Array], _: None) -> tuple[list[Array], None]:
        position, velocity, affine, volume = state
        offsets = jnp.array([[i, j] for j in range(3) for i in range(3)])
        base = (position * size - 0.5).astype(int)
        d = offsets - (position * size - base)[:, None]
        along = jnp.where(offsets == 1, 0.75 - d * d, 0.5 * (1.5 - abs(d)) ** 2)
        weight = (along[..., 0] * along[..., 1])[..., None]
        node = (base[:, None, 1] + offsets[:, 1]) * size + base[:, None, 0] + offsets[:, 0]
        a = affine + jnp.eye(2) * (-4 * dt * 400 * size * size * (volume - 1))[:, None, None]
        momentum = velocity[:, None] + (a[:, None] * d[:, :, None] / size).sum(-1)
        grid = jnp.zeros((size * size, 3)).at[node].add(jnp.concatenate([weight * momentum, weight], -1))
        v = weight * (grid[:, :2] / (grid[:, 2:] + 1e-6) - jnp.array([0, 9.8 * dt]))[node]
        velocity, affine = v.sum(1), (v[..., None] * (4 * size * d)[:, :, None]).sum(1)
        volume = volume * (1 + dt * (affine[:, 0, 0] + affine[:, 1, 1]))
        return [position + dt * velocity, velocity, affine, volume], None

    start = [random((count, 2), 0.1, 0.9), jnp.zeros((count, 2)), jnp.zeros((count, 2, 2)), jnp.ones(count)]
    return lambda *state: jax.lax.scan(step, list(state), length=4)[0], start


def cloth(divisor: int) -> Program:
    size = 2048 // divisor
    rows, columns = jnp.indices((size, size))

    def step(state: list[Array], _: None) -> tuple[list[Array], None]:
        position, velocity = state
        force, (y, x) = jnp.array([0, -9.8, 0])[:, None, None], jnp.indices((size, size))
        for j, i in [(j, i) for j in (-1, 0, 1) for i in (-1, 0, 1) if i or j]:
            inside = (x + i >= 0) & (x + i < size) & (y + j >= 0) & (y + j < size)
            d = jnp.roll(position, (-j, -i), (1, 2)) - position
            stretch = 1 - (i * i + j * j) ** 0.5 * jax.lax.rsqrt(d[0] ** 2 + d[1] ** 2 + d[2] ** 2)
            force = force + jnp.where(inside, 50 * d * stretch, 0)
        velocity = 0.99 * velocity + 0.001 * force
        return [position + 0.001 * velocity, velocity], None

    start = jnp.stack([columns, 0 * rows, rows]) + random((3, size, size), 0, 0.1)
    return lambda *state: jax.lax.scan(jax.checkpoint(step), list(state), length=4)[0][0], [start, 0 * start]


def nbody(divisor: int) -> Program:
    def run(bodies: Array) -> Array:
        d = [bodies[k][None, :] - bodies[k][:, None] for k in range(3)]
        pull = bodies[3] * jax.lax.rsqrt(d[0] ** 2 + d[1] ** 2 + d[2] ** 2 + 0.01) ** 3
        return jnp.stack([(along * pull).sum(1) for along in d])

    return run, [random((4, 32768 // divisor), 0, 1)]


def layer_norm(divisor: int) -> Program:
    def run(x: Array, gain: Array, bias: Array) -> Array:
        centred = x - x.mean(1, keepdims=True)
        return centred * jax.lax.rsqrt((centred * centred).mean(1, keepdims=True) + 1e-5) * gain + bias

    return run, [random((131072 // divisor**2, 1024), -1, 1), random((1024,), 0.5, 1.5), random((1024,), -1, 1)]


def splat(divisor: int) -> Program:
    size = 2048 // divisor

    def run(splats: Array) -> Array:
        j, i = jnp.indices((5, 5)).reshape(2, 25) - 2
        x, y, width, brightness = splats[..., None]
        column, row = (x * size).astype(int) + i, (y * size).astype(int) + j
        square = ((column + 0.5 - x * size) ** 2 + (row + 0.5 - y * size) ** 2) / (0.5 + width) ** 2
        return jnp.zeros(size * size).at[row * size + column].add(brightness * jnp.exp(-square))

    return run, [random((4, size * size), 0.1, 0.9)]


def warp(divisor: int) -> Program:
    size = 8192 // divisor

    def run(source: Array, flow: Array) -> Array:
        return jax.scipy.ndimage.map_coordinates(source, jnp.indices((size, size)) + 4 * flow, 1, mode="nearest")

    return run, [random((size, size), -1, 1), random((2, size, size), -1, 1)]


def milliseconds(program: Program) -> float:
    run, inputs = program

    # The seeds are an argument, or the compiler would fold them away.
    def both(inputs: list[Array], seeds: Array) -> tuple[Array, Array]:
        output, backward = jax.vjp(run, *inputs)
        return output, backward(seeds)

    compiled = jax.jit(both)
    seeds = jax.tree.map(lambda output: jnp.ones(output.shape), jax.eval_shape(run, *inputs))
    samples = []
    for _ in range(6):
        start = time.perf_counter()
        for _ in range(4):
            result = compiled(inputs, seeds)
        jax.block_until_ready(result)
        samples.append((time.perf_counter() - start) * 1e3 / 4)
    return statistics.median(samples[1:])


if __name__ == "__main__":
    programs = [march, mpm, cloth, nbody, layer_norm, splat, warp]
    wanted = [program for program in programs if not sys.argv[2:] or program.__name__ in sys.argv[2:]]
    print(json.dumps({program.__name__: milliseconds(program(int(sys.argv[1]))) for program in wanted}))
