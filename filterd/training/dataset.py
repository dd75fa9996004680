"""Labelled clips, from a folder per label or from a manifest."""

import csv
import hashlib
import io
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filterd.core.errors import FilterdError
from filterd.ingest.folders import videos_below

MANIFEST = "manifest.csv"
UNCLEAR = "unclear"
_FILE_COLUMNS = ("file", "path", "filename")
_LABEL_COLUMN = "label"
_GROUP_COLUMN = "source_group"
_HEADER_WITHIN = 50
_MAX_MANIFEST_BYTES = 256 * 2**20


class DataError(FilterdError):
    """Training or evaluation data cannot be used."""


@dataclass(frozen=True, slots=True)
class Clip:
    """A labelled file.

    `labels` runs from the general to the particular, in lower case: `("sport", "tennis")`. Clips of one
    `group` share a source, and are never split between training and test. `columns` is the clip's row, if it
    came from a manifest.
    """

    path: Path
    labels: tuple[str, ...]
    group: str
    columns: Mapping[str, str] = field(default_factory=dict, compare=False)


def read_dataset(data: Path, *columns: str) -> list[Clip]:
    """Returns the clips of a manifest, of a folder that holds `manifest.csv`, or of a folder per label.

    A manifest's labels are in the first of `columns` that it has; with none given, in `label`. Clips labelled
    `unclear`, or not at all, are left out.
    """
    if (data / MANIFEST).is_file():
        data /= MANIFEST
    if data.is_dir():
        found = _from_folders(data)
    else:
        found = _from_manifest(data, tuple(map(_column_name, columns)) or (_LABEL_COLUMN,))
    clips = [clip for clip in found if clip.labels and UNCLEAR not in clip.labels]
    if not clips:
        raise DataError(f"{data} holds no labelled clip: give a folder for each label, or a manifest")
    return clips


def fingerprints(clips: Sequence[Clip]) -> tuple[int, ...]:
    """Returns a number for each clip that is enough to know its file again under another name."""
    digests = []
    for clip in clips:
        with clip.path.open("rb") as file:
            start = file.read(2**16) + str(clip.path.stat().st_size).encode()
        digests.append(int.from_bytes(hashlib.sha256(start).digest()[:7]))
    return tuple(digests)


def training_overlap_warning(clips: Sequence[Clip], trained_on: Collection[int]) -> str:
    """Returns a sentence to follow one that counts the clips, if the model has seen any of them."""
    seen = set(trained_on)
    known = sum(fingerprint in seen for fingerprint in fingerprints(clips))
    warning = f" It was trained on {known} of them, so these figures flatter it: see its card instead."
    return warning if known else ""


def as_label(text: str) -> str:
    """Normalises a label.

    `News.`, and the same in full-width letters or with its accents apart, are all `news`.
    """
    return unicodedata.normalize("NFKC", text).lower().strip().removesuffix(".")


def _from_folders(root: Path) -> Iterator[Clip]:
    for found in videos_below(str(root)):
        if isinstance(found, OSError):
            raise DataError(f"cannot read {found.filename}: {found.strerror}")
        path = Path(found)
        yield Clip(path, tuple(map(as_label, path.relative_to(root).parent.parts)), str(path.resolve()))


def _from_manifest(manifest: Path, label_columns: tuple[str, ...]) -> Iterator[Clip]:
    seen: dict[Path, tuple[int, tuple[str, ...]]] = {}
    for line, row, file, label in _rows(manifest, label_columns):
        labels = tuple(filter(None, map(as_label, label.split("/"))))
        if "\0" in file or any(unicodedata.category(character) == "Cc" for character in label):
            raise DataError(f"{manifest}, line {line}: its file or label holds a control character")
        if not file:
            if labels:
                raise DataError(f"{manifest}, line {line}: the label {label!r} has no file")
            continue
        path = manifest.parent / Path(file.replace("\\", "/"))
        first_line, first_labels = seen.setdefault(path, (line, labels))
        if first_labels != labels:
            raise DataError(f"{manifest}, line {line}: {file} has another label on line {first_line}")
        if first_line == line:
            yield Clip(path, labels, as_label(row.get(_GROUP_COLUMN, "")) or str(path), row)


def _rows(manifest: Path, label_columns: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str], str, str]]:
    """Yields each row below the header: its line, its cells by column, its file and its label."""
    header, rows = _table(manifest)
    file_column = next(name for name in _FILE_COLUMNS if name in header)
    label_column = next((name for name in label_columns if name in header), None)
    if label_column is None:
        raise DataError(
            f"{manifest} has no column {' or '.join(label_columns)}: "
            f"choose one of {', '.join(filter(None, header))} with --label-column"
        )
    for name in (file_column, label_column, _GROUP_COLUMN):
        if header.count(name) > 1:
            raise DataError(f"{manifest} has two columns named {name}")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise DataError(f"{manifest}, line {line}: more cells than columns; quote a name with a comma")
        row = dict(zip(header, cells, strict=False))
        if list(map(_column_name, cells)) != header:  # joined files repeat their header
            yield line, row, row.get(file_column, ""), row.get(label_column, "")


def _table(manifest: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """Returns a manifest's header, and its rows with their line numbers.

    The header is the first row with a file column, by whichever separator gives one.
    """
    try:
        if manifest.stat().st_size > _MAX_MANIFEST_BYTES:
            raise DataError(f"{manifest} is larger than the limit of 256 MB for a manifest")
        text = manifest.read_text(encoding="utf-8-sig")
        for separator in ",;\t|":
            reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for cells in reader:
                header = [_column_name(cell) for cell in cells]
                if len(header) > 1 and any(name in header for name in _FILE_COLUMNS):
                    return header, [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
                if reader.line_num > _HEADER_WITHIN:
                    break
    except OSError as error:
        raise DataError(f"cannot read {manifest}: {error.strerror}") from None
    except UnicodeDecodeError, csv.Error:
        raise DataError(f"{manifest} is not a manifest in UTF-8: save it as 'CSV UTF-8'") from None
    raise DataError(f"{manifest} has no header row with a column named file and one for the label")


def _column_name(cell: str) -> str:
    return "_".join(cell.lower().replace("-", " ").split())
