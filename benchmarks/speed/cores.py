"""One long file on one core and on all: python -m benchmarks.speed.cores CORPUS

Commands are timed whole, start-up included, and the median of three turns counts. The policy
blocks faces, so that there are spans to compare.
"""

import json
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.footage import Footage
from filterd.inference.hub import checksum
from tests.support.daemon import FACES


def timed(arguments: list[object], folder: Path) -> tuple[float, object]:
    """Returns the seconds that a command takes, and all that it says and writes, but for ids and dates."""
    began_s, command = (
        time.perf_counter(),
        [sys.executable, "-m", "filterd", *arguments, "-c", "filterd.yaml"],
    )
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1), done.stderr
    said = re.sub(r'"(id|time)": "[^"]*"', "", done.stdout)
    return time.perf_counter() - began_s, (said, checksum(folder / "out.mp4"))


def main(corpus: Path, folder: Path) -> None:
    film = Footage("broadcast", seconds=60).path(corpus)
    (folder / "filterd.yaml").write_text(
        json.dumps({"policies": {"default": FACES["faces"]}, "state_dir": "state"})
    )
    for command in (["scan", film, "--json"], ["censor", film, "out.mp4"], ["index", film]):
        turns = [[timed([*command, *jobs], folder) for jobs in (["--jobs", "1"], [])] for _ in range(3)]
        one_s, all_s = (statistics.median(took_s for took_s, _ in runs) for runs in zip(*turns, strict=True))
        is_same = len({result for turn in turns for _, result in turn}) == 1
        print(
            f"{command[0]}: {one_s:.1f} s on one core, {all_s:.1f} s on {os.process_cpu_count()}, "
            f"{one_s / all_s:.2f} times as fast; {'the same' if is_same else 'ANOTHER'} result",
            flush=True,
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
