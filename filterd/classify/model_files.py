"""Saves and loads trained models.

A model is a folder: `model.json`, its arrays in `model.npz`, and a card in `README.md`.
"""

import hashlib
import io
import json
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from filterd.core.errors import ModelError

FORMAT_VERSION = 1
SHIPPED = Path(str(files("filterd_models")))
_DESCRIPTION, _ARRAYS, _CARD = "model.json", "model.npz", "README.md"

Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True, slots=True)
class ModelFiles:
    """The contents of a model's folder. `settings` holds whatever JSON can."""

    kind: str
    feature_version: int
    settings: dict[str, Any]
    arrays: Arrays


def save_model(folder: Path, model: ModelFiles, card: str) -> None:
    check_destination(folder, model.kind)
    packed = io.BytesIO()
    np.savez_compressed(packed, allow_pickle=False, **model.arrays)
    description = {
        "format_version": FORMAT_VERSION,
        "kind": model.kind,
        "feature_version": model.feature_version,
        "arrays_sha256": hashlib.sha256(packed.getvalue()).hexdigest(),
        "settings": model.settings,
    }
    contents = {
        _ARRAYS: packed.getvalue(),
        _CARD: card.encode(errors="replace"),
        _DESCRIPTION: json.dumps(description, indent=2).encode() + b"\n",
    }
    try:
        # A full disk must not cost the model that was there, so all is written before any is replaced.
        for name, content in contents.items():
            (folder / f".{name}").write_bytes(content)
        for name in contents:
            (folder / f".{name}").replace(folder / name)
    except OSError as error:
        raise ModelError(f"cannot write the model to {folder}: {error.strerror}") from None


def check_destination(folder: Path, kind: str) -> None:
    """Makes the folder, and checks that saving there can replace only an older model of this kind."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ModelError(f"cannot write the model to {folder}: {error.strerror}") from None
    if (folder / _DESCRIPTION).exists():
        _description(folder, kind)
    elif any((folder / name).exists() for name in (_CARD, _ARRAYS)):
        raise ModelError(f"{folder} has a {_CARD} or {_ARRAYS} that is not a model's: choose another folder")


def load_model[T](folder: Path, kind: str, feature_version: int, build: Callable[[ModelFiles], T]) -> T:
    """Returns what `build` makes of the files. A key that it misses is reported as damage."""
    description = _description(folder, kind)
    for key, wanted in (("format_version", FORMAT_VERSION), ("feature_version", feature_version)):
        if description.get(key) != wanted:
            raise ModelError(
                f"the model in {folder} has {key} {description.get(key)} and this filterd needs {wanted}: "
                "train it again"
            )
    try:
        packed = (folder / _ARRAYS).read_bytes()
        if hashlib.sha256(packed).hexdigest() != description["arrays_sha256"]:
            raise ModelError(f"the model in {folder} is damaged: {_ARRAYS} does not match its checksum")
        arrays = dict(np.load(io.BytesIO(packed), allow_pickle=False))
        return build(ModelFiles(kind, feature_version, description["settings"], arrays))
    except (OSError, KeyError, TypeError, ValueError, zipfile.BadZipFile) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise ModelError(f"the model in {folder} is damaged: {cause}") from None


def _description(folder: Path, kind: str) -> dict[str, Any]:
    try:
        description = dict(json.loads((folder / _DESCRIPTION).read_bytes()))
    except OSError as error:
        raise ModelError(f"there is no model in {folder}: {_DESCRIPTION}: {error.strerror}") from None
    except TypeError, ValueError:
        raise ModelError(f"the model in {folder} is damaged: {_DESCRIPTION} is not a JSON object") from None
    if description.get("kind") != kind:
        raise ModelError(f"the model in {folder} is of the kind {description.get('kind')}, not {kind}")
    return description


def nest(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Names one part's arrays, so that several parts fit in one model."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def unnest(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Undoes `nest`."""
    start = f"{prefix}."
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}
