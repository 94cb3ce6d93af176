"""Arrays: contiguous memory with a shape and a type."""

import math
from collections.abc import Iterator
from inspect import BufferFlags
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import KindName, ShapeLike, index_of, values_of
from ._core import empty, shape_of

_LEGACY_STREAM = 1


class Array(_core.ArrayBase):
    """Memory in C order, used and freed in the order of its queue.

    Make one with `empty`, `full`, `to_device` or `from_dlpack`. Slices and exports keep the memory
    alive. Whatever a method does to it, the host and other libraries see as they next look.
    """

    __slots__ = ()

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without dimensions has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[index] for index in range(len(self)))

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array of {self.size} elements is ambiguous")
        return bool(self.to_numpy())

    # Python's default compares identities, which would pass for an answer about the values.
    # Defining this also covers `!=` and `in`, and makes an Array unhashable, as NumPy's is.
    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("an Array cannot be compared; compare to_numpy(), or use `is`")

    def __repr__(self) -> str:
        return f"<cistern.Array {self.shape} {self.dtype}, {self.kind} memory on {self.queue.device.resource}>"

    def __reduce__(self) -> Any:
        raise TypeError("an Array cannot be pickled; use to_numpy(), or cistern.Export")

    # ---- Views

    def reshape(self, shape: ShapeLike) -> "Array":
        extents = shape_of(shape, self.dtype)
        if math.prod(extents) != self.size:
            raise ValueError(f"cannot reshape {self.shape} to {extents}")
        return self._view(extents, 0)

    def __getitem__(
        self, key: SupportsIndex | slice | tuple[SupportsIndex | slice, ...]
    ) -> "Array":
        """A view. Only what is contiguous can be selected: indices, then at most one range."""
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > self.ndim:
            raise IndexError(f"{len(keys)} indices are too many for shape {self.shape}")
        shape: list[int] = []
        first = 0
        has_gaps = False
        for axis, extent in enumerate(self.shape):
            one = keys[axis] if axis < len(keys) else slice(None)
            if isinstance(one, slice):
                chosen = range(extent)[one]
            else:
                index = index_of(one)
                if not -extent <= index < extent:
                    raise IndexError(f"index {index} is outside axis {axis} of {self.shape}")
                chosen = range(index % extent, index % extent + 1)
            has_gaps |= chosen.step != 1 and len(chosen) > 1
            has_gaps |= math.prod(shape) > 1 and len(chosen) < extent
            first = first * extent + (chosen.start if chosen else 0)
            if isinstance(one, slice):
                shape.append(len(chosen))
        if 0 in shape:
            return self._view(tuple(shape), 0)
        if has_gaps:
            raise ValueError(f"that part of an array of shape {self.shape} is not contiguous")
        return self._view(tuple(shape), first * self.dtype.itemsize)

    # ---- Transfers

    def to_numpy(self) -> NDArray[Any]:
        """A copy, after the queue's work so far."""
        result = np.empty(self.shape, self.dtype)
        self._memory.follow_consumers()
        _core.copy(self.queue, self.address, result.ctypes.data, self.nbytes, True)
        return result

    def copy(self) -> "Array":
        result = empty(self.shape, self.dtype, self.queue, kind=self.kind)
        result.copy_from(self)
        return result

    def copy_from(self, source: "Array | ArrayLike") -> None:
        """Overwrites the contents. Host data is converted to the array's type."""
        self._require_writable()
        if not isinstance(source, Array):
            host = values_of(source, self.dtype)
            self._require_shape(host.shape)
            self._memory.follow_consumers()
            _core.copy(self.queue, host.ctypes.data, self.address, self.nbytes, True)
            return

        self._require_shape(source.shape)
        if source.dtype != self.dtype:
            raise TypeError(f"cannot copy elements of type {source.dtype} to {self.dtype}")
        source._memory.follow_consumers()
        self._memory.follow_consumers()
        self.queue.wait_for(source.queue)
        waits = self._is_seen_by_others or source._is_seen_by_others
        _core.copy(self.queue, source.address, self.address, self.nbytes, waits)
        source.queue.wait_for(self.queue)

    def fill(self, value: Any) -> None:
        self._require_writable()
        element = values_of(value, self.dtype)
        if element.ndim != 0:
            raise ValueError(f"fill takes one value, not an array of shape {element.shape}")
        self._memory.follow_consumers()
        _core.fill(self.queue, self.address, self.nbytes, element.tobytes())
        if self._is_seen_by_others:
            self.queue.wait()

    def __setitem__(
        self, key: SupportsIndex | slice | tuple[SupportsIndex | slice, ...], value: Any
    ) -> None:
        source = value if isinstance(value, Array) else values_of(value, self.dtype)
        if isinstance(source, Array) or source.ndim != 0:
            self[key].copy_from(source)
        else:
            self[key].fill(source)

    def discard_on_suspend(self) -> None:
        """Says that the contents are not worth keeping in a suspend. A part of an array is refused."""
        if self.size:
            _core.discard_on_suspend(self.address, self.nbytes)

    @property
    def _is_seen_by_others(self) -> bool:
        off_cuda = self.queue.device.backend != "cuda"  # where nobody's stream can be told
        return off_cuda or self.kind != "device" or self._memory.is_shared

    def _require_writable(self) -> None:
        if self._read_only:
            raise ValueError("this array is read-only")

    def _require_usable(self) -> None:
        if self.size:
            _core.require_usable(self.queue, self.address)

    def _require_shape(self, shape: tuple[int, ...]) -> None:
        if shape != self.shape:
            raise ValueError(f"cannot copy an array of shape {shape} to one of shape {self.shape}")

    # ---- Other libraries

    def _wait(self) -> None:
        self._memory.follow_consumers()
        self.queue.wait()

    def _interface(self, version: int, dtype: np.dtype[Any]) -> dict[str, Any]:
        if not _has_description(dtype):
            # This error, unlike others, sends a consumer on to the next protocol.
            raise AttributeError(f"an array interface cannot describe elements of type {dtype}")
        return {
            "version": version,
            "shape": self.shape,
            "typestr": dtype.str,
            "descr": dtype.descr,
            "data": (self.address if self.size else 0, self._read_only),
            "strides": None,
        }

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self.kind == "device":
            raise TypeError("the host cannot touch device memory; use to_numpy()")
        if not self.size:
            return np.empty(self.shape, self.dtype if dtype is None else dtype)
        self._hand_to_host()
        return np.array(np.asarray(_HostView(self)).view(self.dtype), dtype, copy=copy)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function in (np.array_equal, np.array_equiv):
            self.__array__()  # these two answer False when a conversion fails
        others = tuple(kind for kind in types if not issubclass(kind, Array))
        return np.empty(0).__array_function__(function, others, arguments, keywords)

    def __buffer__(self, flags: int) -> memoryview:
        if self.kind == "device":
            raise BufferError("the host cannot touch device memory; use to_numpy()")
        if (
            not flags & BufferFlags.FORMAT
        ):  # such a consumer guesses the type, as torch.asarray does
            raise BufferError("this consumer ignores the element type; pass memoryview(array)")
        view = _exact_buffer(self.__array__())
        if view is None:  # NumPy then goes on to __array__
            raise BufferError(f"the buffer protocol cannot describe elements of type {self.dtype}")
        return view

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self.queue.device.backend != "cuda" or self.kind == "host":
            raise AttributeError("this array is not in memory that CUDA can use")
        interface = self._interface(3, self.dtype)
        self._require_usable()
        self._memory.follow_consumers()
        self._memory.on_any_stream = True
        return interface | {"stream": self.queue.stream or _LEGACY_STREAM}

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        if self.kind == "host":
            raise AttributeError("host memory is not USM")
        interface = self._interface(1, self.dtype)
        if self.queue.device.runtime != "sycl":
            raise AttributeError("this array's queue is of NVIDIA's driver alone, and not of SYCL")
        self._hand_to_sycl()
        # dpctl sets and reads this flag as "writable", although one of its pages says otherwise.
        data = (self.address if self.size else 0, not self._read_only)
        return interface | {"data": data, "offset": 0, "syclobj": self.queue}


