"""Groups news into few messages. It has no clock of its own."""

import math
from collections import Counter
from dataclasses import dataclass, field

from cachetools import LRUCache

GATHER_S = 3.0
BETWEEN_MESSAGES_S = 20.0
BLOCK_GAPS_S = (5 * 60.0, 15 * 60.0, 30 * 60.0, 60 * 60.0)
ALARM_GAPS_S = (20.0, 60.0, 5 * 60.0, 15 * 60.0, 60 * 60.0)
_FORGOTTEN_S = 3600.0
_MOST_SUBJECTS = 3000
_MOST_LINES = 20  # of one subject
_OTHERS = "Others like these"


@dataclass(slots=True)
class _Subject:
    """What waits to be told of one subject, and how often it has been told of lately."""

    gaps_s: tuple[float, ...]
    lines: Counter[str] = field(default_factory=Counter)
    due_s: float = -math.inf
    told: int = 0


class Digest:
    """Holds news back so that one message can tell much of it.

    The first news of a subject goes out within seconds. Each message then makes the wait for that subject's
    next one longer, until it has been quiet for an hour.
    """

    def __init__(self) -> None:
        self._subjects: LRUCache[str, _Subject] = LRUCache(_MOST_SUBJECTS)
        self._waiting: dict[str, _Subject] = {}
        self._next_message_s = -math.inf

    def add(self, name: str, line: str, gaps_s: tuple[float, ...], now_s: float) -> None:
        """Takes a line about the subject with this name."""
        if name not in self._waiting and len(self._waiting) >= _MOST_SUBJECTS:
            name, line = _OTHERS, _OTHERS
        subject = self._waiting.get(name) or self._subjects.get(name) or _Subject(gaps_s)
        if not subject.lines:
            subject.told = 0 if now_s > subject.due_s + _FORGOTTEN_S else subject.told
            subject.due_s = max(subject.due_s, now_s + GATHER_S)
        line = line if line in subject.lines or len(subject.lines) < _MOST_LINES else _OTHERS
        subject.lines[line] = subject.lines.pop(line, 0) + 1  # so that the latest state comes last
        self._waiting[name] = self._subjects[name] = subject

    def take(self, now_s: float) -> list[str]:
        """Returns the lines of a message, if one is due. At an infinite time, all is due."""
        if now_s < self._next_message_s:
            return []
        lines: list[str] = []
        for name in [name for name, subject in self._waiting.items() if subject.due_s <= now_s]:
            subject = self._waiting.pop(name)
            lines += (
                f"{line} ({count} times)" if count > 1 else line for line, count in subject.lines.items()
            )
            subject.lines.clear()
            subject.due_s = now_s + subject.gaps_s[min(subject.told, len(subject.gaps_s) - 1)]
            subject.told += 1
            self._next_message_s = now_s + BETWEEN_MESSAGES_S
        return lines
