"""Which streams change workers, as a cluster's nodes come and go."""

from collections.abc import Callable, Iterator

from filterd.supervisor.slots import Run, Seat

CROWD = 32  # so many streams, or twice its share, are all that a worker takes over from lost ones


def moves(seats: list[Seat], watched: Callable[[str], bool]) -> Iterator[tuple[Run, Seat]]:
    """Each move is to be made before the next is drawn."""
    ready = [seat for seat in seats if seat.link]
    coming = [seat for seat in seats if seat.link is None and seat.fresh and not seat.away]
    away = [seat for seat in seats if seat.away]
    crowd = max(CROWD, 2 * sum(len(seat.runs) for seat in seats) // max(len(seats), 1))

    # A crashed worker's streams may be at fault, so they join no others. But Ray may give its CPU to another.
    crashed = [seat for seat in seats if seat.runs and not (seat.link or seat.fresh or seat.away)]
    for seat, idle in zip(crashed, [seat for seat in ready if not seat.runs], strict=False):
        idle.failed_s = seat.failed_s
        yield from ((run, idle) for run in list(seat.runs.values()))

    # Until a worker has them, streams can be dealt again at no cost.
    waiting = [(run, seat) for seat in [*away, *coming] for run in seat.runs.values()]
    settled: set[Seat] = set()
    for run, seat in sorted(waiting, key=lambda pair: -pair[0].settings.priority):
        if seat in settled:
            continue
        if seat.away and ready and len(_lightest(ready).runs) < crowd:
            yield run, _lightest(ready)
        elif _evens(seat, target := _lightest(ready + coming + (away if seat.away else []))):
            yield run, target
        else:
            settled.add(seat)

    # A running stream is unjudged for a moment when it moves, so each worker gives up one at a time.
    for seat in sorted(ready, key=lambda seat: -len(seat.runs)):
        if not _evens(seat, target := _lightest(ready)):
            break
        if not target.strained:
            movable = (run for run in seat.runs.values() if run.movable)
            if spare := next((run for run in movable if seat.strained or not watched(run.name)), None):
                yield spare, target


def _lightest(seats: list[Seat]) -> Seat:
    return min(seats, key=lambda seat: len(seat.runs))


def _evens(source: Seat, target: Seat) -> bool:
    return len(source.runs) - len(target.runs) >= 2
