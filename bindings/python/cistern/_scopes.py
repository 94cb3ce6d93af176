"""Named phases of a program."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from . import _core
from ._arguments import KindName


@dataclass(frozen=True, kw_only=True)
class ScopeStatistics:
    """What has happened while a scope was open, to one kind of memory on all devices."""

    live_bytes_at_start: int
    peak_live_bytes: int
    allocations: int
    allocated_bytes: int
    bytes_copied: int


class Scope:
    """What `scope` gives."""

    def __init__(self, state: _core.OpenScope) -> None:
        self._state = state

    def statistics(self, *, kind: KindName = "device") -> ScopeStatistics:
        """So far or, once the scope has ended, in all."""
        return ScopeStatistics(**self._state.statistics(_core.kind_of(kind)))


@contextmanager
def scope(name: str) -> Iterator[Scope]:
    """Names a `with` block or a decorated function, and measures what all threads do meanwhile.

    It goes into the trace, if one is being recorded, and shows as a range in profilers.
    """
    if not isinstance(name, str):
        raise TypeError(f"a scope's name is a string, and not {type(name).__name__}")
    state = _core.OpenScope(name)
    try:
        yield Scope(state)
    finally:
        state.close()
