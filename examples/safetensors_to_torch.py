"""Loads a safetensors file into PyTorch with one cistern.read_file, and times that beside load_file.

Usage: python safetensors_to_torch.py [FILE]

Without a file, it makes one. The tensors go to the GPU if PyTorch has one.
"""

import math
import os
import sys
import tempfile
import time
from collections.abc import Callable

import cistern
import safetensors.torch
import torch

TYPES = {
    "BOOL": torch.bool,
    "U8": torch.uint8,
    "I8": torch.int8,
    "U16": torch.uint16,
    "I16": torch.int16,
    "U32": torch.uint32,
    "I32": torch.int32,
    "U64": torch.uint64,
    "I64": torch.int64,
    "F8_E4M3": torch.float8_e4m3fn,
    "F8_E5M2": torch.float8_e5m2,
    "F16": torch.float16,
    "BF16": torch.bfloat16,
    "F32": torch.float32,
    "F64": torch.float64,
    "C64": torch.complex64,
}

type Tensors = dict[str, torch.Tensor]


def load_file(path: str, device: str) -> Tensors:
    """As safetensors.torch.load_file, but the tensors are views of one block."""
    layout = []
    with safetensors.safe_open(path, "pt") as file:
        for name in file.offset_keys():
            entry = file.get_slice(name)
            if entry.get_dtype() not in TYPES:
                raise ValueError(f"{path}: {name} has the unknown type {entry.get_dtype()}")
            dtype, shape = TYPES[entry.get_dtype()], entry.get_shape()
            layout.append((name, dtype, shape, math.prod(shape) * dtype.itemsize))

    # The library has checked that the tensors fill the rest of the file, in that order.
    sizes = [size for *_, size in layout]
    data = torch.empty(sum(sizes), dtype=torch.uint8, device=device)
    cistern.read_file(path, cistern.from_dlpack(data), os.path.getsize(path) - sum(sizes))

    tensors = {}
    for (name, dtype, shape, _), part in zip(layout, data.split(sizes), strict=True):
        aligned = part.clone() if part.storage_offset() % dtype.itemsize else part
        tensors[name] = aligned.view(dtype).reshape(shape)
    return tensors


def compare(path: str, device: str) -> None:
    def timed(load: Callable[[str, str], Tensors]) -> tuple[float, Tensors]:
        start = time.perf_counter()
        tensors = load(path, device)
        if device == "cuda":
            torch.cuda.synchronize()
        return os.path.getsize(path) / (time.perf_counter() - start) / 1e9, tensors

    def as_bytes(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.reshape(-1).view(torch.uint8)

    for attempt in ("first", "second"):
        their_rate, theirs = timed(safetensors.torch.load_file)
        our_rate, ours = timed(load_file)
        print(f"{attempt} load: {our_rate:.1f} GB/s, and safetensors {their_rate:.1f} GB/s")
        for name, expected in theirs.items():
            same_layout = (ours[name].dtype, ours[name].shape) == (expected.dtype, expected.shape)
            if not same_layout or not torch.equal(as_bytes(ours[name]), as_bytes(expected)):
                sys.exit(f"{name} differs")
        del ours, theirs


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    if len(sys.argv) > 1:
        return compare(sys.argv[1], device)
    shape = (4096, 2048) if device == "cuda" else (64, 32)
    model = {
        f"layer.{n}": torch.randn(shape, device=device, dtype=torch.bfloat16) for n in range(128)
    }
    with tempfile.NamedTemporaryFile(suffix=".safetensors") as file:
        safetensors.torch.save_file(model | {"step": torch.tensor(7)}, file.name)
        compare(file.name, device)


if __name__ == "__main__":
    main()
