"""Any Metal or Unity compute kernel on NumPy, PyTorch, JAX and CuPy arrays, on any GPU or the CPU.

>>> shader = warpweft.load("blur.metal")
>>> shader["blur"]((width, height), source=image, target=result, radius=4)
"""

from warpweft._errors import (
    ArgumentError,
    CompileError,
    DerivativeError,
    DeviceError,
    Diagnostic,
    Error,
    Finding,
    FindingsError,
    KernelAssertionError,
    OutOfMemoryError,
    Place,
    UnsupportedError,
)
from warpweft._native import (
    Buffer,
    Device,
    Grid,
    Kernel,
    Profile,
    Recording,
    Sampler,
    Shader,
    Texture,
    __version__,
    compile,
    devices,
    load,
)
from warpweft._records import KernelTimes, Parameter, TimedLaunch

__all__ = [
    "ArgumentError",
    "Buffer",
    "CompileError",
    "DerivativeError",
    "Device",
    "DeviceError",
    "Diagnostic",
    "Error",
    "Finding",
    "FindingsError",
    "Grid",
    "Kernel",
    "KernelAssertionError",
    "KernelTimes",
    "OutOfMemoryError",
    "Parameter",
    "Place",
    "Profile",
    "Recording",
    "Sampler",
    "Shader",
    "Texture",
    "TimedLaunch",
    "UnsupportedError",
    "__version__",
    "compile",
    "devices",
    "load",
]
