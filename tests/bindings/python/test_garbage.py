"""No request fails while memory that only reference cycles hold could make room."""

import pytest

PRELUDE = """
        import ctypes, gc, threading, time, pytest
        gc.disable()  # so that no collection comes by chance
        M, q = 1 << 20, cistern.Queue()
        cistern.set_budget(64 * M)

        def litter(kind="device"):
            cycle = [cistern.empty(40 * M, "u1", q, kind=kind)]
            cycle.append(cycle)
"""


@pytest.mark.parametrize(
    "request_",
    [
        "cistern.empty(40 * M, 'u1')",
        "cistern.SpillableArray(40 * M, 'u1').hold()",
        "cistern.SpillableArray(40 * M, 'u1').prefetch()",
        "plugin_calls.allocate(q, 40 * M)",
    ],
)
def test_a_request_collects_garbage(python, request_):
    python(
        PRELUDE
        + f"""
        import plugin_calls
        for _ in range(5):
            litter()
        {request_}
    """
    )


def test_waking_collects_garbage(python):
    python(
        PRELUDE
        + """
        cistern.configure(backing="virtual")
        x = cistern.full(40 * M, 3, "u1", q)
        cistern.suspend()
        litter("shared")
        cistern.resume()
        assert x[-1].to_numpy() == 3
    """
    )


def test_a_request_outlasts_another_threads_collection(python):
    python(
        PRELUDE
        + """
        class Slow:
            def __del__(self):
                collecting.set()
                time.sleep(0.1)

        collecting, slow = threading.Event(), Slow()
        slow.cycle = slow
        del slow
        litter()
        threading.Thread(target=gc.collect).start()
        collecting.wait()
        litter()
    """
    )


def test_a_true_shortage_is_reported_although_garbage_never_runs_out(python):
    python(
        PRELUDE
        + """
        class Reborn:
            def __init__(self):
                self.cycle, self.more = self, []
                self.more.append(self.more)
            def __del__(self):
                type(self)()

        Reborn()
        litter()
        litter()
        with pytest.raises(cistern.OutOfMemory):
            cistern.empty(100 * M, "u1")
    """
    )
