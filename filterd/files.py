"""Writes a file whole, or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yields a draft beside `path`, which takes its place if the block ends without an error."""
    draft = path.absolute().with_name(f".filterd-{secrets.token_hex(6)}.part")
    draft.touch(mode, exist_ok=False)
    try:
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
