"""The default pools. Without a queue, each function means that of the device 'auto'."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal

from . import _core
from ._arguments import KindName, limit_of
from ._core import kind_of, queue_of

type Backing = Literal["slabs", "virtual"]
type Tags = str | Iterable[str]


@dataclass(frozen=True, kw_only=True)
class Statistics:
    """A snapshot of a device's pools of one kind."""

    live_bytes: int
    """Requested and not yet freed."""
    live_blocks: int
    """Allocations not yet freed."""
    reserved_bytes: int
    """Held from the driver."""
    pending_bytes: int
    """Freed, but waiting for a queue before they can be reused."""
    largest_free_bytes: int
    """The largest single free block."""
    peak_live_bytes: int
    """The most that was live at once. Exact for one pool on one thread, and otherwise sampled."""
    peak_reserved_bytes: int
    """The most that was reserved at once."""
    allocations: int
    """Blocks handed out so far."""
    driver_calls: int
    """Calls that took memory from the driver or gave it back."""
    spilled_bytes: int
    """Of the spillable arrays that are on the host alone."""
    spill_host_bytes: int
    """Those, and the host copies of arrays that are back on the device."""
    spills: int
    """Times that an array left the device."""
    bytes_copied_out: int
    """Copied to the host by spills."""
    bytes_copied_in: int
    """Brought back to the device."""


def is_virtual(backing: Backing) -> bool:
    if backing not in ("slabs", "virtual"):
        raise ValueError(f"{backing!r} is not a backing; there is slabs and virtual")
    return backing == "virtual"


def settled(queue: _core.Queue | None) -> _core.Queue:
    """The queue, whose device pool no framework will replace from now on."""
    queue = queue_of(queue)
    _core.settle_backing(queue)
    return queue


def devices() -> list[_core.Device]:
    """The usable devices, best first."""
    return [_core.Device(resource) for resource in _core.device_resources()]


def statistics(queue: _core.Queue | None = None, *, kind: KindName = "device") -> Statistics:
    """Of all the device's pools of a kind."""
    figures = _core.statistics(queue_of(queue), kind_of(kind))
    figures["driver_calls"] = figures["driver_allocations"] + figures["driver_frees"]
    figures["spill_host_bytes"] = figures["host_bytes"]
    return Statistics(**{field.name: figures[field.name] for field in fields(Statistics)})


def reset_peaks(queue: _core.Queue | None = None) -> None:
    """Starts the peaks of `statistics` afresh, for every kind, from what is live and reserved now."""
    _core.reset_peaks(queue_of(queue))


def configure(
    queue: _core.Queue | None = None, *, backing: Backing | None = None, check: bool | None = None
) -> None:
    """Starts new pools, for later allocations. An option left out comes from the environment."""
    queue = settled(queue)
    _core.replace_pool(
        queue, _core.Kind.device, None if backing is None else is_virtual(backing), check
    )
    for kind in (_core.Kind.pinned, _core.Kind.shared, _core.Kind.host):
        _core.replace_pool(queue, kind, None, check)


def set_budget(limit: int | str | None, queue: _core.Queue | None = None) -> None:
    """Limits the device's pools together: bytes, '8GiB' or '80%'. None lifts the limit."""
    _core.set_budget(queue_of(queue).device, limit_of(limit))


def trim(queue: _core.Queue | None = None, *, kind: KindName = "device", keep: int = 0) -> int:
    """Gives unused memory back until at most `keep` bytes are reserved, and returns how much."""
    if not 0 <= operator.index(keep) < 2**64:
        raise ValueError(f"cannot keep {keep} bytes")
    return _core.trim(queue_of(queue), kind_of(kind), keep)


def check_memory() -> list[str]:
    """What check mode has found since the last call."""
    return _core.check_memory()


def suspend(
    queue: _core.Queue | None = None, *, tags: Tags | None = None, discard: Tags = ()
) -> None:
    """Moves the live bytes of the device's pools to the host, and gives their memory back.

    With `tags`, only the pools of those sleep. The pools in `discard` sleep too, but their contents
    are not kept. See `cistern.torch.tag`.
    """
    _core.suspend(queue_of(queue), None if tags is None else _list_of(tags), _list_of(discard))


def resume(
    queue: _core.Queue | None = None, *, tags: Tags | None = None, keep_host_copy: bool = False
) -> None:
    """Puts every block back at its address, or only the blocks with these tags.

    With `keep_host_copy`, the host's memory is kept until `trim`, which makes the next sleep faster.
    """
    _core.resume(queue_of(queue), None if tags is None else _list_of(tags), keep_host_copy)


def _list_of(tags: Tags) -> list[str]:
    return [tags] if isinstance(tags, str) else list(tags)


def set_spill_limit(limit: int | str | None, queue: _core.Queue | None = None) -> None:
    """Limits the host memory to which spillable arrays go."""
    _core.set_spill_limit(settled(queue), limit_of(limit))
