"""Named phases."""

import csv

import cistern
import numpy as np
import pytest


def test_a_scope_keeps_its_figures_after_its_end(q):
    with cistern.scope("upload") as upload:
        cistern.to_device(np.ones(100), q)
        cistern.empty(10, "uint8", q)
    cistern.to_device(np.ones(1000), q)
    s = upload.statistics()
    assert (s.allocations, s.allocated_bytes, s.bytes_copied) == (2, 810, 800)
    assert s.peak_live_bytes == s.live_bytes_at_start + 800
    assert upload.statistics(kind="shared").allocations == 0


def test_a_peak_can_be_reset(q):
    cistern.empty(1000, "uint8", q)
    cistern.reset_peaks(q)
    s = cistern.statistics(q)
    assert s.peak_live_bytes == s.live_bytes


def test_a_decorated_function_ends_its_scope_when_it_raises(tmp_path):
    @cistern.scope("=étape, 1")
    def step():
        raise KeyError

    with cistern.record(tmp_path / "run.csv"):
        for _ in range(2):
            with pytest.raises(KeyError):
                step()
    with open(tmp_path / "run.csv", encoding="utf-8") as trace:
        rows = [(row["Action"], row["Label"]) for row in csv.DictReader(trace)]
    assert rows == [("begin scope", "'=étape, 1"), ("end scope", "'=étape, 1")] * 2


@pytest.mark.parametrize(("name", "error"), [("", ValueError), (3, TypeError)])
def test_a_scope_needs_a_name(name, error):
    with pytest.raises(error, match="name"), cistern.scope(name):
        pass