Array._derive_as(Array)


class _HostView:
    """Gives NumPy an array's address, and keeps the array alive. The elements are opaque bytes."""

    def __init__(self, array: Array) -> None:
        self.array = array
        self.__array_interface__ = array._interface(3, np.dtype(f"V{array.dtype.itemsize}"))


def _has_description(dtype: np.dtype[Any]) -> bool:
    """Whether an array interface gives the type back. It loses padding, and types like bfloat16."""
    try:
        return np.dtype(dtype.descr if dtype.names else dtype.str) == dtype
    except (TypeError, ValueError):
        return False


def _exact_buffer(host: NDArray[Any]) -> memoryview | None:
    """The array's buffer, if NumPy reads the same type back from it."""
    try:
        view = host.data
        # Comparing the types themselves would overlook that a struct is aligned.
        return view if repr(np.asarray(view).dtype) == repr(host.dtype) else None
    except (RuntimeError, ValueError):
        return None


def full(
    shape: ShapeLike,
    value: Any,
    dtype: DTypeLike | None = None,
    queue: _core.Queue | None = None,
    *,
    kind: KindName = "device",
    label: str = "",
) -> Array:
    element = np.asarray(value).dtype if dtype is None else dtype
    result = empty(shape, element, queue, kind=kind, label=label)
    result.fill(value)
    return result


def to_device(
    data: Array | ArrayLike,
    queue: _core.Queue | None = None,
    *,
    kind: KindName = "device",
    label: str = "",
) -> Array:
    """A copy of an Array, or of whatever NumPy can make an array of."""
    source = data if isinstance(data, Array) else np.asarray(data)
    dtype = source.dtype if source.dtype.isnative else source.dtype.newbyteorder("=")
    result = empty(source.shape, dtype, queue, kind=kind, label=label)
    result.copy_from(source)
    return result
