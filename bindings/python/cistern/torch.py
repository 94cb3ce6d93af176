"""Cistern as PyTorch's allocator, on CUDA and XPU."""

import ctypes
import functools
from typing import Literal, NoReturn

import torch

from . import _core, _frameworks, _torch_streams
from ._pools import Backing


def install(
    device_type: Literal["cuda", "xpu"] | None = None, *, backing: Backing | None = None
) -> None:
    """Call it before PyTorch first uses the device. Later calls do nothing."""
    if device_type is None:
        if not torch.version.cuda and not torch.version.xpu:
            raise _core.Unsupported("this PyTorch was built for neither CUDA nor XPU")
        device_type = "cuda" if torch.version.cuda else "xpu"
    if device_type not in ("cuda", "xpu"):
        raise ValueError(f"{device_type!r} is neither cuda nor xpu")
    _frameworks.prepare(torch, backing, on_cuda=device_type == "cuda")
    _install_once(device_type)


@functools.cache
def _install_once(device_type: str) -> None:
    runtime = getattr(torch, device_type)
    if runtime.is_initialized():
        raise _core.Unsupported(f"PyTorch has used {device_type} already; install Cistern first")
    pluggable = getattr(runtime.memory, f"{device_type.upper()}PluggableAllocator", None)
    if pluggable is None:
        raise _core.Unsupported(f"PyTorch {torch.__version__} takes no allocator on {device_type}")
    prefix = f"cistern_torch_{device_type}"
    allocator = pluggable(_core.__file__, f"{prefix}_allocate", f"{prefix}_free")
    if device_type == "cuda":
        hooks = allocator.allocator()
        hooks.set_record_stream_fn(_address_of("cistern_torch_cuda_record_stream"))
        hooks.set_reset_fn(_address_of("cistern_torch_empty_cache"))
        hooks.set_begin_allocate_to_pool(_address_of("cistern_torch_refuse_private_pool"))
        # PyTorch asks the allocator only after it has switched streams and random generators.
        torch.cuda.graph.__enter__ = torch.cuda.CUDAGraph.capture_begin = _refuse_capture
        _torch_streams.watch_external_cuda_streams(torch)
    elif hasattr(runtime, "XPUGraph"):
        runtime.graph.__enter__ = runtime.XPUGraph.capture_begin = _refuse_capture
    runtime.memory.change_current_allocator(allocator)
    if device_type == "xpu":
        _torch_streams.follow_xpu_streams(torch)  # last, as it makes PyTorch open the device


def _refuse_capture(*_: object, **__: object) -> NoReturn:
    raise _core.Unsupported(
        "CUDA graphs and XPU graphs cannot be captured while Cistern is PyTorch's allocator"
    )


def _address_of(name: str) -> int | None:
    return ctypes.cast(ctypes.CDLL(_core.__file__)[name], ctypes.c_void_p).value
