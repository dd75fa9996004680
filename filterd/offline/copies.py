"""Censors one recording, or each of those below a folder."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from filterd.core.errors import FilterdError, SourceError
from filterd.engine.analyzer import Analyzer
from filterd.ingest.address import Address
from filterd.ingest.folders import is_picture
from filterd.ingest.source import Source
from filterd.offline.censor import CONTAINERS, CensorReport, censor, container_for
from filterd.offline.inputs import expand
from filterd.offline.scan import CRASHED
from filterd.processes.cores import share_cores
from filterd.processes.pool import in_parallel


class CensorJob(NamedTuple):
    """One recording and the `path` of its copy. With `makes_folders`, missing folders are made."""

    source: Address
    path: Path
    makes_folders: bool = False


def plan_copies(given: str, out: Path) -> tuple[list[CensorJob], list[Path]]:
    """Returns the copies to make, and the pictures in a folder, which are not copied.

    A kind of file that we cannot write gains `.mkv`.
    """
    if not (folder := Path(given)).is_dir():
        container_for(out)
        _require_free(out, folder)
        return [CensorJob(Address.of(given), out)], []
    if out.exists() and not out.is_dir():
        raise FilterdError(f"{out} is not a folder, as the input is")
    if folder.resolve().is_relative_to(out.resolve()):
        raise FilterdError(f"{out} is the input or holds it, and the input is never overwritten")
    found = [path for path in map(Path, expand([given])) if not path.resolve().is_relative_to(out.resolve())]
    if found in ([], [folder]):
        raise FilterdError(f"{given} holds no video, or cannot be read")
    pictures = set(filter(is_picture, found))
    copies: dict[Path, CensorJob] = {}
    films = [film for film in found if film not in pictures]
    for film in sorted(films, key=lambda film: film.suffix.lower() not in CONTAINERS):
        path = out / film.relative_to(folder)
        while path.suffix.lower() not in CONTAINERS or path in copies:
            path = path.with_name(f"{path.name}.mkv")
        _require_free(path, film)
        copies[path] = CensorJob(Address.of(film), path, makes_folders=True)
    return list(copies.values()), sorted(pictures)


def censor_all(
    copies: list[CensorJob], new_analyzer: Callable[[], Analyzer], max_height: int | None, jobs: int | None
) -> Iterator[tuple[CensorJob, CensorReport | str]]:
    """Makes the copies, and yields each with its report, or with why it was not written."""

    def work(copy: CensorJob) -> Iterator[CensorReport | str]:
        try:
            with Source(copy.source, max_height=max_height) as source:
                if copy.makes_folders:
                    copy.path.parent.mkdir(parents=True, exist_ok=True)
                yield censor(source, new_analyzer(), copy.path, max_height)
        except SourceError as error:
            yield f"{copy.source.redacted}: {error}"
        except FilterdError as error:
            yield str(error)
        except OSError as error:
            yield f"{copy.path} cannot be written: {error.strerror}"

    if len(copies) == 1:
        share_cores(jobs, 1)
        yield from ((copies[0], result) for result in work(copies[0]))
        return
    for number, result in in_parallel(work, copies, jobs, None):
        yield copies[number], result or f"{copies[number].source.redacted}: {CRASHED}"


def _require_free(out: Path, given: Path) -> None:
    if out.exists() and not out.is_file():
        raise FilterdError(f"{out} is not a file")
    if out.exists() and given.exists() and out.samefile(given):
        raise FilterdError(f"{out} is the input, which is never overwritten")
