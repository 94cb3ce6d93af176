"""Cistern as CuPy's allocator."""

import cupy

from . import _core, _frameworks
from ._pools import Backing


def install(*, backing: Backing | None = None) -> None:
    """Arrays made from now on come from the pool, in the order of the current stream."""
    _frameworks.prepare(cupy, backing, on_cuda=True)
    cupy.cuda.set_allocator(_core.CupyAllocator(cupy.cuda))
