"""Writes a file whole, or not at all."""

import multiprocessing
import os
import secrets
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing.process import BaseProcess
from pathlib import Path

_CHILD_WAIT_S = 1.0
_drafts: set[Path] = set()


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yields a draft beside `path`, which takes its place if the block ends without an error."""
    draft = path.absolute().with_name(f".filterd-{secrets.token_hex(6)}.part")
    _drafts.add(draft)
    try:
        draft.touch(mode, exist_ok=False)
        yield draft
        with draft.open("rb") as written:
            os.fsync(written.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
        _drafts.discard(draft)


def end_child(child: BaseProcess) -> None:
    """Ends a child process: gives it a moment to remove its drafts, and then kills it."""
    child.terminate()
    child.join(_CHILD_WAIT_S)
    child.kill()


def remove_drafts_on(*numbers: signal.Signals) -> None:
    """Has these signals end the process at once and leave no draft, unless they are ignored, as by nohup.

    An exception would not do: FFmpeg takes one that is raised within its callbacks for the end of the input.
    """

    def end(number: int, _: object) -> None:
        for child in multiprocessing.active_children():  # they have drafts of their own
            end_child(child)
        for draft in list(_drafts):
            draft.unlink(missing_ok=True)
        os._exit(128 + number)

    for number in numbers:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, end)
