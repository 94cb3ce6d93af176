"""DLPack, the buffer protocol and the array interfaces, with real NumPy and PyTorch."""

import ctypes
import gc
import sys

import cistern
import numpy as np
import pytest
import torch


@pytest.mark.parametrize("kind", ["pinned", "shared", "host"])
@pytest.mark.parametrize("take", [np.from_dlpack, np.asarray, lambda x: np.asarray(memoryview(x))])
def test_the_host_shares_memory_that_it_can_touch_and_keeps_it_alive(q, kind, take):
    x = cistern.full((1000, 3), 2, "float32", q, kind=kind)
    shared = take(x[10:])
    assert shared.shape == (990, 3) and shared.ctypes.data == x.address + 120 and shared.min() == 2
    shared[:] = 1
    assert x.to_numpy().sum() == 2 * 30 + 2970
    del x
    gc.collect()
    cistern.full((1000, 3), 9, "float32", q, kind=kind)
    assert shared.max() == 1


@pytest.mark.parametrize("dtype", ["bool", "int16", "uint8", "float16", "float64", "complex64"])
def test_pytorch_takes_and_gives_without_a_copy(q, dtype):
    x = cistern.full((2, 3), 1, dtype, q, kind="pinned")
    tensor = torch.from_dlpack(x)
    assert tensor.dtype == getattr(torch, dtype) and tensor.data_ptr() == x.address
    back = cistern.from_dlpack(tensor[1], q)
    back.fill(0)
    assert back.kind == "pinned" and tensor.numpy().tolist() == [[1] * 3, [0] * 3]


def test_an_import_keeps_its_source_alive_and_then_lets_it_go():
    source = np.arange(6.0)
    references = sys.getrefcount(source)
    x = cistern.from_dlpack(source)
    assert x.kind == "host" and x.address == source.ctypes.data
    assert sys.getrefcount(source) > references
    del x
    assert sys.getrefcount(source) == references


def test_device_memory_goes_to_its_own_device_or_as_a_copy(q):
    x = cistern.to_device(np.arange(5), q)
    same = cistern.from_dlpack(x)
    assert (same.kind, same.address) == ("device", x.address)
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 1, 2, 3, 4]
    with pytest.raises(BufferError):
        np.from_dlpack(x, device="cpu", copy=False)
    pinned = cistern.to_device(x, q, kind="pinned")
    assert np.from_dlpack(pinned, copy=True).ctypes.data != pinned.address


def test_read_only_stays_read_only():
    source = np.arange(4)
    source.flags.writeable = False
    x = cistern.from_dlpack(source)
    assert not np.from_dlpack(x).flags.writeable and memoryview(x).readonly
    with pytest.raises(ValueError, match="read-only"):
        x.fill(0)


@pytest.mark.parametrize(
    "source", [np.eye(3).T, np.arange(6)[::2], torch.ones(2, dtype=torch.bfloat16)]
)
def test_what_an_array_cannot_describe_is_refused(source):
    with pytest.raises(BufferError):
        cistern.from_dlpack(source)


@pytest.mark.parametrize("shape", [(), (0, 3)])
def test_scalars_and_empty_arrays_travel(shape):
    x = cistern.full(shape, 1, "int32", kind="pinned")
    assert cistern.from_dlpack(np.from_dlpack(x)).shape == np.asarray(x).shape == shape


def test_the_usm_interface_names_the_memory_and_its_queue(q, sycl):
    x = cistern.empty((2, 3), "float32", q)
    found = x.__sycl_usm_array_interface__
    assert (found["data"][0], found["shape"], found["typestr"]) == (x.address, (2, 3), "<f4")
    assert found["version"] == 1 and "SyclQueueRef" in repr(found["syclobj"]._get_capsule())
    assert hasattr(x, "__cuda_array_interface__") == (q.device.backend == "cuda")


def test_a_queue_over_a_stream_keeps_the_streams_owner(q):
    adopted = cistern.Queue.from_stream(q.stream, q.device, owner=q)
    del q
    assert cistern.full(3, 4, queue=adopted).to_numpy().tolist() == [4] * 3


def test_pytorchs_xpu_hooks_with_their_exact_signatures(q, sycl):
    hooks = ctypes.CDLL(cistern._core.__file__)
    allocate, free = hooks.cistern_torch_xpu_allocate, hooks.cistern_torch_xpu_free
    allocate.argtypes = [ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p]
    allocate.restype = ctypes.c_void_p
    free.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_void_p]
    free.restype = None

    free(allocate(0, 0, q.sycl_queue), 0, 0, q.sycl_queue)
    before = cistern.statistics(q).live_bytes
    block = allocate(4096, 0, q.sycl_queue)
    assert cistern.statistics(q).live_bytes == before + 4096
    free(block, 4096, 0, q.sycl_queue)
    assert cistern.statistics(q).live_bytes == before


@pytest.mark.parametrize(
    "shaped", ["", "cistern.configure(check=True)", "cistern.set_spill_limit(0)"]
)
def test_a_framework_gets_virtual_backing_unless_the_program_has_shaped_the_pool(python, shaped):
    printed = python(f"""
        import ctypes, json
        from cistern import _frameworks
        q = cistern.Queue()
        {shaped}
        _frameworks.prepare(json, None, on_cuda=False)
        hooks = ctypes.CDLL(cistern._core.__file__)
        if q.device.runtime == "sycl":
            hooks.cistern_torch_xpu_allocate(ctypes.c_size_t(0), 0, ctypes.c_void_p(q.sycl_queue))
        else:
            hooks.cistern_torch_cuda_allocate(ctypes.c_size_t(0), 0, None)
        try:
            cistern.suspend()
        except cistern.Unsupported:
            print("slabs")
    """)
    assert ("slabs" in printed) == bool(shaped)


@pytest.mark.skipif(cistern.Device().backend == "cuda", reason="the driver is here")
def test_a_missing_cuda_driver_is_named():
    import cistern.torch

    with pytest.raises(cistern.DeviceNotFound, match="NVIDIA's driver"):
        cistern.torch.install("cuda")
