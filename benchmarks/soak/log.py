"""The soak's raw log: a JSON object a line, each with its `kind` and the time `t` of the machine's clock."""

import json
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

Record = dict[str, Any]
Log = defaultdict[str, list[Record]]


def note(path: Path, kind: str, **fields: Any) -> None:
    """One append, so that any thread or process may call it."""
    with path.open("ab", buffering=0) as file:
        file.write(json.dumps({"kind": kind, "t": round(time.time(), 3), **fields}).encode() + b"\n")


def read_log(path: Path) -> Log:
    log: Log = defaultdict(list)
    for record in map(json.loads, path.read_text().splitlines()):
        log[record["kind"]].append(record)
    return log
