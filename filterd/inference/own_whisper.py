"""Whisper's files, and Whisper within the process that asks. The daemon has its inference process."""

import shutil
import tempfile
from functools import cached_property
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.inference import hub, whisper_conversion
from filterd.inference.download import Progress
from filterd.inference.whisper import Size, Sound, SpokenWord, Whisper

_TOKENIZER_SHA256 = "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"
_SHA256 = {  # of the weights, and of the settings for generation
    "tiny": (
        "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395",
        "a5d5325911f16e74001a72fa13d6e208eee51548f994646de1f4b4cc8b35b512",
    ),
    "base": (
        "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
        "444b3f636d2fff89dd9ecf549e2a085b61f7ff0fa0246d4628bac6a3b8cc9ba4",
    ),
    "small": (
        "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b",
        "71565b8ef50d0bf7a1193ed4bbed195b94e70c18894d81bba2f1233dcec3ab53",
    ),
}


def whisper_files(size: Size) -> tuple[hub.HubFile, hub.HubFile, hub.HubFile]:
    """Returns the weights, the tokenizer and the settings for generation."""
    repo, (weights, settings) = f"openai/whisper-{size}", _SHA256[size]
    return (
        hub.HubFile(repo, "model.safetensors", weights),
        hub.HubFile(repo, "tokenizer.json", _TOKENIZER_SHA256),
        hub.HubFile(repo, "generation_config.json", settings),
    )


def prepare_whisper(
    size: Size, models_dir: Path | None, progress: Progress = lambda *_: None
) -> tuple[Path, Path]:
    """Fetches and converts the model, unless that is done. Returns its folder and its tokenizer."""
    files, folder = whisper_files(size), hub.cache_dir() / f"whisper-{size}-int8-1"
    if not folder.is_dir():
        weights, tokenizer, settings = (hub.fetch(each, models_dir, progress) for each in files)
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            draft = Path(tempfile.mkdtemp(prefix=".filterd-", dir=folder.parent))
            try:
                whisper_conversion.convert(weights, tokenizer, settings, draft)
                draft.chmod(0o755)
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        except OSError as error:
            if not folder.is_dir():  # otherwise another process was quicker
                raise ModelError(f"cannot write {folder}: {error.strerror}") from None
    return folder, hub.fetch(files[1], models_dir)


class OwnWhisper:
    """A `Recogniser` that loads its model when it is first needed, which is after any fork."""

    def __init__(self, size: Size, models_dir: Path | None) -> None:
        self._size, self._models_dir = size, models_dir

    def recognise(self, sound: Sound, language: str, hint: str, within_s: float) -> list[SpokenWord]:
        return self._model.recognise(sound, language, hint)

    @cached_property
    def _model(self) -> Whisper:
        return Whisper(*prepare_whisper(self._size, self._models_dir))
