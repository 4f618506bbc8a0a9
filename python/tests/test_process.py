"""Threads, signals, forks and the end of the interpreter."""

import concurrent.futures

import numpy as np
import pytest
from support import run_script, saxpy

import warpweft

WAITS_FOR_FLAG = """
    import os, signal, threading, time, numpy as np, warpweft
    from support import metal, saxpy
    flag = np.zeros(2, np.int32)
    wait = metal('''kernel void k(device atomic_int* flag) {
        atomic_store_explicit(flag + 1, 1, memory_order_relaxed);
        while (!atomic_load_explicit(flag, memory_order_relaxed)) {}
    }''')
    def once_running(action):
        def watch():
            while not flag[1]: time.sleep(0.001)
            action()
        threading.Thread(target=watch).start()
    def works():
        x = np.ones(1 << 20, np.float32)
        saxpy()(x.size, a=1, x=x, y=x)
        return (x == 2).all()
"""


def test_other_threads_run_during_a_launch():
    assert (
        run_script(
            WAITS_FOR_FLAG
            + """
    once_running(lambda: flag.fill(1))
    wait(1, flag=flag)
    print("done")"""
        )
        == "done\n"
    )


def test_threads_share_a_kernel(device):
    kernel = saxpy()

    def total(a):
        y = np.zeros(64, np.float32)
        for _ in range(20):
            kernel(64, device, a=a, x=np.ones(64, np.float32), y=y)
        return set(y.tolist())

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert list(pool.map(total, range(8))) == [{20 * a} for a in range(8)]


@pytest.mark.parametrize("device", ['"cpu"', 'warpweft.Device("checked", step_budget=2**60)'])
def test_ctrl_c_stops_an_endless_launch(device):
    assert (
        run_script(
            WAITS_FOR_FLAG
            + f"""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    once_running(lambda: os.kill(os.getpid(), signal.SIGINT))
    try:
        wait(100_000, {device}, flag=flag)
    except KeyboardInterrupt:
        print(works())
    try:
        signal.raise_signal(signal.SIGINT)
    except KeyboardInterrupt:
        print("again")"""
        )
        == "True\nagain\n"
    )


def test_a_handler_of_the_programs_own_lets_the_launch_finish():
    assert (
        run_script(
            WAITS_FOR_FLAG
            + """
    signal.signal(signal.SIGINT, lambda *_: print("handled"))
    once_running(lambda: (os.kill(os.getpid(), signal.SIGINT), time.sleep(0.05), flag.fill(1)))
    wait(1, flag=flag)
    print("done")"""
        )
        == "handled\ndone\n"
    )


def test_a_forked_child_works_on_cpu_even_if_a_launch_was_running():
    assert (
        run_script(
            WAITS_FOR_FLAG
            + """
    def in_child():
        if not (child := os.fork()):
            os._exit(7 if works() else 1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    assert works()
    in_child()
    once_running(lambda: (in_child(), flag.fill(1)))
    wait(1, flag=flag)"""
        )
        == "7\n7\n"
    )


def test_a_forked_child_gets_an_error_on_a_gpu(device):
    if device.name in ("cpu", "checked"):
        pytest.skip("not a GPU")
    printed = run_script(f"""
        import os, numpy as np, warpweft
        from support import saxpy
        device, kernel = warpweft.Device({device.name!r}), saxpy()
        x = device.buffer(np.float32([1]))
        kernel(1, a=1, x=x, y=x)
        if not os.fork():
            for action in [x.numpy, lambda: kernel(1, a=1, x=x, y=x), lambda: warpweft.Device(device.name)]:
                try:
                    action()
                except warpweft.DeviceError as error:
                    print("spawn" in str(error))
            y = np.float32([1])
            kernel(1, a=2, x=y, y=y)
            print(y)
            sys.exit()
        assert os.wait()[1] == 0
        print(x.numpy())""")
    assert printed.split() == ["True"] * 3 + ["[3.]", "[2.]"]


def test_the_interpreter_ends_with_exports_alive(device):
    assert (
        run_script(f"""
        import numpy as np, warpweft
        buffer = warpweft.Device({device.name!r}).buffer(np.int32([3]))
        sys.kept = [buffer.__dlpack__(), np.from_dlpack(buffer, device="cpu"), buffer]
        print(sys.kept[1])""")
        == "[3]\n"
    )


def test_no_value_in_any_place_crashes():
    x, kernel, device = np.zeros(4, np.float32), saxpy(), warpweft.Device("cpu")
    odd = [
        None,
        -1,
        2**70,
        float("nan"),
        "",
        "\0",
        "\ud800",
        b"",
        [],
        [[]],
        {1: 2},
        (2**40, 2**40),
        object(),
        type,
        x[:0],
    ]
    odd += [np.float32(1), np.zeros((), np.float32), np.zeros((1,) * 32), np.zeros(3, []), x.__dlpack__(), kernel]
    calls = [
        lambda v: kernel(v, a=1, x=x, y=x),
        lambda v: kernel(1, v, a=1, x=x, y=x),
        lambda v: kernel(1, a=v, x=x, y=x),
        lambda v: kernel(1, a=1, x=v, y=x),
        lambda v: kernel(1, a=1, x=x, y=v),
        lambda v: kernel(1, **{v: 1}),
        lambda v: kernel(warpweft.Grid.indirect(v), a=1, x=x, y=x),
        lambda v: kernel(warpweft.Grid.groups(1, v), a=1, x=x, y=x),
        lambda v: device.buffer(v).numpy(),
        lambda v: device.zeros(v, "f4").numpy(),
        lambda v: device.zeros(2, v).numpy(),
        lambda v: device.texture(v, "r32f"),
        lambda v: device.buffer(x).fill(v),
        lambda v: device.buffer(x)[v:].__dlpack__(stream=v),
        lambda v: warpweft.compile(v, "metal"),
        device.record,
        warpweft.Device,
    ]
    refusals = 0
    for call in calls:
        for value in odd:
            # A panic is no `Exception`, and fails the test.
            try:
                call(value)
            except Exception as error:  # noqa: BLE001
                assert "internal error" not in str(error)
                refusals += 1
    assert refusals > len(calls) * len(odd) // 2
