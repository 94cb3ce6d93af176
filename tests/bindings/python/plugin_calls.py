"""The functions that the plug-in for PyTorch calls, for tests that have no PyTorch to call them."""

import ctypes

from cistern import _core

_library = ctypes.CDLL(_core.__file__)
_library.cistern_torch_queue.restype = _library.cistern_torch_allocate.restype = ctypes.c_void_p


def _handle(queue):
    """To a sycl::queue, or else to the first card's default stream."""
    if queue.device.runtime != "sycl":
        return ctypes.c_void_p(_library.cistern_torch_queue(0, None))
    handle, given = ctypes.c_void_p(), ctypes.c_void_p(queue.sycl_queue)
    assert _library.cistern_queue_adopt(given, ctypes.byref(handle)) == 0
    return handle


def call(name, queue, block):
    assert _library[f"cistern_{name}"](_handle(queue), ctypes.c_void_p(block)) == 0


def allocate(queue, size):
    return _library.cistern_torch_allocate(_handle(queue), ctypes.c_size_t(size), 0, True)
