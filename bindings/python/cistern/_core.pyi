import enum
from types import ModuleType
from typing import Any, Literal, final

import numpy as np
from numpy.typing import DTypeLike

from ._arguments import KindName, OrderName, ShapeLike
from ._array import Array

version: str

class Error(RuntimeError):
    """The base of every exception that Cistern raises."""

class InvalidArgument(Error, ValueError):
    """An argument, an option or an environment variable makes no sense."""

class OutOfRange(Error, ValueError):
    """An offset or a length lies outside its range, or a size overflows."""

class OutOfMemory(Error, MemoryError):
    """The budget or the device is exhausted, even after collecting garbage."""

class DeviceNotFound(Error):
    """No usable device matches. The message lists the devices there are."""

class Unsupported(Error):
    """The call cannot work on this device, in this process or at this moment."""

class PoolSuspended(Error):
    """The pool is suspended. Until `resume`, its arrays can only be dropped."""

class FileError(Error, OSError):
    """A file could not be read or written."""

class Kind(enum.Enum):
    device = 0
    pinned = 1
    shared = 2
    host = 3

@final
class Device:
    """A device, chosen by a string such as 'auto', 'gpu:1' or 'cuda:rank'."""

    def __init__(self, resource: str = "auto") -> None: ...
    @property
    def resource(self) -> str:
        """The string that selects it, such as 'gpu:0'."""
    @property
    def name(self) -> str:
        """Its name, as the runtime gives it."""
    @property
    def type(self) -> str:
        """'gpu', 'cpu' or 'accelerator'."""
    @property
    def backend(self) -> str:
        """'cuda', 'hip', 'level_zero', 'opencl', 'omp' or 'other'."""
    @property
    def runtime(self) -> Literal["sycl", "driver"]:
        """Whether it is reached through SYCL, or through NVIDIA's driver alone."""
    @property
    def total_bytes(self) -> int:
        """The size of its memory."""
    @property
    def free_bytes(self) -> int | None:
        """What the driver has left for all processes, or None if it does not say."""
    @property
    def has_virtual_memory(self) -> bool:
        """Whether its pools can have the backing 'virtual'."""
    @property
    def default_queue(self) -> Queue:
        """Its default queue. A call that is given no queue uses that of the device 'auto'."""

@final
class Queue:
    """An in-order queue. Arrays are used and freed in its order."""

    def __init__(self, device: str | Device = "auto") -> None: ...
    @staticmethod
    def from_stream(stream: int, device: Device, owner: object = None) -> Queue:
        """A queue in the order of a native stream. `owner` is kept while that is needed."""

    @property
    def device(self) -> Device:
        """The device that the queue's work runs on."""
    @property
    def stream(self) -> int:
        """Its native stream, such as a cudaStream_t, as an integer."""
    @property
    def sycl_queue(self) -> int:
        """The address of a sycl::queue that lives as long as this object."""

    def wait(self) -> None:
        """Blocks until the work so far has finished."""
    def wait_for(self, other: Queue) -> None:
        """Makes later work here wait for the work so far on `other`. The host goes on."""
    def _get_capsule(self) -> object: ...

@final
class GraphMemory:
    """Owns the blocks that a queue allocates or frees while it records a graph."""

    def __init__(self, queue: Queue) -> None: ...
    def add(self, queue: Queue) -> None:
        """Adds a further queue that records into the graph, or that replays it."""

class OpenScope:
    def __init__(self, name: str, /) -> None: ...
    def close(self) -> None: ...
    def statistics(self, kind: Kind, /) -> dict[str, int]: ...

class Memory:
    on_any_stream: bool
    @property
    def address(self) -> int: ...
    @property
    def is_shared(self) -> bool: ...
    def follow_consumers(self) -> None: ...

