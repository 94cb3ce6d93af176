"""Whole PyTorch runs on Cistern, beside PyTorch's own allocator in both of its modes.

Usage: ./dev python tools/bench/pytorch.py [ROUNDS]

It also times large copies, and with 0 rounds only those.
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


def experts(sizes: np.random.Generator) -> list[float]:
    """A mixture of experts, each on a stream of its own, among which the tokens fall unevenly."""
    layers = nn.ModuleList(
        nn.Sequential(nn.Linear(1024, 4096), nn.GELU(), nn.Linear(4096, 1024)) for _ in range(8)
    )
    streams = [torch.cuda.Stream() for _ in layers]

    def loss() -> Any:
        main, outputs = torch.cuda.current_stream(), []
        counts = sizes.multinomial(int(sizes.integers(20_000, 60_000)), sizes.dirichlet([4] * 8))
        tokens = torch.randn(int(counts.sum()), 1024)
        for expert, stream, share in zip(
            layers, streams, tokens.split(counts.tolist()), strict=True
        ):
            stream.wait_stream(main)
            share.record_stream(stream)
            with torch.cuda.stream(stream):
                outputs.append(expert(share))
        for stream, output in zip(streams, outputs, strict=True):
            main.wait_stream(stream)
            output.record_stream(main)
        return (torch.cat(outputs) - 1).square().mean()

    return train(layers, (loss() for _ in range(60)))


type Workload = Callable[[np.random.Generator], list[float]]


def choose_allocator(mode: str) -> None:
    if mode == "expandable":
        torch._C._accelerator_setAllocatorSettings("expandable_segments:True")
    if mode == "cistern":
        import cistern.torch

        cistern.torch.install()


def run(workload: Workload, mode: str) -> tuple[float, float, list[float]]:
    """Seconds, peak reserved over peak live, and the results."""
    choose_allocator(mode)
    torch.cuda.synchronize()  # makes the context
    torch.set_default_device("cuda")
    torch.use_deterministic_algorithms(True)
    torch.utils.deterministic.fill_uninitialized_memory = False
    torch.set_float32_matmul_precision("high")
    torch.manual_seed(1)

    start = time.perf_counter()
    results = workload(np.random.default_rng(1))
    seconds = time.perf_counter() - start
    own = torch.cuda.memory_stats()
    return seconds, own["reserved_bytes.all.peak"] / own["requested_bytes.all.peak"], results


def time_copies(mode: str) -> dict[str, float]:
    """The median seconds of each copy, from or to pageable memory."""
    choose_allocator(mode)
    on_host = torch.ones(256 << 20, dtype=torch.uint8)
    on_device = on_host.cuda()

    def model() -> Any:
        """49 layers of GPT-2 medium's shape, in memory that has been written."""
        with torch.device("meta"):
            layers = nn.ModuleList(nn.TransformerEncoderLayer(1024, 16, 4096) for _ in range(49))
        for weights in layers.to_empty(device="cpu").parameters():
            weights.data.fill_(1)
        return layers

    def seconds(copy: Callable[[], Any]) -> float:
        start = time.perf_counter()
        _result = copy()
        torch.cuda.synchronize()
        return time.perf_counter() - start

    copies: dict[str, Callable[[], Any]] = {
        ".cuda() of 256 MiB": lambda: on_host.cuda,
        ".cpu() of 256 MiB": lambda: on_device.cpu,
        "model.cuda() of 2.3 GiB": lambda: model().cuda,
    }
    return {
        name: statistics.median(seconds(prepare()) for _ in range(5))
        for name, prepare in copies.items()
    }


def in_new_process[T](function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as process:
        return process.submit(function, *arguments).result()


def main(rounds: int) -> None:
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"  # for the same results in every run
    torch.optim.AdamW([torch.zeros(1)])  # its first use imports for seconds
    *own, ours = (in_new_process(time_copies, mode) for mode in MODES)
    for name, taken in ours.items():
        best = min(times[name] for times in own)
        print(f"{name}: {taken * 1e3:.1f} ms, {best / taken:.1f} times as fast", flush=True)

    for workload in (transformer, graph_network, decoding, experts) if rounds else ():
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


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5)
