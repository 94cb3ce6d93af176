"""Narrow floats, Fortran order, and NumPy's ways to reshape, index and read an array."""

import itertools

import cistern
import ml_dtypes
import numpy as np
import pytest
import torch

VALUES = np.arange(24.0).reshape(2, 3, 4)


@pytest.mark.parametrize(
    "name",
    [
        "bfloat16",
        "float8_e4m3fn",
        "float8_e4m3fnuz",
        "float8_e5m2",
        "float8_e5m2fnuz",
        "float8_e8m0fnu",
    ],
)
def test_narrow_floats_pass_through_dlpack_both_ways(q, name):
    tensor = torch.tensor([0.5, 2, 8]).to(getattr(torch, name))
    array = cistern.from_dlpack(tensor)
    assert array.dtype == getattr(ml_dtypes, name)
    assert array.to_numpy().astype("f4").tolist() == [0.5, 2, 8]
    back = torch.from_dlpack(cistern.to_device(array, q, kind="host"))
    assert back.dtype == tensor.dtype and back.float().tolist() == [0.5, 2, 8]


def test_fortran_order_is_kept_by_copies_and_by_every_exchange(q):
    array = cistern.to_device(VALUES, q, kind="pinned", order="F")
    for seen in (array.to_numpy(), array.copy().to_numpy(), np.asarray(array)):
        assert seen.flags.f_contiguous and np.array_equal(seen, VALUES)
    assert np.array_equal(np.from_dlpack(array), VALUES)
    assert np.array_equal(np.asarray(memoryview(array)), VALUES)
    assert array.T.order == "C" and np.array_equal(array.T.to_numpy(), VALUES.T)
    if q.device.backend == "cuda":
        assert array.__cuda_array_interface__["strides"] == (8, 16, 48)
    else:
        assert array.__sycl_usm_array_interface__["strides"] == (1, 2, 6)

    source = np.asfortranarray(VALUES)
    cistern.from_dlpack(source)[..., 1] = -VALUES[..., 1]
    assert np.array_equal(source, VALUES * [1, -1, 1, 1])
    with pytest.raises(ValueError, match="order F to C"):
        cistern.empty(VALUES.shape, queue=q).copy_from(array)
    with pytest.raises(ValueError, match="'C' or 'F'"):
        cistern.empty(3, order="K")


@pytest.mark.parametrize("order", "CF")
def test_an_index_gives_numpys_view_exactly_if_that_is_contiguous(q, order):
    host = np.array(VALUES, order=order)
    array = cistern.to_device(host, q, order=order)
    choices = [1, slice(None), slice(1, 2), slice(1, None), slice(0, 0), ...]
    for key in itertools.chain(*(itertools.product(choices, repeat=n) for n in (1, 2, 3))):
        if key.count(...) > 1:
            with pytest.raises(IndexError):
                array[key]
        elif host[key].flags[order]:
            assert np.array_equal(array[key].to_numpy(), host[key]), key
        else:
            with pytest.raises(ValueError, match="not contiguous"):
                array[key]


def test_reshape_infers_one_extent_and_never_reorders(q):
    array = cistern.to_device(VALUES, q)
    assert array.reshape(-1).shape == (24,) and array.reshape(4, -1).shape == (4, 6)
    columns = array.reshape(-1).reshape((-1, 4), order="F")
    assert np.array_equal(columns.to_numpy(), VALUES.ravel().reshape((6, 4), order="F"))
    for refused in ((-1, -1), (5, -1), (0, -1), (-2, -12)):
        with pytest.raises(ValueError):
            array.reshape(refused)
    with pytest.raises(ValueError, match="needs a copy"):
        columns.reshape(-1)


def test_an_element_converts_to_a_number(q):
    array = cistern.to_device([1.5, 2.5], q)
    assert (float(array[0]), int(array[1]), complex(array[0])) == (1.5, 2, 1.5 + 0j)
    with pytest.raises(TypeError, match="not a scalar"):
        float(array)


def test_to_numpy_fills_any_array_of_the_same_shape_and_type(q):
    array = cistern.to_device(VALUES, q)
    for out in (np.zeros((2, 3, 4)), np.zeros((2, 3, 4), order="F"), np.zeros((2, 3, 8))[..., ::2]):
        assert array.to_numpy(out=out) is out and np.array_equal(out, VALUES)
    with pytest.raises(TypeError):
        array.to_numpy(out=np.zeros((2, 3, 4), "f4"))
    for wrong in (np.zeros(24), np.broadcast_to(0.0, (2, 3, 4))):
        with pytest.raises(ValueError):
            array.to_numpy(out=wrong)
