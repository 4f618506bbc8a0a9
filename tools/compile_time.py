"""Measures how compile time grows with a kernel's length, for kernels of several shapes.

python tools/compile_time.py target/release/warpweft
"""

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from measure import measure

HEAD = """RWStructuredBuffer<float> Data;
groupshared float Tile[64];
float Box(float3 p, float3 reach) { return length(max(abs(p) - reach, 0)); }
float Blend(float a, float b) { float h = saturate(0.5 + b - a); return lerp(b, a, h) - h * (1 - h); }
[numthreads(64, 1, 1)] void Main(uint id : SV_DispatchThreadID) {
float a = Data[id], b = a * 0.5, v0 = a; float3 p = float3(a, b, id);
"""

# Each gives line `i` of its kernel.
SHAPES: dict[str, Callable[[int], str]] = {
    "arithmetic": lambda i: f"a = a * b + {i}; b = b - a * 0.{i};",
    "distance field": lambda i: f"a = Blend(a, Box(p - {i}, float3(1, 2, 0.{i})));",
    "transcendentals": lambda i: f"a = sin(a + {i}) * exp(b);",
    "branches": lambda i: f"if (a > {i}) {{ b = b / a; }} else {{ a += Data[id + {i}]; }}",
    "early returns": lambda i: f"a = a * b + 1; if (a == {i}) return;",
    "loops": lambda i: f"for (uint i{i} = 0; i{i} < id % 4; i{i}++) a = a * b + {i};",
    "memory": lambda i: f"Data[id * 7 + {i}] = Data[id + {i}] + a;",
    "variables": lambda i: f"float v{i} = a; if (v{i // 2} > {i}) v{i} = b / v{i - 1}; a += v{i};",
    "barriers": lambda i: f"Tile[id] = a; GroupMemoryBarrierWithGroupSync(); a += Tile[(id + {i}) % 64];",
}


def seconds(command: list[str]) -> str:
    cost = measure(command, most_seconds=120)
    return "failed" if cost.status else str(cost)


def main(binary: str, *lengths: str) -> None:
    counts = [int(length) for length in lengths] or [1000, 10_000]
    columns = [f"{target}, {count:,} lines" for target in ("PTX", "cpu") for count in counts]
    print("| Shape |", " | ".join(columns), "|\n|" + " --- |" * (len(columns) + 1))
    with tempfile.TemporaryDirectory() as folder:
        for name, line in SHAPES.items():
            files = [Path(folder, f"{count}.hlsl") for count in counts]
            for file, count in zip(files, counts):
                body = "\n".join(line(i) for i in range(1, count + 1))
                file.write_text(f"{HEAD}{body}\nData[id] = a + b;\n}}\n")
            ways = [["emit", "--target", "ptx"], ["run", "--device", "cpu", "--new", "Data=64", "--groups", "1"]]
            cells = [seconds([binary, *way, str(file)]) for way in ways for file in files]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
