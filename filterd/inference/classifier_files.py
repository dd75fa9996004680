"""Finds, fetches and loads the files of the classifiers that a configuration names."""

import hashlib
from functools import partial
from pathlib import Path

from filterd.core.errors import ModelError
from filterd.inference import hub, vit
from filterd.inference.whole_frame import ClassifierSettings, WholeFrameClassifier


def hub_files(settings: ClassifierSettings) -> list[hub.HubFile]:
    """Returns a classifier's files on the hub. The large one is last."""
    if not settings.hub:
        return []
    described = [
        hub.HubFile(settings.hub, name) for name in (vit.CONFIG, vit.PREPROCESSOR) if settings.is_vit
    ]
    return [*described, hub.HubFile(settings.hub, settings.filename, settings.sha256)]


def load_classifier(settings: ClassifierSettings, models_dir: Path | None) -> WholeFrameClassifier:
    files = hub_files(settings)
    if not settings.is_vit:
        return WholeFrameClassifier(settings.local_file or hub.fetch(files[0], models_dir), settings)
    described = [hub.fetch(each, models_dir) for each in files[:-1]]
    if local := settings.local_file:
        described = [local.with_name(vit.CONFIG), local.with_name(vit.PREPROCESSOR)]
    config = vit.VitConfig.read(described[0])
    settings = _completed(settings, config, vit.VitPreprocessor.read(described[1]))
    weights = local or hub.fetch(files[-1], models_dir)
    identity = hashlib.sha256(f"{hub.checksum(weights)} {config}".encode()).hexdigest()[:12]
    graph = hub.derived(f"vit-{identity}-{vit.GRAPH_VERSION}.onnx", partial(vit.build_graph, weights, config))
    return WholeFrameClassifier(graph, settings)


def _completed(
    settings: ClassifierSettings, config: vit.VitConfig, preprocessor: vit.VitPreprocessor
) -> ClassifierSettings:
    """Returns the settings, with what the model's own files say wherever they are silent."""
    names = [label for _, label in sorted(config.id2label.items())]
    normalises = preprocessor.do_normalize
    independent = config.problem_type == "multi_label_classification" or len(names) == 1
    own = {
        "labels": tuple(f"{name} ({n})" if name in names[:n] else name for n, name in enumerate(names)),
        "mean": tuple(255 * each if normalises else 0 for each in preprocessor.image_mean),
        "std": tuple(255 * each if normalises else 255 for each in preprocessor.image_std),
        "activation": "sigmoid" if independent else "softmax",
    }
    completed = settings.model_copy(update={key: own[key] for key in own.keys() - settings.model_fields_set})
    if unknown := completed.unknown_labels:
        known = ", ".join(map(repr, completed.labels[:10]))
        raise ModelError(
            f"{settings.hub or settings.path} has no label {unknown[0]!r}; its first are {known}"
        )
    return completed
