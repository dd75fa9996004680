"""Downloads a file from the model hub, or only some of the tensors in one."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

from filterd.core.errors import ModelError

_ANSWER_WITHIN_S = 10
_LENGTH_BYTES = 8
_MAX_HEADER_BYTES = 16 << 20
_PARTIAL_CONTENT = 206

Progress = Callable[[int, int], None]
"""Is told how many bytes have come, and how many there are in all."""


def download(repo: str, filename: str, tensors: str, out: IO[bytes], progress: Progress) -> None:
    """Writes a repository's file to `out`, which is open for appending.

    With a prefix in `tensors`, it writes a safetensors file of just the tensors whose names start so. That
    download goes on from what `out` already holds.
    """
    import huggingface_hub  # slow to import, and needed once in a machine's life

    try:
        url = huggingface_hub.hf_hub_url(repo, filename)
        # A hub that is out of reach must not cost the long wait that a slow download is allowed.
        size = huggingface_hub.get_hf_file_metadata(url, timeout=_ANSWER_WITHIN_S).size or 0
        header, first, end = _header_for(url, tensors) if tensors else (b"", 0, size)
        size = len(header) + end - first
        if not tensors or not len(header) <= out.tell() < size:
            out.seek(0)
            out.truncate()
            out.write(header)
        with _reading(url, range(first + out.tell() - len(header), end) if tensors else None) as chunks:
            for chunk in chunks:
                out.write(chunk)
                progress(out.tell(), size)
                if out.tell() > size:
                    raise ValueError("it sent more than it had announced")
    except Exception as error:  # its errors and its HTTP client's share no narrower base class
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"cannot fetch {filename} of {repo} from the model hub ({cause}): "
            "on an offline machine, set models.dir to a folder made by `filterd models fetch`"
        ) from None


def _header_for(url: str, prefix: str) -> tuple[bytes, int, int]:
    """Returns the header of a file of these tensors alone, and where their bytes lie in the hub's file."""
    with _reading(url, range(_LENGTH_BYTES)) as chunks:
        data_start = _LENGTH_BYTES + min(int.from_bytes(b"".join(chunks), "little"), _MAX_HEADER_BYTES)
    with _reading(url, range(_LENGTH_BYTES, data_start)) as chunks:
        listed: dict[str, Any] = json.loads(b"".join(chunks))
    kept = {name: tensor for name, tensor in listed.items() if name.startswith(prefix)}
    offsets = [offset for tensor in kept.values() for offset in tensor["data_offsets"]]
    for tensor in kept.values():
        tensor["data_offsets"] = [offset - min(offsets) for offset in tensor["data_offsets"]]
    text = json.dumps(kept, sort_keys=True).encode()
    return (
        len(text).to_bytes(_LENGTH_BYTES, "little") + text,
        data_start + min(offsets),
        data_start + max(offsets),
    )


@contextmanager
def _reading(url: str, span: range | None) -> Iterator[Iterator[bytes]]:
    from huggingface_hub import constants, get_session
    from huggingface_hub.utils import build_hf_headers  # type: ignore[attr-defined]

    headers = build_hf_headers() | ({"Range": f"bytes={span.start}-{span.stop - 1}"} if span else {})
    wait_s = constants.HF_HUB_DOWNLOAD_TIMEOUT
    with get_session().stream("GET", url, headers=headers, timeout=wait_s, follow_redirects=True) as reply:
        # Its own error would quote the address, which after a redirect is a signed one.
        if not reply.is_success or (span and reply.status_code != _PARTIAL_CONTENT):
            raise ValueError(
                f"it answered a request{' for a range' if span else ''} with {reply.status_code}"
            )
        yield reply.iter_bytes(1 << 20)
