"""A detector made from any image classifier."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from filterd.core.errors import ModelError
from filterd.core.picture import Image, Memo, resize
from filterd.core.settings import Section
from filterd.inference import vit
from filterd.inference.detector import EXPLICIT, REVEALING, Detection
from filterd.inference.onnx_session import Session


class ClassifierSettings(Section):
    """The settings of one whole-frame classifier.

    The model is `file` in the folder `path` or in the hub repository `hub`. `path` may be the file itself.
    `labels` names its outputs in order. `mean` and `std` are in levels up to 255, ordered as `channels`.
    It is an ONNX file, or a ViT's safetensors. That is assumed where neither `file` nor `labels` is given.
    """

    path: Path | None = None
    hub: Annotated[str, Field(pattern=r"^\w[\w.-]*/\w[\w.-]*$")] | None = None
    file: Annotated[str, Field(pattern=r"^(\w[\w.-]*/)*\w[\w.-]*$")] | None = None
    sha256: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{64}$")] | None = None
    labels: tuple[str, ...] = ()
    explicit: tuple[str, ...] = ()
    revealing: tuple[str, ...] = ()
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = (127.5, 127.5, 127.5)
    std: tuple[PositiveFloat, PositiveFloat, PositiveFloat] = (127.5, 127.5, 127.5)
    size: int = Field(224, ge=16, le=1024)
    activation: Literal["softmax", "sigmoid", "none"] = "softmax"

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if (self.path is None) == (self.hub is None):
            raise ValueError("a classifier has either `path` or `hub`")
        if not self.is_vit and not self.labels:
            raise ValueError("an ONNX classifier needs `labels`")
        if self.hub and not self.is_vit and not self.sha256:
            raise ValueError("an ONNX model from the hub needs its file's `sha256`")
        if self.labels and self.unknown_labels:
            raise ValueError(f"{', '.join(self.unknown_labels)} is not among `labels`")
        return self

    @property
    def local_file(self) -> Path | None:
        return self.path / self.filename if self.path and self.path.is_dir() else self.path

    @property
    def filename(self) -> str:
        # An ONNX model has always needed `labels`, and from the hub a `sha256` too.
        onnx = self.labels and (self.path or self.sha256)
        return self.file or ("model.onnx" if onnx else vit.WEIGHTS)

    @property
    def is_vit(self) -> bool:
        return Path(self.local_file or self.filename).suffix == ".safetensors"

    @property
    def unknown_labels(self) -> list[str]:
        return sorted({*self.explicit, *self.revealing} - {*self.labels})


class WholeFrameClassifier:
    """An image classifier as a detector. The whole view is squeezed into its square, edges and all."""

    locates = False

    def __init__(self, path: Path, settings: ClassifierSettings) -> None:
        categories = dict.fromkeys(settings.revealing, REVEALING) | dict.fromkeys(settings.explicit, EXPLICIT)
        self.labels = {label: categories.get(label) for label in settings.labels}
        self._name = settings.hub or (settings.path or path).stem
        self._settings = settings
        self._session = Session(path)
        given = self._session.inputs[0]
        if len(given.shape) != 4 or given.type != "tensor(float)":
            raise ModelError(f"{path} is not an image classifier: it does not take one float picture")
        self._input = given.name
        self._channels_last = given.shape[3] == 3
        sides = given.shape[1:3] if self._channels_last else given.shape[2:]
        self._height, self._width = (side if isinstance(side, int) else settings.size for side in sides)
        try:
            outputs = self._run(np.zeros((self._height, self._width, 3), np.uint8))
        except Exception as error:  # ONNX Runtime's errors share no narrower base class
            raise ModelError(f"{path} fails on a picture: {str(error).splitlines()[0]}") from None
        if len(outputs) != len(self.labels):
            raise ModelError(f"{path} has {len(outputs)} outputs, but `labels` names {len(self.labels)}")
        # A second softmax would squash every score towards the middle.
        normalised = outputs.min() >= 0 and abs(outputs.sum() - 1) < 1e-3
        self._activation = "none" if normalised else settings.activation
        self._exclusive = normalised or settings.activation == "softmax"
        if self._activation == "softmax" and len(outputs) == 1:
            raise ModelError(f"{path} has one output: set `activation` to sigmoid or none")

    def detect(self, view: Image, wanted: Collection[str], memo: Memo) -> list[Detection]:
        if self not in memo:
            memo[self] = self._run(view)
        outputs = memo[self]
        if self._activation == "softmax":
            odds = np.exp(outputs - outputs.max())
            outputs = odds / odds.sum()
        elif self._activation == "sigmoid":
            outputs = (1 + np.tanh(outputs / 2)) / 2
        scores = dict(zip(self.labels, outputs.tolist(), strict=True))
        for labels in (self._settings.explicit, self._settings.revealing):
            if (
                labels and self._exclusive
            ):  # a network torn between two labels is still sure of their category
                scores[max(labels, key=scores.__getitem__)] = sum(scores[label] for label in labels)
        return [Detection(label, score, self._name) for label, score in scores.items() if label in wanted]

    def _run(self, view: Image) -> Image:
        settings = self._settings
        pixels = resize(view, self._width, self._height)[..., :: -1 if settings.channels == "bgr" else 1]
        batch = ((pixels - np.array(settings.mean)) / settings.std).astype(np.float32)[None]
        batch = batch if self._channels_last else np.ascontiguousarray(batch.transpose(0, 3, 1, 2))
        return np.ravel(self._session.run(None, {self._input: batch})[0])
