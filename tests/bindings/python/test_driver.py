"""A card through NVIDIA's driver alone. The test plays a CUDA library, with ctypes."""

import ctypes
import types

import cistern
import pytest

pytestmark = pytest.mark.skipif(
    cistern.Device().runtime != "driver", reason="these need NVIDIA's driver"
)

SIZE = 1 << 16


def call(name, *arguments):
    assert ctypes.CDLL("libcuda.so.1")[name](*arguments) == 0


@pytest.fixture
def write_late():
    """Gives a function that sets bytes to 1 on a stream, behind other work."""
    context = ctypes.c_void_p()
    ballast = cistern.empty(64 << 20, "u1")
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)

    def write(stream, address):
        for to, size in [(ballast.address, ballast.nbytes)] * 10 + [(address, SIZE)]:
            where = ctypes.c_void_p(to), 1, ctypes.c_size_t(size), ctypes.c_void_p(stream)
            call("cuMemsetD8Async", *where)

    yield write
    call("cuCtxSynchronize")
    call("cuCtxSetCurrent", None)


def test_it_loads_no_sycl_and_says_so_to_those_who_want_it(python):
    python("""
        import pytest
        x = cistern.full(9, 1.5)
        assert x.to_numpy().sum() == 13.5 and "sycl" not in open("/proc/self/maps").read()
        assert not hasattr(x, "__sycl_usm_array_interface__")
        with pytest.raises(cistern.Unsupported, match="'sycl:gpu:0'"):
            x.queue.sycl_queue
    """)


@pytest.mark.parametrize("stream", [None, 1, 2, "own"])
def test_an_array_follows_the_stream_that_it_was_exported_to(q, write_late, stream):
    consumer = cistern.Queue()
    stream = consumer.stream if stream == "own" else stream
    x = cistern.full(SIZE, 0, "u1", q)
    assert x.__dlpack_device__() == (2, 0)
    x.__dlpack__(stream=stream)
    write_late(stream, x.address)
    assert x.to_numpy().min() == 1

    write_late(stream, x.address)
    del x
    later = [cistern.full(SIZE, 2, "u1", q) for _ in range(4)]
    q.wait()
    call("cuCtxSynchronize")
    assert all(array.to_numpy().min() == 2 for array in later)


@pytest.mark.usefixtures("write_late")
def test_an_array_that_is_exported_again_is_ordered_again(q):
    x, seen = cistern.full(SIZE, 0, "u1", q), cistern.full(SIZE, 0, "u1", kind="pinned")
    ballast = cistern.empty(64 << 20, "u1", q)
    ends = ctypes.c_void_p(seen.address), ctypes.c_void_p(x.address)
    seen.queue.wait()
    for value in range(1, 4):
        q.wait()
        for _ in range(20):
            x.__dlpack__(stream=1)
        for array in [ballast] * 10 + [x]:
            array.fill(value)
        x.__dlpack__(stream=1)
        call("cuMemcpyAsync", *ends, ctypes.c_size_t(SIZE), None)
        call("cuStreamSynchronize", None)
        assert ctypes.string_at(seen.address, 1)[0] == value


@pytest.mark.parametrize("is_default", [True, False])
def test_work_on_an_imports_queue_follows_the_stream_that_its_producer_was_given(
    q, write_late, is_default
):
    x, seen = cistern.full(SIZE, 0, "u1"), cistern.full(SIZE, 0, "u1", kind="pinned")
    capsule = x.__dlpack__(stream=-1)
    call("cuCtxSynchronize")

    def export(stream, **_):
        write_late(stream, x.address)
        return capsule

    producer = types.SimpleNamespace(__dlpack__=export, __dlpack_device__=x.__dlpack_device__)
    taken = cistern.from_dlpack(producer, None if is_default else q)
    stream = ctypes.c_void_p(taken.queue.stream)
    ends = ctypes.c_void_p(seen.address), ctypes.c_void_p(taken.address)
    call("cuMemcpyAsync", *ends, ctypes.c_size_t(SIZE), stream)
    call("cuStreamSynchronize", stream)
    assert ctypes.string_at(seen.address, 1) == b"\1"


@pytest.fixture(params=[1, 2])
def far(request):
    """A queue on another card. On the stand-in, only card 1 has a path to the first."""
    try:
        return cistern.Queue(cistern.Device(f"driver:{request.param}"))
    except cistern.DeviceNotFound:
        pytest.skip("this needs more cards")


def test_an_array_reaches_another_card_before_its_source_is_written_again(q, far):
    here, there = cistern.full(1 << 20, 3, "u1", q), cistern.empty(1 << 20, "u1", far)
    there.copy_from(here)
    here.fill(4)
    q.wait()
    assert set(there.to_numpy()) == {3}
