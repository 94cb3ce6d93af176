"""What works on PyTorch's own allocator works on the plug-in. Each script has a process of its own."""

from importlib.util import find_spec

import cistern
import pytest
import torch

pytestmark = pytest.mark.skipif(
    cistern.Device().backend != "cuda" or not torch.version.cuda,
    reason="these need an NVIDIA GPU, and PyTorch for CUDA",
)

PRELUDE = """
        import gc, pytest, torch, cistern.torch
        cistern.torch.install()
        M = 1 << 20

        def empty(size):
            return torch.empty(size, dtype=torch.uint8, device="cuda")
"""


@pytest.fixture
def script(python):
    return lambda text: python(PRELUDE + text)


def test_the_statistics_are_true(script):
    script("""
        x, y = empty(100 * M), empty(1024)
        del x
        assert torch.cuda.memory_allocated() == 1024
        assert torch.cuda.max_memory_allocated() == 100 * M + 1024
        assert torch.cuda.memory_reserved() == cistern.statistics().reserved_bytes > 100 * M
        torch.cuda.empty_cache()
        assert torch.cuda.memory_reserved() < 100 * M < torch.cuda.max_memory_reserved()
        torch.cuda.reset_peak_memory_stats()
        assert torch.cuda.max_memory_allocated() == 1024
        assert torch.cuda.memory_stats()["allocation.small_pool.current"] == 1
        assert "1024 B" in torch.cuda.memory_summary()
        assert torch.accelerator.memory_allocated() == 1024
    """)


def test_a_snapshot_has_the_blocks_and_their_history(script):
    script("""
        from torch.cuda import _memory_viz

        torch.cuda.memory._record_memory_history(stacks="python")

        def culprit():
            return empty(30 * M)

        kept = [culprit() for _ in range(12)][::2]
        kept.append(empty(100 * M))
        torch.cuda.empty_cache()
        snapshot = torch.cuda.memory._snapshot()
        blocks = [b for segment in snapshot["segments"] for b in segment["blocks"]]
        live = [b for b in blocks if b["state"] == "active_allocated"]
        assert {b["address"] for b in live} == {tensor.data_ptr() for tensor in kept}
        assert sum(b["frames"][1]["name"] == "culprit" for b in live) == 6
        assert sum(b["size"] for b in blocks) == torch.cuda.memory_reserved()

        sign = {"segment_map": 1, "segment_unmap": -1}
        events = snapshot["device_traces"][0]
        mapped = sum(sign.get(e["action"], 0) * e["size"] for e in events)
        assert mapped == torch.cuda.memory_reserved()
        assert [e["action"] for e in events].count("free_completed") == 6
        assert "total_allocated" in _memory_viz.segsum(snapshot)
    """)


def test_the_profiler_sees_memory(script):
    script("""
        with torch.profiler.profile(profile_memory=True) as profile:
            x = empty(8 * M)
        assert max(e.device_memory_usage for e in profile.key_averages()) == 8 * M
    """)


def test_a_fraction_is_the_budget_and_observers_hear_of_a_shortage(script):
    script("""
        total = torch.cuda.mem_get_info()[1]
        torch.cuda.set_per_process_memory_fraction(256 * M / total)
        assert torch.cuda.get_per_process_memory_fraction() == pytest.approx(256 * M / total)
        heard = []
        torch._C._cuda_attach_out_of_memory_observer(lambda device, size, *_: heard.append(size))
        x = empty(200 * M)
        for size in (100 * M, 1 << 61):
            with pytest.raises(torch.OutOfMemoryError, match="CUDA out of memory. Tried to"):
                empty(size)
        assert heard == [100 * M, 1 << 61] and torch.cuda.memory_stats()["num_ooms"] == 2
    """)


