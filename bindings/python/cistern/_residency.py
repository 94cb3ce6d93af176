"""Arrays that may be on the host, or in another process."""

import math
from typing import NoReturn, Self

from numpy.typing import DTypeLike

from . import _core
from ._arguments import ShapeLike
from ._array import Array
from ._core import array_over, dtype_of, queue_of, shape_of
from ._pools import settled


class SpillableArray:
    """An uninitialised device array that may be moved to the host while nobody holds it."""

    def __init__(
        self,
        shape: ShapeLike,
        dtype: DTypeLike = "float64",
        queue: _core.Queue | None = None,
        *,
        label: str = "",
    ) -> None:
        self._dtype = dtype_of(dtype)
        self._shape = shape_of(shape, self._dtype)
        self._queue = settled(queue)
        size = math.prod(self._shape) * self._dtype.itemsize
        self._block = _core.Spillable(self._queue, size, label)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a SpillableArray cannot be copied or pickled; use hold().to_numpy()")

    def hold(self, queue: _core.Queue | None = None, *, read_only: bool = False) -> Array:
        """Brings it back. It stays for as long as the result, or a view or export of it, lives."""
        queue = queue_of(queue or self._queue)
        memory = self._block.hold(queue, not read_only)
        return array_over(memory, self._shape, self._dtype, queue, _core.Kind.device, read_only)

    def prefetch(self, queue: _core.Queue | None = None) -> None:
        """Starts bringing it back, beside the queue's work."""
        self._block.prefetch(queue_of(queue or self._queue))

    @property
    def is_spilled(self) -> bool:
        """Whether the contents are on the host alone."""
        return self._block.is_spilled()


class Export:
    """Offers a device array to the node's other processes, until it is closed or dropped."""

    def __init__(self, array: Array) -> None:
        if not isinstance(array, Array):
            raise TypeError(f"expected a cistern.Array, not {type(array).__name__}")
        array._wait()
        self._export: _core.Export | None = _core.Export(array.queue, array.address)
        self._array: Array | None = array  # a spillable one must stay held
        self.handle: bytes = self._export.handle
        """What another process passes to `open_handle`."""

    def close(self) -> None:
        """Ends the offer. Processes that have opened the handle keep their array."""
        self._export = self._array = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_handle(
    handle: bytes, shape: ShapeLike, dtype: DTypeLike = "float64", queue: _core.Queue | None = None
) -> Array:
    """The array that another process exported. Nothing orders the two processes' work."""
    element = dtype_of(dtype)
    extents = shape_of(shape, element)
    queue = queue_of(queue)
    memory, size = _core.import_block(queue, bytes(memoryview(handle)))
    if math.prod(extents) * element.itemsize > size:
        raise ValueError(
            f"{extents} of {element} do not fit in the {size} bytes that were exported"
        )
    return array_over(memory, extents, element, queue, _core.Kind.device, False)
