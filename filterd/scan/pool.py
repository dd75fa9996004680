"""Judges several inputs at once, each in a process of its own, so that a crash costs only that input."""

import multiprocessing
import signal
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import cast

from filterd.analysis.analyzer import Analyzer
from filterd.events import Event, Summary
from filterd.ingest.address import Address
from filterd.scan.judge import Progress, judge

# Forked children start at once, and share the models that the parent has loaded.
_FORK = multiprocessing.get_context("fork")
_CRASHED = Summary(0.0, "block", (), None, (), "the decoder crashed on it")


def judge_all(
    addresses: Iterable[Address], new_analyzer: Callable[[], Analyzer], jobs: int
) -> Iterator[tuple[int, Event | Progress]]:
    """Each item comes with the number of its input. Every input ends with a summary."""
    waiting = enumerate(addresses)
    running: dict[Connection, tuple[int, BaseProcess]] = {}
    try:
        while True:
            for number, address in islice(waiting, jobs - len(running)):
                reader, writer = _FORK.Pipe(duplex=False)
                child = _FORK.Process(target=_send_events, args=(address, new_analyzer, writer), daemon=True)
                child.start()
                writer.close()
                running[reader] = number, child
            if not running:
                return
            for reader in cast(list[Connection], wait(running)):
                try:
                    item = reader.recv()
                except (EOFError, OSError):
                    item = _CRASHED
                yield running[reader][0], item
                if isinstance(item, Summary):
                    running.pop(reader)[1].join()
                    reader.close()
    finally:
        for _, process in running.values():
            process.kill()


def _send_events(address: Address, new_analyzer: Callable[[], Analyzer], writer: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for item in judge(address, new_analyzer):
        writer.send(item)
