"""Transfers between files and arrays. Each follows the work so far on its array.

An array's bytes are moved as they lie in memory, and an offset counts bytes. For another library's
array, pass `from_dlpack(array)`.
"""

import operator
import os
from typing import SupportsIndex

from . import _core
from ._array import Array

type PathLike = str | bytes | os.PathLike[str] | os.PathLike[bytes]


def read_file(path: PathLike, to: Array, offset: SupportsIndex = 0) -> None:
    """Fills an array from a file. If that is missing or short, the array is unchanged."""
    _transfer(to, path, offset, reads=True).run()


def write_file(source: Array, path: PathLike, offset: SupportsIndex = 0) -> None:
    """Creates the file if need be, and never truncates it."""
    _transfer(source, path, offset, reads=False).run()


def read_file_in_background(
    path: PathLike, to: Array, offset: SupportsIndex = 0
) -> _core.BackgroundTransfer:
    """Returns at once. Leave the array alone until the result's `wait()` has returned."""
    return _transfer(to, path, offset, reads=True).start(to)


def write_file_in_background(
    source: Array, path: PathLike, offset: SupportsIndex = 0
) -> _core.BackgroundTransfer:
    """Returns at once. Do not change the array until the result's `wait()` has returned."""
    return _transfer(source, path, offset, reads=False).start(source)


def _transfer(
    array: Array, path: PathLike, offset: SupportsIndex, reads: bool
) -> _core.FileTransfer:
    if not isinstance(array, Array):
        raise TypeError(f"expected a cistern.Array, not {type(array).__name__}; see from_dlpack")
    name, start = os.fsencode(path), operator.index(offset)
    if not 0 <= start < 2**63:
        raise ValueError(f"the offset {start} is negative, or beyond any file")
    if reads:
        array._require_writable()
    array._memory.follow_consumers()
    return _core.FileTransfer(array.queue, array.address, array.nbytes, name, start, reads)
