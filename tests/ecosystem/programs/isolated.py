"""Run a server in a network namespace of its own, where it can neither be reached nor call out.

`isolated.py PORT COMMAND...` relays PORT on this machine's loopback to the same port inside. Linux only.
"""

import asyncio
import fcntl
import os
import socket
import struct
import sys
from contextlib import closing, suppress

INSIDE = "--inside"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


async def copy(reader, writer):
    with suppress(OSError), closing(writer):
        while chunk := await reader.read(1 << 16):
            writer.write(chunk)
            await writer.drain()


async def relay(listener, command):
    async def connect(reader, writer):
        with suppress(OSError), closing(writer):
            inner_reader, inner_writer = await asyncio.open_connection(*listener.getsockname())
            await asyncio.gather(copy(reader, inner_writer), copy(inner_reader, writer))

    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    async with await asyncio.start_server(connect, sock=listener):
        os._exit(await (await asyncio.create_subprocess_exec(*command)).wait())


if __name__ == "__main__":
    if sys.argv[1] == INSIDE:
        asyncio.run(relay(socket.socket(fileno=int(sys.argv[2])), sys.argv[3:]))
    else:
        # A socket stays in the namespace in which it was made.
        outer = socket.create_server(("127.0.0.1", int(sys.argv[1])))
        outer.set_inheritable(True)
        again = [sys.executable, __file__, INSIDE, str(outer.fileno()), *sys.argv[2:]]
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", *again])
