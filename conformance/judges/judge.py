#!/usr/bin/env python3
"""Have other people's compilers judge the HLSL and WGSL that warpweft writes for the conformance cases.

    judge.py --bin PATH --microsoft COMMAND [--written FOLDER] CASE_OR_FOLDER...

COMMAND runs microsoft.c. Node must find the package `webgpu`. `.ci/platforms judges` sets up both.
FOLDER holds more .hlsl and .wgsl files to judge.
"""

import argparse
import itertools
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

# The options of `warpweft run` that change a kernel's code.
CODE_OPTIONS = {"-D", "--hlsl", "--set", "--sampler", "--group-size"}

# How `warpweft emit` ends the list of a file's kernels, and says that a language cannot express one.
NO_MORE_KERNELS = "has no kernel"
BEYOND_LANGUAGE = "does not support"

OLD_SHADER_MODEL = "Shader Model 5.1"


def emit(case_path: Path, binary: str, target: str, folder: Path) -> Iterator[Path]:
    """Writes each kernel of a case, and gives the files."""
    case = json.loads(case_path.read_text(encoding="utf-8"))
    if "fails" in case:
        return
    source = next(path for path in map(case_path.with_suffix, (".compute", ".metal")) if path.exists())
    options = [word for pair in itertools.pairwise(case["args"]) if pair[0] in CODE_OPTIONS for word in pair]
    for kernel in itertools.count():
        path = folder / f"{case_path.parent.name}-{case_path.stem}-{kernel}.{target}"
        command = [binary, "emit", str(source), "--kernel", str(kernel), "--target", target, "-o", str(path), *options]
        done = subprocess.run(command, capture_output=True, errors="replace", check=False)
        if done.returncode == 0:
            yield path
        elif kernel > 0 and NO_MORE_KERNELS in done.stderr:
            return
        elif BEYOND_LANGUAGE in done.stderr or "or_fails" in case:
            print(f"not written: {path.name}: {done.stderr.splitlines()[0]}")
            return
        else:
            sys.exit(f"{shlex.join(command)}\n{done.stderr}")


def accepts(name: str, command: list[str], files: list[Path]) -> bool:
    refusals = subprocess.run([*command, *files], stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    print(*refusals, f"{name}: {len(files) - len(refusals)} accepted, {len(refusals)} refused", sep="\n", flush=True)
    return bool(files) and not refusals


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path)
    parser.add_argument("--written", type=Path)
    parser.add_argument("--bin", required=True)
    parser.add_argument("--microsoft", required=True, type=shlex.split)
    options = parser.parse_args()
    cases = [case for path in options.paths for case in (sorted(path.rglob("*.json")) if path.is_dir() else [path])]
    with tempfile.TemporaryDirectory() as scratch:

        def shaders(target: str) -> list[Path]:
            written = sorted(options.written.glob(f"*.{target}")) if options.written else []
            return [path for case in cases for path in emit(case, options.bin, target, Path(scratch))] + written

        hlsl, wgsl = shaders("hlsl"), shaders("wgsl")
        old_hlsl = [path for path in hlsl if OLD_SHADER_MODEL in path.read_text(encoding="utf-8")]
        verdicts = [
            accepts("Tint", ["node", str(Path(__file__).with_name("tint.cjs"))], wgsl),
            accepts("DXC", [*options.microsoft, "dxc"], hlsl),
            accepts("FXC", [*options.microsoft, "fxc"], old_hlsl),
        ]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
