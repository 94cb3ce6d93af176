"""Cistern as PyTorch's allocator, on CUDA and XPU."""

import contextlib
from collections.abc import Iterator
from typing import Literal, NoReturn

import torch

from . import _core, _frameworks, _torch_build, _torch_sharing
from ._pools import Backing

_installed: set[str] = set()


def install(
    device_type: Literal["cuda", "xpu"] | None = None,
    *,
    backing: Backing | None = None,
    copies: bool = True,
) -> None:
    """Call it before PyTorch first uses the device. Later calls do nothing.

    With `copies`, large copies between the host's pageable memory and a CUDA device go through
    Cistern's transfer engine.
    """
    if device_type is None:
        if not torch.version.cuda and not torch.version.xpu:
            raise _core.Unsupported("this PyTorch was built for neither CUDA nor XPU")
        device_type = "cuda" if torch.version.cuda else "xpu"
    if device_type not in ("cuda", "xpu"):
        raise ValueError(f"{device_type!r} is neither cuda nor xpu")
    if device_type not in _installed and getattr(torch, device_type).is_initialized():
        raise _core.Unsupported(f"PyTorch has used {device_type} already; install Cistern first")
    _install(device_type, backing, copies)


@contextlib.contextmanager
def tag(name: str) -> Iterator[None]:
    """Gives this thread's new tensors a pool of their own, which can sleep and wake by itself."""
    if not _installed:
        raise _core.Unsupported("a tag needs cistern.torch.install()")
    if not name:
        raise ValueError("a tag needs a name")
    outer = _core.exchange_tag(name)
    try:
        yield
    finally:
        _core.exchange_tag(outer)


def _install(device_type: str, backing: Backing | None = None, copies: bool = True) -> None:
    on_cuda = device_type == "cuda"
    if on_cuda:
        _core.cuda_device(0)  # so that a missing driver is named first
    plugin = None if device_type in _installed else _load_plugin(device_type)
    _frameworks.prepare(torch, backing if on_cuda else backing or "slabs", on_cuda=on_cuda)
    if plugin is None:
        return
    plugin.cistern_torch_install(copies)
    _installed.add(device_type)
    if on_cuda:
        # PyTorch's allocator now serves only private pools, whose segments must be Cistern's.
        torch._C._accelerator_setAllocatorSettings("expandable_segments:False")
        _torch_sharing.take_over()
        return
    # On XPU these would go to PyTorch's own allocator, without asking the current one.
    torch.xpu.set_per_process_memory_fraction = _refuse_xpu_fraction
    if hasattr(torch.xpu, "XPUGraph"):
        torch.xpu.graph.__enter__ = torch.xpu.XPUGraph.capture_begin = _refuse_xpu_graph


def _load_plugin(device_type: str) -> _torch_build.Plugin:
    if not getattr(torch.version, device_type):
        raise _core.Unsupported(f"this PyTorch was not built for {device_type}")
    if device_type == "cuda" and (found := torch.cuda.get_allocator_backend()) != "native":
        raise _core.Unsupported(f"PyTorch's allocator has been changed already, to {found}")
    return _torch_build.load(device_type)


def _refuse_xpu_graph(*_: object, **__: object) -> NoReturn:
    raise _core.Unsupported("XPU graphs cannot be captured while Cistern is PyTorch's allocator")


def _refuse_xpu_fraction(*_: object, **__: object) -> NoReturn:
    raise _core.Unsupported("while Cistern is PyTorch's allocator on XPU, use cistern.set_budget")