def test_a_graph_counts_against_the_budget_and_replays_after_a_sleep(script):
    script("""
        cistern.set_budget(512 * M)
        x = torch.ones(150 * M, dtype=torch.uint8).cuda()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = x.clone().clone()
        assert cistern.statistics().live_bytes >= 450 * M
        with pytest.raises(torch.OutOfMemoryError):
            empty(100 * M)

        cistern.suspend()
        assert cistern.statistics().reserved_bytes == 0
        cistern.resume()
        x.copy_(torch.full((150 * M,), 3, dtype=torch.uint8))
        graph.replay()
        assert y.cpu().eq(3).all()

        del graph, y
        assert torch.cuda.memory_allocated() < 151 * M
        empty(300 * M)
    """)


def test_a_memory_pool_keeps_its_tensors_apart(script):
    script("""
        pool = torch.cuda.MemPool()
        with torch.cuda.use_mem_pool(pool):
            x = empty(30 * M)
        x.record_stream(torch.cuda.Stream())
        assert [s["address"] for s in pool.snapshot()] == [x.data_ptr()]
        assert pool.use_count() == 1 and torch.cuda.memory_allocated() == 30 * M
        del x, pool
        torch.cuda.empty_cache()
        assert cistern.statistics().reserved_bytes == torch.cuda.memory_reserved() == 0
    """)


@pytest.mark.parametrize("is_offered", [False, True])
def test_a_memory_pool_serves_a_shortage_if_it_is_offered(script, is_offered):
    script(f"""
        cistern.set_budget(256 * M)
        pool = torch.cuda.MemPool(use_on_oom={is_offered})
        with torch.cuda.use_mem_pool(pool):
            address = empty(200 * M).data_ptr()
        if {is_offered}:
            x = empty(150 * M)
            assert x.data_ptr() == address and torch.cuda.memory_allocated() == 150 * M
        with pytest.raises(torch.OutOfMemoryError):
            empty(100 * M)
        assert pool.use_count() == 1
    """)


def test_tags_sleep_and_wake_apart(script):
    script("""
        def on_host():
            return cistern.statistics(kind="host").reserved_bytes

        values = torch.arange(16 * M, dtype=torch.int32)
        other = values.cuda()
        with cistern.torch.tag("weights"):
            weights = values.cuda()
        with cistern.torch.tag("cache"):
            cache = empty(400 * M)
        awake = cistern.statistics().reserved_bytes

        cistern.suspend(tags=["weights"], discard=["cache"])
        assert cistern.statistics().reserved_bytes <= awake - 464 * M
        assert 64 * M <= on_host() < 100 * M and torch.equal(other.cpu(), values)
        cistern.resume(tags="weights")
        assert on_host() == 0 and torch.equal(weights.cpu(), values)
        cistern.resume()
        assert torch.equal(cache[: 64 * M].view(torch.int32).copy_(weights).cpu(), values)

        cistern.suspend()
        cistern.resume(keep_host_copy=True)
        assert on_host() >= 528 * M and torch.equal(weights.cpu(), values)
        with pytest.raises(ValueError, match="under the tag 'wieghts'"):
            cistern.suspend(tags="wieghts")
    """)


@pytest.mark.parametrize("non_blocking", [False, True])
def test_large_copies_keep_the_order_of_their_stream(script, non_blocking):
    script(f"""
        source = torch.arange(32 * M, dtype=torch.int32)
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                x = torch.empty_like(source, device="cuda")
                torch.cuda._sleep(100_000_000)
                x.zero_()
                x.copy_(own := source.clone(), non_blocking={non_blocking})
                own.zero_()
                torch.cuda._sleep(100_000_000)
                back = x.clone().to("cpu", non_blocking={non_blocking})
                torch.cuda.current_stream().synchronize()
                assert torch.equal(back, source)
            square = source[: 4 * M].view(2048, 2048)
            assert torch.equal(square.T.cuda().cpu(), square.T)
            assert torch.equal(square.to("cuda", torch.int64).cpu(), square.long())
    """)


