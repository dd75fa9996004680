"""All that is measured on an episode: each sample's share of the work, and its reduction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from filterd.features.sample import SAMPLES_PER_S
from filterd.features.skin.periodicity import PERIODICITY, SkinPatch, periodicity
from filterd.features.skin.structure import STRUCTURE
from filterd.features.skin.volume import VOLUME, VolumeSlice, volume

FEATURE_VERSION = 1
"""Raise it when any value that an episode model sees changes, `Appearance` included."""

EPISODE_SAMPLES = 4 * SAMPLES_PER_S
STRUCTURE_VALUES = EPISODE_SAMPLES * len(STRUCTURE)
_REPORTED = ("volume", "volume_solidity", "peak_hz", "peak_amplitude", "still_camera", "reliability")


@dataclass(frozen=True, slots=True)
class EpisodeSample:
    """What is kept of one sample. `appearance` is that of the latest view."""

    position_s: float
    structure: tuple[float, ...]
    volume_slice: VolumeSlice
    patch: SkinPatch
    appearance: NDArray[Any] | None


@dataclass(frozen=True, slots=True)
class EpisodeFeatures:
    """The values by which an episode is judged.

    `skin` holds `STRUCTURE` for each of 40 samples, then `VOLUME`, then `PERIODICITY`.
    """

    skin: NDArray[Any]
    appearance: NDArray[Any] | None

    @classmethod
    def of(cls, samples: Sequence[EpisodeSample]) -> EpisodeFeatures:
        """Reduces an episode's samples to its features. Fewer than a whole episode's are stretched."""
        stretched = (samples[index * len(samples) // EPISODE_SAMPLES] for index in range(EPISODE_SAMPLES))
        skin = [value for sample in stretched for value in sample.structure]
        skin += volume([sample.volume_slice for sample in samples]) + periodicity(
            [sample.patch for sample in samples]
        )
        seen = [sample.appearance for sample in samples if sample.appearance is not None]
        return cls(np.array(skin), np.mean(seen, axis=0) if seen else None)

    def main_values(self) -> dict[str, float]:
        """Returns the few skin values that are reported, by name."""
        area, _, solidity, *_ = (
            self.skin[:STRUCTURE_VALUES].reshape(EPISODE_SAMPLES, -1).mean(axis=0).tolist()
        )
        named = dict(zip(VOLUME + PERIODICITY, self.skin[STRUCTURE_VALUES:].tolist(), strict=True))
        return {"skin_area": area, "skin_solidity": solidity} | {name: named[name] for name in _REPORTED}
