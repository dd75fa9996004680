"""What the archive adds to a stream, in milliseconds of one core per second of video."""

import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from filterd.analysis.costs import StageCosts
from filterd.archive.recorder import ShotRecorder
from filterd.config import ArchiveSettings
from filterd.engine import Engine, EngineSettings
from filterd.features.search.outline import outline
from filterd.ingest.source import read_pictures
from filterd.processes import pipes

_EVERY_NTH_CLIP = 25
_ADDED, _IDLE = "recording and sending", "outlines, at idle priority"


def timed(costs, function):
    def call(*arguments):
        with costs.of(_ADDED):
            return function(*arguments)

    return call


def measure(path, analyzer, costs, pipe):
    """Records a clip as a worker does, except that it takes an archive batch after every frame."""
    recorder, to_outline = ShotRecorder(analyzer, ArchiveSettings(), thumbnails=False), []
    context = analyzer.context
    context.on_look, context.on_stretch = timed(costs, context.on_look), timed(costs, context.on_stretch)

    def send(events):
        if (archive_batch := recorder.take(events)).shots or archive_batch.looks:
            pipe.write(pipes.encode(archive_batch))
            pipe.flush()
            to_outline.extend(shot.frames for shot in archive_batch.shots)

    for picture in read_pictures(path):
        timed(costs, send)(analyzer.feed(picture, datetime.now(UTC)))
    timed(costs, send)(analyzer.finish())
    with costs.of(_IDLE):
        for frames in to_outline:
            outline(frames)
    return analyzer.judge.judged_until


def main(corpus):
    engine, costs = Engine(EngineSettings()), StageCosts(time.process_time)
    paths, began = sorted(corpus.glob("clips/*/*.mp4"))[::_EVERY_NTH_CLIP], time.process_time()
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as sink:
        video_s = sum(measure(path, engine.analyzer("default"), costs, sink.stdin) for path in paths)
    rest_s = time.process_time() - began - sum(costs.seconds.values())
    for stage, seconds in {"decoding and analysis": rest_s, **costs.seconds}.items():
        print(f"{stage}: {1000 * seconds / video_s:.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