class ArrayBase:
    @property
    def shape(self) -> tuple[int, ...]:
        """The extent of each dimension."""
    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of the elements."""
    @property
    def queue(self) -> Queue:
        """The queue in whose order it is used and freed."""
    @property
    def address(self) -> int:
        """The address of its first element."""
    @property
    def kind(self) -> KindName:
        """Where it lives: 'device', 'pinned', 'shared' or 'host'."""
    @property
    def order(self) -> OrderName:
        """'C' if the last index runs along memory, and 'F' if the first does."""
    @property
    def _memory(self) -> Memory: ...
    @property
    def _read_only(self) -> bool: ...
    @staticmethod
    def _derive_as(subclass: type[Array], /) -> None: ...
    def _view(self, shape: tuple[int, ...], offset: int, order: OrderName, /) -> Array: ...
    def _hand_to_host(self) -> None: ...
    def _hand_to_sycl(self) -> None: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...
    def __dlpack__(
        self,
        *,
        stream: Any = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...

@final
class BackgroundTransfer:
    """A transfer that runs beside its queue. Dropping it waits."""

    def ready(self) -> bool:
        """Whether `wait` would return at once."""
    def wait(self) -> None:
        """Blocks until it has finished, and raises what it failed with."""

class FileTransfer:
    def __init__(
        self, queue: Queue, address: int, size: int, path: bytes, offset: int, reads: bool, /
    ) -> None: ...
    def run(self) -> None: ...
    def start(self, owner: object, /) -> BackgroundTransfer: ...

class Spillable:
    def __init__(self, queue: Queue, size: int, label: str, /) -> None: ...
    def hold(self, queue: Queue, writes: bool, /) -> Memory: ...
    def prefetch(self, queue: Queue, /) -> None: ...
    def is_spilled(self) -> bool: ...

class Export:
    def __init__(self, queue: Queue, address: int, /) -> None: ...
    @property
    def handle(self) -> bytes: ...

class CupyAllocator:
    def __init__(self, cuda: ModuleType, /) -> None: ...
    def __call__(self, size: int, /) -> Any: ...

def empty(
    shape: ShapeLike,
    dtype: DTypeLike = "float64",
    queue: Queue | None = None,
    *,
    kind: KindName = "device",
    order: OrderName = "C",
    label: str = "",
) -> Array:
    """An uninitialised array. The label names it in findings, traces and errors."""

def from_dlpack(source: Any, queue: Queue | None = None) -> Array:
    """Another library's contiguous array, without a copy."""

def array_over(
    memory: Memory,
    shape: tuple[int, ...],
    dtype: np.dtype[Any],
    queue: Queue,
    kind: Kind,
    read_only: bool,
    /,
) -> Array: ...
def dtype_of(dtype: DTypeLike, /) -> np.dtype[Any]: ...
def shape_of(shape: ShapeLike, dtype: np.dtype[Any], /) -> tuple[int, ...]: ...
def queue_of(queue: Queue | None, /) -> Queue: ...
def kind_of(name: str, /) -> Kind: ...
def device_resources() -> list[str]: ...
def cuda_device(ordinal: int, /) -> Device: ...
def copy(queue: Queue, source: int, destination: int, size: int, waits: bool, /) -> None: ...
def upload(queue: Queue, source: int, destination: int, size: int, /) -> None: ...
def fill(queue: Queue, address: int, size: int, value: bytes, /) -> None: ...
def require_usable(queue: Queue, address: int, /) -> None: ...
def discard_on_suspend(address: int, size: int, /) -> None: ...
def import_block(queue: Queue, handle: bytes, /) -> tuple[Memory, int]: ...
def statistics(queue: Queue, kind: Kind, /) -> dict[str, int]: ...
def reset_peaks(queue: Queue, /) -> None: ...
def replace_pool(queue: Queue, kind: Kind, virtual: bool | None, check: bool | None, /) -> None: ...
def set_budget(device: Device, limit: str, /) -> None: ...
def trim(queue: Queue, kind: Kind, keep: int, /) -> int: ...
def suspend(queue: Queue, tags: list[str] | None, discard: list[str], /) -> None: ...
def resume(queue: Queue, tags: list[str] | None, keep_host_copy: bool, /) -> None: ...
def set_spill_limit(queue: Queue, limit: str, /) -> None: ...
def check_memory() -> list[str]: ...
def start_recording(path: bytes, /) -> None: ...
def stop_recording() -> None: ...
def skip_frames_in(folder: bytes, /) -> None: ...
def frameworks_want_virtual(wanted: bool, /) -> None: ...
def settle_backing(queue: Queue, /) -> None: ...
def exchange_tag(tag: str, /) -> str: ...
def mappings_under(ordinal: int, address: int, size: int, /) -> list[tuple[int, int]]: ...
def export_mapping(ordinal: int, address: int, /) -> int: ...
def import_mappings(ordinal: int, parts: list[tuple[int, int]], offset: int, /) -> int: ...
def note_xpu_stream(sycl_queue: int, /) -> None: ...
def allocate_for_any_stream(ordinal: int, size: int, /) -> Memory: ...
