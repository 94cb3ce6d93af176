"""Pooled device memory on SYCL and CUDA. It is memory, not another array library: there is no arithmetic.

`cistern.torch`, `cistern.cupy` and `cistern.numba` put those libraries on the same pool.
"""

import os

from . import _core
from ._array import Array, full, to_device
from ._core import (
    BackgroundTransfer,
    Device,
    DeviceNotFound,
    Error,
    FileError,
    GraphMemory,
    InvalidArgument,
    OutOfMemory,
    OutOfRange,
    PoolSuspended,
    Queue,
    Unsupported,
    empty,
    from_dlpack,
)
from ._files import read_file, read_file_in_background, write_file, write_file_in_background
from ._pools import (
    Statistics,
    check_memory,
    configure,
    devices,
    reset_peaks,
    resume,
    set_budget,
    set_spill_limit,
    statistics,
    suspend,
    trim,
)
from ._residency import Export, SpillableArray, open_handle
from ._scopes import Scope, ScopeStatistics, scope
from ._tools import Report, record, report

__version__ = _core.version
__all__ = [
    "Array",
    "BackgroundTransfer",
    "Device",
    "DeviceNotFound",
    "Error",
    "Export",
    "FileError",
    "GraphMemory",
    "InvalidArgument",
    "OutOfMemory",
    "OutOfRange",
    "PoolSuspended",
    "Queue",
    "Report",
    "Scope",
    "ScopeStatistics",
    "SpillableArray",
    "Statistics",
    "Unsupported",
    "check_memory",
    "configure",
    "devices",
    "empty",
    "from_dlpack",
    "full",
    "open_handle",
    "read_file",
    "read_file_in_background",
    "record",
    "report",
    "reset_peaks",
    "resume",
    "scope",
    "set_budget",
    "set_spill_limit",
    "statistics",
    "suspend",
    "to_device",
    "trim",
    "write_file",
    "write_file_in_background",
]

_core.skip_frames_in(os.fsencode(os.path.dirname(__file__)))
