"""The limits under which every child process runs, however it was started."""

import os
import resource
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

# With an arena for each thread, glibc would hold on to every stream's peak of memory.
CHILD_ENVIRONMENT = {"MALLOC_ARENA_MAX": "2"}
MAX_MEMORY_BYTES = 6 << 30
IDLE_NICENESS = 19


@dataclass(frozen=True, slots=True)
class Limits:
    """A child's priority, and whether its memory is capped. One that serves many streams cannot be."""

    niceness: int = 0
    capped: bool = True

    def apply(self) -> None:
        """Puts the calling process under these limits. A cap that the operator has set stays."""
        forbid_core_dumps()
        os.nice(max(self.niceness - os.nice(0), 0))
        if self.capped and resource.getrlimit(resource.RLIMIT_DATA)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))


def forbid_core_dumps() -> None:
    """Keeps a crash of this process, or of any that it starts, from writing pictures to disk."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Linux ignores that limit where it pipes dumps to a program. This leaves all memory out of them.
    with suppress(OSError):
        Path("/proc/self/coredump_filter").write_text("0")
