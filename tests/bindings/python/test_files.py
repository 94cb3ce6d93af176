import os
from pathlib import Path

import cistern
import numpy as np
import pytest


@pytest.mark.parametrize("kind", ["device", "pinned", "shared", "host"])
def test_parts_of_a_file_are_written_and_read(q, tmp_path, kind):
    path = tmp_path / "größe 1.bin"
    values = np.arange(600_000, dtype="i4")
    array = cistern.to_device(values, q, kind=kind)
    running = cistern.write_file_in_background(array[1000:], path, 3 + 4000)
    cistern.write_file(array[:1000], str(path), np.int64(3))
    del array
    running.wait()
    assert running.ready() and path.read_bytes() == bytes(3) + values.tobytes()

    back = cistern.full(values.shape, -1, "i4", q, kind=kind)
    cistern.read_file(os.fsencode(path), back[:5], 3)
    cistern.read_file_in_background(path, back[5:], 3 + 20).wait()
    assert np.array_equal(back.to_numpy(), values)


def test_a_failure_names_the_path_and_changes_nothing(q, tmp_path):
    array = cistern.full(4, 1.5, queue=q)
    path = tmp_path / os.fsdecode(b"not \xff text")
    with pytest.raises(cistern.FileError, match="No such file") as failure:
        cistern.read_file(path, array)
    assert isinstance(failure.value, OSError) and str(path) in str(failure.value)
    path.write_bytes(bytes(31))
    with pytest.raises(OSError, match="only 31 bytes"):
        cistern.read_file_in_background(path, array).wait()
    with pytest.raises(OSError, match="No space left"):
        cistern.write_file(array, "/dev/full")
    with pytest.raises(ValueError, match="negative"):
        cistern.read_file(path, array, -1)
    with pytest.raises(ValueError, match="read-only"):
        cistern.read_file(path, cistern.from_dlpack(np.frombuffer(b"constant")))
    with pytest.raises(TypeError, match="from_dlpack"):
        cistern.write_file(np.ones(3), path)
    assert array.to_numpy().tolist() == [1.5] * 4


def test_a_dropped_transfer_finishes_or_says_why_not(python, tmp_path):
    printed = python(f"""
        import os
        os.chdir({str(tmp_path)!r})
        cistern.write_file_in_background(cistern.full(8, 1, "u1"), "/dev/full")
        kept = cistern.write_file_in_background(cistern.full(8, 65, "u1"), "last.bin")
        os.chdir("/")
    """)
    assert "No space left" in printed and (tmp_path / "last.bin").read_text() == "A" * 8


def test_a_write_that_is_cut_short_is_an_error(python, tmp_path):
    printed = python(
        f"""
        import resource
        array = cistern.full(5 << 20, 1, "u1")
        array.to_numpy()
        resource.setrlimit(resource.RLIMIT_FSIZE, (array.nbytes - 1,) * 2)
        cistern.write_file(array, {str(tmp_path / "cut.bin")!r})
        """,
        status=1,
    )
    assert "cut.bin': File too large" in printed


def test_the_example_loads_what_safetensors_itself_loads(python):
    example = Path(__file__).parents[3] / "examples" / "safetensors_to_torch.py"
    printed = python(f"import runpy; runpy.run_path({str(example)!r})['main']()")
    assert "second load" in printed
