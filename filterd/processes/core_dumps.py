"""Keeps a crash from writing pictures to disk."""

import resource
from contextlib import suppress
from pathlib import Path


def forbid_core_dumps() -> None:
    """For this process and all that it starts."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Linux ignores that limit where it pipes dumps to a program. This leaves all memory out of them.
    with suppress(OSError):
        Path("/proc/self/coredump_filter").write_text("0")
