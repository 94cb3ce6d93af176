"""Cistern as Numba's memory manager."""

import weakref
from typing import Any

import numba
from cuda.bindings.driver import CUdeviceptr
from numba import cuda

from . import _core, _frameworks
from ._pools import Backing


class MemoryManager(cuda.GetIpcHandleMixin, cuda.HostOnlyCUDAMemoryManager):  # type: ignore[misc]
    """Device memory from the pool; Numba keeps its own pinned and managed memory."""

    interface_version = 1

    def initialize(self) -> None:
        """The pool is made at the first allocation."""

    def memalloc(self, size: int) -> Any:
        kept = [_core.allocate_for_any_stream(self._ordinal, size)]
        pointer = CUdeviceptr(kept[0].address)
        return cuda.MemoryPointer(weakref.proxy(self.context), pointer, size, finalizer=kept.clear)

    def get_memory_info(self) -> Any:
        device = _core.cuda_device(self._ordinal)
        return cuda.MemoryInfo(free=device.free_bytes, total=device.total_bytes)

    @property
    def _ordinal(self) -> int:
        return int(self.context.device.id)


def install(*, backing: Backing | None = None) -> None:
    """Call it before Numba first uses the device."""
    _frameworks.prepare(numba, backing, on_cuda=True)
    _frameworks.prepare(cuda, backing, on_cuda=True)  # it may be a package of its own
    cuda.set_memory_manager(MemoryManager)
