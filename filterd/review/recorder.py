"""Collects what the review of one stream's blocks needs: fingerprints, everyday words, and perhaps stills."""

import logging
import math
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass

from filterd.analysis.evidence import SHED_GENRE, StreamContext
from filterd.analysis.genres import PREFIX
from filterd.analysis.recent_frames import fingerprints_of
from filterd.analysis.sampler import Frame
from filterd.analysis.scenes import SIDE_PX
from filterd.classify.descriptions import nearest_descriptions
from filterd.core.events import Event, Verdict
from filterd.core.picture import Image, Picture, resize
from filterd.features.fingerprint import Fingerprints
from filterd.inference.detector import Detection
from filterd.inference.requests import Priority, Requests, result_of
from filterd.inference.siglip import Vector
from filterd.review.stills import Still, StillPicker

log = logging.getLogger(__name__)

LONGEST_S = 120.0  # of one block
AROUND_S = 2.0  # another showing may be flagged a little earlier or later
_ASK_EVERY_S = 4.0


@dataclass(frozen=True, slots=True, eq=False)
class BlockedFootage:
    """What a recorder hands over. `described` is a position, and the words for the picture there.

    It is `by_genre` if only rules on genres blocked it.
    """

    fingerprints: Fingerprints
    by_genre: bool = False
    described: tuple[float, tuple[str, ...]] | None = None
    stills: tuple[Still, ...] = ()


@dataclass(slots=True)
class _Block:
    """The part of a block that is recorded."""

    verdict: Verdict
    end_s: float


class BlockRecorder:
    """Follows all of a stream's judges, and records the video that they block for its content.

    Words need `requests`. No picture leaves it without `stills`. A fault costs the record, not the analysis.
    """

    def __init__(
        self, context: StreamContext, requests: Requests | None = None, stills: bool = False
    ) -> None:
        self._context, self._requests = context, requests
        self._picker = StillPicker() if stills else None
        self._blocks: list[_Block] = []
        self._taken_s = self._asked_s = self._described_s = -math.inf
        self._flagged: tuple[float, Image] | None = None
        self._scene: tuple[float, Future[Vector]] | None = None
        context.on_flag = self._on_flag

    def see(self, picture: Picture) -> None:
        """Takes each picture, after the analyzer."""
        if self._picker:
            self._picker.see(picture)

    def take(self, events: Iterable[Event], position_s: float) -> BlockedFootage | None:
        """Returns what is new, if anything. `events` are all of the analyzer's since the last call."""
        try:
            for event in events:
                if isinstance(event, Verdict):
                    self._follow(event)
            footage = self._collect() if self._blocks or self._scene else None
        except Exception:
            log.exception("a block could not be recorded for review")
            self._blocks, self._scene, footage = [], None, None
        self._blocks = [block for block in self._blocks if block.end_s + AROUND_S > position_s]
        return footage

    def _on_flag(self, frame: Frame, hit: Detection) -> None:
        self._flagged = frame.position_s, frame.view
        if self._picker:
            self._picker.see(frame.picture, hit)

    def _follow(self, verdict: Verdict) -> None:
        for block in self._blocks:
            if block.verdict.profile == verdict.profile:
                block.end_s = min(block.end_s, verdict.since)
        if verdict.blocks_content:
            self._blocks.append(_Block(verdict, verdict.since + LONGEST_S))

    def _ask_for_scene(self) -> None:
        """Asks about the latest block until it has words. SigLIP may be busy, or not there yet."""
        since_s, end_s = self._blocks[-1].verdict.since, self._blocks[-1].end_s
        if self._scene or self._described_s >= since_s:
            return
        if self._requests and self._flagged and since_s <= self._flagged[0] < end_s:
            position_s, view = self._flagged
            if self._context.shed < SHED_GENRE and position_s > self._asked_s + _ASK_EVERY_S:
                picture = resize(view, SIDE_PX, SIDE_PX)
                vector = self._requests.submit(lambda siglip: siglip.encode(picture), Priority.REPORT)
                self._scene, self._asked_s = (position_s, vector), position_s
        elif scene := self._context.scenes.first_between(since_s, end_s):
            self._scene = scene.position_s, scene.vector

    def _collect(self) -> BlockedFootage | None:
        spans = [(block.verdict.since, block.end_s) for block in self._blocks]
        frames = [
            frame
            for frame in self._context.pardons.frames.between(
                math.nextafter(self._taken_s, math.inf), math.inf
            )
            if any(start_s - AROUND_S <= frame.position_s <= end_s + AROUND_S for start_s, end_s in spans)
        ]
        self._taken_s = frames[-1].position_s if frames else self._taken_s
        described = None
        if self._blocks:
            self._ask_for_scene()
        if self._scene and self._scene[1].done():
            (position_s, answer), self._scene = self._scene, None
            if (vector := result_of(answer)) is not None:
                described, self._described_s = (position_s, nearest_descriptions(vector)), position_s
        stills = tuple(self._picker.take(spans)) if self._picker else ()
        if not (frames or described or stills):
            return None
        by_genre = all(block.verdict.reason.startswith(PREFIX) for block in self._blocks)
        return BlockedFootage(fingerprints_of(frames), by_genre, described, stills)
