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
    """Live when the scope began."""
    peak_live_bytes: int
    """The most that was live at once, with blocks from before the scope."""
    allocations: int
    """Blocks handed out."""
    allocated_bytes: int
    """The sum of their sizes."""
    bytes_copied: int
    """By Cistern's own transfers, of any kind of memory."""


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
