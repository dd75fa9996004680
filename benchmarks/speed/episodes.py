"""What episodes cost, in milliseconds of one core per second of video, beside decoding in the same run."""

import sys
import time
from pathlib import Path

from filterd.analysis.costs import StageCosts
from filterd.analysis.episodes import EpisodeTracker
from filterd.analysis.sampler import Frame, Sampler
from filterd.classify.episode_model import load_episode_model
from filterd.ingest.source import read_pictures
from filterd.training.episode_data import load_appearance

_EVERY_NTH_CLIP = 20


def main(corpus: Path) -> None:
    model, paths = load_episode_model(None), sorted(corpus.glob("clips/*/*.mp4"))[::_EVERY_NTH_CLIP]
    for name, appearance in {"skin alone": None, "with appearance": load_appearance(None)}.items():
        costs, video_s = StageCosts(time.process_time), 0.0
        for path in paths:
            sampler, tracker, end_s = Sampler(), EpisodeTracker(model, appearance), 0.0
            pictures = read_pictures(path)
            while True:
                with costs.of("decoding"):
                    picture = next(pictures, None)
                if picture is None:
                    break
                frame = Frame(picture)
                with costs.of("sample"):
                    sampler.sample(frame)
                with costs.of("episodes"):
                    tracker.step(frame)
                video_s, end_s = video_s + picture.duration_s, picture.position_s + picture.duration_s
            with costs.of("episodes"):
                tracker.finish(end_s)
        stages = ", ".join(
            f"{stage} {1000 * seconds / video_s:.1f}" for stage, seconds in costs.seconds.items()
        )
        print(f"{name}, on {len(paths)} clips: {stages}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
