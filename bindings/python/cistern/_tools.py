"""Recording, and the `cistern` program that reads traces."""

import html
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from . import _core

type FileName = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent
_PROGRAM = _PACKAGE / (_PACKAGE / "program_path").read_text().strip()


@contextmanager
def record(path: FileName) -> Iterator[None]:
    """Writes the allocations and frees inside the block to a trace, with their Python lines."""
    name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("a file's name cannot hold a null character")
    _core.start_recording(name)
    try:
        yield
    finally:
        _core.stop_recording()


@dataclass(frozen=True)
class Report:
    """A whole page. A notebook shows it inline."""

    html: str = field(repr=False)
    """The page's source."""

    def _repr_html_(self) -> str:
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{html.escape(self.html)}" '
            'style="width: 100%; height: 48rem; border: 0"></iframe>'
        )


def report(trace: FileName, output: FileName | None = None) -> Report:
    """Draws a trace of Cistern, RMM or Umpire, or a snapshot or profile of PyTorch."""
    os.stat(trace)
    with tempfile.TemporaryDirectory() as scratch:
        page = Path(scratch, "report.html") if output is None else Path(output).absolute()
        command: list[FileName] = [_PROGRAM, "report", Path(trace).absolute(), "-o", page]
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode != 0:
            bad_input = done.returncode == 2
            raise (_core.InvalidArgument if bad_input else _core.Error)(done.stderr.strip())
        return Report(page.read_text(encoding="utf-8"))


def main() -> None:
    os.execv(_PROGRAM, ["cistern", *sys.argv[1:]])
