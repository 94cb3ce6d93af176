"""PyTorch, CuPy and Numba on one pool. Each script needs a process in which CUDA is still unused."""

from importlib.util import find_spec

import cistern
import pytest

pytestmark = pytest.mark.skipif(
    cistern.Device().backend != "cuda" or not all(map(find_spec, ["torch", "cupy", "numba"])),
    reason="these need an NVIDIA GPU, PyTorch, CuPy and Numba",
)

PRELUDE = """
        import pytest, torch, cistern.torch
        cistern.torch.install()
        LONG = 400_000_000  # cycles
"""


def test_pytorchs_streams_cache_and_errors(python):
    python(
        PRELUDE
        + """
        side = torch.cuda.Stream()
        x, seen = torch.ones(1 << 22, device="cuda"), torch.zeros(1 << 22, device="cuda")
        seen.copy_(x), torch.full_like(x, 7), torch.cuda._sleep(1), torch.cuda.synchronize()
        with torch.cuda.stream(side):
            torch.cuda._sleep(LONG)
            seen.copy_(x)
        x.record_stream(side)
        del x
        later = [torch.full((1 << 22,), 7.0, device="cuda") for _ in range(8)]
        torch.cuda.synchronize()
        assert seen.max().item() == 1

        del later
        reserved = cistern.statistics().reserved_bytes
        torch.cuda.empty_cache()
        assert cistern.statistics().reserved_bytes < reserved
        with pytest.raises(torch.OutOfMemoryError, match="CUDA out of memory. Tried to.*asked for"):
            torch.empty(1 << 40, device="cuda")
    """
    )


def test_an_external_stream_may_be_destroyed_once_its_tensors_are_gone(python):
    assert not python(
        PRELUDE
        + """
        import cupy
        seen = torch.zeros(1 << 22, device="cuda")
        for wrap in (torch.cuda.ExternalStream, torch.cuda.get_stream_from_external):
            native = cupy.cuda.runtime.streamCreateWithFlags(1)  # non-blocking
            side, x = wrap(native), torch.ones(1 << 22, device="cuda")
            torch.cuda.synchronize()
            with torch.cuda.stream(side):
                torch.cuda._sleep(LONG)
                seen.copy_(x + 1)
            x.record_stream(side)
            del x, side
            cupy.cuda.runtime.streamDestroy(native)
            later = [torch.full((1 << 22,), 7.0, device="cuda") for _ in range(8)]
            del later
            cistern.trim()
            assert seen.max().item() == 2
    """
    )


def test_dlpack_orders_streams_both_ways(python):
    python(
        PRELUDE
        + """
        import cupy
        for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
            with torch.cuda.stream(stream):
                x = cistern.full(1 << 20, 1, "i4")
                tensor = torch.from_dlpack(x)
                tensor += 1
                torch.cuda._sleep(LONG)
                tensor += 1
                assert x.to_numpy().min() == 3
                torch.cuda._sleep(LONG)
                made = tensor * 2
                del tensor, x
                cistern.full(1 << 20, -1, "i4")
                assert cistern.from_dlpack(made).to_numpy().min() == 6
        assert cupy.asarray(cistern.full(100, 2.0)).sum() == 200
    """
    )


def test_pytorch_and_cupy_take_turns_with_most_of_one_budget(python):
    python(
        PRELUDE
        + """
        import cupy, cistern.cupy
        cistern.cupy.install()
        cistern.set_budget("4GiB")
        size = int(0.6 * (4 << 30))
        for turn in range(40):
            assert torch.full((size,), turn, dtype=torch.uint8, device="cuda")[-1].item() == turn
            with cupy.cuda.Stream(non_blocking=True):
                assert cupy.full(size, turn + 1, "u1")[-1].item() == turn + 1
        assert size <= cistern.statistics().peak_reserved_bytes <= 4 << 30
    """
    )


def test_cupy_works_on_the_per_thread_stream_and_in_a_capture(python):
    python("""
        import cupy, cistern.cupy
        cistern.cupy.install()
        with cupy.cuda.Stream.ptds:
            assert cupy.ones(1000).sum() == 1000
        with cupy.cuda.Stream(non_blocking=True) as stream:
            x = cupy.ones(1 << 20, "f4") + 1
            stream.begin_capture()
            y = x
            for _ in range(100):
                y = y + 1
            graph = stream.end_capture()
            assert cistern.statistics().peak_live_bytes < 10 * x.nbytes
            later = [cupy.full_like(x, 7) for _ in range(8)]
            x.fill(5)
            graph.launch()
            assert y.min() == y.max() == 105 and all(z.min() == z.max() == 7 for z in later)
    """)


def test_cupy_collects_garbage_before_it_runs_out(python):
    python("""
        import cupy, pytest, cistern.cupy
        cistern.cupy.install()
        cistern.set_budget("256MiB")
        for _ in range(100):
            cycle = [cupy.empty(32 << 20, "u1")]
            cycle.append(cycle)
        assert cistern.statistics().allocations >= 100
        with pytest.raises(cupy.cuda.memory.OutOfMemoryError, match="budget 256"):
            cupy.empty(1 << 30, "u1")
    """)


def test_numba_allocates_from_the_pool(python):
    python("""
        import gc, numpy as np, cistern.numba
        from numba import cuda
        cistern.numba.install()

        @cuda.jit
        def double(values):
            values[cuda.grid(1)] *= 2

        x = cuda.to_device(np.ones(1 << 16))
        double[256, 256](x)
        assert cistern.statistics().live_bytes >= x.nbytes and x.copy_to_host().min() == 2
        del x
        gc.collect()  # compiling the kernel left it in a reference cycle
        assert cistern.statistics().live_bytes == 0
    """)


def test_a_model_wakes_the_same_after_another_process_has_used_the_card(python):
    python(
        PRELUDE
        + """
        import subprocess, sys
        model = torch.nn.Sequential(*(torch.nn.Linear(4096, 4096, device="cuda") for _ in range(16)))
        batch = torch.randn(64, 4096, device="cuda")
        before = model(batch).cpu()
        counts = torch.zeros(1 << 20, device="cuda")
        (counts + 1).add_(1), torch.cuda._sleep(1), torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):  # which the pool has never met
            torch.cuda._sleep(LONG)
            counts.add_(1)
        free = torch.cuda.mem_get_info()[0]
        cistern.suspend()
        assert torch.cuda.mem_get_info()[0] - free >= 1 << 30
        with pytest.raises(RuntimeError, match="suspended"):
            model(batch)
        other = "import cistern; cistern.full(4 << 30, 1, 'u1')[-1].to_numpy()"
        subprocess.run([sys.executable, "-c", other], check=True)
        cistern.resume()
        assert torch.equal(model(batch).cpu(), before) and counts.min() == 1
    """
    )


def test_nccl_reduces_a_block_of_virtual_memory(python):
    python(
        PRELUDE
        + """
        import torch.distributed as dist
        dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
        x = torch.arange(1 << 25, device="cuda")
        gathered = torch.empty_like(x)
        dist.all_reduce(x)
        dist.all_gather_into_tensor(gathered, x)
        assert torch.equal(gathered, torch.arange(1 << 25, device="cuda"))
        dist.destroy_process_group()
    """
    )
