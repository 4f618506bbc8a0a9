#!/usr/bin/env python3
"""Count the instructions that `cpu` runs on AArch64, beside clang's for the same loops.

    count.py PATH_OF_AARCH64_WARPWEFT

It needs clang, and what `.ci/platforms arm` installs and builds. qemu logs each instruction that it runs.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

HERE = Path(__file__).parent
QEMU = ["qemu-aarch64", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"]
TRACE = ["-singlestep", "-d", "exec,nochain"]
CLANG = ["clang", "--target=aarch64-linux-gnu", "-O3", "-march=armv8.2-a", "-fno-math-errno"]

TEXTURES = " ".join(f"--new {name}=256x256:r32f" for name in ("Pressure", "Divergence", "Result"))
FACTORS = "--set Alpha=1 --set InverseBeta=1"

# The function in loops.c, the kernel and its launch, and how often the innermost code runs in both.
KERNELS = [
    ("square", "square_64.compute --new DataBuffer=4096 --threads 4096", 64**2),
    ("add", "add.metal --new left=4096 --new right=4096 --new sums=4096 --threads 4096", 64**2),
    ("jacobi", f"jacobi.compute {TEXTURES} {FACTORS} --set Width=256 --set Height=256 --threads 256,256", 256**2),
    (
        "matmul",
        "matmul_plain.metal --new a=4096 --new b=4096 --new c=4096 --set M=64 --set N=64 --set K=64 --threads 64,64",
        64**3,
    ),
    ("nbody", "nbody.compute --new Bodies=64 --new Accelerations=64 --set Count=64 --threads 64", 64**2),
]


def logged(options: list[str], command: list[str], folder: Path) -> list[str]:
    log, environment = folder / "log", os.environ | {"WARPWEFT_CPU_THREADS": "1", "WARPWEFT_DEVICE": "cpu"}
    subprocess.run([*QEMU, *options, "-D", log, *command], cwd=HERE / "../../kernels", env=environment, check=True)
    return log.read_text(errors="replace").splitlines()


def count_ours(binary: Path, launch: str, folder: Path) -> int:
    command = [str(binary), "run", *launch.split()]
    # Addresses are the same in every run, and the kernel's are the last to become executable.
    calls = "\n".join(logged(["-strace"], command, folder))
    start, size = re.findall(r"mprotect\((0x\w+),(\d+),PROT_EXEC", calls)[-1]
    count = len(logged([*TRACE, "-dfilter", f"{start}+{size}"], command, folder))
    assert count > 0, "the kernel's code has moved"
    return count


def main() -> None:
    binary = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        subprocess.run([*CLANG, HERE / "loops.c", "-o", folder / "loops"], check=True)
        theirs = Counter(line.rpartition(" ")[2] for line in logged(TRACE, [str(folder / "loops")], folder))
        print("| | warpweft | clang | clang, loops turned |\n| --- | ---: | ---: | ---: |")
        for name, launch, times in KERNELS:
            counts = [count_ours(binary, launch, folder), theirs[name], theirs[f"{name}_turned"]]
            print("|", name, "|", " | ".join(f"{count / times:.2f}" if count else "" for count in counts), "|", flush=True)


if __name__ == "__main__":
    main()
