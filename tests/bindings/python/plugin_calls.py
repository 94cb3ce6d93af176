"""The functions that the plug-in for PyTorch calls, for tests that have no PyTorch to call them."""

import ctypes

from cistern import _core


def call(name, queue, *arguments):
    """On a sycl::queue, or else on the first card's default stream."""
    function = ctypes.CDLL(_core.__file__)[f"cistern_torch_{name}"]
    function.restype = ctypes.c_void_p
    card, stream = (-1, queue.sycl_queue) if queue.device.runtime == "sycl" else (0, 0)
    return function(card, *map(ctypes.c_size_t, (stream, *arguments)))


def allocate(queue, size):
    return call("allocate", queue, size, True)
