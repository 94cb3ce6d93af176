"""Compiles the allocator plug-in against the installed PyTorch, once, and keeps it."""

import ctypes
import hashlib
import os
import shlex
import shutil
import tempfile
from pathlib import Path

import torch

from . import _core

Plugin = ctypes.CDLL

_SOURCES = Path(__file__).parent / "torch_plugin"
_C_HEADERS = Path(__file__).parent / "include"


def load(device_type: str) -> Plugin:
    """Raises Unsupported, with what is missing, if the plug-in cannot be built."""
    library = _cached_library(device_type)
    if not library.exists():
        _build(device_type, library)
    return ctypes.CDLL(str(library))


def _cached_library(device_type: str) -> Path:
    """Its name stands for everything that it was made from."""
    made_from = hashlib.sha256(f"{torch.__version__} {torch.__file__} {_core.__file__}".encode())
    made_from.update(torch.version.git_version.encode())
    for source in sorted([*_SOURCES.iterdir(), *_C_HEADERS.glob("cistern/*.h")]):
        made_from.update(source.read_bytes())
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = os.environ.get("TORCH_EXTENSIONS_DIR") or cache / "torch_extensions"
    return Path(folder, f"cistern_{device_type}_{made_from.hexdigest()[:16]}.so")


def _build(device_type: str, library: Path) -> None:
    """Builds in a folder of its own, so that ranks may race, and a build may be interrupted."""
    try:
        from torch.utils import cpp_extension
    except ImportError as missing:
        raise _lacking(f"the Python package {missing.name}") from missing
    if not shutil.which(compiler := cpp_extension.get_cxx_compiler()):
        raise _lacking(f"a C++20 compiler, and {compiler} was not found; install g++, or set CXX")
    if not cpp_extension.is_ninja_available():
        raise _lacking("ninja; pip install ninja")
    headers = _cuda_headers() if device_type == "cuda" else cpp_extension.include_paths("xpu")

    library.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=library.parent) as folder:
        try:
            built = cpp_extension.load(
                library.stem,
                [str(_SOURCES / f"{device_type}.cpp")],
                extra_cflags=["-std=c++20", "-O2", "-fvisibility=hidden"],
                extra_include_paths=[str(_C_HEADERS), *headers],
                extra_ldflags=[f"-lc10_{device_type}", f"-ltorch_{device_type}", _quoted_core()],
                build_directory=folder,
                with_cuda=False,
                is_python_module=False,
            )
        except (RuntimeError, OSError) as failure:
            raise _core.Unsupported(
                f"Cistern's plug-in does not build against PyTorch {torch.__version__}; it is "
                f"written for 2.10 to 2.13. {failure}"
            ) from None
        Path(built).replace(library)


def _quoted_core() -> str:
    """For a shell's command in a ninja file."""
    return shlex.quote(_core.__file__).replace("$", "$$")


def _cuda_headers() -> list[str]:
    """A toolkit has them, and so has Triton, which PyTorch's CUDA wheels bring."""
    from torch.utils.cpp_extension import CUDA_HOME

    packages = Path(torch.__file__).parents[1]
    folders = [packages / "triton/backends/nvidia/include"]
    if CUDA_HOME:
        folders[:0] = [Path(CUDA_HOME, "include"), *Path(CUDA_HOME).glob("targets/*/include")]
    for folder in folders:
        if (folder / "cuda_runtime_api.h").exists() and (folder / "crt").exists():
            return [str(folder)]
    raise _lacking("CUDA's headers; set CUDA_HOME to a toolkit, or pip install triton")


def _lacking(what: str) -> Exception:
    return _core.Unsupported(f"building Cistern's plug-in for PyTorch needs {what}")
