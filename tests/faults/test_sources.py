"""Many faults at once against one daemon, each on a stream of its own and each a subtest."""

import json
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.faults import cameras, publishers
from tests.faults.trials import Trial, remove, steady_daemon
from tests.support.daemon import Subscriber

AT_ONCE = 12


@pytest.mark.alone
@pytest.mark.timeout(900)
def test_nothing_unjudged_is_allowed_no_secret_is_told_and_judging_resumes(tmp_path, subtests, request, full):
    scripts = cameras.scripts(full) | publishers.scripts()
    names = [name for name in scripts if request.config.getoption("fault") in name]
    events = defaultdict(lambda: defaultdict(list))
    told = []

    def keep(_client, _data, message):
        told.append(message.payload)
        if message.payload and message.topic.endswith(("/events", "/status")):
            event = json.loads(message.payload)
            if message.topic.endswith("/status") == (event["type"] == "status"):
                events[event["stream"]][event["type"]].append(event)

    def run(trial):
        try:
            scripts[trial.name](trial)
            trial.showed_no_face()
            told.extend(daemon.get(path)[1] for path in ("/metrics", "/v1/streams?token=view"))
        finally:
            remove(daemon, trial.name)

    with steady_daemon(tmp_path) as daemon, Subscriber(daemon.mqtt_port) as heard:
        heard.client.on_message = keep
        trials = [Trial(name, daemon, events[name]) for name in names]
        runs = {}
        # Beside the other senders in this process, one with huge key frames could not send them in time.
        for huge_keys in (False, True):
            with ThreadPoolExecutor(AT_ONCE) as threads:
                chosen = [trial for trial in trials if trial.name.endswith("-packets") == huge_keys]
                runs |= {trial: threads.submit(run, trial) for trial in chosen}
        for trial, done in runs.items():
            print(f"{trial.name}: {', '.join(trial.notes)}")
            with subtests.test(trial.name):
                done.result()
        assert "s3cret" not in daemon.output + str(told)
