"""The daemon's log, on standard error."""

import logging
import os


def start_logging(level: int = logging.INFO) -> None:
    """Sends filterd's and asyncio's logs to standard error.

    The other libraries are silenced: they quote URLs and headers, which may hold secrets.
    """
    handler = logging.StreamHandler()
    stamp = "" if "JOURNAL_STREAM" in os.environ else "%(asctime)s "
    handler.setFormatter(logging.Formatter(f"{stamp}%(message)s", "%Y-%m-%d %H:%M:%S"))
    logging.getLogger().handlers = [logging.NullHandler()]
    for name, least in (("filterd", level), ("asyncio", logging.ERROR)):
        logging.getLogger(name).handlers = [handler]
        logging.getLogger(name).setLevel(least)
