"""Starting up, making an array and exchanging one, beside PyTorch and CuPy on an NVIDIA card.

Usage: ./dev python tools/bench/exchange.py
"""

import statistics
import subprocess
import sys
import timeit
from typing import Any

import cistern
import cupy
import numpy as np
import torch

SHAPE = (256, 256)


def seconds_to_first_array(module: str, call: str) -> float:
    script = f"""
import time
start = time.perf_counter()
import {module}
{call}
print(time.perf_counter() - start)"""
    return float(subprocess.check_output([sys.executable, "-c", script]))


def start_up(title: str, calls: dict[str, str]) -> None:
    """Each run has a new process. They take turns, after one that fills the caches on disk."""
    runs = [[seconds_to_first_array(*call) for call in calls.items()] for _ in range(6)][1:]
    ours, theirs = (statistics.median(times) for times in zip(*runs, strict=True))
    print(f"{title:24}{ours:6.3f} s   CuPy {theirs:6.3f} s   ratio {ours / theirs:.2f}")


def compare(title: str, ours: str, peers: list[str], names: dict[str, Any]) -> None:
    """Each statement drops its result, so its time includes the free."""
    timers = [timeit.Timer(statement, globals=names) for statement in [ours, *peers]]
    runs = [[timer.timeit(2000) * 500 for timer in timers] for _ in range(16)][1:]
    mine, *others = (statistics.median(times) for times in zip(*runs, strict=True))
    shown = "   ".join(f"{peer} {time:.2f}" for peer, time in zip(peers, others, strict=True))
    print(f"{title:24}{mine:6.2f} us  ratio {mine / min(others):.2f}   {shown}")


def download() -> None:
    array = cistern.full(256 << 20, 1, "u1")
    used = np.zeros(array.shape, array.dtype)
    ways = (array.to_numpy, lambda: array.to_numpy(out=used))
    runs = [[timeit.timeit(way, number=1) * 1000 for way in ways] for _ in range(6)][1:]
    new, old = (statistics.median(times) for times in zip(*runs, strict=True))
    print(f"{'to_numpy of 256 MiB':24}{new:6.2f} ms  ratio {new / old:.2f}   used memory {old:.2f}")


def main() -> None:
    start_up("first empty array", {"cistern": "cistern.empty(9)", "cupy": "cupy.empty(9)"})
    start_up(
        "first filled array",
        {"cistern": "cistern.full(9, 1.5).to_numpy()", "cupy": "cupy.full(9, 1.5).get()"},
    )
    names = globals() | {
        "ours": cistern.empty(SHAPE, "float32"),
        "tensor": torch.empty(SHAPE, device="cuda"),
        "array": cupy.empty(SHAPE, "float32"),
        "card": torch.device("cuda"),
    }
    compare(
        "empty",
        "cistern.empty(SHAPE, 'float32')",
        ["torch.empty(SHAPE, device=card)", "cupy.empty(SHAPE, cupy.float32)"],
        names,
    )
    for title, module in (("PyTorch", "torch"), ("CuPy", "cupy")):
        peers = [f"{module}.from_dlpack({source})" for source in ("tensor", "array")]
        compare(f"export to {title}", f"{module}.from_dlpack(ours)", peers, names)
    for title, source in (("PyTorch", "tensor"), ("CuPy", "array")):
        peers = [f"{module}.from_dlpack({source})" for module in ("torch", "cupy")]
        compare(f"import from {title}", f"cistern.from_dlpack({source})", peers, names)
    names |= {"pinned": cistern.empty(SHAPE, kind="pinned"), "host": torch.empty(SHAPE)}
    compare("export to NumPy", "np.from_dlpack(pinned)", ["np.from_dlpack(host)"], names)
    download()


if __name__ == "__main__":
    main()
