"""Adds the allowed shots of recordings to the archive."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from filterd.archive.history import contents
from filterd.archive.recorder import AllowedShot, ShotRecorder
from filterd.archive.store import ArchiveError, ArchiveStore
from filterd.config import ArchiveSettings
from filterd.core.errors import FilterdError, SourceError
from filterd.core.events import Event, Summary
from filterd.engine.analyzer import Analyzer
from filterd.features.search.outline import outline
from filterd.ingest.address import Address
from filterd.offline.scan import CRASHED, scan_media
from filterd.processes.pool import in_parallel


def name_of(address: Address) -> str:
    """Returns the name that a recording is filed under: its absolute path, or its URL without secrets."""
    if address.scheme:
        return address.label
    return os.fsencode(Path(address.redacted).resolve()).decode(errors="backslashreplace")


def allowed_shots(address: Address, new_analyzer: Callable[[], Analyzer]) -> Iterator[AllowedShot]:
    """Yields the allowed shots of a recording's main video track.

    If it cannot be judged to the end, a `SourceError` follows them.
    """
    main = new_analyzer()
    recorder, unused = ShotRecorder(main, ArchiveSettings(), thumbnails=True), [main]
    for item in scan_media(address, lambda: unused.pop() if unused else new_analyzer()):
        if isinstance(item, Event):
            archive_batch = recorder.take([item])
            if archive_batch.failure:
                raise ArchiveError(archive_batch.failure)
            yield from archive_batch.shots
        if isinstance(item, Summary) and item.error:
            raise SourceError(item.error)


def add_recording(store: ArchiveStore, address: Address, new_analyzer: Callable[[], Analyzer]) -> int:
    """Replaces what was known of this recording, all at once or not at all. Returns the number of shots."""
    described = [
        (replace(shot, frames=None), outline(shot.frames))
        for shot in allowed_shots(address, new_analyzer)
        if shot.frames is not None
    ]
    name, now = name_of(address), time.time()
    with store.writing():
        store.forget(name)
        for shot, drawn in described:
            store.add_shot(name, now, shot, from_file=True)
            store.add_outline(name, now, shot.start_s, drawn)
    return len(described)


def add_recordings(
    state_dir: Path, addresses: Sequence[Address], new_analyzer: Callable[[], Analyzer], jobs: int | None
) -> Iterator[tuple[int, int | FilterdError]]:
    """Adds recordings in parallel, and yields each one's number with its count of shots or its failure.

    This forks, so no `ArchiveStore` may be open.
    """

    def add(address: Address) -> Iterator[int | FilterdError]:
        try:
            with closing(ArchiveStore(state_dir)) as store:
                yield add_recording(store, address, new_analyzer)
        except FilterdError as error:
            yield error

    return in_parallel(add, addresses, jobs, SourceError(CRASHED))


def forget_all(store: ArchiveStore, given: str) -> int:
    """Deletes the stream or the recording of this name, or all below a folder. Returns their number."""
    recording = name_of(Address.of(given))
    with store.writing():
        names = [entry["stream"] for entry in contents(store)["streams"]]
        chosen = [given] if given in names else [n for n in names if f"{n}/".startswith(f"{recording}/")]
        for name in chosen:
            store.forget(name)
    if not chosen:
        raise ArchiveError(f"the archive holds nothing of {Address.of(given).redacted}")
    store.scrub()
    return len(chosen)
