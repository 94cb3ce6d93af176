"""Arrays: contiguous memory with a shape and a type."""

import math
import operator
from collections.abc import Iterator
from inspect import BufferFlags
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, _dlpack, _torch_streams
from ._arguments import (
    KindName,
    ShapeLike,
    dtype_of,
    index_of,
    kind_of,
    queue_of,
    shape_of,
    values_of,
)


class Array:
    """Memory in C order, used and freed in the order of its queue.

    Make one with `empty`, `full`, `to_device` or `from_dlpack`. Slices and exports keep the memory
    alive. Whatever a method does to it, the host and other libraries see as they next look.
    """

    __slots__ = (
        "__weakref__",
        "_address",
        "_dtype",
        "_kind",
        "_memory",
        "_queue",
        "_read_only",
        "_shape",
    )

    def __init__(
        self,
        memory: _core.Memory,
        shape: tuple[int, ...],
        dtype: np.dtype[Any],
        queue: _core.Queue,
        kind: _core.Kind,
        read_only: bool = False,
    ) -> None:
        if not isinstance(memory, _core.Memory):
            raise TypeError("make an Array with cistern.empty, full, to_device or from_dlpack")
        self._memory = memory
        self._address = memory.address
        self._shape = shape
        self._dtype = dtype
        self._queue = queue
        self._kind = kind
        self._read_only = read_only

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def queue(self) -> _core.Queue:
        return self._queue

    @property
    def kind(self) -> str:
        return self._kind.name

    @property
    def address(self) -> int:
        return self._address

    @property
    def ndim(self) -> int:
        return len(self._shape)

    @property
    def size(self) -> int:
        return math.prod(self._shape)

    @property
    def nbytes(self) -> int:
        return self.size * self._dtype.itemsize

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("an array without dimensions has no length")
        return self._shape[0]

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
        return f"<cistern.Array {self._shape} {self._dtype}, {self.kind} memory on {self._queue.device.resource}>"

    def __reduce__(self) -> Any:
        raise TypeError("an Array cannot be pickled; use to_numpy(), or cistern.Export")

    # ---- Views

    def reshape(self, shape: ShapeLike) -> "Array":
        extents = shape_of(shape, self._dtype)
        if math.prod(extents) != self.size:
            raise ValueError(f"cannot reshape {self._shape} to {extents}")
        return self._view(extents, 0)

    def __getitem__(
        self, key: SupportsIndex | slice | tuple[SupportsIndex | slice, ...]
    ) -> "Array":
        """A view. Only what is contiguous can be selected: indices, then at most one range."""
        keys = key if isinstance(key, tuple) else (key,)
        if len(keys) > self.ndim:
            raise IndexError(f"{len(keys)} indices are too many for shape {self._shape}")
        shape: list[int] = []
        first = 0
        has_gaps = False
        for axis, extent in enumerate(self._shape):
            one = keys[axis] if axis < len(keys) else slice(None)
            if isinstance(one, slice):
                chosen = range(extent)[one]
            else:
                index = index_of(one)
                if not -extent <= index < extent:
                    raise IndexError(f"index {index} is outside axis {axis} of {self._shape}")
                chosen = range(index % extent, index % extent + 1)
            has_gaps |= chosen.step != 1 and len(chosen) > 1
            has_gaps |= math.prod(shape) > 1 and len(chosen) < extent
            first = first * extent + (chosen.start if chosen else 0)
            if isinstance(one, slice):
                shape.append(len(chosen))
        if 0 in shape:
            return self._view(tuple(shape), 0)
        if has_gaps:
            raise ValueError(f"that part of an array of shape {self._shape} is not contiguous")
        return self._view(tuple(shape), first)

    def _view(self, shape: tuple[int, ...], first: int) -> "Array":
        view = Array(self._memory, shape, self._dtype, self._queue, self._kind, self._read_only)
        view._address = self._address + first * self._dtype.itemsize
        return view

    # ---- Transfers

    def to_numpy(self) -> NDArray[Any]:
        """A copy, after the queue's work so far."""
        result = np.empty(self._shape, self._dtype)
        self._memory.follow_consumers()
        _core.copy(self._queue, self._address, result.ctypes.data, self.nbytes, True)
        return result

    def copy(self) -> "Array":
        result = _allocate(self._shape, self._dtype, self._queue, self._kind, "")
        result.copy_from(self)
        return result

    def copy_from(self, source: "Array | ArrayLike") -> None:
        """Overwrites the contents. Host data is converted to the array's type."""
        self._require_writable()
        if not isinstance(source, Array):
            host = values_of(source, self._dtype)
            self._require_shape(host.shape)
            self._memory.follow_consumers()
            _core.copy(self._queue, host.ctypes.data, self._address, self.nbytes, True)
            return

        self._require_shape(source._shape)
        if source._dtype != self._dtype:
            raise TypeError(f"cannot copy elements of type {source._dtype} to {self._dtype}")
        source._memory.follow_consumers()
        self._memory.follow_consumers()
        self._queue.wait_for(source._queue)
        waits = self._is_seen_by_others or source._is_seen_by_others
        _core.copy(self._queue, source._address, self._address, self.nbytes, waits)
        source._queue.wait_for(self._queue)

    def fill(self, value: Any) -> None:
        self._require_writable()
        element = values_of(value, self._dtype)
        if element.ndim != 0:
            raise ValueError(f"fill takes one value, not an array of shape {element.shape}")
        self._memory.follow_consumers()
        _core.fill(self._queue, self._address, self.nbytes, element.tobytes())
        if self._is_seen_by_others:
            self._queue.wait()

    def __setitem__(
        self, key: SupportsIndex | slice | tuple[SupportsIndex | slice, ...], value: Any
    ) -> None:
        source = value if isinstance(value, Array) else values_of(value, self._dtype)
        if isinstance(source, Array) or source.ndim != 0:
            self[key].copy_from(source)
        else:
            self[key].fill(source)

    def discard_on_suspend(self) -> None:
        """Says that the contents are not worth keeping in a suspend. A part of an array is refused."""
        if self.size:
            _core.discard_on_suspend(self._address, self.nbytes)

    @property
    def _is_seen_by_others(self) -> bool:
        off_cuda = self._queue.device.backend != "cuda"  # where nobody's stream can be told
        return off_cuda or self._kind != _core.Kind.device or self._memory.is_shared

    def _require_writable(self) -> None:
        if self._read_only:
            raise ValueError("this array is read-only")

    def _require_usable(self) -> None:
        if self.size:
            _core.require_usable(self._queue, self._address)

    def _require_shape(self, shape: tuple[int, ...]) -> None:
        if shape != self._shape:
            raise ValueError(f"cannot copy an array of shape {shape} to one of shape {self._shape}")

    # ---- Other libraries

    def _wait(self) -> None:
        self._memory.follow_consumers()
        self._queue.wait()

    def _interface(self, version: int, dtype: np.dtype[Any]) -> dict[str, Any]:
        if not _has_description(dtype):
            # This error, unlike others, sends a consumer on to the next protocol.
            raise AttributeError(f"an array interface cannot describe elements of type {dtype}")
        return {
            "version": version,
            "shape": self._shape,
            "typestr": dtype.str,
            "descr": dtype.descr,
            "data": (self._address if self.size else 0, self._read_only),
            "strides": None,
        }

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if self._kind == _core.Kind.device:
            raise TypeError("the host cannot touch device memory; use to_numpy()")
        if not self.size:
            return np.empty(self._shape, self._dtype if dtype is None else dtype)
        self._hand_over(_dlpack.CPU, None)
        return np.array(np.asarray(_HostView(self)).view(self._dtype), dtype, copy=copy)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function in (np.array_equal, np.array_equiv):
            self.__array__()  # these two answer False when a conversion fails
        others = tuple(kind for kind in types if not issubclass(kind, Array))
        return np.empty(0).__array_function__(function, others, arguments, keywords)

    def __buffer__(self, flags: int) -> memoryview:
        if self._kind == _core.Kind.device:
            raise BufferError("the host cannot touch device memory; use to_numpy()")
        if (
            not flags & BufferFlags.FORMAT
        ):  # such a consumer guesses the type, as torch.asarray does
            raise BufferError("this consumer ignores the element type; pass memoryview(array)")
        view = _exact_buffer(self.__array__())
        if view is None:  # NumPy then goes on to __array__
            raise BufferError(f"the buffer protocol cannot describe elements of type {self._dtype}")
        return view

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._queue.device.backend != "cuda" or self._kind == _core.Kind.host:
            raise AttributeError("this array is not in memory that CUDA can use")
        interface = self._interface(3, self._dtype)
        self._require_usable()
        self._memory.follow_consumers()
        self._memory.on_any_stream = True
        return interface | {"stream": self._queue.stream or _dlpack.LEGACY_STREAM}

    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]:
        if self._kind == _core.Kind.host:
            raise AttributeError("host memory is not USM")
        interface = self._interface(1, self._dtype)
        self._hand_over(_dlpack.ONE_API, None)
        # dpctl sets and reads this flag as "writable", although one of its pages says otherwise.
        data = (self._address if self.size else 0, not self._read_only)
        return interface | {"data": data, "offset": 0, "syclobj": self._queue}

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.devices_for(self._queue.device, self._kind)[0]

    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        offered = _dlpack.devices_for(self._queue.device, self._kind)
        wanted = offered[0] if dl_device is None else (int(dl_device[0]), int(dl_device[1]))
        if wanted not in offered and (wanted != (_dlpack.CPU, 0) or copy is False):
            raise BufferError(f"{self!r} cannot be exported to DLPack's device {wanted}")
        element = _dlpack.element_of(self._dtype)
        is_versioned = max_version is not None and max_version[0] >= 1
        is_copied = bool(copy) or wanted not in offered
        read_only = self._read_only and not is_copied
        if read_only and not is_versioned:
            raise BufferError("only DLPack 1.0 and later can say that an array is read-only")

        owner: object
        if wanted in offered:
            array = self.copy() if copy else self
            array._hand_over(wanted[0], stream)
            owner, address = array._memory, array._address
        else:
            owner = host = self.to_numpy()
            address = host.ctypes.data
        return _core.export_dlpack(
            owner, address, self._shape, element, wanted, is_versioned, read_only, is_copied
        )

    def _hand_over(self, device_type: int, stream: Any) -> None:
        self._require_usable()
        if device_type in (_dlpack.CUDA, _dlpack.CUDA_MANAGED):
            number = _dlpack.LEGACY_STREAM if stream is None else operator.index(stream)
            if number < -1:
                raise ValueError(f"{number} is not a CUDA stream")
            self._memory.follow_consumers()
            self._memory.hand_to_stream(number)
        elif device_type == _dlpack.CPU and stream is not None:
            raise ValueError("memory on the host takes no stream")
        if device_type != _dlpack.CUDA:
            _torch_streams.follow_xpu_streams_if_in_use()
            self._wait()
        if device_type == _dlpack.ONE_API:
            self._memory.on_any_stream = True
        elif device_type in (_dlpack.CPU, _dlpack.CUDA_HOST) and self._kind != _core.Kind.host:
            self._memory.is_lent_to_host = True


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


