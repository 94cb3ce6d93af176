"""Whole PyTorch runs on Cistern, beside PyTorch's own allocator in both of its modes.

Usage: ./dev python tools/bench/pytorch.py [ROUNDS]

Each run has a new process, and is timed from its first allocation to its last result.
"""

import multiprocessing
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import nn

MODES = ("native", "expandable", "cistern")


def train(model: Any, losses: Iterator[Any]) -> list[float]:
    optimiser = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    results = []
    for loss in losses:
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        results.append(loss.item())
    return results


def transformer(sizes: np.random.Generator) -> list[float]:
    """A language model of GPT-2's shape, on batches of varying size and length."""
    layer = nn.TransformerEncoderLayer(768, 12, 3072, dropout=0.0, batch_first=True)
    encoder = nn.TransformerEncoder(layer, 12, enable_nested_tensor=False)
    model = nn.Sequential(nn.Embedding(50257, 768), encoder, nn.Linear(768, 50257))

    def loss() -> Any:
        tokens = torch.randint(50257, (int(sizes.integers(2, 12)), int(sizes.integers(64, 768))))
        return nn.functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten())

    return train(model, (loss() for _ in range(40)))


def graph_network(sizes: np.random.Generator) -> list[float]:
    """Message passing on sampled graphs, each of another size, with eight neighbours to a node."""
    layers = nn.ModuleList(nn.Linear(512, 256) for _ in range(4))

    def loss() -> Any:
        nodes = int(sizes.integers(10_000, 120_000))
        state, neighbours = torch.randn(nodes, 256), torch.randint(nodes, (nodes, 8))
        for layer in layers:
            state = layer(torch.cat([state, state[neighbours].mean(1)], 1)).relu()
        return (state - 1).square().mean()

    return train(layers, (loss() for _ in range(80)))


@torch.no_grad()  # type: ignore[untyped-decorator]
def decoding(sizes: np.random.Generator) -> list[float]:
    """Greedy decoding, whose cache of keys and values grows by concatenation."""
    embed = nn.Embedding(32000, 2048)
    layers = [(nn.Linear(2048, 3 * 2048), nn.Linear(2048, 2048)) for _ in range(12)]
    results = []
    for _ in range(3):
        tokens = torch.randint(32000, (int(sizes.integers(8, 24)), int(sizes.integers(128, 512))))
        cache: list[Any] = [None] * len(layers)
        for _ in range(150):
            state = embed(tokens)
            for i, (split, merge) in enumerate(layers):
                parts = split(nn.functional.layer_norm(state, (2048,)))
                query, *new = parts.unflatten(2, (3, 16, 128)).permute(2, 0, 3, 1, 4)
                cache[i] = (
                    [torch.cat(pair, 2) for pair in zip(cache[i], new, strict=True)]
                    if cache[i]
                    else new
                )
                attended = nn.functional.scaled_dot_product_attention(query, *cache[i])
                state = state + merge(attended.transpose(1, 2).flatten(2))
            tokens = (state[:, -1:] @ embed.weight.T).argmax(2)
        results.append(state.sum().item())
    return results


type Workload = Callable[[np.random.Generator], list[float]]


def run(workload: Workload, mode: str) -> tuple[float, float, list[float]]:
    """Seconds, peak reserved over peak live, and the results."""
    if mode == "expandable":
        torch._C._accelerator_setAllocatorSettings("expandable_segments:True")
    if mode == "cistern":
        import cistern.torch

        cistern.torch.install()
    torch.cuda.synchronize()  # makes the context
    torch.set_default_device("cuda")
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(1)

    start = time.perf_counter()
    results = workload(np.random.default_rng(1))
    seconds = time.perf_counter() - start
    if mode == "cistern":
        pool = cistern.statistics()
        return seconds, pool.peak_reserved_bytes / pool.peak_live_bytes, results
    own = torch.cuda.memory_stats()
    return seconds, own["reserved_bytes.all.peak"] / own["requested_bytes.all.peak"], results


def upload_speedup() -> float:
    import cistern

    data = np.ones(256 << 20, np.uint8)
    ways: tuple[Callable[[], Any], ...] = (
        lambda: cistern.to_device(data),
        lambda: torch.from_numpy(data).cuda(),
    )
    times: tuple[list[float], ...] = ([], [])
    for _ in range(11):
        for way, taken in zip(ways, times, strict=True):
            start = time.perf_counter()
            way()
            torch.cuda.synchronize()
            taken.append(time.perf_counter() - start)
    return statistics.median(times[1]) / statistics.median(times[0])


def in_new_process[T](function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(function, *arguments).result()


def main(rounds: int) -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # for the same results in every run
    torch.optim.AdamW([torch.zeros(1)])  # its first use imports for seconds
    for workload in (transformer, graph_network, decoding):
        in_new_process(run, workload, "native")  # reads the libraries from disk
        runs = [[in_new_process(run, workload, mode) for mode in MODES] for _ in range(rounds)]
        seconds = [statistics.median(r[i][0] for r in runs) for i in range(len(MODES))]
        for mode, taken, (_, footprint, results) in zip(MODES, seconds, runs[0], strict=True):
            same = "the same" if results == runs[0][0][2] else "OTHER"
            print(
                f"{workload.__name__:14}{mode:11}{taken:6.2f} s, {taken / min(seconds[:2]):.3f} of "
                f"PyTorch's faster mode; footprint {footprint:.3f}; {same} results",
                flush=True,
            )
    print(f"to_device of 256 MiB: {in_new_process(upload_speedup):.1f} times Tensor.cuda()'s speed")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
