"""Tells the extension of PyTorch's XPU streams, which an exchange of arrays never names."""

import functools
import itertools
import sys
from types import ModuleType
from typing import Any

from . import _core


def follow_xpu_streams_if_in_use() -> None:
    torch = sys.modules.get("torch")
    if torch is not None and hasattr(torch, "xpu") and torch.xpu.is_initialized():
        _follow_xpu_streams(torch)


@functools.cache
def _follow_xpu_streams(torch: ModuleType) -> None:
    """Puts every stream in the queue group, even those that only PyTorch's C++ will ask for."""
    for index, priority in itertools.product(range(torch.xpu.device_count()), (-1, 0, 1)):
        seen: set[int] = set()
        # PyTorch hands out the streams of a fixed pool in turn.
        while (queue := torch.xpu.Stream(index, priority).sycl_queue) not in seen:
            seen.add(queue)
            _core.note_xpu_stream(queue)

    wrap = torch.xpu.get_stream_from_external

    @functools.wraps(wrap)
    def wrap_and_follow(*arguments: Any, **keywords: Any) -> Any:
        stream = wrap(*arguments, **keywords)
        _core.note_xpu_stream(stream.sycl_queue)
        return stream

    torch.xpu.get_stream_from_external = wrap_and_follow
