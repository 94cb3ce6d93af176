"""What an array holds and says is NumPy's answer, or an error."""

import copy
import hashlib
import operator

import cistern
import ml_dtypes
import numpy as np
import pytest
import torch

PADDED = np.dtype("i1,f8", align=True)
UNUSUAL_TYPES = [
    np.dtype(ml_dtypes.bfloat16),
    np.dtype(ml_dtypes.float8_e5m2),
    np.dtype([("weight", ml_dtypes.bfloat16), ("count", "i2")]),
    PADDED,
    np.dtype("f8,i1", align=True),
    np.dtype([("tag", "u1"), ("pairs", PADDED, 2)], align=True),
    np.dtype({"names": ["a", "b"], "formats": ["i2", "i4"], "offsets": [4, 0]}),
    np.dtype({"names": ["a"], "formats": ["i2"], "itemsize": 8}),
]


def test_only_one_element_has_a_truth_value():
    assert not cistern.full(1, 0) and cistern.full((), 2.5) and not cistern.full(3, 0.0)[1]
    for size in (0, 2):
        with pytest.raises(ValueError, match="ambiguous"):
            bool(cistern.full(size, 1))


@pytest.mark.parametrize(
    "question",
    [
        lambda x: x[0] == 0,
        lambda x: x[0] != 0,
        lambda x: operator.eq(0, x[0]),
        lambda x: x == x.copy(),
        lambda x: np.array_equal(x, x.copy()),
        lambda x: 0 in x,
        lambda x: x[0] in {0},
        lambda x: list(x[0]),
        lambda x: x[True],
        lambda x: int(cistern.full(1, ord("7"), "u1", kind="shared")),
        lambda x: copy.copy(cistern.SpillableArray(3)),
    ],
)
def test_what_pythons_defaults_would_get_wrong_is_refused(question):
    with pytest.raises(TypeError):
        question(cistern.full(3, 0.0))


def test_numpys_functions_take_what_the_host_can_touch():
    x = cistern.to_device([1, 2], kind="shared")
    assert np.array_equal(x, [1, 2]) and np.concatenate([np.zeros(1), x]).tolist() == [0, 1, 2]
    assert np.shape(cistern.empty((2, 3))) == (2, 3)


def test_iteration_gives_the_rows():
    rows = [[1, 2], [3, 4], [5, 6]]
    assert [row.to_numpy().tolist() for row in cistern.to_device(rows)] == rows


@pytest.mark.parametrize("dtype", [*UNUSUAL_TYPES, np.dtype("M8[s]"), np.dtype("U2")], ids=str)
def test_numpy_shares_any_type_unchanged(dtype):
    values = np.arange(3).astype(dtype)
    x = cistern.to_device(values, kind="shared")
    for seen in (np.asarray(x), x.__array__()):
        assert repr(seen.dtype) == repr(dtype) and seen.ctypes.data == x.address
        assert np.array_equal(seen, values)


@pytest.mark.parametrize("dtype", UNUSUAL_TYPES, ids=str)
def test_an_interface_that_would_change_the_type_is_not_offered(dtype):
    with pytest.raises(AttributeError, match="cannot describe"):
        _ = cistern.empty(3, dtype).__sycl_usm_array_interface__


def test_a_buffer_goes_only_to_a_consumer_that_reads_its_type():
    x = cistern.full(2, 1.0, kind="shared")
    with pytest.raises(RuntimeError, match="buffer"):
        torch.asarray(x)
    with pytest.raises(BufferError, match="memoryview"):
        hashlib.sha256(x)
    assert np.frombuffer(memoryview(x)).tolist() == [1, 1]
    if x.queue.device.backend != "cuda" or torch.cuda.is_available():  # it takes it as CUDA's
        assert torch.as_tensor(x).tolist() == [1, 1]
    assert memoryview(cistern.empty(3, "i4,f8", kind="shared")).nbytes == 36


@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("u1", [1, 2]),
        ("u1", np.array([0, 255])),
        ("i4", [1.5, -2.5]),
        ("?", [0, 2]),
        ("u8", [1, 2**63 + 1]),
        ("f4", np.array([0.1, 0.2])),
        ("i2", np.float32(3.5)),
        (PADDED, (1, 2.5)),
        (PADDED, [(1, 2.5), (3, 4.5)]),
        (ml_dtypes.bfloat16, [1.5, 2]),
    ],
)
def test_assignment_stores_what_numpys_does(dtype, value):
    x, expected = cistern.empty(2, dtype), np.empty(2, dtype)
    x[:] = expected[:] = value
    assert np.array_equal(x.to_numpy(), expected)


@pytest.mark.parametrize(
    "store",
    [
        lambda x: operator.setitem(x, slice(None), [300, 1]),
        lambda x: operator.setitem(x, slice(None), np.array([1, -129])),
        lambda x: operator.setitem(x, 0, np.int64(300)),
        lambda x: x.copy_from([300, 1]),
        lambda x: x.copy_from(torch.tensor([300, 1])),
        lambda x: x.fill(np.float64(300)),
        lambda x: x.fill(np.array(200, "u1")),
        lambda x: cistern.full(2, np.int64(300), "i1"),
        lambda x: cistern.full(2, np.int8(-1), "u1"),
        lambda x: cistern.full(2, np.float32(300), "u1"),
        lambda x: cistern.empty((1, 2), "u1").copy_from([np.array([1, 300])]),
    ],
)
def test_a_value_that_does_not_fit_is_refused(store):
    x = cistern.full(2, 7, "i1")
    with pytest.raises(OverflowError):
        store(x)
    assert x.to_numpy().tolist() == [7, 7]
