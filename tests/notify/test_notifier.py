import asyncio
from contextlib import suppress

import pytest
from pydantic import ValidationError

from filterd.config import Config
from filterd.core.events import Status, Verdict
from filterd.notify.notifier import Notifier
from tests.support.servers import wait_for
from tests.support.states import MeteredStates
from tests.support.webhook import Webhook


async def test_each_address_gets_its_messages_once_also_after_it_or_filterd_was_down(tmp_path, caplog):
    states, late = MeteredStates(), Webhook()
    with Webhook() as ntfy:
        addresses = Config(
            notify=[f"ntfy://127.0.0.1:{ntfy.port}/family", f"json://me:s3cret@127.0.0.1:{late.port}/"]
        ).notify
        notifier = Notifier(addresses, tmp_path, states)
        states.bus.subscribe(notifier.news)
        with suppress(InterruptedError):
            async with notifier.running():
                states.add("tv", "default", "block")
                states.update("tv", Status("live"), 1, [Verdict("block", "explicit", "default", 0, 1)])
                await asyncio.to_thread(
                    wait_for, lambda: notifier.warnings and not all(notifier._unsent.lines.values())
                )
                raise InterruptedError
        assert "address 2" in notifier.warnings[0]
        async with (notifier := Notifier(addresses, tmp_path, MeteredStates())).running():
            await asyncio.to_thread(wait_for, lambda: notifier.warnings)
            with late:
                await asyncio.to_thread(
                    wait_for, lambda: all("after a failure" in each.text for each in (ntfy, late))
                )
                notifier.reconfigure([])
    assert [each.text.count("tv: blocked. Nudity was seen") for each in (ntfy, late)] == [1, 1]
    assert "http" not in str(ntfy.posts + late.posts)
    assert "s3cret" not in (tmp_path / "notifications.json").read_text() + " ".join(
        record.getMessage() for record in caplog.records if record.name.startswith("filterd")
    )


def test_a_bad_address_is_refused_without_being_repeated():
    with pytest.raises(ValidationError, match="Apprise does not know") as refusal:
        Config(notify="nosuch://s3cret@host")
    assert "s3cret" not in str(refusal.value)
