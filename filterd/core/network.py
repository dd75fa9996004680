"""What every connection needs: how long to wait before trying again, and words for why it failed."""

import os
import random
import socket
import ssl

_FIRST_S = 0.25
_STEADY_S = 10.0


class Backoff:
    """The wait between attempts, which doubles up to `longest_s`.

    The waits are spread, so that many streams do not return all at once.
    """

    def __init__(self, longest_s: float = 5.0) -> None:
        self._longest_s = longest_s
        self._wait_s = _FIRST_S

    def after(self, worked_s: float = 0.0) -> float:
        """Returns the wait after an attempt that worked for so long before it failed."""
        if worked_s > _STEADY_S:
            self._wait_s = _FIRST_S
        wait_s, self._wait_s = self._wait_s, min(2 * self._wait_s, self._longest_s)
        return wait_s * random.uniform(0.8, 1.0)


def cause_of_failure(error: BaseException) -> str:
    """Returns in words why a connection failed.

    It looks for the system's own error behind a library's, whose text may hold a URL and so a password.
    """
    if (earlier := error.__cause__ or error.__context__) and isinstance(earlier, OSError):
        return cause_of_failure(earlier)
    match error:
        case ssl.SSLCertVerificationError():
            return f"the server's certificate is not trusted: {error.verify_message}"
        case ssl.SSLError():
            return f"TLS failed: {error.reason or 'a certificate or key cannot be read'}"
        case socket.gaierror():
            return "the host's name is not known"
        case TimeoutError():
            return "timed out"
        case OSError(errno=int(number)):
            return os.strerror(number)
    return "the connection broke"
