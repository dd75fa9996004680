"""What `no-ads` catches: python -m benchmarks.accuracy.ad_breaks CORPUS [SEED]

Each of five folds has its own genre tree, and a channel made of the clips that this tree has not seen: three
minutes of programme, a break of 15 s and 30 s spots, and two minutes of programme with a cut every 2 s. The
channel is written twice. Once it has a logo, and black and silent frames around each spot and twice within
the programme. Once it has neither, and SCTE 35's cues. The other rows hide some of those signs from the
weighing.
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.genre_corpus import genre_clips
from filterd.analysis.break_signs import BreakSignFinder
from filterd.analysis.costs import StageCosts
from filterd.analysis.genre_tracker import GenreModels
from filterd.analysis.genres import genre_kind
from filterd.analysis.observer import Observer
from filterd.classify.ad_breaks import COMMERCIAL, AdBreaks, BreakSigns
from filterd.classify.programme import ProgrammeGenre
from filterd.engine.analyzer import Analyzer
from filterd.features.genre.stretch import SCENE
from filterd.inference.hub import load_embedder
from filterd.inference.own_siglip import OwnSigLip
from filterd.inference.requests import Requests
from filterd.ingest.address import Address
from filterd.ingest.source import Source, read_pictures
from filterd.policy.policy import compile_policy
from filterd.policy.settings import PolicySettings
from filterd.processes.pool import in_parallel
from filterd.training.genre_choosers import CANDIDATES
from filterd.training.genre_examples import read_examples
from filterd.training.genre_results import cross_validate
from tests.support.scte35 import splice_insert, with_sections
from tests.support.television import with_logo, write_channel

FPS, SIZE = 10, (426, 240)
BEFORE_S, AFTER_S, SPOTS_S = 180, 120, (30, 15, 15, 30)
BREAK_S = BEFORE_S, BEFORE_S + sum(SPOTS_S)
_BLACK_FRAMES = 3
_BLACKS_S = 95, BREAK_S[1] + 70, *(BEFORE_S + np.cumsum([0, *SPOTS_S]))
_CANDIDATES = [each for each in CANDIDATES if SCENE in each.features]  # the others take long, and lose
ROWS = {
    "Logo, and black with silence": (True, lambda signs: signs),
    "Black with silence alone": (True, lambda signs: replace(signs, logo=None)),
    "Logo alone": (True, lambda signs: BreakSigns(logo=signs.logo)),
    "SCTE 35 alone": (False, lambda signs: signs),
    "No signs": (False, lambda signs: replace(signs, cued=False)),
}


def frames_of(path, seconds=None, stretched=False):
    """The clip's first seconds. One that is too short is slowed down if it is to be `stretched`."""
    pictures = list(read_pictures(path))
    length_s = pictures[-1].position_s + pictures[-1].duration_s
    shown_s = seconds if stretched else min(seconds or length_s, length_s)
    moments_s = np.arange(round(shown_s * FPS)) / FPS * min(length_s / shown_s, 1)
    places = np.searchsorted([each.position_s for each in pictures], moments_s, "right") - 1
    return (pictures[max(place, 0)].rgb(*SIZE) for place in places)


def channel(clips, seed, dressed):
    dice = random.Random(seed)
    adverts, others = (
        cycle(dice.sample(paths, len(paths)))
        for paths in ([c.path for c in clips if (c.labels[-1] == COMMERCIAL) == ad] for ad in (True, False))
    )
    parts = [
        islice((frame for path in others for frame in frames_of(path)), BEFORE_S * FPS),
        *(frames_of(next(adverts), seconds, stretched=True) for seconds in SPOTS_S),
        islice((frame for path in others for frame in frames_of(path, 2)), AFTER_S * FPS),
    ]
    for index, pixels in enumerate(frame for part in parts for frame in part):
        if dressed and any(0 < at_s * FPS - index <= _BLACK_FRAMES for at_s in _BLACKS_S):
            yield np.zeros_like(pixels), False
        else:
            in_break = BREAK_S[0] <= index / FPS < BREAK_S[1]
            yield with_logo(pixels) if dressed and not in_break else pixels, True


class NotingFinder(BreakSignFinder):
    """Keeps the signs of each stretch, by its start."""

    def __init__(self):
        super().__init__()
        self.noted = {}

    def of(self, span):
        return self.noted.setdefault(span.start_s, super().of(span))


def observe(tree, clips, seed, dressed):
    """Returns each stretch's span, the tree's reading and the signs, as the engine met them."""
    siglip, stretches = OwnSigLip(None), []
    kinds = [genre_kind(GenreModels([tree], load_embedder(None), Requests(lambda _: siglip)), lambda _: None)]
    observer = Observer(kinds, StageCosts())
    finder = observer.context.break_signs = NotingFinder()

    def note(span, stretch, _):
        reading = tree.read(stretch.feature) if span.samples else None
        stretches.append(
            (span.start_s, span.end_s, span.begins_shot, reading, finder.noted.get(span.start_s))
        )

    observer.context.on_stretch = note
    analyzer = Analyzer(
        observer, compile_policy("", PolicySettings(block=("genre:commercial",)), "normal", kinds)
    )
    with TemporaryDirectory() as folder:
        path = write_channel(Path(folder) / "channel.ts", channel(clips, seed, dressed), FPS)
        if not dressed:
            cue = splice_insert(None, duration_s=sum(SPOTS_S))
            path.write_bytes(with_sections(path.read_bytes(), {BEFORE_S * FPS: cue}))
        with Source(Address.of(path)) as source:
            for chunk in source.chunks():
                analyzer.feed_chunk(chunk, datetime.now(UTC))
        analyzer.finish()
    return stretches


def blocked_seconds(tree, stretches, hide):
    """Returns the seconds that are called adverts before, in and after the break."""
    breaks, programme, seconds = AdBreaks(tree), ProgrammeGenre(), Counter()
    for start_s, end_s, begins_shot, reading, signs in stretches:
        weighed = breaks.weigh(reading, start_s, end_s, hide(signs)) if reading else None
        if programme.add(weighed, start_s, end_s, begins_shot).shot_genre == COMMERCIAL:
            seconds.update(dict(enumerate(np.diff(np.clip([0, *BREAK_S, np.inf], start_s, end_s)))))
    return seconds


def observed(corpus, seed):
    """Returns each fold's tree and stretches, with whether its channel was dressed."""
    examples = read_examples(genre_clips(corpus))
    jobs = [
        (tree, [examples.clips[each.clip] for each in results], seed, dressed)
        for tree, results in cross_validate(examples, 5, _CANDIDATES, seed)
        for dressed in (True, False)
    ]
    found = in_parallel(lambda job: [observe(*job)], jobs, None, None)
    return [(jobs[number][0], stretches, jobs[number][3]) for number, stretches in found]


def report(runs):
    print("| Signs | Advertising caught | Programme blocked | Of its fast-cut part |\n|---|---|---|---|")
    for name, (wanted, hide) in ROWS.items():
        each = [
            blocked_seconds(tree, stretches, hide) for tree, stretches, dressed in runs if dressed == wanted
        ]
        before, within, after = (np.mean([seconds[part] for seconds in each]) for part in range(3))
        shares = within / sum(SPOTS_S), (before + after) / (BEFORE_S + AFTER_S), after / AFTER_S
        print(f"| {name} |", " | ".join(f"{share:.1%}" for share in shares), "|")


if __name__ == "__main__":
    report(observed(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 103))
