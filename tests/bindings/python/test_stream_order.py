"""What the XPU plug-in calls, and exports off CUDA, with queues of this device in place of its streams."""

import cistern
import pytest

pytestmark = pytest.mark.skipif(
    cistern.Device().backend == "cuda", reason="test_cuda.py covers the streams of CUDA"
)

PRELUDE = """
        import ctypes, itertools, types, numpy as np, torch, cistern.torch
        from cistern import _core

        def stream_of(queue):
            return types.SimpleNamespace(sycl_queue=queue.sycl_queue)

        main, pooled, external = cistern.Queue(), cistern.Queue(), cistern.Queue()
        pools = {-1: itertools.cycle([cistern.Queue(), pooled]), 0: itertools.repeat(main)}
        torch.xpu = types.SimpleNamespace(
            is_initialized=lambda: True,
            device_count=lambda: 1,
            Stream=lambda device, priority: stream_of(next(pools[min(priority, 0)])),
            get_stream_from_external=stream_of,
        )

        SIZE = 1 << 16
        ballast = cistern.full(64 << 20, 0, "u1", main)

        def write_late(queue, address):
            for _ in range(20):
                _core.fill(queue, ballast.address, ballast.nbytes, b"x")
            _core.fill(queue, address, SIZE, b"\\1")

        # A fill of the block itself would declare the queue, as PyTorch's kernels do not.
        flag = cistern.full(SIZE, 0, "u1", main, kind="pinned")

        def late_work_is_done():
            return ctypes.string_at(flag.address, 1) == b"\\1"
"""


def test_a_tensor_is_not_reused_while_a_recorded_stream_may_use_it(python):
    python(
        PRELUDE
        + """
        from plugin_calls import allocate, call

        block = allocate(main, SIZE)
        call("record_use", external, block)
        write_late(external, flag.address)
        call("deallocate", main, block)
        later = [allocate(main, SIZE) for _ in range(4)]
        main.wait()
        assert all(abs(address - block) >= SIZE for address in later) or late_work_is_done()
    """
    )


@pytest.mark.parametrize(
    ("kind", "export"),
    [
        ("device", "x.__dlpack__()"),
        ("device", "x.__sycl_usm_array_interface__"),
        ("pinned", "torch.from_dlpack(x)"),
        ("pinned", "np.asarray(x)"),
    ],
)
def test_the_free_of_an_export_waits_for_every_stream(python, kind, export):
    python(
        PRELUDE
        + f"""
        x = cistern.empty(SIZE, "u1", main, kind="{kind}")
        {export}
        write_late(pooled, flag.address)
        del x
        assert late_work_is_done()
    """
    )


def test_an_import_follows_the_stream_that_makes_it(python):
    python(
        PRELUDE
        + """
        x = cistern.full(SIZE, 0, "u1", main)
        torch.xpu.is_initialized = lambda: False  # so that only the import can meet the streams
        capsule = x.__dlpack__()
        torch.xpu.is_initialized = lambda: True
        producer = types.SimpleNamespace(
            __dlpack__=lambda **_: capsule, __dlpack_device__=x.__dlpack_device__
        )
        write_late(pooled, x.address)
        assert cistern.from_dlpack(producer).to_numpy().min() == 1
    """
    )
