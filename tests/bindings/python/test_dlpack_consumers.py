"""DLPack as a consumer in C sees it: the flags, and a deleter that may run anywhere."""

import ctypes

import cistern
import numpy as np
import pytest

READ_ONLY, IS_COPIED = 1, 2

CONSUMER = """
        import ctypes, numpy as np
        api, libc = ctypes.pythonapi, ctypes.CDLL(None)
        api.PyCapsule_GetPointer.restype = ctypes.c_void_p
        USED = {False: b"used_dltensor", True: b"used_dltensor_versioned"}

        def take(array, is_versioned=True):
            capsule = ctypes.py_object(array.__dlpack__(max_version=(int(is_versioned), 0)))
            tensor = api.PyCapsule_GetPointer(capsule, USED[is_versioned].removeprefix(b"used_"))
            api.PyCapsule_SetName(capsule, USED[is_versioned])
            deleter = ctypes.c_void_p.from_address(tensor + (16 if is_versioned else 56))
            return ctypes.c_void_p(deleter.value), ctypes.c_void_p(tensor)
"""


def flags_of(array, **request):
    capsule = array.__dlpack__(max_version=(1, 0), **request)
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor_versioned")
    return ctypes.c_uint64.from_address(tensor + 24).value


def test_the_flags_say_what_is_a_copy_and_what_is_read_only():
    x = cistern.full(3, 1.0)
    assert flags_of(x) == 0
    assert flags_of(x, copy=True) == flags_of(x, dl_device=(1, 0)) == IS_COPIED
    frozen = cistern.from_dlpack(np.frombuffer(bytes(8)))
    assert (flags_of(frozen), flags_of(frozen, copy=True)) == (READ_ONLY, IS_COPIED)


@pytest.mark.parametrize("is_versioned", [False, True])
def test_a_deleter_may_run_after_the_interpreter_has_ended(python, is_versioned):
    assert not python(
        CONSUMER
        + f"""
        for array in (cistern.full(9, 1.0), cistern.from_dlpack(np.ones(3))):
            libc["__cxa_atexit"](*take(array, {is_versioned}), None)
    """
    )


def test_a_foreign_thread_frees_without_waiting_for_the_gil(python):
    python(
        CONSUMER
        + """
        import signal, time
        signal.alarm(60)
        keeping_the_gil = ctypes.PyDLL(None)
        exports = [take(cistern.empty(10)) for _ in range(100)]
        assert cistern.statistics().live_blocks == 100
        for deleter, tensor in exports:
            thread = ctypes.c_ulong()
            keeping_the_gil.pthread_create(ctypes.byref(thread), None, deleter, tensor)
            keeping_the_gil.pthread_join(thread, None)
        time.sleep(0.01)
        assert cistern.statistics().live_blocks == 0
    """
    )


def test_exports_that_live_until_exit_are_no_leak(python):
    assert not python("""
        import numpy as np, torch
        cistern.configure(check=True)
        kept = [take(cistern.empty(9, kind="pinned")) for take in (np.from_dlpack, torch.from_dlpack)]
        cistern.empty(9).__dlpack__()
    """)
