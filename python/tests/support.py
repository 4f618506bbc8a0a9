"""What several tests need."""

import contextlib
import pathlib
import subprocess
import sys
import textwrap

import pytest

import warpweft

ID = "uint id [[thread_position_in_grid]]"


def first_kernel(text, language):
    shader = warpweft.compile(text, language)
    return shader[next(iter(shader))]


def metal(text):
    return first_kernel("#include <metal_stdlib>\nusing namespace metal;\n" + text, "metal")


def hlsl(text):
    return first_kernel("#pragma kernel K\n" + text, "hlsl")


def copier(element):
    return metal(f"kernel void k(device const {element}* x, device {element}* y, {ID}) {{ y[id] = x[id]; }}")


def saxpy():
    return metal(
        f"kernel void saxpy(constant float& a, device const float* x, device float* y, {ID}) {{ y[id] += a * x[id]; }}"
    )


@contextlib.contextmanager
def refused(*words, error=warpweft.ArgumentError):
    with pytest.raises(error) as raised:
        yield raised
    for word in words:
        assert word in str(raised.value)


def run_script(text, timeout=120):
    """Runs a program in a new interpreter, which can import this module, and gives what it printed."""
    prelude = f"import sys; sys.path.append({str(pathlib.Path(__file__).parent)!r})\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(text)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=timeout, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
