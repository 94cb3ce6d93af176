"""Tells the extension of the streams of PyTorch's that its hooks cannot tell apart or never see."""

import functools
import itertools
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from . import _core


def watch_external_cuda_streams(torch: ModuleType) -> None:
    def notice(stream: Any) -> None:
        # DLPack between two tensors wraps the current stream, which is known or PyTorch's own.
        if stream.cuda_stream != torch.cuda.current_stream(stream.device).cuda_stream:
            _core.note_external_cuda_stream(stream.cuda_stream)

    _watch(torch.cuda.ExternalStream, "__new__", notice)
    _watch(torch.cuda, "get_stream_from_external", notice)


@functools.cache
def follow_xpu_streams(torch: ModuleType) -> None:
    """Puts every stream in the queue group, even those that only PyTorch's C++ will ask for."""
    for index, priority in itertools.product(range(torch.xpu.device_count()), (-1, 0, 1)):
        seen: set[int] = set()
        # PyTorch hands out the streams of a fixed pool in turn.
        while (queue := torch.xpu.Stream(index, priority).sycl_queue) not in seen:
            seen.add(queue)
            _core.note_xpu_stream(queue)
    _watch(torch.xpu, "get_stream_from_external", lambda s: _core.note_xpu_stream(s.sycl_queue))


def follow_xpu_streams_if_in_use() -> None:
    """For an exchange of arrays, in which PyTorch on XPU neither names a stream nor waits."""
    torch = sys.modules.get("torch")
    if torch is not None and hasattr(torch, "xpu") and torch.xpu.is_initialized():
        follow_xpu_streams(torch)


def _watch(owner: object, name: str, notice: Callable[[Any], None]) -> None:
    """Shows `notice` each stream that a function of PyTorch's returns, if this release has it."""
    original = getattr(owner, name, None)
    if original is None:
        return

    @functools.wraps(original)
    def watched(*arguments: Any, **keywords: Any) -> Any:
        stream = original(*arguments, **keywords)
        notice(stream)
        return stream

    setattr(owner, name, watched)
