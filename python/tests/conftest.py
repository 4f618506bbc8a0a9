import os

import pytest

import warpweft


def device_names():
    """Those in WARPWEFT_TEST_DEVICES, or else every one that is present."""
    named = os.environ.get("WARPWEFT_TEST_DEVICES")
    return named.split(",") if named else warpweft.devices()


@pytest.fixture(params=device_names())
def device(request):
    return warpweft.Device(request.param)
