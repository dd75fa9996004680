"""The thresholds that a block's plots are drawn against."""

from contextlib import suppress

from filterd.analysis.score_sum import THRESHOLDS
from filterd.classify.episode_model import load_episode_model
from filterd.core.errors import ModelError
from filterd.engine.settings import EngineSettings
from filterd.policy.rules import SURE


def thresholds_for(settings: EngineSettings, policy: str | None) -> dict[str, float]:
    """Returns them by today's settings. The one that decided a block is kept with that block."""
    own = settings.policies.get(policy or "")
    found = {"detector": THRESHOLDS[(own and own.sensitivity) or settings.sensitivity].flag, "genre": SURE}
    with suppress(ModelError):
        found["episode"] = load_episode_model(settings.models.episode).threshold
    return found
