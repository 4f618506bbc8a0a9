"""Runs a command, and says what it cost."""

import os
import resource
import subprocess
import tempfile
from dataclasses import dataclass


@dataclass(frozen=True)
class Cost:
    status: int
    """The exit status, or minus the number of the signal that ended the command."""
    seconds: float
    """Processor time."""
    mebibytes: int
    """Peak resident memory."""
    errors: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.mebibytes} MiB"


def measure(command: list[str], most_seconds: int) -> Cost:
    """Runs a command without the kernel cache, and ends it after so much processor time."""
    environment = {**os.environ, "WARPWEFT_CACHE": "off"}
    with tempfile.TemporaryFile() as errors:
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=errors, env=environment)
        resource.prlimit(process.pid, resource.RLIMIT_CPU, (most_seconds, most_seconds))
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        text = errors.read().decode(errors="replace")
    return Cost(process.returncode, usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10, text)
