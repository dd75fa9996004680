import asyncio
import stat
from pathlib import Path

import pytest

from filterd.core.errors import FilterdError
from filterd.daemon.reload_socket import request_reload, taking_requests


async def test_a_request_succeeds_only_if_a_daemon_accepts_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FILTERD_RELOAD_SOCKET", "reload.socket")
    monkeypatch.setenv("CAMERA_PASSWORD", "two\nlines")
    heard = asyncio.Queue()
    async with asyncio.TaskGroup() as tasks, taking_requests(heard.put, tasks):
        assert stat.S_IMODE(Path("reload.socket").stat().st_mode) == 0o600
        await asyncio.to_thread(request_reload)
    assert heard.get_nowait()["CAMERA_PASSWORD"] == "two\nlines"
    with pytest.raises(FilterdError, match="does not answer"):
        request_reload()
