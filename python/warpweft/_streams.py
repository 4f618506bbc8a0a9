"""The CUDA streams on which other libraries now queue their work. None of those is imported here."""

import sys

LEGACY = 0


def of_torch(index: int) -> int:
    return int(sys.modules["torch"].cuda.current_stream(index).cuda_stream)


def of_cupy(index: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(index).ptr)


def of_all(index: int) -> list[int]:
    """Those that may have work on memory that was exported."""
    streams = [LEGACY]
    if "torch" in sys.modules and sys.modules["torch"].cuda.is_initialized():
        streams.append(of_torch(index))
    if "cupy" in sys.modules:
        streams.append(of_cupy(index))
    return streams
