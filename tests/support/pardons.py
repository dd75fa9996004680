"""Pardons made as the daemon makes them, without the daemon."""

import numpy as np

from filterd.core.events import StreamEvent
from filterd.core.timeline import Timeline
from filterd.review.pardoning import pardon_for
from filterd.review.recorder import BlockRecorder
from tests.support.engines import NOON


def pardon_all(analyzer, pictures, words):
    """Judges the pictures, and returns a pardon for each block. `words` are the policy's."""
    recorder, timeline, spans, recorded = BlockRecorder(analyzer.context), Timeline(), {}, []

    def take(events, position_s):
        spans.update((span.id, span) for each in events for span in timeline.add(StreamEvent("", each)))
        if footage := recorder.take(events, position_s):
            recorded.append(footage.fingerprints)

    for picture in pictures:
        take(analyzer.feed(picture, NOON), picture.position_s)
    take(analyzer.finish(), picture.position_s)
    blocks = [span for span in spans.values() if span.blocks_content]
    made = (
        pardon_for(block, np.concatenate(recorded), [each for each in blocks if each is not block], words)
        for block in blocks
    )
    return list(filter(None, made))


def blocked_positions(analyzer, pictures):
    positions_s = []
    for picture in pictures:
        analyzer.feed(picture, NOON)
        positions_s.append(picture.position_s)
    analyzer.finish()
    return [position_s for position_s in positions_s if analyzer.judge.reason_at(position_s)]
