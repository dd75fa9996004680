"""A few seconds of one shot, and the named features that a node of the genre tree may ask of it."""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from filterd.core.picture import Image
from filterd.features.genre import colour, edges, shape
from filterd.features.genre.motion_map import pixel_change_ratios
from filterd.features.sample import Sample, embedding_of
from filterd.inference.embedding import Embedder

FEATURE_VERSION = 1
EMBEDDING = "embedding"
SCENE = "scene"
NETWORKS = (EMBEDDING, SCENE)
PACE_SPANS_S = (4.0, 10.0)
_MOST_VIEWS = 3


class Stretch:
    """A few seconds of one shot, whose features are computed when they are first asked for.

    `boundary_ages_s` tells how long before the stretch's end each recent shot began. `scene_of` gives
    SigLIP's vector of it, which is by far the dearest feature. It may be that of an earlier picture, at
    `scene_position_s`.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        boundary_ages_s: Sequence[float],
        embedder: Embedder | None,
        scene_of: Callable[[Stretch], Image | None] = lambda _: None,
    ) -> None:
        self.samples = samples
        self.boundary_ages_s = boundary_ages_s
        self.embedder = embedder
        self.scene_of = scene_of
        self.scene_position_s = 0.0
        self.computed: dict[str, Image | None] = {}

    def feature(self, name: str) -> Image | None:
        """Returns the named feature, or None if it cannot be had.

        Shape and gait need a still camera, and the embedding and the scene need their networks.
        """
        if name not in self.computed:
            self.computed[name] = FEATURES[name](self)
        return self.computed[name]

    def lacks(self, name: str) -> bool:
        """Returns whether the feature was asked for and could not be had."""
        return name in self.computed and self.computed[name] is None

    @cached_property
    def key_frames(self) -> list[Sample]:
        return colour.seek_and_spread(self.samples)

    @cached_property
    def blobs(self) -> list[shape.Blob]:
        return shape.foreground(self.samples)


def _on_key_frames(measure: Callable[[Sample], Image]) -> Callable[[Stretch], Image]:
    return lambda stretch: np.mean([measure(sample) for sample in stretch.key_frames], axis=0)


def _field(sample: Sample) -> Image:
    return np.append(colour.ground_hue(sample), np.log1p(edges.line_count(sample)) / 8)


def _shape(stretch: Stretch) -> Image | None:
    return shape.oriented_gradients(shape.representative_shape(stretch.blobs)) if stretch.blobs else None


def _pace(stretch: Stretch) -> Image:
    return np.log1p([sum(age_s < span_s for age_s in stretch.boundary_ages_s) for span_s in PACE_SPANS_S])


def _embedding(stretch: Stretch) -> Image | None:
    if stretch.embedder is None:
        return None
    viewed = [sample for sample in stretch.samples if sample.view is not None]
    chosen = np.linspace(0, len(viewed) - 1, min(len(viewed), _MOST_VIEWS)).round().astype(int)
    return np.asarray(np.mean([embedding_of(viewed[i], stretch.embedder).direction for i in chosen], axis=0))


# Square roots make the distance between two histograms Hellinger's, in which rare colours count too.
FEATURES: dict[str, Callable[[Stretch], Image | None]] = {
    "intersection": lambda stretch: np.sqrt(colour.intersection_histogram(stretch.samples)),
    "average": lambda stretch: np.sqrt(colour.average_histogram(stretch.samples)),
    "edges": _on_key_frames(edges.edge_histogram),
    "motion": lambda stretch: pixel_change_ratios(stretch.samples),
    "tone": _on_key_frames(colour.tone),
    "layout": _on_key_frames(colour.colour_layout),
    "edge_intensity": _on_key_frames(edges.edge_intensity),
    "field": _on_key_frames(_field),
    "shape": _shape,
    "gait": lambda stretch: shape.gait(stretch.blobs) if stretch.blobs else None,
    "pace": _pace,
    EMBEDDING: _embedding,
    SCENE: lambda stretch: stretch.scene_of(stretch),
}
