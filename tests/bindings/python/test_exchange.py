"""DLPack, the buffer protocol and the array interfaces, with real NumPy and PyTorch."""

import gc
import sys

import cistern
import numpy as np
import plugin_calls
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


@pytest.mark.parametrize("source", [np.ones((2, 3, 4)).swapaxes(0, 1), np.arange(6)[::2]])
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


@pytest.mark.skipif(cistern.Device().backend == "level_zero", reason="it gives out no streams")
def test_a_queue_over_a_stream_keeps_the_streams_owner(q):
    adopted = cistern.Queue.from_stream(q.stream, q.device, owner=q)
    del q
    assert cistern.full(3, 4, queue=adopted).to_numpy().tolist() == [4] * 3


def test_the_plugins_blocks_come_from_the_pool(q):
    before = cistern.statistics(q).live_bytes
    block = plugin_calls.allocate(q, 4096)
    assert cistern.statistics(q).live_bytes == before + 4096
    plugin_calls.call("deallocate", q, block)
    assert cistern.statistics(q).live_bytes == before


def test_a_tags_pool_sleeps_alone_and_may_be_discarded(python):
    python("""
        import plugin_calls, pytest
        from cistern import _core
        q, M = cistern.Queue(), 1 << 20

        def tagged(name, size):
            _core.exchange_tag(name)
            block = plugin_calls.allocate(q, size)
            _core.exchange_tag("")
            _core.fill(q, block, size, b"\7")
            return block

        def on_host():
            return cistern.statistics(kind="host").reserved_bytes

        weights, cache, other = tagged("weights", 8 * M), tagged("cache", 64 * M), cistern.full(1, 3)
        awake = cistern.statistics().reserved_bytes
        cistern.suspend(tags="weights", discard=["cache"])
        assert cistern.statistics().reserved_bytes <= awake - 72 * M
        assert 8 * M <= on_host() < 16 * M and other.to_numpy() == 3

        cistern.resume(tags=["weights"])
        seen = cistern.empty(8 * M, "u1", q)
        _core.copy(q, weights, seen.address, 8 * M, True)
        assert seen.to_numpy().min() == 7 and on_host() == 0
        with pytest.raises(cistern.PoolSuspended):
            _core.fill(q, cache, 1, b"x")
        cistern.resume()
        _core.fill(q, cache, 64 * M, b"x")
        with pytest.raises(ValueError, match="under the tag 'wieghts'"):
            cistern.suspend(tags="wieghts")
    """)


@pytest.mark.parametrize(
    "shaped", ["", "cistern.configure(check=True)", "cistern.set_spill_limit(0)"]
)
def test_a_framework_gets_virtual_backing_unless_the_program_has_shaped_the_pool(python, shaped):
    printed = python(f"""
        import json, plugin_calls
        from cistern import _frameworks
        q = cistern.Queue()
        {shaped}
        _frameworks.prepare(json, None, on_cuda=False)
        plugin_calls.allocate(q, 0)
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


def test_a_pytorch_without_the_device_is_refused_and_left_alone():
    import cistern.torch

    with pytest.raises(cistern.Unsupported, match="not built for xpu"):
        cistern.torch.install("xpu")
    with pytest.raises(cistern.Unsupported, match="needs cistern.torch.install"):
        cistern.torch.tag("weights").__enter__()
