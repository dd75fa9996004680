"""What topics find and wrongly block: python -m benchmarks.accuracy.topics CORPUS

Each clip is scored with a threshold from a bank that has nothing of its source, in five folds.
"""

import argparse
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

import yaml

from benchmarks.topic_looks import Examined, bank_of, everyday_clips, examined
from filterd.analysis.topics import THRESHOLDS
from filterd.classify.topics import Topic, load_topic_model
from filterd.inference.own_siglip import OwnSigLip

FOLDS = 5
OWN_TOPICS = {"spiders": "a spider", "snakes": "a snake"}
# These five classes had no part in the design of the score.
CLASSES = {
    "surfing": "surfing",
    "drumming": "playing the drums",
    "skydiving": "skydiving",
    "tennis": "a tennis player",
    "push_ups": "doing push-ups",
}
SHOWN = yaml.safe_load(Path(__file__).with_name("topics_shown.yaml").read_text())


def fold_of(item: Examined) -> int:
    return zlib.crc32(item.row["source_group"].encode()) % FOLDS


def blocker(topic: Topic, bank: list[Examined], vector_of, threshold: float) -> Callable[[Examined], bool]:
    model, matchers = load_topic_model(), []
    for fold in range(FOLDS):
        vectors, clip_starts = bank_of([clip for clip in bank if fold_of(clip) != fold])
        matchers.append(replace(model, bank=vectors, clip_starts=clip_starts).matcher(topic, vector_of))
    return lambda item: max(map(matchers[fold_of(item)].score, item.vectors)) >= threshold


def share(items: list[Examined], blocks: Callable[[Examined], bool]) -> str:
    return f"{sum(map(blocks, items))} of {len(items)}" if items else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--sensitivity", choices=THRESHOLDS, default="normal")
    parser.add_argument("--list", action="store_true", help="name the clips that are wrongly blocked")
    options = parser.parse_args()
    bank, samples = everyday_clips(options.corpus), examined(options.corpus / "topics")
    vector_of = cache(OwnSigLip(None).encode_text)
    topics = [
        *load_topic_model().built_in,
        *(Topic(n, (text,)) for n, text in (OWN_TOPICS | CLASSES).items()),
    ]
    print(
        "| Topic | Clips found | Photos found | Look-alikes blocked | `everyday` blocked | `clips` blocked |"
    )
    print("|---|---|---|---|---|---|")
    for topic in topics:
        blocks = blocker(topic, bank, vector_of, THRESHOLDS[options.sensitivity])
        own = [each for each in samples if each.row["topic"] == topic.name]
        in_clips = [each for each in bank if each.row["class"] == topic.name and "bare_torso" in each.row]
        shown = {*SHOWN.get(topic.name, ()), *(each.row["file"] for each in in_clips)}
        free = [each for each in bank if each.row["file"] not in shown]
        groups = (
            [each for each in own if each.row["kind"] == "video"] + in_clips,
            [each for each in own if each.row["kind"] == "photo"],
            [each for each in samples if each.row["topic"] == f"not_{topic.name}"],
            *(
                [each for each in free if ("bare_torso" in each.row) == of_clips]
                for of_clips in (False, True)
            ),
        )
        print(f"| {topic.name} |", " | ".join(share(group, blocks) for group in groups), "|")
        if options.list:
            print(*(each.row["file"] for each in free if blocks(each)))


if __name__ == "__main__":
    main()
