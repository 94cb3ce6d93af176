"""Checks what callers pass, and gives it in the form that the extension takes."""

import operator
from collections.abc import Iterable
from types import EllipsisType
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

type KindName = Literal["device", "pinned", "shared", "host"]
type OrderName = Literal["C", "F"]
type ShapeLike = SupportsIndex | Iterable[SupportsIndex]
type Key = SupportsIndex | slice | EllipsisType


def index_of(key: SupportsIndex) -> int:
    if isinstance(key, bool | np.bool):
        raise TypeError("a Boolean index is a mask, which cannot select a view")
    return operator.index(key)


def values_of(data: Any, dtype: np.dtype[Any], order: OrderName = "C") -> NDArray[Any]:
    """Converts as NumPy's assignment does, but refuses what that would mangle unchecked."""
    if dtype.kind in "iu" and (integers := np.asarray(data)).dtype.kind in "iu":
        if integers.size and not np.can_cast(integers.dtype, dtype):
            for extreme in (int(integers.min()), int(integers.max())):
                if not np.iinfo(dtype).min <= extreme <= np.iinfo(dtype).max:
                    raise OverflowError(f"the integer {extreme} is out of bounds for {dtype}")
        return integers.astype(dtype, order=order, copy=False)
    if isinstance(data, np.inexact) and dtype.kind in "iuf":
        return np.asarray(data.item(), dtype)  # NumPy checks only that Python's numbers fit
    if hasattr(data, "__array__") and not isinstance(data, np.generic):
        return np.asarray(data).astype(dtype, order=order, casting="same_kind", copy=False)
    return np.asarray(data, dtype, order=order)


def limit_of(limit: int | str | None) -> str:
    if limit is None:
        return ""
    return limit if isinstance(limit, str) else str(operator.index(limit))
