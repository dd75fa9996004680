"""Decodes a file on a thread of its own, a little ahead of whatever judges it."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor

_BATCHES = 8
_BATCH_PIXELS = 8_000_000
_BATCH_CHUNKS = 64


def read_ahead[T](chunks: Iterator[T], pixels_of: Callable[[T], int]) -> Generator[T]:
    """Yields the same chunks, and then raises what they raise. Once it is closed, its thread has ended."""
    thread, batches = ThreadPoolExecutor(1), _batched(chunks, pixels_of)
    try:
        coming = deque(thread.submit(next, batches, None) for _ in range(_BATCHES))
        while (batch := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, batches, None))
            yield from batch
    finally:
        thread.shutdown(cancel_futures=True)


def _batched[T](chunks: Iterator[T], pixels_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch, pixels = [], 0
    try:
        for chunk in chunks:
            batch.append(chunk)
            if (pixels := pixels + pixels_of(chunk)) >= _BATCH_PIXELS or len(batch) >= _BATCH_CHUNKS:
                yield batch
                batch, pixels = [], 0
    except Exception:
        yield batch
        raise
    yield batch
