"""The alert rules and the dashboard, against promtool and a real Prometheus that scrapes a real daemon."""

import json
import math
import re
import shutil
import socket
import subprocess
import urllib.request
from pathlib import Path
from urllib.parse import urlencode

import yaml

from tests.support.daemon import Filterd, icap_request
from tests.support.footage import with_faces, write_video
from tests.support.servers import Process, free_port, program, wait_for

ROOT = Path(__file__).parents[2]
MONITORING, CASES = ROOT / "monitoring", Path(__file__).with_name("alerts_test.yml")
RULES = yaml.safe_load((MONITORING / "alerts.yml").read_text())["groups"][0]["rules"]
DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
VARIABLES = {"$instance": ".+", "$stream": ".+", "$__rate_interval": "1m", "$__interval": "1m"}


class Prometheus(Process):
    """With the example's configuration, but for the daemon's port and a quicker pace."""

    def __init__(self, folder, daemon):
        text, port = (MONITORING / "prometheus.yml").read_text(), free_port()
        (folder / "prometheus.yml").write_text(text.replace("9580", str(daemon.port)).replace("15s", "500ms"))
        shutil.copy(MONITORING / "alerts.yml", folder)
        command = [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=series"]
        super().__init__(
            [*command, f"--web.listen-address=127.0.0.1:{port}"], folder / "prometheus.log", port
        )

    def query(self, expression):
        """The labels of the series that have a number. A query that is wrong raises."""
        for variable, value in VARIABLES.items():
            expression = expression.replace(variable, value)
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"http://127.0.0.1:{self.port}/api/v1/query?{urlencode({'query': expression})}"
        with direct.open(url, timeout=30) as reply:
            found = json.load(reply)["data"]["result"]
        return [series["metric"] for series in found if math.isfinite(float(series["value"][1]))]


def test_every_alert_fires_for_its_fault_and_not_for_its_look_alikes():
    subprocess.run([program("promtool"), "test", "rules", CASES], check=True)
    assert set(re.findall(r"alertname: (\w+)", CASES.read_text())) == {rule["alert"] for rule in RULES}


def test_every_query_finds_data_and_every_metric_is_documented(tmp_path):
    video = write_video(tmp_path / "insert.mp4", with_faces(5, [(1, 2)], fps=10), fps=10)
    streams = {"tv": {"url": str(video), "loop": True}, "dead": {"url": str(tmp_path / "absent.mp4")}}
    streams["phone"] = {"url": "whip:"}
    proxy = {"listen": f"127.0.0.1:{(icap_port := free_port())}", "token": "t"}
    with (
        Filterd(tmp_path, streams, proxy=proxy) as daemon,
        Prometheus(tmp_path, daemon) as prometheus,
        socket.create_connection(("127.0.0.1", icap_port)) as squid,
    ):
        squid.sendall(icap_request("t", bytes(1000)))
        wait_for(lambda: "Server is ready" in prometheus.output, explain=lambda: prometheus.output)
        for panel in DASHBOARD["panels"]:
            for target in panel.get("targets", ()):
                [first, *_] = wait_for(lambda t=target: prometheus.query(t["expr"]), 120, target.__str__)
                assert set(re.findall(r"{{(\w+)}}", target["legendFormat"])) <= set(first)
        for variable in DASHBOARD["templating"]["list"][1:]:
            selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
            assert label in prometheus.query(selector)[0]
        for selector in re.findall(r"filterd_\w+(?:{.*?})?", str([rule["expr"] for rule in RULES])):
            assert prometheus.query(selector), selector

        def pending():
            return [
                alert["stream"] for alert in prometheus.query('ALERTS{alertname="FilterdStreamUnjudged"}')
            ]

        wait_for(lambda: pending() == ["dead"], explain=pending)
        names = re.findall(r"# TYPE filterd_(?!process_|proxy_)(\w+)", daemon.get("/metrics")[1])
    documented = re.findall(r"`(\w+)`", (ROOT / "docs/reference/metrics.md").read_text())
    assert {*names, *(rule["alert"] for rule in RULES)} - set(documented) == set()
