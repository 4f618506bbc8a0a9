"""Times the Python package against its peers, as ratios within one run. A peer that is missing is left out.

python bench/python/compare.py [launch] [borrowed] [memory] [first]
"""

import importlib
import importlib.util
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import warpweft

HERE = Path(__file__).parent
SHADER = warpweft.load(HERE / "kernels.metal")


def optional(name: str) -> Any:
    return importlib.import_module(name) if importlib.util.find_spec(name) else None


def has_gpu() -> bool:
    return "cuda:0" in warpweft.devices() and optional("torch") is not None


def medians(works: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The seconds that each takes. They take turns, so that all see the same machine."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(all_times[1:]) for name, all_times in times.items()}


def launch() -> None:
    """The time of one launch in a long run of them, on three arrays of 256 floats."""
    if not has_gpu():
        return
    torch, cupy, add, count = optional("torch"), optional("cupy"), SHADER["add"], 2000

    def ours(a: object, b: object, c: object) -> None:
        for _ in range(count):
            add(256, a=a, b=b, c=c)
        torch.cuda.synchronize()

    tensors = [torch.ones(256, device="cuda") for _ in range(3)]
    buffers = [warpweft.Device("cuda").buffer(tensor) for tensor in tensors]
    works: dict[str, Callable[[], object]] = {"warpweft": partial(ours, *tensors)}

    def ours_in_turn() -> None:
        a, b, c = tensors
        for _ in range(count):
            a, b, c = b, c, a
            add(256, a=a, b=b, c=c)
        torch.cuda.synchronize()

    works["warpweft, other tensors"] = ours_in_turn
    works["warpweft, own buffers"] = partial(ours, *buffers)
    if cupy:
        a, b, c = arrays = [cupy.ones(256, "float32") for _ in range(3)]
        raw = cupy.RawKernel((HERE / "peers/add.cu").read_text(), "add")

        def with_cupy() -> None:
            for _ in range(count):
                raw((1,), (256,), (a, b, c))
            torch.cuda.synchronize()

        works |= {"warpweft, CuPy arrays": partial(ours, *arrays), "CuPy RawKernel": with_cupy}
    if optional("triton"):
        x, y, z = tensors
        jitted = optional("peers.triton_add").add

        def with_triton() -> None:
            for _ in range(count):
                jitted[(1,)](x, y, z)
            torch.cuda.synchronize()

        works["Triton"] = with_triton
    report("A launch", {name: 1e6 * seconds / count for name, seconds in medians(works, 15).items()}, "us")


def borrowed() -> None:
    """Kernels on another library's arrays, and on our own buffers."""
    random = np.random.default_rng(0)
    for name, length in [("cpu", 1 << 23), *([("cuda", 1 << 27)] if has_gpu() else [])]:
        device, floats = warpweft.Device(name), random.random(length, np.float32)
        near = (np.arange(length) + random.integers(0, 64, length)).astype(np.int32) % length
        cases: dict[str, dict[str, Any]] = {
            "add": {"a": floats, "b": floats.copy(), "c": floats.copy()},
            "gather": {"a": floats, "indices": near, "c": floats.copy()},
            "brighten": {"pixels": floats.view(np.uint8)[:length].copy()},
        }
        for kernel, arrays in cases.items():
            own = {key: device.buffer(array) for key, array in arrays.items()}
            if name == "cuda":
                arrays = {key: optional("torch").tensor(array, device="cuda") for key, array in arrays.items()}
            run = partial(run_several_times, SHADER[kernel], length, device)
            times = medians({"own buffers": partial(run, own), "borrowed": partial(run, arrays)}, 21)
            report(f"{kernel} on {name}", {key: 1e3 * seconds for key, seconds in times.items()}, "ms")


def run_several_times(kernel: warpweft.Kernel, length: int, device: warpweft.Device, arrays: dict[str, Any]) -> None:
    for _ in range(5):
        kernel(length, **arrays)
    device.wait()


def memory() -> None:
    """How much a launch on an array of 2 GiB adds to the peak memory of the process."""
    floats = np.ones(1 << 29, np.float32)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    SHADER["add"](len(floats), a=floats, b=floats, c=floats)
    growth = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    assert floats[0] == floats[-1] == 2
    print(f"A launch on 2 GiB raises the peak memory by {growth / 1024:.1f} MiB")


def first() -> None:
    """From a library's import to its first result on the CPU, in a new process with empty caches."""

    def once(script: Path) -> float:
        with tempfile.TemporaryDirectory() as empty:
            variables = ["WARP_CACHE_PATH", "TI_OFFLINE_CACHE_FILE_PATH", "NUMBA_CACHE_DIR", "WARPWEFT_CACHE"]
            environment = os.environ | dict.fromkeys(variables, empty)
            return float(subprocess.check_output([sys.executable, script], env=environment, text=True).split()[-1])

    names = [name for name in ["warpweft", "warp", "taichi", "numba"] if importlib.util.find_spec(name)]
    rounds = [{name: once(HERE / f"peers/first_{name}.py") for name in names} for _ in range(5)]
    report("The first result", {name: 1e3 * statistics.median(times[name] for times in rounds) for name in names}, "ms")


def report(title: str, times: dict[str, float], unit: str) -> None:
    """Each time, and its ratio to the first."""
    base = next(iter(times.values()))
    print(title, *(f"  {name:24}{spent:10.2f} {unit}{spent / base:9.2f}x" for name, spent in times.items()), sep="\n")


if __name__ == "__main__":
    # Peak memory never falls, so that goes first.
    for part in [memory, first, launch, borrowed]:
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
