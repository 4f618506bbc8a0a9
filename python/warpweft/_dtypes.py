"""Compares a structured dtype with a shader's."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

DType = np.dtype[Any]


class Scalar(NamedTuple):
    path: str
    offset: int
    dtype: DType


def scalars(dtype: DType, path: str = "", offset: int = 0) -> Iterator[Scalar]:
    if dtype.subdtype:
        element, shape = dtype.subdtype
        for position, index in enumerate(np.ndindex(shape)):
            yield from scalars(element, f"{path}{list(index)}", offset + position * element.itemsize)
    elif dtype.names is not None and dtype.fields is not None:
        for name in dtype.names:
            field, start, *_ = dtype.fields[name]
            yield from scalars(field, f"{path}.{name}" if path else name, offset + start)
    else:
        yield Scalar(path, offset, dtype)


def can_stand_for(given: DType, expected: DType) -> bool:
    are_integers = given.kind in "iub" and expected.kind in "iub"
    return given == expected or (are_integers and given.isnative and given.itemsize == expected.itemsize)


def difference(given: DType, expected: DType) -> str | None:
    """The first thing that a kernel would misread. The array may have more fields, where the shader has padding."""
    own = list(scalars(given))
    by_path = {scalar.path: scalar for scalar in own}
    by_offset = {scalar.offset: scalar for scalar in own}
    for path, offset, dtype in scalars(expected):
        match by_path.get(path) or by_offset.get(offset):
            case None:
                return f"the array has nothing for `{path}` at offset {offset}"
            case found if found.offset != offset:
                return f"`{path}` is at offset {offset} in the shader and {found.offset} in the array"
            case found if not can_stand_for(found.dtype, dtype):
                return f"`{path}` is {dtype} in the shader and {found.dtype} in the array"
    if given.itemsize != expected.itemsize:
        return f"an element has {expected.itemsize} bytes in the shader and {given.itemsize} in the array"
    return None
