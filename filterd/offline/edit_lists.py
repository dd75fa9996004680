"""Kodi's edit lists, which tell a player what to skip and what to mute, and lie beside their films."""

import hashlib
import math
import os
import re
from collections.abc import Iterator
from enum import Enum
from pathlib import Path

from filterd.core.errors import FilterdError
from filterd.core.events import Summary
from filterd.core.files import replacing

CUT, MUTE = 0, 1
_MAX_BYTES = 16 << 20
# Kodi takes a line of two fields that starts with ## for a comment.
_SEAL = re.compile(rb"## filterd:(?P<film>\w+):(?P<made_from>\w+):(?P<edits>\w+)\n")


class ListState(Enum):
    """What lies beside a film: no list or an outdated one, one that is up to date, or somebody's own."""

    DUE = "due"
    DONE = "done"
    FOREIGN = "foreign"


class EditList:
    """The list of one film. `judged_by` stands for all the settings that decide what it holds.

    Its first line has checksums of the film's name, of what it was made from, and of its edits. So a list
    that a person has changed, or that is another film's, is known as not ours.
    """

    def __init__(self, film: Path, judged_by: str) -> None:
        self.path, stat = film.with_suffix(".edl"), film.stat()
        self._film = _digest(os.fsencode(film.name))
        self._made_from = _digest(f"{stat.st_size} {stat.st_mtime_ns} {judged_by}".encode())

    @property
    def state(self) -> ListState:
        if not os.path.lexists(self.path):
            return ListState.DUE
        seal = _SEAL.match(content := self._content())
        if not seal or seal["film"] != self._film or seal["edits"] != _digest(content[seal.end() :]):
            return ListState.FOREIGN
        return ListState.DONE if seal["made_from"] == self._made_from else ListState.DUE

    @property
    def has_cuts(self) -> bool:
        return b"\t%d\n" % CUT in self._content()

    def write(self, summary: Summary) -> None:
        if self.state is ListState.FOREIGN:
            raise FilterdError(self.refusal)
        edits = "".join(
            f"{start / 1000:.3f}\t{end / 1000:.3f}\t{action}\n"
            for start, end, action in sorted(_edits(summary))
        ).encode()
        try:
            with replacing(self.path) as draft:
                draft.write_bytes(
                    b"## filterd:%b:%b:%b\n%b" % (self._film, self._made_from, _digest(edits), edits)
                )
        except OSError as error:
            raise FilterdError(f"{self.path} cannot be written: {error.strerror}") from None

    @property
    def refusal(self) -> str:
        return (
            f"{self.path} is left as it is: it was not written by filterd for this film, or has been changed"
        )

    def _content(self) -> bytes:
        try:
            return (
                self.path.read_bytes()
                if self.path.is_file() and self.path.stat().st_size < _MAX_BYTES
                else b""
            )
        except OSError:
            return b""


def _edits(summary: Summary) -> Iterator[tuple[int, int, int]]:
    """Yields cuts and mutes in milliseconds. Kodi drops an edit that overlaps or touches an earlier one."""
    cuts: list[tuple[int, int]] = []
    mutes: list[tuple[int, int]] = []
    for spans, joined in ((summary.blocked, cuts), (summary.muted, mutes)):
        for start_s, end_s in spans:
            start, end = max(math.floor(1000 * start_s), 0), math.ceil(1000 * end_s)
            joined.append((joined.pop()[0] if joined and start <= joined[-1][1] else start, end))
    yield from ((start, end, CUT) for start, end in cuts)
    for start, end in mutes:
        for cut_start, cut_end in (cut for cut in cuts if cut[0] <= end and start <= cut[1]):
            if start < cut_start - 1:
                yield start, cut_start - 1, MUTE
            start = cut_end + 1
        if start < end:
            yield start, end, MUTE


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()
