#!/usr/bin/env python3
"""Time the `checked` device of two builds of the command, and see that they give the same bytes.

    compare.py OLD NEW [KERNEL...]

Each figure is the least of three runs of the whole command, on Unix.
"""

import math
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SOURCE = Path(__file__).with_name("kernels.compute")
MILLIONS = 1 << 22

# kernel: (flags, the resource that it writes)
CASES = {
    "Axpy": (f"--new In={MILLIONS} --new Out={MILLIONS} --threads {MILLIONS}", "Out"),
    "Mandelbrot": ("--new Out=262144 --set Size=512 --threads 512,512", "Out"),
    "Blur": ("--new Source=256x256 --new Target=256x256 --set Size=256 --threads 256,256", "Target"),
    "Waves": ("--new Out=65536 --threads 65536", "Out"),
    "Multiply": ("--new In=65536 --new Out=65536 --set Size=256 --threads 256,256", "Out"),
    "Reduce": ("--new In=1048576 --new Out=4096 --threads 1048576", "Out"),
    "Histogram": (f"--new Counts=256 --threads {MILLIONS}", "Counts"),
    "Compact": (f"--new Counts=1 --new Out={MILLIONS} --threads {MILLIONS}", "Out"),
}


class Run(NamedTuple):
    wall: float
    processor: float
    megabytes: float
    result: bytes


def run(command: str, kernel: str) -> Run:
    flags, written = CASES[kernel]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "result.npy")
        arguments = [command, "run", str(SOURCE), "--device", "checked", "--kernel", kernel, *flags.split()]
        start = time.perf_counter()
        child = os.posix_spawn(command, [*arguments, "--out", f"{written}={output}"], os.environ)
        _, status, usage = os.wait4(child, 0)
        wall = time.perf_counter() - start
        if status != 0:
            sys.exit(f"{command} failed on {kernel}")
        return Run(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, output.read_bytes())


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    print(f"{'kernel':12}{'wall clock, s':>24}{'processor time, s':>24}{'memory, MB':>14}")
    gains = []
    for kernel in sys.argv[3:] or CASES:
        old, new = (min(run(command, kernel) for _ in range(3)) for command in sys.argv[1:3])
        if old.result != new.result:
            sys.exit(f"the results of {kernel} differ")
        gains.append(old.wall / new.wall)
        times = "".join(f"{a:10.2f}{b:7.2f}{a / b:6.1f}x" for a, b in zip(old[:2], new[:2], strict=True))
        print(f"{kernel:12}{times}{old.megabytes:9.0f}{new.megabytes:5.0f}", flush=True)
    print(f"geometric mean by the wall clock: {math.prod(gains) ** (1 / len(gains)):.1f}x")


if __name__ == "__main__":
    main()
