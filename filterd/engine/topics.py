"""Gives each topic its matcher, and keeps the vectors of users' descriptions in the cache."""

import hashlib
from functools import cached_property
from pathlib import Path
from threading import Lock

import numpy as np
from cachetools import LRUCache, cachedmethod

from filterd.classify.topics import Topic, TopicMatcher, TopicModel, load_topic_model
from filterd.inference import hub, siglip_text
from filterd.inference.siglip import Vector, VectorSource

_KEPT = 256


class TopicMatchers:
    """The matchers of one process's topics. The text tower is asked about a description once on a machine."""

    def __init__(self, models_dir: Path | None) -> None:
        self._models_dir = models_dir
        self._known: LRUCache[Topic, TopicMatcher] = LRUCache(_KEPT)
        self._lock = Lock()

    @cached_property
    def model(self) -> TopicModel:
        return load_topic_model()

    def needs_text_tower(self, topic: Topic) -> bool:
        new = (text for text in topic.descriptions if text not in self.model.vectors)
        return not all((hub.cache_dir() / _file_name(text)).is_file() for text in new)

    def require(self, topic: Topic) -> None:
        """Raises ModelError if `models.dir` lacks what the topic needs. Without one, it can be fetched."""
        text_files = (hub.SIGLIP_TEXT, hub.SIGLIP_TOKENIZER) if self.needs_text_tower(topic) else ()
        for file in (hub.SIGLIP, *text_files) if self._models_dir else ():
            if not file.path_in(self._models_dir).is_file():
                hub.fetch(file, self._models_dir)

    @cachedmethod(lambda self: self._known, lambda _, topic, __: topic, lambda self: self._lock)
    def matcher_for(self, topic: Topic, siglip: VectorSource) -> TopicMatcher:
        return self.model.matcher(topic, lambda description: _vector(description, siglip))


def _file_name(description: str) -> str:
    return f"descriptions/{hashlib.sha256((siglip_text.GRAPH_NAME + description).encode()).hexdigest()[:32]}"


def _vector(description: str, siglip: VectorSource) -> Vector:
    path = hub.derived(_file_name(description), lambda: siglip.encode_text(description).tobytes())
    return np.fromfile(path, np.float32)
