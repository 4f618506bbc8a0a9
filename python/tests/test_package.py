"""The package as a whole: its manual, its stubs and what it imports."""

import inspect
import pathlib
import re
import subprocess
import sys

import pytest
from support import run_script

import warpweft

REPOSITORY = pathlib.Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_examples_run_and_pass_mypy(page, tmp_path):
    if not (REPOSITORY / page).exists():
        pytest.skip("the tests have been copied out of the repository")
    text = (REPOSITORY / page).read_text(encoding="utf-8")
    for name, source in re.findall(r"Save this as `(.*)`:\n\n```.*\n((?s:.*?))```", text):
        (tmp_path / name).write_text(source, encoding="utf-8")
    blocks = re.findall(r"```python\n((?s:.*?))```", text)
    # Those with other libraries have their like in test_libraries.py.
    program = "\n".join(block for block in blocks if not re.search("torch|jax", block))
    assert "assert" in program
    (tmp_path / "example.py").write_text(program, encoding="utf-8")
    subprocess.run([sys.executable, "example.py"], cwd=tmp_path, check=True)
    pytest.importorskip("mypy")
    subprocess.run([sys.executable, "-m", "mypy", "--strict", "example.py"], cwd=tmp_path, check=True)


def test_the_stubs_match_the_module(tmp_path):
    pytest.importorskip("mypy")
    subprocess.run([sys.executable, "-m", "mypy.stubtest", "warpweft._native"], cwd=tmp_path, check=True)


def test_everything_public_has_a_docstring():
    for name in set(warpweft.__all__) - {"__version__"}:
        item = getattr(warpweft, name)
        members = vars(item) if inspect.isclass(item) else {}
        public = [getattr(item, member) for member in members if not member.startswith("_")]
        assert all(part.__doc__ for part in [item, *public]), name


def test_importing_loads_no_other_library():
    loaded = run_script("import warpweft; print(*sys.modules)").split()
    assert not {"numpy", "torch", "cupy", "jax"} & set(loaded)
