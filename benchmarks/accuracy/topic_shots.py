"""Whether a shot of 1 s that shows a topic passes the gate: python -m benchmarks.accuracy.topic_shots CORPUS

Each trial goes from an everyday clip to a second of a built-in topic and back, by cuts or by dissolves of 0.3
s. The second is of a clip where the topic is found, or is a photo in which it is found. So this measures the
choice of frames and the reach of a block, and not the model. Frames are counted as they leave the gate.
"""

import random
import sys
from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks.accuracy.ad_breaks import FPS, SIZE, frames_of
from benchmarks.topic_looks import examined
from filterd.classify.topics import load_topic_model
from filterd.engine import Engine, EngineSettings
from filterd.gate.items import MediaPacket
from filterd.ingest.stills import picture_sequences
from filterd.processes.pool import in_parallel
from tests.support.footage import write_video
from tests.support.gating import gated

TRIALS = 10  # of each topic
_BLEND_FRAMES = 3


def second_of(sample, matcher):
    if sample.row["kind"] == "photo":
        return [next(iter(next(picture_sequences(sample.path.read_bytes())))).rgb(*SIZE)] * FPS
    best_s = sample.positions_s[matcher.leads(sample.vectors)[0].argmax()]
    return list(frames_of(sample.path))[: round(best_s * FPS) + FPS][-FPS:]


def blend(first, second, count):
    shares = ((step + 1) / (count + 1) for step in range(count))
    return [cv2.addWeighted(first, 1 - share, second, share, 0) for share in shares]


def leaked_frames(engine, topic, sample, matcher, background, lead, dissolves):
    around, shot = list(islice(frames_of(background.path), lead + 2 * FPS)), second_of(sample, matcher)
    count = _BLEND_FRAMES * dissolves
    before = around[:lead] + blend(around[lead - 1], shot[0], count)
    frames = [*before, *shot, *blend(shot[-1], around[lead], count), *around[lead:]]
    with TemporaryDirectory() as folder:
        path = write_video(Path(folder) / "in.mp4", frames, FPS, options={"preset": "veryfast", "g": "1"})
        analyzer = engine.analyzer(topic.name, genres=False)
        items = gated(path, analyzer, delay_s=analyzer.judge.policy.delay_s)
        shown = [round(item.position_s * FPS) for item in items if isinstance(item, MediaPacket)]
    return sum(len(before) <= number < len(before) + FPS for number in shown), len(shown)


def main(corpus: Path) -> None:
    model, dice, trials = load_topic_model(), random.Random(0), []
    policies = {topic.name: {"block": [f"topic:{topic.name}"]} for topic in model.built_in}
    engine = Engine(EngineSettings.model_validate({"policies": policies}))
    engine.models.own_siglip.problem()
    samples = examined(corpus / "topics")
    backgrounds = [each for each in examined(corpus / "everyday") if float(each.row["seconds"]) > 7]
    for topic in model.built_in:
        matcher = model.matcher(topic, model.vectors.__getitem__)
        found = [
            s for s in samples if s.row["topic"] == topic.name and max(map(matcher.score, s.vectors)) >= 0.5
        ]
        for number, sample in enumerate(dice.sample(found, TRIALS)):
            trials.append(
                (topic, sample, matcher, dice.choice(backgrounds), dice.randint(20, 40), number % 2)
            )
    counts = Counter()
    for number, (leaked, shown) in in_parallel(
        lambda trial: [leaked_frames(engine, *trial)], trials, None, None
    ):
        way = "dissolves" if trials[number][-1] else "cuts"
        counts.update(
            {f"{way}: trials": 1, f"{way}: with no frame out": not leaked, "other frames out": shown - leaked}
        )
        if leaked:
            print(f"{leaked} frames of {trials[number][1].row['file']} came out, with {way}")
    print(*(f"{name}: {count}" for name, count in sorted(counts.items())), sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