@pytest.mark.parametrize("backing", ["virtual", "slabs"])
def test_a_tensor_is_shared_with_a_process_that_installs_nothing(python, backing):
    assert "cistern:" not in python(f"""
        import torch, torch.multiprocessing as mp

        def add_one(tensors, done):
            for tensor in tensors.get():
                tensor += 1
            torch.cuda.synchronize()
            done.put(True)

        if __name__ == "__main__":
            import cistern.torch
            cistern.torch.install(backing="{backing}")
            sizes = 5, 1000, 3 << 20, 100 << 20
            shared = [torch.arange(size, device="cuda")[2:] for size in sizes]
            context = mp.get_context("spawn")
            tensors, done = context.Queue(), context.Queue()
            child = context.Process(target=add_one, args=(tensors, done))
            child.start()
            tensors.put(shared)
            assert done.get(timeout=60)
            child.join()
            for size, tensor in zip(sizes, shared):
                assert torch.equal(tensor, torch.arange(3, size + 1, device="cuda"))
    """)


def test_cudnn_may_search_for_its_fastest_algorithm(script):
    script("""
        torch.backends.cudnn.benchmark, torch.backends.cudnn.allow_tf32 = True, False
        layer, images = torch.nn.Conv2d(16, 32, 3), torch.randn(8, 16, 64, 64)
        expected = layer(images)
        assert torch.allclose(layer.cuda()(images.cuda()).cpu(), expected, atol=1e-3)
    """)


def test_a_compiled_model_trains_in_graphs(script):
    script("""
        model = torch.nn.Sequential(torch.nn.Linear(64, 64), torch.nn.ReLU()).cuda()
        compiled = torch.compile(model, mode="reduce-overhead")
        for _ in range(5):
            batch = torch.randn(32, 64, device="cuda")
            gradients = [torch.autograd.grad(m(batch).sum(), model[0].weight)[0].clone()
                         for m in (model, compiled)]
            assert torch.allclose(*gradients, atol=1e-3)
        assert any(s["segment_pool_id"] != (0, 0) for s in torch.cuda.memory_snapshot())
    """)


def test_fsdp_trains_as_the_plain_model_does(script):
    script("""
        import copy, torch.distributed as dist
        from torch.distributed.fsdp import FullyShardedDataParallel

        dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
        plain = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(4))).cuda()
        sharded = FullyShardedDataParallel(copy.deepcopy(plain))
        batch, losses = torch.randn(256, 1024, device="cuda"), []
        for model in (plain, sharded):
            optimiser = torch.optim.SGD(model.parameters(), 0.1)
            for _ in range(5):
                optimiser.zero_grad()
                (loss := model(batch).square().mean()).backward()
                optimiser.step()
            losses.append(loss.item())
        assert losses[0] == pytest.approx(losses[1], rel=1e-4)
        dist.destroy_process_group()
    """)


@pytest.mark.skipif(not find_spec("transformers"), reason="this needs transformers")
def test_a_model_is_loaded_straight_to_the_device(script, tmp_path):
    script(f"""
        from transformers import GPT2Config, GPT2Model

        saved = GPT2Model(GPT2Config(n_layer=1, vocab_size=1000))
        saved.save_pretrained("{tmp_path}")
        loaded = GPT2Model.from_pretrained("{tmp_path}", device_map="cuda")
        assert loaded.wte.weight.is_cuda and torch.equal(loaded.wte.weight.cpu(), saved.wte.weight)
    """)


def test_without_a_compiler_nothing_is_changed(python, tmp_path):
    python(f"""
        import os, pytest, torch, cistern.torch
        os.environ.update(CXX="no-such-compiler", TORCH_EXTENSIONS_DIR="{tmp_path}")
        with pytest.raises(cistern.Unsupported, match="no-such-compiler was not found"):
            cistern.torch.install()
        assert torch.ones(3).cuda().cpu().sum() == 3
        assert torch.cuda.get_allocator_backend() == "native"
    """)
