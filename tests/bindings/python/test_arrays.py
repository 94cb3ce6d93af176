import gc
import itertools
import pickle

import cistern
import numpy as np
import pytest

KINDS = ["device", "pinned", "shared", "host"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f2", "c16", "S3", "M8[s]", "i4,f8"])
def test_a_round_trip_keeps_shape_type_and_values(q, kind, dtype):
    values = (
        (np.arange(24 * np.dtype(dtype).itemsize) % 2).astype("u1").view(dtype).reshape(2, 3, 4)
    )
    x = cistern.to_device(values, q, kind=kind)
    assert (x.shape, x.dtype, x.kind, x.nbytes) == (values.shape, values.dtype, kind, values.nbytes)
    assert x.copy().to_numpy().tobytes() == values.tobytes()


@pytest.mark.parametrize(
    "data",
    [3.5, [], [[1, 2], [3, 4]], np.eye(4)[::-1, ::2], np.eye(3).T, np.arange(3, dtype=">i4")],
)
def test_whatever_numpy_takes_can_be_uploaded(data):
    result = cistern.to_device(data).to_numpy()
    assert result.shape == np.shape(data) and np.array_equal(result, data)


def test_a_selection_is_numpys_or_is_refused_as_not_contiguous(q):
    values = np.arange(24).reshape(2, 3, 4)
    x = cistern.to_device(values, q)
    choices = [
        0,
        -1,
        slice(None),
        slice(1, 2),
        slice(1, 9),
        slice(2, 1),
        slice(None, None, 2),
        slice(None, None, -1),
    ]
    for key in itertools.chain(choices, *(itertools.product(choices, repeat=n) for n in (2, 3))):
        expected = np.asarray(values[key])
        if expected.flags.c_contiguous:
            assert x[key].shape == expected.shape and np.array_equal(x[key].to_numpy(), expected), (
                key
            )
        else:
            with pytest.raises(ValueError, match="not contiguous"):
                x[key]


def test_fills_and_copies_write_through_views_and_across_queues(q):
    x = cistern.full((4, 3), 1.5, "float32", q)
    x[1] = 7
    x[2:] = [[1, 2, 3], [4, 5, 6]]
    y = cistern.empty(12, "float32", cistern.Queue())
    y.reshape((4, 3)).copy_from(x)
    assert y.to_numpy().tolist() == [1.5] * 3 + [7] * 3 + [1, 2, 3, 4, 5, 6]


def test_a_view_keeps_its_block_and_the_last_one_frees_it(q):
    gc.collect()
    before = cistern.statistics(q).live_bytes
    view = cistern.to_device(np.arange(1000), q)[500:]
    assert cistern.statistics(q).live_bytes == before + 8000 and view[0].to_numpy() == 500
    del view
    assert cistern.statistics(q).live_bytes == before


@pytest.mark.parametrize(
    ("error", "mistake"),
    [
        (ValueError, lambda x: cistern.empty((2, -1))),
        (ValueError, lambda x: cistern.empty((2**40, 2**40))),
        (ValueError, lambda x: cistern.empty(1, kind="gpu")),
        (TypeError, lambda x: cistern.empty(1.5)),
        (TypeError, lambda x: cistern.empty(1, object)),
        (TypeError, lambda x: cistern.empty(1, "float32", "auto")),
        (TypeError, lambda x: cistern.Array((1,), (1,), "f4", x.queue, "device")),
        (TypeError, lambda x: x.copy_from(np.zeros(4, "c8"))),
        (TypeError, lambda x: x.copy_from(cistern.empty(4, "i8"))),
        (ValueError, lambda x: x.copy_from(np.zeros(5))),
        (ValueError, lambda x: x[1:].copy_from(x[:3])),
        (ValueError, lambda x: x.fill([1, 2])),
        (ValueError, lambda x: x.reshape(5)),
        (IndexError, lambda x: x[4]),
        (IndexError, lambda x: x[0, 0]),
        (TypeError, lambda x: x[[0, 1]]),
        (TypeError, np.asarray),
        (BufferError, memoryview),
        (TypeError, pickle.dumps),
        (TypeError, lambda x: cistern.from_dlpack([1])),
        (ValueError, lambda x: cistern.set_budget("lots")),
        (ValueError, lambda x: cistern.set_budget(-1)),
        (ValueError, lambda x: cistern.trim(keep=-1)),
        (cistern.DeviceNotFound, lambda x: cistern.Queue("no such card")),
    ],
)
def test_mistakes_raise_the_usual_exceptions_and_change_nothing(error, mistake):
    x = cistern.full(4, 1.0)
    with pytest.raises(error):
        mistake(x)
    assert x.to_numpy().tolist() == [1] * 4


def test_out_of_memory_is_a_memory_error_that_explains(q, budget):
    budget("16MiB")
    kept = cistern.empty(10 << 20, "u1", q, label="weights")
    with pytest.raises(MemoryError, match=r"budget 16 MiB.*weights"):
        cistern.empty(10 << 20, "u1", q)
    del kept
    assert cistern.trim(q) >= 10 << 20
