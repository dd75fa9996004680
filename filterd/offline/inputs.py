"""Expands the folders among the inputs."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.demuxer import NO_VIDEO
from filterd.ingest.folders import SOUND_SUFFIXES, videos_below
from filterd.ingest.source import Source
from filterd.processes.pool import in_parallel


def expand(inputs: Iterable[str]) -> Iterator[str]:
    """Yields the inputs, with the videos below each folder in its place.

    A folder that holds no video, or cannot be read, stands for itself, so that it is reported.
    """
    for given in inputs:
        found = videos_below(given) if Path(given).is_dir() else ()
        paths = [path.filename if isinstance(path, OSError) else path for path in found]
        # Sound comes in the same containers as video, and only opening them tells which it is.
        doubtful = [path for path in paths if Path(path).suffix.lower() in SOUND_SUFFIXES]
        answers = in_parallel(_is_sound, list(map(Address.of, doubtful)), None, False)
        sound = {doubtful[number] for number, is_sound in answers if is_sound}
        yield from [path for path in paths if path not in sound] or [given]


def _is_sound(address: Address) -> Iterator[bool]:
    try:
        Source(address).close()
    except SourceError as error:
        yield str(error) == NO_VIDEO
