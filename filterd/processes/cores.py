"""How many cores this process may keep busy. It is one, unless a command has cores to spare for an input."""

import os

_own = 1


def own_cores() -> int:
    return _own


def share_cores(jobs: int | None, inputs: int) -> None:
    """Gives this process its share of a command's cores, which are `jobs` if the user has given a number."""
    global _own
    cores = os.process_cpu_count() or 1
    _own = max(min(jobs or cores, cores) // inputs, 1)
