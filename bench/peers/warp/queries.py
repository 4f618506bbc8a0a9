"""The queries of `bench/src/library/queries.rs` on Warp's CPU device. For each, prints milliseconds and a sum."""

import contextlib
import sys
import time
from collections.abc import Callable

import numpy as np
import warp as wp

ROUNDS = 5


@wp.kernel(enable_backward=False)
def cast(rays: wp.array2d(dtype=wp.vec3), mesh: wp.uint64, distances: wp.array(dtype=float)) -> None:
    i = wp.tid()
    hit = wp.mesh_query_ray(mesh, rays[i, 0], rays[i, 1], 1e3)
    distances[i] = wp.where(hit.result, hit.t, 0.0)


@wp.kernel(enable_backward=False)
def approach(rays: wp.array2d(dtype=wp.vec3), mesh: wp.uint64, distances: wp.array(dtype=float)) -> None:
    i = wp.tid()
    point = rays[i, 0] + 0.05 * rays[i, 1]
    found = wp.mesh_query_point_no_sign(mesh, point, 1e3)
    distances[i] = wp.length(wp.mesh_eval_position(mesh, found.face, found.u, found.v) - point)


@wp.kernel(enable_backward=False)
def weigh(points: wp.array(dtype=wp.vec3), grid: wp.uint64, densities: wp.array(dtype=float)) -> None:
    own = wp.hash_grid_point_id(grid, wp.tid())
    centre = points[own]
    density = float(0.0)  # noqa: UP018 - Warp takes a bare literal for a constant
    for other in wp.hash_grid_query(grid, centre, 1.0):
        gap = 1.0 - wp.length_sq(points[other] - centre)
        if gap >= 0.0:
            density += gap * gap * gap
    densities[own] = density


def vectors(name: str, *shape: int) -> wp.array:
    return wp.array(np.fromfile(name, np.float32).reshape(-1, *shape, 3), dtype=wp.vec3)


def measure(work: Callable[[], object], results: wp.array) -> str:
    times = []
    for _ in range(ROUNDS):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return f"{min(times) * 1e3} {results.numpy().sum(dtype=np.float64)}"


def measure_all() -> list[str]:
    wp.set_device("cpu")
    vertices, indices = vectors("vertices"), wp.array(np.fromfile("indices", np.int32))
    camera, scattered, points = vectors("camera", 2), vectors("scattered", 2), vectors("points")
    mesh, grid, results = wp.Mesh(vertices, indices), wp.HashGrid(64, 64, 64), wp.zeros(len(points))

    def build_and_weigh() -> None:
        grid.build(points, 1.0)
        wp.launch(weigh, len(points), [points, grid.id, results])

    works = [
        lambda: wp.launch(cast, len(camera), [camera, mesh.id, results]),
        lambda: wp.launch(cast, len(scattered), [scattered, mesh.id, results]),
        lambda: wp.launch(approach, len(scattered), [scattered, mesh.id, results]),
        lambda: wp.Mesh(vertices, indices),
        build_and_weigh,
    ]
    return [measure(work, results) for work in works]


with contextlib.redirect_stdout(sys.stderr):
    lines = measure_all()
print(*lines, sep="\n")
