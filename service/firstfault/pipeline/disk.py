"""Write files so that they are private, and survive a power cut."""

import os
import sys
from contextlib import suppress


def sync(descriptor: int) -> None:
    """On macOS, `fsync` leaves the data in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Some file systems lack it. A failing disk fails `fsync` too.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def private(path: str, flags: int) -> int:
    """An opener for `open`."""
    return os.open(path, flags, 0o600)
