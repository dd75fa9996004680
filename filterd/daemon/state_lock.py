"""Keeps a second daemon out of a `state_dir`, where each would overwrite the other's files."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filterd.core.errors import ConfigError


@contextmanager
def lock_state_dir(state_dir: Path) -> Iterator[None]:
    """Locks the folder itself. One that cannot be made is reported by whatever needs it."""
    with ExitStack() as stack:
        with suppress(OSError):
            state_dir.mkdir(0o700, parents=True, exist_ok=True)
            stack.callback(os.close, folder := os.open(state_dir, os.O_RDONLY))
            try:
                fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise ConfigError(
                    f"another filterd is running with the state_dir {state_dir}; give each one its own"
                ) from None
        yield
