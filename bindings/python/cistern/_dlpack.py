"""DLPack's numbers for devices and element types."""

from typing import Any

import numpy as np

from . import _core

CPU = 1
CUDA = 2
CUDA_HOST = 3
CUDA_MANAGED = 13
ONE_API = 14

LEGACY_STREAM = 1

_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_ELEMENTS = {
    dtype: (_CODES[dtype.kind], 8 * dtype.itemsize)
    for dtype in map(
        np.dtype,
        ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"],
    )
}


def element_of(dtype: np.dtype[Any]) -> tuple[int, int]:
    if dtype not in _ELEMENTS:
        raise BufferError(f"DLPack has no type for {dtype}")
    return _ELEMENTS[dtype]


def dtype_of(code: int, bits: int, lanes: int) -> np.dtype[Any]:
    for dtype, element in _ELEMENTS.items():
        if element == (code, bits) and lanes == 1:
            return dtype
    raise BufferError(f"NumPy has no type for DLPack's code {code} of {bits} bits, {lanes} wide")


def devices_for(device: _core.Device, kind: _core.Kind) -> list[tuple[int, int]]:
    """What memory can be offered as, first what most consumers take."""
    on_cuda = device.backend == "cuda"
    own = (CUDA if on_cuda else ONE_API, device._dlpack_id)
    host = (CPU, 0)
    if kind == _core.Kind.device:
        return [own]
    if kind == _core.Kind.host:
        return [host]
    if not on_cuda:
        return [host, own]
    if kind == _core.Kind.pinned:
        return [host, (CUDA_HOST, 0)]
    return [(CUDA_MANAGED, own[1]), own, host]


def device_named(device_type: int, index: int) -> _core.Device | None:
    """None for the host."""
    if device_type in (CPU, CUDA_HOST):
        return None
    if device_type in (CUDA, CUDA_MANAGED):
        return _core.cuda_device(index)
    if device_type == ONE_API:
        return _core.oneapi_device(index)
    raise BufferError(f"DLPack's device type {device_type} is not one that Cistern can use")
