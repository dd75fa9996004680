"""The engine that the daemon, `scan`, `censor`, `index` and the proxy all drive. It has no clock."""

from collections.abc import Callable, Iterable

from filterd.analysis.costs import StageCosts
from filterd.analysis.evidence import SHED_GENRE
from filterd.analysis.observer import Observer
from filterd.analysis.pardons import Pardons
from filterd.analysis.scenes import REPORTED_PER_S
from filterd.classify.topics import Topic
from filterd.core.errors import ConfigError
from filterd.engine.analyzer import Analyzer
from filterd.engine.models import Models
from filterd.engine.settings import EngineSettings
from filterd.policy.policy import Policy, compile_policy

__all__ = ["Engine", "EngineSettings"]


class Engine:
    """Loaded models together with the configured policies. It makes an analyzer for each stream.

    Given the `models` of an earlier engine, it loads nothing.
    """

    def __init__(self, settings: EngineSettings, models: Models | None = None) -> None:
        self.models = models or Models(settings.detector, settings.models)
        self._settings = settings

    def policy(self, name: str, curfews: bool = True, mutes: bool = True) -> Policy:
        """Compiles a policy. Raises a FilterdError if there is none, or the models cannot carry it out.

        Without `curfews`, its hours in which nothing is allowed are for the caller to see to. Without
        `mutes`, so is its sound.
        """
        policies = self._settings.policies
        if name not in policies:
            raise ConfigError(f"there is no policy {name!r}; there are {', '.join(policies)}")
        described = (Topic(name, each.describe, each.unlike) for name, each in self._settings.topics.items())
        built_in = self.models.topics.model.built_in if policies[name].all_rules.topics else ()
        topics = {topic.name: topic for topic in (*built_in, *described)}.values()
        settings = policies[name] if curfews else policies[name].without_curfews()
        settings = settings if mutes else settings.model_copy(update={"mute": ()})
        policy = compile_policy(name, settings, self._settings.sensitivity, self.models.kinds, topics)
        for topic in policy.topics:
            self.models.topics.require(topic)
        return policy

    def check(self, policies: Iterable[str]) -> list[str]:
        """Raises as `policy` does for any of these, and returns warnings of missing optional models."""
        for name in policies:
            self.policy(name)
        return self.models.warnings

    def analyzer(
        self,
        policy: str,
        clock: Callable[[], float] = float,
        genres: bool = True,
        scenes_per_s: float = REPORTED_PER_S,
        pardons: Pardons | None = None,
        mutes: bool = True,
    ) -> Analyzer:
        """Returns a new stream's analyzer. `clock` times its stages. Without `genres`, none is sought.

        SigLIP is asked about at most `scenes_per_s` for genres that are only reported.
        """
        observer = Observer(self.models.kinds, StageCosts(clock))
        observer.context.scenes.reported_per_s = scenes_per_s
        observer.context.pardons.pardons = pardons or Pardons()
        if genres:
            return Analyzer(observer, self.policy(policy, mutes=mutes))
        observer.context.shed = SHED_GENRE
        return Analyzer(observer, self.policy(policy, mutes=mutes).without_genres())