def _allocate(
    shape: tuple[int, ...], dtype: np.dtype[Any], queue: _core.Queue, kind: _core.Kind, label: str
) -> Array:
    memory = _core.allocate(queue, math.prod(shape) * dtype.itemsize, kind, label)
    return Array(memory, shape, dtype, queue, kind)


def empty(
    shape: ShapeLike,
    dtype: DTypeLike = "float64",
    queue: _core.Queue | None = None,
    *,
    kind: KindName = "device",
    label: str = "",
) -> Array:
    """An uninitialised array. The label names it in findings, traces and errors."""
    element = dtype_of(dtype)
    return _allocate(shape_of(shape, element), element, queue_of(queue), kind_of(kind), label)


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


def from_dlpack(source: Any, queue: _core.Queue | None = None) -> Array:
    """Another library's contiguous array, without a copy."""
    if not hasattr(source, "__dlpack_device__"):
        raise TypeError(f"{type(source).__name__} does not offer DLPack")
    device = _dlpack.device_named(*source.__dlpack_device__())
    queue = device.default_queue if device and queue is None else queue_of(queue)
    if device and queue.device != device:
        raise ValueError(f"the array is on {device}, and the queue on {queue.device}")

    _torch_streams.follow_xpu_streams_if_in_use()
    on_cuda = device is not None and device.backend == "cuda"
    stream = (queue.stream or _dlpack.LEGACY_STREAM) if on_cuda else None
    try:
        capsule = source.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # a producer from before DLPack 1.0
        capsule = source.__dlpack__(stream=stream)
    memory, shape, strides, element, read_only = _core.consume_dlpack(queue, capsule)
    memory.on_any_stream = device is not None

    is_packed = all(
        extent == 1 or stride == math.prod(shape[axis + 1 :])
        for axis, (extent, stride) in enumerate(zip(shape, strides, strict=True))
    )
    if 0 not in shape and not is_packed:
        raise BufferError("only a contiguous array in C order can be shared; copy it first")
    kind = _core.kind_at(queue, memory.address)
    if kind is None and device and 0 not in shape:
        raise BufferError("the array's memory belongs to another SYCL context than the queue")
    kind = kind or (_core.Kind.device if device else _core.Kind.host)
    return Array(memory, tuple(shape), _dlpack.dtype_of(*element), queue, kind, read_only)
