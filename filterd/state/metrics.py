"""Prometheus metrics. Labels are stream names and fixed words, so their number is bounded."""

from collections import defaultdict
from typing import Any, get_args

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)

from filterd.core.events import NOT_CONTENT, UNJUDGED, Event, Mute, Status, StreamEvent, StreamStatus, Verdict
from filterd.state.usage import StreamUsage

_SHED_WORK = ("genre", "optional_looks", "stream")
_DELAYS_S = (0.05, 0.1, 0.2, 0.3, 0.5, 1, 2, 5, 10)

disable_created_metrics()  # type: ignore[no-untyped-call]


class Metrics:
    """The daemon's registry. It listens to the event bus, and other parts count in it directly."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(namespace="filterd", registry=self.registry)
        self._series: defaultdict[str, dict[tuple[Any, ...], Any]] = defaultdict(dict)
        self._lag_s: dict[str, float] = {}
        self._in_block: set[str] = set()
        own: dict[str, Any] = {"namespace": "filterd", "registry": self.registry}
        self.worker_restarts = Counter("worker_restarts", "Workers that died or hung", **own)
        self.mqtt_connected = Gauge("mqtt_connected", "1 while the broker is reached", **own)
        self.mqtt_waiting = Gauge("mqtt_outbox_events", "Events that wait for the broker", **own)
        self.mqtt_dropped = Counter("mqtt_dropped_events", "Events lost to a full outbox", **own)
        self.waiting_streams = Gauge("waiting_streams", "Discovered streams that have no public path", **own)
        self._reloads = Counter("config_reloads", "Reloads of the configuration", ["result"], **own)
        self._refused = Gauge("config_refused", "1 while the last reload was refused", **own)
        for result in ("accepted", "refused"):
            self._reloads.labels(result)

        def metric(kind: Any, name: str, text: str, *labels: str, **options: Any) -> Any:
            return kind(name, text, ("stream", *labels), **own, **options)

        self._status = metric(Gauge, "stream_status", "1 for the present status", "status")
        self._blocked = metric(Gauge, "stream_blocked", "1 while the verdict is block, for whatever reason")
        self._unjudged = metric(Gauge, "stream_unjudged", "1 while the video is not being judged")
        self._verdicts = metric(Counter, "verdicts", "Verdicts announced", "verdict", "reason")
        self._blocks = metric(Counter, "blocks", "Spans blocked for their content")
        self._mutes = metric(Counter, "mutes", "Words and phrases muted")
        self._frames = metric(Counter, "frames", "Pictures analysed")
        self._dropped = metric(Counter, "dropped_frames", "Pictures shed or found damaged")
        self._looks = metric(Counter, "looks", "Runs of the detector on the whole picture")
        self._closer_looks = metric(Counter, "closer_looks", "Runs of the detector on a magnified part")
        self._person_checks = metric(Counter, "person_checks", "Questions to the person check", "outcome")
        self._reconnects = metric(Counter, "reconnects", "Connections to the source that failed or broke")
        self._stages = metric(Counter, "stage_cpu_seconds", "Processor time of each stage", "stage")
        self._lag = metric(Gauge, "lag_seconds", "How long received video waits to be analysed")
        self._shed = metric(Gauge, "shed", "1 while this work is left out under overload", "work")
        self.viewers = metric(Gauge, "viewers", "Connections to the gated transport stream")
        self.dropped_viewers = metric(Counter, "dropped_viewers", "Viewers cut off for being too slow")
        self.publish_failures = metric(Counter, "publish_failures", "RTSP sessions of the gate that failed")
        self._delay = metric(
            Histogram,
            "time_to_verdict_seconds",
            "From the arrival of the first picture that a verdict covers to its announcement",
            "verdict",
            buckets=_DELAYS_S,
        )

    def count(self, stream: str, usage: StreamUsage) -> None:
        self._of(self._frames, stream).inc(usage.frames)
        self._of(self._dropped, stream).inc(usage.dropped)
        self._of(self._looks, stream).inc(usage.looks)
        self._of(self._closer_looks, stream).inc(usage.closer_looks)
        for outcome, count in usage.person_checks.items():
            self._of(self._person_checks, stream, outcome).inc(count)
        self._of(self._reconnects, stream).inc(usage.reconnects)
        self._of(self._lag, stream).set(usage.lag_s)
        self._lag_s[stream] = usage.lag_s
        for stage, seconds in usage.stage_s.items():
            self._of(self._stages, stream, stage).inc(seconds)
        for level, work in enumerate(_SHED_WORK, 1):
            self._of(self._shed, stream, work).set(usage.shed >= level)

    def count_reload(self, accepted: bool) -> None:
        self._reloads.labels("accepted" if accepted else "refused").inc()
        self._refused.set(not accepted)

    def publish(self, published: StreamEvent[Event]) -> None:
        if (stream := published.stream) not in self._lag_s:
            self._start_at_zero(stream)
        match event := published.event:
            case Status():
                for status in get_args(StreamStatus):
                    self._of(self._status, stream, status).set(status == event.status)
            case Mute():
                self._of(self._mutes, stream).inc()
            case Verdict():
                self._count_verdict(stream, event)

    def forget(self, stream: str) -> None:
        del self._lag_s[stream]
        self._in_block.discard(stream)
        for metric, *labels in self._series.pop(stream):
            metric.remove(stream, *labels)

    def _count_verdict(self, stream: str, verdict: Verdict) -> None:
        blocks = verdict.verdict == "block"
        self._of(self._blocked, stream).set(blocks)
        self._of(self._unjudged, stream).set(verdict.reason == UNJUDGED)
        self._of(self._verdicts, stream, verdict.verdict, verdict.reason).inc()
        if verdict.reason in NOT_CONTENT or (blocks and stream in self._in_block):
            return
        delay_s = verdict.position - verdict.since + self._lag_s[stream]
        self._of(self._delay, stream, verdict.verdict).observe(max(delay_s, 0))
        if blocks:
            self._in_block.add(stream)
            self._of(self._blocks, stream).inc()
        else:
            self._in_block.discard(stream)

    def _of(self, metric: Any, stream: str, *labels: str) -> Any:
        """Returns a series, and notes it, so that removing a stream takes no search through all others."""
        known, key = self._series[stream], (metric, *labels)
        if key not in known:
            known[key] = metric.labels(stream, *labels)
        return known[key]

    def _start_at_zero(self, stream: str) -> None:
        """Makes a new stream's series. Prometheus sees no increase in one that is born at 1."""
        self.count(stream, StreamUsage())
        for metric in (self._blocks, self._mutes, self.viewers, self.dropped_viewers, self.publish_failures):
            self._of(metric, stream)
        for verdict in ("allow", "block"):
            self._of(self._delay, stream, verdict)
