"""Several Intel GPUs, where Python's frameworks share one context of them all."""

import cistern
import pytest

pytestmark = pytest.mark.skipif(
    cistern.Device().backend != "level_zero" or len(cistern.devices()) < 2,
    reason="these need several Intel GPUs",
)


def test_an_array_on_any_card_goes_through_dlpack_and_back():
    last = cistern.devices()[-1].default_queue
    x = cistern.full(1000, 7, "i4", queue=last)
    back = cistern.from_dlpack(x)
    assert back.address == x.address and back.queue.device == last.device
    assert back.to_numpy().tolist() == [7] * 1000


def test_an_array_in_a_context_of_its_own_is_not_exported(python, monkeypatch):
    monkeypatch.setenv("CISTERN_CONTEXT", "own")
    printed = python("cistern.full(3, 7).__dlpack__()", status=1)
    assert "BufferError: DLPack needs SYCL's default context" in printed
