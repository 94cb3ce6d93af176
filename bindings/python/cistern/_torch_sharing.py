"""Lets PyTorch send a tensor in virtual memory to another process.

The receiver needs a file descriptor for each mapping under the tensor. It asks for those over a
local socket, whose name is in the tensor's handle. PyTorch does all the rest as usual: it counts
references, and orders the two processes' work.
"""

import contextlib
import functools
import os
import secrets
import socket
import struct
import threading
from typing import Any

import torch

from . import _core

_MARK = b"cistern"  # the plug-in's handle for such a tensor
_REQUEST = struct.Struct("iQQ")  # the sender's card, and the block's address and size
_MAPPING = struct.Struct("QQ")  # its address and size, with its descriptor


class _Handle(bytes):
    """Brings the plug-in to the process that unpickles it."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _arrive, (bytes(self),)


def _arrive(handle: bytes) -> _Handle:
    from .torch import _install

    _install("cuda")
    return _Handle(handle)


def take_over() -> None:
    share, receive = torch.UntypedStorage._share_cuda_, torch.UntypedStorage._new_shared_cuda

    def share_pages(storage: Any) -> tuple[Any, ...]:
        device, handle, *rest = share(storage)
        if handle == _MARK:
            request = _REQUEST.pack(device, storage.data_ptr(), storage.nbytes())
            handle = _Handle(_MARK + request + _server_name())
        return device, handle, *rest

    def receive_pages(device: int, handle: bytes, *rest: Any) -> Any:
        if handle.startswith(_MARK):
            handle = _MARK + struct.pack("P", _map(device, handle.removeprefix(_MARK)))
        return receive(device, handle, *rest)

    torch.UntypedStorage._share_cuda_ = share_pages
    torch.UntypedStorage._new_shared_cuda = staticmethod(receive_pages)


@functools.cache
def _server_name() -> bytes:
    name = b"\0cistern-" + secrets.token_hex(16).encode()
    server = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    server.bind(name)
    server.listen()
    threading.Thread(target=_serve, args=(server,), name="cistern", daemon=True).start()
    return name


def _serve(server: socket.socket) -> None:
    """Answers the same user's processes. One that is refused, or fails, sees the socket close."""
    while True:
        with (
            contextlib.suppress(Exception),
            server.accept()[0] as client,
        ):
            credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            if struct.unpack("3i", credentials)[1] == os.getuid():
                _send_mappings(client, *_REQUEST.unpack(client.recv(_REQUEST.size)))


def _send_mappings(client: socket.socket, device: int, address: int, size: int) -> None:
    for mapping in _core.mappings_under(device, address, size):
        descriptor = _core.export_mapping(device, mapping[0])
        try:
            socket.send_fds(client, [_MAPPING.pack(*mapping)], [descriptor])
        finally:
            os.close(descriptor)


def _map(device: int, handle: bytes) -> int:
    """The address of the tensor's storage in this process."""
    request, name = handle[: _REQUEST.size], handle[_REQUEST.size :]
    _, address, size = _REQUEST.unpack(request)
    parts: list[tuple[int, int]] = []
    with contextlib.ExitStack() as closing:
        server = closing.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET))
        if server.connect_ex(name) != 0:
            raise RuntimeError("the process that sent this CUDA tensor has ended")
        server.send(request)
        end = address
        while end < address + size:
            message, descriptors, *_ = socket.recv_fds(server, _MAPPING.size, 1)
            if not descriptors:
                raise RuntimeError("the process that sent this CUDA tensor cannot share it now")
            closing.callback(os.close, descriptors[0])
            start, length = _MAPPING.unpack(message)
            parts.append((descriptors[0], length))
            end = start + length
        first = end - sum(length for _, length in parts)
        return _core.import_mappings(device, parts, address - first)
