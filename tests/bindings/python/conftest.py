import subprocess
import sys
import textwrap
from pathlib import Path

import cistern
import pytest


@pytest.fixture
def q():
    return cistern.Queue()


@pytest.fixture
def sycl():
    if cistern.Device().runtime != "sycl":
        pytest.skip("this needs a sycl::queue")


@pytest.fixture
def budget():
    cistern.trim()
    yield cistern.set_budget
    cistern.set_budget(None)


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, and gives what it printed."""

    def run(script, status=0):
        path = tmp_path / "script.py"
        prelude = f"import sys, cistern; sys.path.append({str(Path(__file__).parent)!r})\n"
        path.write_text(prelude + textwrap.dedent(script))
        done = subprocess.run(
            [sys.executable, path], capture_output=True, text=True, timeout=120, check=False
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
