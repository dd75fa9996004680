"""Decides which streams change workers, as a cluster's nodes come and go."""

from collections.abc import Callable, Iterator

from filterd.supervisor.slots import StreamRun, WorkerSlot

CROWD = 32  # so many streams, or twice its share, are all that a worker takes over from lost ones


def moves(slots: list[WorkerSlot], watched: Callable[[str], bool]) -> Iterator[tuple[StreamRun, WorkerSlot]]:
    """Yields each stream that should move, with its new slot. Make each move before drawing the next."""
    ready = [slot for slot in slots if slot.link]
    coming = [slot for slot in slots if slot.link is None and slot.fresh and not slot.unavailable]
    unavailable = [slot for slot in slots if slot.unavailable]
    crowd = max(CROWD, 2 * sum(len(slot.runs) for slot in slots) // max(len(slots), 1))

    # A crashed worker's streams may be at fault, so they join no others. But Ray may give its CPU to another.
    crashed = [slot for slot in slots if slot.runs and not (slot.link or slot.fresh or slot.unavailable)]
    for slot, idle in zip(crashed, [slot for slot in ready if not slot.runs], strict=False):
        idle.failed_s = slot.failed_s
        yield from ((run, idle) for run in list(slot.runs.values()))

    # Until a worker has them, streams can be dealt again at no cost.
    waiting = [(run, slot) for slot in [*unavailable, *coming] for run in slot.runs.values()]
    settled: set[WorkerSlot] = set()
    for run, slot in sorted(waiting, key=lambda pair: -pair[0].settings.priority):
        if slot in settled:
            continue
        if slot.unavailable and ready and len(_lightest(ready).runs) < crowd:
            yield run, _lightest(ready)
        elif _evens(slot, target := _lightest(ready + coming + (unavailable if slot.unavailable else []))):
            yield run, target
        else:
            settled.add(slot)

    # A running stream is unjudged for a moment when it moves, so each worker gives up one at a time.
    for slot in sorted(ready, key=lambda slot: -len(slot.runs)):
        if not _evens(slot, target := _lightest(ready)):
            break
        if not target.overloaded:
            movable = (run for run in slot.runs.values() if run.movable)
            if spare := next((run for run in movable if slot.overloaded or not watched(run.name)), None):
                yield spare, target


def _lightest(slots: list[WorkerSlot]) -> WorkerSlot:
    return min(slots, key=lambda slot: len(slot.runs))


def _evens(source: WorkerSlot, target: WorkerSlot) -> bool:
    return len(source.runs) - len(target.runs) >= 2
