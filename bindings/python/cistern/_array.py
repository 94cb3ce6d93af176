"""Arrays: contiguous memory with a shape and a type."""

import math
import operator
from collections.abc import Iterable, Iterator
from inspect import BufferFlags
from types import EllipsisType
from typing import Any, NoReturn, SupportsIndex, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core
from ._arguments import Key, KindName, OrderName, ShapeLike, index_of, values_of
from ._core import empty, shape_of

_LEGACY_STREAM = 1


class Array(_core.ArrayBase):
    """Memory in C or Fortran order, used and freed in the order of its queue.

    Make one with `empty`, `full`, `to_device` or `from_dlpack`. Slices and exports keep the memory
    alive. Whatever a method does to it, the host and other libraries see as they next look.
    """

    __slots__ = ()

    @property
    def ndim(self) -> int:
        """The number of dimensions."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        """The size of the elements together, in bytes."""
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

    def __float__(self) -> float:
        return float(self._scalar())

    def __int__(self) -> int:
        return int(self._scalar())

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def _scalar(self) -> NDArray[Any]:
        if self.shape:
            raise TypeError(f"an array of shape {self.shape} is not a scalar; index it first")
        return self.to_numpy()

    # Python's default compares identities, which would pass for an answer about the values.
    # Defining this also covers `!=` and `in`, and makes an Array unhashable, as NumPy's is.
    def __eq__(self, other: object) -> NoReturn:
        raise TypeError("an Array cannot be compared; compare to_numpy(), or use `is`")

    def __repr__(self) -> str:
        return f"<cistern.Array {self.shape} {self.dtype}, {self.kind} memory on {self.queue.device.resource}>"

    def __reduce__(self) -> Any:
        raise TypeError("an Array cannot be pickled; use to_numpy(), or cistern.Export")

    # ---- Views

    @property
    def T(self) -> "Array":
        """A view with the axes reversed, which is in the other order."""
        return self._view(self.shape[::-1], 0, "C" if self.order == "F" else "F")

    def reshape(self, shape: ShapeLike, *more: SupportsIndex, order: OrderName = "C") -> "Array":
        """A view that has the same elements when both are read in `order`. One extent may be -1."""
        given = [shape, *more] if more or not isinstance(shape, Iterable) else shape
        wanted = [operator.index(extent) for extent in cast(Iterable[SupportsIndex], given)]
        known = math.prod(extent for extent in wanted if extent != -1)
        if wanted.count(-1) == 1 and known > 0 and self.size % known == 0:
            wanted[wanted.index(-1)] = self.size // known
        if -1 in wanted or math.prod(extents := shape_of(wanted, self.dtype)) != self.size:
            raise ValueError(f"cannot reshape {self.shape} to {tuple(wanted)}")
        if self._view(self.shape, 0, order).order != self.order:
            raise ValueError(f"reshaping an array of order {self.order} in {order} needs a copy")
        return self._view(extents, 0, order)

    def __getitem__(self, key: Key | tuple[Key, ...]) -> "Array":
        """A view. Only what is contiguous can be selected."""
        keys = self._key_for_each_axis(key if isinstance(key, tuple) else (key,))
        slowest_first = -1 if self.order == "F" else 1
        shape: list[int] = []
        first = 0
        has_gaps = False
        for axis in range(self.ndim)[::slowest_first]:
            one, extent = keys[axis], self.shape[axis]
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
        if has_gaps and 0 not in shape:
            raise ValueError(f"that part of an array of shape {self.shape} is not contiguous")
        offset = 0 if 0 in shape else first * self.dtype.itemsize
        return self._view(tuple(shape[::slowest_first]), offset, self.order)

    def _key_for_each_axis(self, keys: tuple[Key, ...]) -> list[SupportsIndex | slice]:
        given = [key for key in keys if not isinstance(key, EllipsisType)]
        if len(keys) - len(given) > 1:
            raise IndexError("an index can have only one ellipsis")
        if len(given) > self.ndim:
            raise IndexError(f"{len(given)} indices are too many for shape {self.shape}")
        gap = next((n for n, key in enumerate(keys) if key is ...), len(keys))
        return [*given[:gap], *[slice(None)] * (self.ndim - len(given)), *given[gap:]]

    # ---- Transfers

    def to_numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """A copy, after the queue's work so far: in a new array, or in `out`."""
        if out is not None:
            if not isinstance(out, np.ndarray) or out.dtype != self.dtype:
                raise TypeError(f"out must be a NumPy array with elements of type {self.dtype}")
            if out.shape != self.shape or not out.flags.writeable:
                raise ValueError(f"out must be writable, and of shape {self.shape}")
            if not (out.flags.f_contiguous if self.order == "F" else out.flags.c_contiguous):
                out[...] = self.to_numpy()
                return out
        result = np.empty(self.shape, self.dtype, self.order) if out is None else out
        self._memory.follow_consumers()
        _core.copy(self.queue, self.address, result.ctypes.data, self.nbytes, True)
        return result

    def copy(self) -> "Array":
        """A new array with the same contents, queue, kind and order."""
        result = empty(self.shape, self.dtype, self.queue, kind=self.kind, order=self.order)
        result.copy_from(self)
        return result

    def copy_from(self, source: "Array | ArrayLike") -> None:
        """Overwrites the contents. Host data is converted to the array's type."""
        self._require_writable()
        if not isinstance(source, Array):
            host = values_of(source, self.dtype, self.order)
            self._require_shape(host.shape)
            self._memory.follow_consumers()
            if self._is_seen_by_others:
                _core.copy(self.queue, host.ctypes.data, self.address, self.nbytes, True)
            else:
                _core.upload(self.queue, host.ctypes.data, self.address, self.nbytes)
            return

        self._require_shape(source.shape)
        if source.dtype != self.dtype:
            raise TypeError(f"cannot copy elements of type {source.dtype} to {self.dtype}")
        if source.order != self.order:
            raise ValueError(f"cannot copy from order {source.order} to {self.order} on the device")
        source._memory.follow_consumers()
        self._memory.follow_consumers()
        self.queue.wait_for(source.queue)
        waits = self._is_seen_by_others or source._is_seen_by_others
        _core.copy(self.queue, source.address, self.address, self.nbytes, waits)
        source.queue.wait_for(self.queue)

    def fill(self, value: Any) -> None:
        """Sets every element to one value."""
        self._require_writable()
        element = values_of(value, self.dtype)
        if element.ndim != 0:
            raise ValueError(f"fill takes one value, not an array of shape {element.shape}")
        self._memory.follow_consumers()
        _core.fill(self.queue, self.address, self.nbytes, element.tobytes())
        if self._is_seen_by_others:
            self.queue.wait()

    def __setitem__(self, key: Key | tuple[Key, ...], value: Any) -> None:
        source = value if isinstance(value, Array) else values_of(value, self.dtype, self.order)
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

    def _interface(self, version: int, dtype: np.dtype[Any], stride_unit: int) -> dict[str, Any]:
        if not _has_description(dtype):
            # This error, unlike others, sends a consumer on to the next protocol.
            raise AttributeError(f"an array interface cannot describe elements of type {dtype}")
        return {
            "version": version,
            "shape": self.shape,
            "typestr": dtype.str,
            "descr": dtype.descr,
            "data": (self.address if self.size else 0, self._read_only),
            "strides": self._strides(stride_unit) if self.order == "F" else None,
        }

    def _strides(self, unit: int) -> tuple[int, ...]:
        return tuple(unit * math.prod(self.shape[:axis]) for axis in range(self.ndim))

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
        interface = self._interface(3, self.dtype, self.dtype.itemsize)
        self._require_usable()
        self._memory.follow_consumers()
        self._memory.on_any_stream = True
        return interface | {"stream": self.queue.stream or _LEGACY_STREAM}

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        if self.kind == "host":
            raise AttributeError("host memory is not USM")
        interface = self._interface(1, self.dtype, 1)  # its strides count elements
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
        size = array.dtype.itemsize
        self.__array_interface__ = array._interface(3, np.dtype(f"V{size}"), size)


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
    order: OrderName = "C",
    label: str = "",
) -> Array:
    """An array with every element set to `value`. Without a `dtype`, it has that of the value."""
    element = np.asarray(value).dtype if dtype is None else dtype
    result = empty(shape, element, queue, kind=kind, order=order, label=label)
    result.fill(value)
    return result


def to_device(
    data: Array | ArrayLike,
    queue: _core.Queue | None = None,
    *,
    kind: KindName = "device",
    order: OrderName | None = None,
    label: str = "",
) -> Array:
    """A copy of an Array, in its order, or of whatever NumPy can make an array of, in C order."""
    source = data if isinstance(data, Array) else np.asarray(data)
    if order is None:
        order = source.order if isinstance(source, Array) else "C"
    dtype = source.dtype if source.dtype.isnative else source.dtype.newbyteorder("=")
    result = empty(source.shape, dtype, queue, kind=kind, order=order, label=label)
    result.copy_from(source)
    return result
