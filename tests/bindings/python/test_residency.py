import cistern
import numpy as np
import pytest


@pytest.mark.skipif(not cistern.Device().has_virtual_memory, reason="no virtual memory")
def test_a_pool_sleeps_and_wakes(python):
    python("""
        import numpy as np, pytest
        with pytest.raises(cistern.Unsupported, match="virtual"):
            cistern.suspend()
        cistern.configure(backing="virtual")
        x, cache = cistern.to_device(np.arange(1e6)), cistern.empty(10**6)
        cache.discard_on_suspend()
        cistern.suspend()
        assert cistern.statistics().reserved_bytes == 0
        for use in (x.to_numpy, x.__dlpack__, lambda: x.fill(0), lambda: cistern.empty(1)):
            with pytest.raises(cistern.PoolSuspended):
                use()
        cistern.resume()
        assert np.array_equal(x.to_numpy(), np.arange(1e6))
    """)


@pytest.mark.skipif(not cistern.Device().has_virtual_memory, reason="no virtual memory")
def test_a_pool_that_is_replaced_in_its_sleep_wakes_and_leaves_no_host_copy(python):
    python("""
        cistern.set_budget("1GiB")  # so that the pool maps small pieces on a card of any size
        cistern.configure(backing="virtual")
        x, dropped = cistern.full(5 << 20, 3, "u1"), cistern.empty(40 << 20, "u1")
        cistern.suspend()
        cistern.configure(backing="virtual")
        del dropped
        cistern.set_budget("20MiB")
        cistern.resume()
        assert x.to_numpy()[-1] == 3
        cistern.trim()
        assert cistern.statistics(kind="host").reserved_bytes == 0
    """)


def test_arrays_of_a_replaced_pool_spill_for_shared_memory_and_are_trimmed(python):
    python("""
        cistern.set_budget("128MiB")
        tiles = [cistern.SpillableArray(24 << 20, "u1") for _ in range(5)]
        for number in range(5):
            tiles[number].hold().fill(number)
        pinned = cistern.empty(8 << 20, "u1", kind="pinned")
        cistern.configure()
        cistern.empty(64 << 20, "u1", kind="shared")
        assert [t.hold(read_only=True).to_numpy()[-1] for t in tiles] == list(range(5))
        del tiles, pinned
        for kind in ("device", "pinned"):
            assert cistern.trim(kind=kind) > 0
            assert cistern.statistics(kind=kind).reserved_bytes == 0
    """)


def test_arrays_spill_and_the_trace_says_so(q, budget, tmp_path):
    budget("16MiB")
    with cistern.record(tmp_path / "spills.csv"):
        tiles = [cistern.SpillableArray(1 << 20, "i4", q, label="tile") for _ in range(8)]
        for number, tile in enumerate(tiles):
            tile.hold().fill(number)
    assert tiles[0].is_spilled and cistern.statistics(q).spilled_bytes >= 16 << 20
    tiles[0].prefetch()
    for number, tile in enumerate(tiles):
        assert np.all(tile.hold(read_only=True).to_numpy() == number)
    with pytest.raises(ValueError, match="read-only"):
        tiles[0].hold(read_only=True).fill(0)
    assert '"spills":[{' in cistern.report(tmp_path / "spills.csv").html


def test_two_processes_share_a_block_inside_a_slab(python):
    if cistern.Device().backend not in ("cuda", "level_zero"):
        with pytest.raises(cistern.Unsupported):
            cistern.Export(cistern.empty(1))
        pytest.skip("this backend cannot share memory")
    python("""
        import multiprocessing, numpy as np, pytest

        def other(pipe):
            handle = pipe.recv()
            with pytest.raises(ValueError, match="do not fit"):
                cistern.open_handle(handle, 1000, "i8")
            x = cistern.open_handle(handle, 900, "i8")
            pipe.send(x.to_numpy().tolist())
            pipe.recv()
            with pytest.raises(ValueError, match="stale"):
                cistern.open_handle(handle, 900, "i8")
            pipe.send(x.to_numpy().tolist())

        if __name__ == "__main__":
            ours, theirs = multiprocessing.Pipe()
            child = multiprocessing.get_context("spawn").Process(target=other, args=(theirs,))
            child.start()
            theirs.close()
            before, x = cistern.full(1000, -1), cistern.to_device(np.arange(1000))
            with cistern.Export(x[100:]) as export:
                ours.send(export.handle)
                assert ours.recv() == list(range(100, 1000))
            del x
            later = [cistern.full(1000, -2) for _ in range(8)]
            cistern.Device().default_queue.wait()
            ours.send("freed")
            assert ours.recv() == list(range(100, 1000))
            child.join()
            cistern.trim()
            assert child.exitcode == 0 and cistern.statistics().live_blocks == 9
    """)


@pytest.mark.skipif(not cistern.Device().has_virtual_memory, reason="no virtual memory")
def test_only_a_whole_array_can_be_discarded(python):
    python("""
        import pytest
        cistern.configure(backing="virtual")
        x = cistern.full((2, 1001), 7, "u1")
        for part in (x[0], x[1], cistern.from_dlpack(x[1])):
            with pytest.raises(ValueError, match="1001 bytes of a block of 2002"):
                part.discard_on_suspend()
        cistern.empty((2, 1001), "u1").reshape(2002)[:].discard_on_suspend()
        cistern.suspend()
        cistern.resume()
        assert x.to_numpy().min() == 7
    """)
