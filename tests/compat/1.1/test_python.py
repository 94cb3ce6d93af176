"""Uses every Python name that release 1.1 added. Never edit this file."""

import contextlib

import cistern
import numpy as np


def test_devices_and_queues():
    d = cistern.Device(resource=cistern.devices()[0].resource)
    assert d.name and d.type and d.backend and d.total_bytes > (d.free_bytes or 0)
    assert d.has_virtual_memory in (True, False) and cistern.__version__
    q = cistern.Queue(device=d)
    q.wait_for(other=d.default_queue)
    q.wait()
    with contextlib.suppress(cistern.Unsupported):
        cistern.Queue.from_stream(stream=q.stream, device=q.device, owner=q).wait()
    assert q.sycl_queue
    cistern.GraphMemory(queue=q).add(queue=q)
    for error in (
        "InvalidArgument",
        "OutOfRange",
        "OutOfMemory",
        "DeviceNotFound",
        "PoolSuspended",
    ):
        assert issubclass(getattr(cistern, error), cistern.Error)


def test_arrays(tmp_path):
    q = cistern.Queue("auto")
    with cistern.record(path=tmp_path / "run.csv"):
        x = cistern.to_device(data=np.arange(6), queue=q, kind="device", label="x")
    y = cistern.empty(shape=(2, 3), dtype="int64", queue=q, kind="pinned", label="y")
    y.copy_from(source=x.copy().reshape(shape=(2, 3)))
    y[0] = cistern.full(shape=3, value=9, dtype="int64", queue=q, kind="shared", label="z")
    y[1, 2:].fill(value=0)
    assert cistern.from_dlpack(source=y, queue=q).to_numpy().tolist() == [[9, 9, 9], [3, 4, 0]]
    assert isinstance(y, cistern.Array) and y.address and y.queue == q and y.dtype == np.int64
    assert (y.shape, y.ndim, y.size, y.nbytes, len(y), y.kind) == ((2, 3), 2, 6, 48, 2, "pinned")
    page = cistern.report(trace=tmp_path / "run.csv", output=tmp_path / "run.html")
    assert isinstance(page, cistern.Report) and page.html


def test_pools():
    q = cistern.Queue()
    cistern.configure(queue=q, backing="slabs", check=False)
    cistern.set_budget(limit=None, queue=q)
    cistern.set_spill_limit(limit=None, queue=q)
    tile = cistern.SpillableArray(shape=4, dtype="f4", queue=q, label="tile")
    tile.prefetch(queue=q)
    held = tile.hold(queue=q, read_only=False)
    held.discard_on_suspend()
    with contextlib.suppress(cistern.Unsupported):
        cistern.suspend(queue=q)
    cistern.resume(queue=q)
    with contextlib.suppress(cistern.Unsupported, ValueError), cistern.Export(array=held) as export:
        cistern.open_handle(handle=export.handle, shape=4, dtype="f4", queue=q)
    cistern.trim(queue=q, kind="device", keep=0)

    s = cistern.statistics(queue=q, kind="device")
    assert isinstance(s, cistern.Statistics) and not tile.is_spilled and not cistern.check_memory()
    assert s.live_bytes == s.peak_live_bytes == 16 and s.live_blocks == s.allocations == 1
    assert s.largest_free_bytes + s.pending_bytes < s.reserved_bytes <= s.peak_reserved_bytes
    assert s.driver_calls > s.spills + s.spilled_bytes + s.spill_host_bytes
    assert s.bytes_copied_out == s.bytes_copied_in == 0
