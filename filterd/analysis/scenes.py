"""Gives stretches SigLIP's vectors, and asks for a new one only when the scene has really changed."""

import math
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass

from filterd.core.picture import Image, resize
from filterd.features.genre.stretch import Stretch
from filterd.features.sample import embedding_of
from filterd.inference.requests import Priority, Requests, has_failed, result_of
from filterd.inference.siglip import Vector, VectorSource

SIDE_PX = 160  # half the cost of the size that it was trained at
REPORTED_PER_S = 0.3
_SAVED_S = 10.0
_FEWEST_SAMPLES = 5  # worth a vector that is only reported
_REMEMBERED = 16
_REMEMBERED_S = 60.0
_ALIKE = 0.7  # MobileNet's cosine; of pictures from two unrelated videos, one pair in 1,000 reaches 0.58


@dataclass(frozen=True, slots=True)
class Scene:
    """A picture that SigLIP was asked about. It is known again by `glance`, MobileNet's view of it."""

    position_s: float
    glance: Image
    vector: Future[Vector]


class RecentScenes:
    """The latest scenes of one stream, which genre, topics and the archive share.

    Where no rule depends on them, new ones are rationed to `reported_per_s` of the stream's own time.
    """

    def __init__(self) -> None:
        self.reported_per_s = REPORTED_PER_S
        self._scenes: deque[Scene] = deque(maxlen=_REMEMBERED)
        self._paid_until_s = -math.inf

    def add(self, scene: Scene) -> None:
        self._scenes.append(scene)

    def first_between(self, start_s: float, end_s: float) -> Scene | None:
        within = (scene for scene in self._scenes if start_s <= scene.position_s < end_s)
        return next((scene for scene in within if not has_failed(scene.vector)), None)

    def scene_of(self, stretch: Stretch, requests: Requests, priority: Priority) -> Scene | None:
        """Returns the scene of a stretch, whose vector may be yet to come, or None if the ration is spent."""
        viewed = [sample for sample in stretch.samples if sample.view is not None]
        middle = viewed[len(viewed) // 2]
        if stretch.embedder is None or middle.view is None:
            return None
        glance = embedding_of(middle, stretch.embedder).direction
        if known := self._known(glance, stretch.samples[0].position_s, stretch.samples[-1].position_s):
            return known
        brief = len(stretch.samples) < _FEWEST_SAMPLES
        if priority is Priority.REPORT and (brief or not self._may_spend(middle.position_s)):
            return None
        picture = resize(middle.view, SIDE_PX, SIDE_PX)
        vector = requests.submit(lambda siglip: siglip.encode(picture), priority)
        self.add(scene := Scene(middle.position_s, glance, vector))
        return scene

    def _known(self, glance: Image, start_s: float, end_s: float) -> Scene | None:
        """Returns the likest of the scenes that lie within the stretch, or before it and look like it."""
        usable = (
            scene
            for scene in self._scenes
            if end_s - _REMEMBERED_S < scene.position_s <= end_s and not has_failed(scene.vector)
            if scene.position_s >= start_s or scene.glance @ glance >= _ALIKE
        )
        return max(usable, key=lambda scene: float(scene.glance @ glance), default=None)

    def _may_spend(self, position_s: float) -> bool:
        if not self.reported_per_s:
            return False
        paid_until_s = max(self._paid_until_s, position_s - _SAVED_S) + 1 / self.reported_per_s
        if paid_until_s <= position_s:
            self._paid_until_s = paid_until_s
        return paid_until_s <= position_s


def waiting_for_scenes(siglip: VectorSource) -> Callable[[Stretch], Image | None]:
    """Returns a `scene_of` for the stretches of one clip, for callers that can wait for SigLIP."""
    scenes, requests = RecentScenes(), Requests(lambda _: siglip)

    def scene_of(stretch: Stretch) -> Image | None:
        scene = scenes.scene_of(stretch, requests, Priority.RULE)
        return result_of(scene.vector) if scene else None

    return scene_of
