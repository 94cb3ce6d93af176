"""Checks what callers pass, and gives it in the form that the extension takes."""

import math
import operator
from collections.abc import Iterable
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core

type KindName = Literal["device", "pinned", "shared", "host"]
type ShapeLike = SupportsIndex | Iterable[SupportsIndex]

_MOST_DIMENSIONS = 64  # NumPy's limit
_MOST_BYTES = 2**47


def queue_of(queue: _core.Queue | None) -> _core.Queue:
    if queue is None:
        return _core.Device().default_queue
    if not isinstance(queue, _core.Queue):
        raise TypeError(f"expected a cistern.Queue, not {type(queue).__name__}")
    return queue


def kind_of(name: str) -> _core.Kind:
    if name not in _core.Kind.__members__:
        raise ValueError(f"{name!r} is not a kind; there is device, pinned, shared and host")
    return _core.Kind[name]


def dtype_of(dtype: DTypeLike) -> np.dtype[Any]:
    result = np.dtype(dtype)
    if result.hasobject or result.itemsize == 0 or result.shape or not result.isnative:
        raise TypeError(f"elements of type {result} are not plain bytes of this machine")
    return result


def shape_of(shape: ShapeLike, dtype: np.dtype[Any]) -> tuple[int, ...]:
    extents = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if len(extents) > _MOST_DIMENSIONS:
        raise ValueError(f"a shape has at most {_MOST_DIMENSIONS} extents, not {len(extents)}")
    if any(extent < 0 for extent in extents):
        raise ValueError(f"the shape {extents} has a negative extent")
    if math.prod(filter(None, extents)) * dtype.itemsize > _MOST_BYTES:
        raise ValueError(f"an array of shape {extents} is larger than any address space")
    return extents


def index_of(key: SupportsIndex) -> int:
    if isinstance(key, bool | np.bool):
        raise TypeError("a Boolean index is a mask, which cannot select a view")
    return operator.index(key)


def values_of(data: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Converts as NumPy's assignment does, but refuses what that would mangle unchecked."""
    if dtype.kind in "iu" and (integers := np.asarray(data)).dtype.kind in "iu":
        if integers.size and not np.can_cast(integers.dtype, dtype):
            for extreme in (int(integers.min()), int(integers.max())):
                if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                    raise OverflowError(f"the integer {extreme} is out of bounds for {dtype}")
        return integers.astype(dtype, order="C", copy=False)
    if isinstance(data, np.inexact) and dtype.kind in "iuf":
        return np.asarray(data.item(), dtype)  # NumPy checks only that Python's numbers fit
    if hasattr(data, "__array__") and not isinstance(data, np.generic):
        return np.asarray(data).astype(dtype, order="C", casting="same_kind", copy=False)
    return np.asarray(data, dtype, order="C")


def limit_of(limit: int | str | None) -> str:
    if limit is None:
        return ""
    return limit if isinstance(limit, str) else str(operator.index(limit))
