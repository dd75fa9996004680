"""Works on several inputs at once, each in a process of its own, so that a crash costs only that input."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from typing import cast

from filterd.core.files import end_child
from filterd.processes.cores import share_cores
from filterd.processes.limits import Limits

# Forked children start at once, and share the models that the parent has loaded.
_FORK = multiprocessing.get_context("fork")


def in_parallel[Input, T](
    work: Callable[[Input], Iterable[T]], inputs: Collection[Input], jobs: int | None, crashed: T
) -> Iterator[tuple[int, T]]:
    """Yields each item of the work with the number of its input, and last `crashed` if its process died.

    Fewer inputs than cores share these out.
    """
    at_once, waiting = jobs or os.process_cpu_count() or 1, enumerate(inputs)
    running: dict[Connection, tuple[int, BaseProcess]] = {}
    try:
        while True:
            for number, given in islice(waiting, at_once - len(running)):
                reader, writer = _FORK.Pipe(duplex=False)
                arguments = work, given, writer, [reader, *running], jobs, len(inputs)
                child = _FORK.Process(target=_send_items, args=arguments, daemon=True)
                child.start()
                writer.close()
                running[reader] = number, child
            if not running:
                return
            for reader in cast(list[Connection], wait(running)):
                try:
                    item = reader.recv()
                except EOFError, OSError:
                    reader.close()
                    number, process = running.pop(reader)
                    process.join()
                    if process.exitcode:
                        yield number, crashed
                else:
                    yield running[reader][0], item
    finally:
        for _, process in running.values():
            end_child(process)


def _send_items[Input, T](
    work: Callable[[Input], Iterable[T]],
    given: Input,
    writer: Connection,
    readers: list[Connection],
    jobs: int | None,
    inputs: int,
) -> None:
    Limits().apply()
    share_cores(jobs, inputs)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for reader in readers:  # or this process would wait for ever if its parent were killed
        reader.close()
    with suppress(BrokenPipeError):
        for item in work(given):
            writer.send(item)
