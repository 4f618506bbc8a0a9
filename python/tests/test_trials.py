"""The trials in which a GPU finds a kernel's fastest schedule."""

import numpy as np
import pytest
from support import refused, run_script, saxpy

# Launches until a thread is compiling for the trials.
ON_TRIAL = """
    import os, pathlib, numpy as np, warpweft
    from support import saxpy
    os.environ["WARPWEFT_CACHE"] = "off"
    device, kernel = warpweft.Device({name!r}), saxpy()
    device.trials = "on"
    x = device.zeros(1 << {bits}, np.float32)
    def is_compiling():
        try:
            return any("trials" in name.read_text() for name in pathlib.Path("/proc/self/task").glob("*/comm"))
        except OSError:
            return False
    for _ in range(1000):
        kernel(len(x), a=1, x=x, y=x)
        device.wait()
        if is_compiling():
            print("compiling", flush=True)
            break
"""


@pytest.fixture
def gpu(device):
    before = device.trials
    device.trials = "on"
    if device.trials == "off":
        pytest.skip("it holds no trials")
    yield device
    device.trials = before


def test_trials_can_be_set(gpu):
    for trials in ["off", "blocking", "on"]:
        gpu.trials = trials
        assert type(gpu)(gpu.name).trials == trials
    with refused("on, blocking, off", "`fast`"):
        gpu.trials = "fast"


def test_finishing_trials_makes_each_launch_once_and_profiles_have_the_schedule(device):
    kernel, calls, before = saxpy(), [], device.trials
    x, y = device.buffer(np.ones(1 << 16, np.float32)), device.zeros(1 << 16, np.float32)

    def step():
        calls.append(kernel(len(x), a=1, x=x, y=y))

    device.finish_trials(step)
    assert calls and (y.numpy() == len(calls)).all()
    with pytest.raises(ZeroDivisionError):
        device.finish_trials(lambda: 1 / 0)
    assert device.trials == before
    with device.profile() as profile:
        step()
    assert profile.launches[0].schedule == profile.kernels["saxpy"].schedule
    assert bool(profile.launches[0].schedule) == (device.name not in ("cpu", "checked"))


@pytest.mark.skipif("sys.platform != 'linux'")
@pytest.mark.parametrize("forks", [False, True])
def test_the_interpreter_ends_and_forks_during_a_compile(gpu, forks):
    if gpu.name == "cpu":
        pytest.skip("it compiles on the calling thread")
    fork = """
    if not os.fork():
        y = np.float32([1])
        kernel(1, a=2, x=y, y=y)
        sys.exit(int(y[0]))
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
    """
    script = ON_TRIAL.format(name=gpu.name, bits=26 if gpu.name.startswith("cuda") else 20)
    assert run_script(script + fork * forks) == "compiling\n"
