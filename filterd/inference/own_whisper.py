"""Whisper's files, and Whisper within the process that asks. The daemon has its inference process."""

import json
from functools import cached_property
from pathlib import Path

from filterd.inference import hub
from filterd.inference.download import Progress
from filterd.inference.whisper import Size, Sound, Transcript, graphs
from filterd.inference.whisper.network import Network, encode_padding
from filterd.inference.whisper.transcriber import Transcriber
from filterd.inference.whisper.vocabulary import Vocabulary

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
) -> tuple[Path, Path, Path]:
    """Returns the encoder, the decoder and the padding, which are fetched and built if need be."""
    (weights, *small_files), name = whisper_files(size), f"whisper-{size}-{graphs.VERSION}"
    encoder = hub.large_graph(weights, f"{name}-encoder.onnx", graphs.build_encoder, models_dir, progress)
    _, settings = (hub.fetch(each, models_dir) for each in small_files)
    heads = json.loads(settings.read_bytes())["alignment_heads"]
    decoder = hub.large_graph(
        weights, f"{name}-decoder.onnx", lambda path: graphs.build_decoder(path, heads), models_dir, progress
    )
    return encoder, decoder, hub.derived(f"{name}-padding.npz", lambda: encode_padding(encoder))


def load_whisper(size: Size, models_dir: Path | None, progress: Progress = lambda *_: None) -> Transcriber:
    network = Network(*prepare_whisper(size, models_dir, progress))
    return Transcriber(network, Vocabulary(*(each.path_in(models_dir) for each in whisper_files(size)[1:])))


class OwnWhisper:
    """A `Recogniser` that loads its model when it is first needed, which is after any fork."""

    def __init__(self, size: Size, models_dir: Path | None) -> None:
        self._size, self._models_dir = size, models_dir

    def recognise(
        self, sound: Sound, language: str, spellings: tuple[str, ...], within_s: float
    ) -> Transcript:
        return self._model.recognise(sound, language, spellings)

    @cached_property
    def _model(self) -> Transcriber:
        return load_whisper(self._size, self._models_dir)
