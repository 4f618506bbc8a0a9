"""Our own devices, buffers and textures, and recordings and profiles of their work."""

import gc
import json
import struct

import numpy as np
import pytest
from support import hlsl, refused, saxpy

import warpweft


def test_a_name_is_one_device():
    assert warpweft.Device("cpu") == warpweft.Device("cpu:0") != warpweft.Device("checked")
    assert {"cpu", "checked"} <= set(warpweft.devices())
    with refused("`cdua`", "cuda", error=warpweft.DeviceError):
        warpweft.Device("cdua")
    with refused("`step_budget`", "`cpu`"):
        warpweft.Device("cpu", step_budget=1)


def test_a_buffer_stays_on_its_device_and_picks_it(device):
    y = device.zeros((2, 3), np.float32)
    with device.profile() as profile:
        saxpy()(3, a=2, x=np.float32([1, 2, 3]), y=y[1:])
    assert (y.device, y.shape, y.dtype, len(y), len(profile.launches)) == (device, (2, 3), np.float32, 2, 1)
    assert np.asarray(y).tolist() == [[0, 0, 0], [2, 4, 6]]
    with refused("`y`", device.name, "checked"):
        saxpy()(1, warpweft.Device("checked", report_nan=True), a=1, x=[1], y=y)


def test_transfers(device):
    buffer = device.buffer([1, 2, 3, 4], "int16")
    buffer[2:].write(np.int16([[5, 0], [6, 0]])[:, 0])
    buffer[:1].fill(-2)
    assert buffer.numpy().tolist() == [-2, 2, 5, 6]
    buffer[1:].write(buffer[:-1])
    assert warpweft.Device("cpu").buffer(buffer).numpy().tolist() == [-2, -2, 2, 5]
    for wrong, words in [(np.zeros(4), "float64 of shape (4,)"), ([1], "shape (1,)")]:
        with refused(words, "int16 of shape (4,)"):
            buffer.write(wrong)
    with refused("step"):
        buffer[::2]
    with pytest.raises((MemoryError, warpweft.UnsupportedError)):
        device.zeros(2**60, np.uint8)

    pairs = device.zeros(2, [("a", "f4"), ("b", "u1")])
    pairs.fill((1.5, 2))
    assert pairs.numpy().tolist() == [(1.5, 2)] * 2


def test_buffers_and_textures_export_dlpack():
    device = warpweft.Device("cpu")
    buffer, texture = device.buffer(np.float32([1, 2, 3])), device.texture((3, 2), "rg16f")
    view, copy = np.from_dlpack(buffer[1:]), np.from_dlpack(buffer, copy=True)
    buffer.fill(7)
    del buffer
    gc.collect()
    assert (view.tolist(), copy.tolist()) == ([7, 7], [1, 2, 3])
    np.from_dlpack(texture)[1, 2] = (4, 5)
    assert (texture.numpy()[1, 2].tolist(), texture.shape, texture.size) == ([4, 5], (2, 3, 2), (3, 2, 1))
    with pytest.raises(BufferError, match="structs"):
        np.from_dlpack(device.zeros(1, [("a", "f4")]))


def test_any_device_exports_to_the_host(device):
    assert np.from_dlpack(device.buffer(np.int32([4, 5])), device="cpu").tolist() == [4, 5]


def test_mip_levels(device):
    texture = device.texture(np.float32([[0, 4], [8, 12]]), levels=None)
    texture.generate_mips()
    assert (texture.format, texture.levels, texture.level(1).numpy().tolist()) == ("r32f", 2, [[6]])


def test_a_notebook_shows_a_texture_as_a_picture(device):
    picture = device.texture(np.ones((2, 5, 4), np.float32))._repr_png_()
    assert picture.startswith(b"\x89PNG")
    assert struct.unpack(">II", picture[16:24]) == (5, 2)
    assert device.texture((2, 2, 2), "r8")._repr_png_() is None


def test_a_counter_drives_an_indirect_launch(device):
    keep = hlsl("""
        AppendStructuredBuffer<uint> Kept;
        [numthreads(1, 1, 1)] void K(uint id : SV_DispatchThreadID) { if (id % 3 == 0) Kept.Append(id); }""")
    kept, groups = device.zeros(4, np.uint32), device.buffer([0, 1, 1], np.uint32)
    keep(8, Kept=kept)
    assert sorted(kept.appended()) == [0, 3, 6]
    groups[:1].write(kept.counter)
    kept.counter.fill(0)
    keep(warpweft.Grid.indirect(groups), Kept=kept)
    assert kept.appended().tolist() == [0]
    kept.counter.write([9])
    with refused("9 items", "room for 4"):
        kept.appended()
    with refused("`Kept`", "counter"):
        keep(1, Kept=np.zeros(4, np.uint32))


def test_a_recording_replays_on_present_contents(device):
    kernel, x, y = saxpy(), device.buffer(np.float32([1, 2])), device.zeros(2, np.float32)

    @device.record
    def step():
        for a in [1, 10]:
            kernel(2, a=a, x=x, y=y)

    assert y.numpy().tolist() == [0, 0]
    step.replay()
    x.fill(100)
    step.replay()
    assert y.numpy().tolist() == [1111, 1122]
    with refused("record"):
        device.record(y.numpy)
    with pytest.raises(ZeroDivisionError):
        device.record(lambda: 1 / 0)


def test_a_recording_keeps_arrays_that_need_no_copy():
    x, y = np.float32([1, 0, 2]), np.zeros(2, np.float32)
    recording = warpweft.Device("cpu").record(lambda: saxpy()(2, a=1, x=(x + 1)[::2], y=y))
    gc.collect()
    recording.replay()
    recording.replay()
    assert y.tolist() == [4, 6]
    with refused("`x`", "copies nothing"):
        warpweft.Device("checked").record(lambda: saxpy()(2, a=1, x=x[::2], y=y))
    with refused("cpu", "checked"):
        warpweft.Device("cpu").record(lambda: saxpy()(2, "checked", a=1, x=y, y=y))


def test_a_profile_counts_launches(device):
    x = device.zeros(6, np.float32)
    with device.profile() as profile:
        for threads in [6, 2]:
            saxpy()(threads, a=1, x=x, y=x)
    assert [(launch.kernel, launch.threads) for launch in profile.launches] == [
        ("saxpy", (6, 1, 1)),
        ("saxpy", (2, 1, 1)),
    ]
    assert profile.kernels["saxpy"].launches == 2
    assert len(json.loads(profile.chrome_trace())["traceEvents"]) == 3
    assert "median" in str(profile)
