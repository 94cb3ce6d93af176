"""Threads, exit, fork, check mode, recording and reports."""

import csv
import inspect
import subprocess
import sys
from pathlib import Path

import cistern
import numpy as np
import pytest


def test_other_threads_run_during_a_copy(python):
    python("""
        import numpy as np, sys, threading, time
        data = np.ones(1 << 25)
        x = cistern.empty(data.shape)
        sys.setswitchinterval(1000)  # so that only a call that releases the GIL lets others in
        ticks = []
        def tick():
            while True:
                ticks.append(1)
                time.sleep(1e-4)
        threading.Thread(target=tick, daemon=True).start()
        before = len(ticks)
        x.copy_from(data)
        assert len(ticks) > before
    """)


def test_it_can_be_imported_after_other_cpp_code_has_run():
    script = "import ctypes; ctypes.CDLL('libstdc++.so.6')['__cxa_get_globals'](); import cistern"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_exit_with_live_exports_and_busy_daemon_threads_is_quiet(python):
    assert not python("""
        import atexit, numpy as np, threading, time
        kept = [cistern.full(1000, 1.0), np.from_dlpack(cistern.empty(9, kind="pinned"))]
        kept += [kept, cistern.from_dlpack(np.ones(3)), cistern.SpillableArray(4).hold()]
        def work():
            while True:
                cistern.full(100_000, 2.0, queue=cistern.Queue()).to_numpy()
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        atexit.register(lambda: kept[0].to_numpy())
        time.sleep(0.2)
    """)


def test_a_forked_child_gets_an_error_and_leaves_the_parent_whole(python):
    printed = python("""
        import numpy as np, os, sys, warnings
        warnings.simplefilter("ignore")
        x, borrowed, q = cistern.full(10, 3), cistern.from_dlpack(np.ones(3)), cistern.Queue()
        if os.fork() == 0:
            for call in (x.to_numpy, q.wait, cistern.statistics, lambda: cistern.empty(1, queue=q)):
                try:
                    call()
                except cistern.Unsupported as error:
                    print(error, flush=True)
            del x, borrowed, q
            sys.exit(0)
        assert os.wait()[1] == 0 and x.to_numpy().sum() == 30
    """)
    assert printed.count("forked") == len(printed.splitlines()) == 4


def test_check_mode_names_the_python_line(python):
    printed = python("""
        import ctypes
        cistern.configure(check=True)
        x = cistern.empty(10, "u1", kind="pinned", label="halo")
        ctypes.memset(x.address, 0, 11)
        print(len(cistern.check_memory()), "finding")
    """)
    assert "1 finding" in printed and "'halo'" in printed and "script.py:5" in printed


def test_a_recording_has_its_own_blocks_with_their_lines(tmp_path):
    earlier = cistern.empty(1)
    for name in ("first.csv", "second.csv"):
        with cistern.record(tmp_path / name):
            line = inspect.currentframe().f_lineno + 1
            cistern.to_device(np.ones(100), label="=x,<b>")
            with pytest.raises(ValueError, match="already"), cistern.record(tmp_path / "inner.csv"):
                pass
        cistern.empty(2)
        rows = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        assert [(r["Action"], r["Size"]) for r in rows] == [("allocate", "800"), ("free", "800")]
        assert (rows[0]["Label"], rows[0]["Place"]) == ("'=x,<b>", f"'test_process.py:{line}")
    del earlier

    page = cistern.report(tmp_path / "second.csv", tmp_path / "run.html")
    assert "test_process.py" in page.html == (tmp_path / "run.html").read_text()
    assert page._repr_html_().count("<") == 2


def test_a_report_reads_a_pytorch_snapshot_and_names_bad_input(tmp_path):
    snapshot = Path(__file__).parents[2] / "trace/samples/snapshot.pickle"
    assert "snapshot.pickle" in cistern.report(snapshot).html
    with pytest.raises(FileNotFoundError):
        cistern.report(tmp_path / "absent.csv")
    (tmp_path / "bad.csv").write_text("Action,Pointer,Size\nallocate,0x10,many\n")
    with pytest.raises(ValueError, match="many"):
        cistern.report(tmp_path / "bad.csv")


def test_the_owners_of_streams_are_all_let_go_while_the_main_thread_sleeps(python):
    python("""
        import threading, time, weakref
        class Owner:
            pass
        q, owners = cistern.Queue(), weakref.WeakSet()
        def adopt():
            for _ in range(500):
                owners.add(owner := Owner())
                cistern.Queue.from_stream(q.stream, q.device, owner)
        thread = threading.Thread(target=adopt)
        thread.start()
        thread.join()
        time.sleep(0.01)
        assert len(owners) < 100, len(owners)  # the pools may keep the latest queues a while
    """)
