"""Trains the three shipped genre models: python -m scripts.train_genre_models CORPUS"""

import sys
from pathlib import Path

from benchmarks.genre_corpus import genre_clips
from filterd.classify.model_files import SHIPPED
from filterd.features.genre.stretch import NETWORKS, SCENE
from filterd.training.genre_examples import read_examples
from filterd.training.genre_training import train_and_save

WITHOUT = {"genre": (), "genre-mobilenet": (SCENE,), "genre-basic": NETWORKS}
ABOUT = (
    "The clips are harmless footage from UCF101, Kinetics-400, MSVD, MSR-VTT, KTH, Weizmann, "
    "FaceForensics++, SoccerNet, Sakuga-42M, Panda-70M and public sample repositories, mostly under "
    "research-only terms or none. Labels come from the data sets or their folder names, or are "
    "model-labelled. Most news is an anchor, and video games count as `other`."
)


def main() -> None:
    examples = read_examples(genre_clips(Path(sys.argv[1])))
    for name, features in WITHOUT.items():
        print(name, *train_and_save(examples.without(features), SHIPPED / name, 5, ABOUT), sep="\n")
        (SHIPPED / name / "report.html").unlink()


if __name__ == "__main__":
    main()
