"""What reflection and profiles are made of."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    import numpy as np


class Parameter(NamedTuple):
    """Something that a launch can be given. `dtype` is that of a buffer's elements."""

    kind: Literal["constant", "function_constant", "buffer", "texture", "sampler", "threadgroup"]
    type: str
    dtype: np.dtype[Any] | None
    is_used: bool
    is_written: bool


class TimedLaunch(NamedTuple):
    """One launch, in seconds from the start of the first. It has `threads` if direct, and a `schedule` on a GPU."""

    kernel: str
    threads: tuple[int, int, int] | None
    start: float
    duration: float
    schedule: str | None


class KernelTimes(NamedTuple):
    """The times of all launches of one kernel, in seconds, and the schedule of the last."""

    launches: int
    min: float
    median: float
    mean: float
    max: float
    total: float
    schedule: str | None
