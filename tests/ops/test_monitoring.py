import json
import math
import re
import runpy
import signal
import subprocess
import time
from contextlib import contextmanager
from typing import get_args
from urllib.error import URLError
from urllib.parse import urlencode, urlsplit

import pytest
import yaml

from benchmarks.live import Endpoint, Process, until
from ncgt_stream.metrics import SIZE_CLASSES, Problem
from tests.ops.support import ROOT, program
from tools.broker import free_port

PROMETHEUS = ROOT / "monitoring" / "prometheus"
ALERTS = (PROMETHEUS / "alerts.yml").read_text()
DASHBOARD = ROOT / "monitoring" / "grafana" / "dashboards" / "ncgt.json"
COMPOSE = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


@pytest.mark.parametrize("arguments", ["check config prometheus.yml", "test rules alerts.test.yml"])
def test_promtool(arguments):
    result = subprocess.run([program("promtool"), *arguments.split()], cwd=PROMETHEUS, capture_output=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_test():
    tested = re.findall(r"alertname: (\w+)", (PROMETHEUS / "alerts.test.yml").read_text())
    assert re.findall(r"alert: (\w+)", ALERTS) == tested


def test_the_dashboard_is_what_its_script_builds():
    assert runpy.run_path(DASHBOARD.parents[1] / "dashboard.py")["build"]() == DASHBOARD.read_text()


def test_the_first_row_shows_every_problem_and_only_the_present():
    panels = json.loads(DASHBOARD.read_text())["panels"]
    first_row = " ".join(panel["targets"][0]["expr"] for panel in panels if panel["id"] in range(101, 200))
    assert [kind for kind in get_args(Problem) if kind not in first_row] == []
    assert all(panel["targets"][0]["instant"] for panel in panels if panel["type"] == "stat")
    (sizes,) = (panel for panel in panels if panel["title"] == "Communities by size")
    assert [target["legendFormat"] for target in sizes["targets"]] == list(SIZE_CLASSES)


def test_compose_publishes_on_loopback_only_and_mounts_what_exists():
    ports = [port for part in COMPOSE.values() for port in part.get("ports", ())]
    assert [port.startswith("127.0.0.1:") for port in ports] == [True] * 4
    mounts = [volume.split(":")[0] for part in COMPOSE.values() for volume in part.get("volumes", ())]
    assert [(ROOT / mount).is_dir() for mount in mounts if mount.startswith(".")] == [True] * 3


@contextmanager
def prometheus(folder, instance):
    """Prometheus with the project's configuration, hurried. Gives a function that answers queries."""
    config = (PROMETHEUS / "prometheus.yml").read_text().replace("engine:9108", instance)
    config = config.replace("alerts.yml", str(PROMETHEUS / "alerts.yml"))
    (folder / "prometheus.yml").write_text(config.replace("scrape_interval: 5s", "scrape_interval: 500ms"))
    address = f"127.0.0.1:{free_port()}"

    def values(query):
        query = query.replace("$instance", instance).replace("$__rate_interval", "20s")
        try:
            status, body = Endpoint(f"http://{address}/").get(f"api/v1/query?{urlencode({'query': query})}")
        except URLError:
            return []  # It is not listening yet.
        assert status in (200, 503), body
        results = json.loads(body)["data"]["result"] if status == 200 else []
        return [float(series["value"][1]) for series in results]

    options = [
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=series",
        f"--web.listen-address={address}",
    ]
    with subprocess.Popen([program("prometheus"), *options], cwd=folder) as process:
        try:
            yield values
        finally:
            process.kill()


def test_the_stack_gives_data_to_every_dashboard_query_and_alert(tmp_path, broker, monkeypatch):
    """The commands of the compose file, with Kafka, the service and Prometheus on loopback."""

    def command(name):
        return [word.replace("kafka:19092", broker.address) for word in COMPOSE[name]["command"]]

    for name, value in COMPOSE["engine"]["environment"].items():
        monkeypatch.setenv(name, value.replace("/data", str(tmp_path)))
    panels = json.loads(DASHBOARD.read_text())["panels"]
    empty = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    empty += re.findall(r"\b(?:ncgt|process)_\w+", ALERTS)
    assert len(empty) > 40
    with (
        Process(*command("producer")),
        Process(*command("engine"), "--state", tmp_path / "state") as engine,
        prometheus(tmp_path, urlsplit(engine.ready().url).netloc) as values,
    ):
        until(lambda: any(values("increase(ncgt_events_total[20s])")), "a scrape that sees events")
        deadline = time.monotonic() + 20
        while empty and time.monotonic() < deadline:
            empty = [query for query in empty if not any(map(math.isfinite, values(query)))]
        assert empty == []
        assert values("ncgt_modularity")[0] > 0.3
        assert values("ncgt_source_connected") == [1]
        lights = [panel["targets"][0]["expr"] for panel in panels if panel["id"] in range(101, 200)]
        assert list(map(values, lights)) == [[0]] * 6
        engine.end(signal.SIGKILL)
        until(lambda: values(lights[0]) == [1], "the first row to show it", 10)
        assert list(map(values, lights[1:])) == [[]] * 5
    assert (tmp_path / "token").read_text().strip()
