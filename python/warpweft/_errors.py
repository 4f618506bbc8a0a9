"""What can go wrong."""

from typing import NamedTuple


class Place(NamedTuple):
    """A place in a source file. Lines and columns count from 1."""

    file: str
    line: int
    column: int


class Diagnostic(NamedTuple):
    """An error or a warning about a shader's source."""

    is_error: bool
    message: str
    place: Place | None


class Finding(NamedTuple):
    """A bug that the `checked` device found. `kind` is such as "out of bounds" or "data race"."""

    kind: str
    message: str
    places: list[Place]
    times: int


class Error(Exception):
    """The base of warpweft's exceptions."""


class ArgumentError(Error, TypeError, ValueError):
    """A name, dtype, shape, device or value does not suit the call."""


class CompileError(Error):
    """A shader is not valid. The text shows the source line."""

    diagnostics: list[Diagnostic]


class FindingsError(Error):
    """The `checked` device found bugs. The launch has run, and its outputs have been written."""

    findings: list[Finding]


class KernelAssertionError(Error, AssertionError):
    """An assertion in a kernel failed."""

    place: Place | None


class DerivativeError(Error, RuntimeError):
    """A gradient was asked for that could not be right. `place` is where it is lost."""

    place: Place | None


class DeviceError(Error, RuntimeError):
    """A device is not present, cannot be used in this process, or has failed."""


class UnsupportedError(Error, RuntimeError):
    """A kernel, resource or launch is past what the device can do."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed. The device still works."""
