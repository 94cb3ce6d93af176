"""What installing Cistern in any framework begins with."""

import os
from types import ModuleType

from . import _core
from ._pools import Backing, is_virtual

# Virtual backing is the default here, unless the environment says how pools are made.
_wants_virtual = not any(map(os.environ.get, ("CISTERN_BACKING", "CISTERN_POOL")))


def prepare(framework: ModuleType, backing: Backing | None, *, on_cuda: bool) -> None:
    global _wants_virtual
    if backing is not None:
        _wants_virtual = is_virtual(backing)
    if on_cuda:
        _core.cuda_device(0)  # so that a missing driver is an error now
    _core.frameworks_want_virtual(_wants_virtual)
    for folder in framework.__path__:
        _core.skip_frames_in(os.fsencode(folder))
