"""What a stream has done and what it costs, as its worker reports it."""

from dataclasses import dataclass, field

SHED_STREAM = 3  # the level of `shed` at which a stream is given up


@dataclass(slots=True)
class StreamUsage:
    """What a stream has done since its last report, and its present `lag_s` and `shed`."""

    frames: int = 0
    dropped: int = 0
    looks: int = 0
    closer_looks: int = 0
    person_checks: dict[str, int] = field(default_factory=dict)
    reconnects: int = 0
    stage_s: dict[str, float] = field(default_factory=dict)
    lag_s: float = 0.0
    shed: int = 0


@dataclass(slots=True)
class StreamHealth:
    """A stream's present lag, and its totals since it was added."""

    lag_s: float = 0.0
    frames: int = 0
    dropped_frames: int = 0
    reconnects: int = 0

    def add(self, usage: StreamUsage) -> None:
        self.lag_s = round(usage.lag_s, 3)
        self.frames += usage.frames
        self.dropped_frames += usage.dropped
        self.reconnects += usage.reconnects
