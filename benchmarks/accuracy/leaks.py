"""Counts inserted frames that get through the gate and the real engine.

python -m benchmarks.accuracy.leaks [CASES]
"""

import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.support.engines import faces_engine
from tests.support.gating import score
from tests.support.numbered import Clip


def main(cases: int = 200) -> None:
    engine = faces_engine()
    kinds: Counter[str] = Counter()
    inserted = leaked = 0
    longest_wait_s = 0.0
    for seed in range(cases):
        clip = Clip.drawn(seed)
        with tempfile.TemporaryDirectory() as folder:
            result = score(clip, seed, Path(folder), engine.analyzer("faces"))
        kinds[clip.kind] += 1
        inserted += len(clip.inserted)
        leaked += len(result.leaked)
        longest_wait_s = max(longest_wait_s, result.longest_wait_s)
        if result.leaked:
            print(f"seed {seed} leaked frames {sorted(result.leaked)}: {clip}")
    print(", ".join(f"{count} {kind}" for kind, count in kinds.most_common()))
    print(f"{cases} cases: {leaked} of {inserted} inserted frames leaked")
    print(f"allowed video returned at most {longest_wait_s:.2f} s after a span's end")
    sys.exit(leaked > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
