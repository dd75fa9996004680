"""The bytes of a file, a download or a buffer, with a look at the first of them."""

import io
import os
import stat
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

from filterd.core.errors import SourceError
from filterd.ingest.address import Address
from filterd.ingest.signatures import HEAD_BYTES, kind_of

if TYPE_CHECKING:
    from filterd.ingest.download import Downloader

PIECE_BYTES = 1 << 16


class _File(Protocol):
    """What `MediaInput` needs of a file, a download or a buffer."""

    def read(self, count: int, /) -> bytes: ...

    def seekable(self) -> bool: ...

    def seek(self, position: int, /) -> int: ...

    def close(self) -> None: ...


class MediaInput:
    """A file, a download or a buffer, read like a file.

    `head` holds its first bytes. `url` is where the bytes came from in the end, and `size` is None if they
    may never end. `path` is set for a regular file. It is `confined` if anyone may have made it, and it may
    open nothing.
    """

    def __init__(
        self, given: Address | bytes, timeout_s: float = 5.0, stop: threading.Event | None = None
    ) -> None:
        self.stop = stop or threading.Event()
        self.confined = isinstance(given, bytes)
        self.downloader: Downloader | None = None
        self.path: Path | None = None
        self.url = ""
        self.size: int | None = None
        self._file = self._open(given, timeout_s)
        self._position = self._file_position = 0
        self.head = b""
        try:
            self.head = b"".join(self.pieces(4 * HEAD_BYTES))
        except SourceError:
            self.close()
            raise
        self._position, self.kind = 0, kind_of(self.head)

    @staticmethod
    def reads(address: Address | bytes) -> bool:
        """Returns whether this class reads such an address. FFmpeg speaks all other protocols itself."""
        return isinstance(address, bytes) or address.scheme in ("", "http", "https")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._file.close()
        if self.downloader:
            self.downloader.close()

    def read(self, count: int, /) -> bytes:
        if not (data := self.head[self._position : self._position + count]):
            try:
                if self._position != self._file_position:
                    self._file.seek(self._position)
                data = self._file.read(count)
            except OSError as error:
                raise SourceError(str(error.strerror)) from None
            self._file_position = self._position + len(data)
        self._position += len(data)
        return data

    def pieces(self, limit: int | None = None) -> Iterator[bytes]:
        """Yields the bytes from here to the end, or to byte `limit`."""
        while limit is None or self._position < limit:
            if not (
                piece := self.read(PIECE_BYTES if limit is None else min(PIECE_BYTES, limit - self._position))
            ):
                return
            yield piece

    def whole(self, limit_bytes: int) -> bytes:
        if (self.size or 0) > limit_bytes or len(
            data := b"".join(self.pieces(limit_bytes + 1))
        ) > limit_bytes:
            raise SourceError(f"it is larger than the limit of {limit_bytes >> 20} MiB")
        return data

    def seekable(self) -> bool:
        return self.size is not None and self._file.seekable()

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size or 0)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def _open(self, given: Address | bytes, timeout_s: float) -> _File:
        if isinstance(given, bytes):
            self.size = len(given)
            return io.BytesIO(given)
        if given.scheme:
            from filterd.ingest.download import Downloader  # slow to import, and files do without it

            self.downloader = Downloader(given, timeout_s, self.stop)
            download = self.downloader.open(given.with_login)
            self.url, self.size = download.url, download.size
            return download
        path = Path(given.with_login).absolute()
        file = open_file(path)
        self.url = path.as_uri()
        if stat.S_ISREG((found := os.fstat(file.fileno())).st_mode):
            self.path, self.size = path, found.st_size
        return file


def open_file(path: Path) -> io.FileIO:
    try:
        return io.FileIO(path)
    except OSError as error:
        raise SourceError(
            "no such file" if isinstance(error, FileNotFoundError) else str(error.strerror)
        ) from None


def reader_of(pieces: Iterator[bytes]) -> Callable[[int], bytes]:
    """Returns a `read` function that gives these pieces.

    It never gives more than is asked for, and gives nothing only at their end.
    """
    rest = b""

    def read(count: int) -> bytes:
        nonlocal rest
        rest = rest or next(filter(None, pieces), b"")
        data, rest = rest[:count], rest[count:]
        return data

    return read
