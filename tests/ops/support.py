"""Helpers that drive the product as a user does."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from collections import Counter
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest

from ncgt_stream import Engine, pipeline
from ncgt_stream.live.folder import StateFolder
from ncgt_stream.live.options import GraphOptions, ServiceOptions
from ncgt_stream.live.progress import State
from ncgt_stream.live.protocols import FormatSettings, Messages
from ncgt_stream.live.service import Service

ROOT = Path(__file__).parents[2]
NCGT = [sys.executable, "-m", "ncgt_stream"]


def program(name):
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def until(condition, seconds=30):
    """The first true result. A server that is not up yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.05)
    pytest.fail(f"still false after {seconds} s")


def get(url):
    with urllib.request.urlopen(url, timeout=10) as response:
        return response.read().decode()


@contextmanager
def running(command, log, **options):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def run_command(folder, *arguments):
    return [*NCGT, "run", *arguments, "--state", folder / "state", "--listen", "127.0.0.1:0"]


@contextmanager
def service(folder, *arguments):
    """`ncgt run` with its state in the folder. Gives the process, with the `url` that it serves."""
    log = folder / "service.log"
    with running(run_command(folder, *arguments), log) as process:
        until(lambda: "Ready at" in log.read_text() or process.poll() is not None, 200)  # It may compile.
        assert process.poll() is None, log.read_text()
        process.url = re.search(r"Ready at (http://[\d.:]+)", log.read_text())[1]
        yield process


def stop(process):
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0


def drain(folder, *arguments, **options):
    command = run_command(folder, *arguments, "--drain")
    result = subprocess.run(command, capture_output=True, text=True, timeout=200, **options)
    assert result.returncode == 0, result.stderr


def drain_here(folder, url, format, window=None):
    """The same in this process, which is quicker."""
    settings = {"state": folder / "state", "listen": "127.0.0.1:0", "graph": GraphOptions(window=window)}
    with Service(ServiceOptions(url=url, format=format, drain=True, **settings)) as running_service:
        running_service.run()


def saved_graph(folder):
    with closing(StateFolder(folder / "state")) as state:
        engine = Engine.from_state(*State(*state.load()).part("engine"))
    engine.verify()
    return graph_of(engine)


def dead_letters(folder):
    path = folder / "state" / "dead-letters.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def graph_of(engine):
    edges = zip(*(column.tolist() for column in engine.edges()), strict=True)
    return {frozenset((str(a), str(b))): weight for a, b, weight in edges}


def ties(pairs):
    """The graph that live records add up to."""
    return dict(Counter(frozenset(map(str, pair)) for pair in pairs))


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


class Fed:
    """A format in front of an engine."""

    def __init__(self, kind, window=None, **options):
        self._make = lambda: kind(FormatSettings(options, window))
        self.format = self._make()
        self.engine = Engine(directed=True, window=window)

    def send(self, *messages, keys=None):
        """Returns the causes for which messages were refused."""
        now, keys = np.full(len(messages), 2e9), keys or [None] * len(messages)
        self.decoded = self.format.decode(
            Messages([*map(encoded, messages)], [*map(encoded, keys)], now, now)
        )
        assert len(self.decoded.origins) == len(self.decoded.events)
        pipeline.run([self.decoded.events], self.engine)
        return list(self.decoded.rejected.values())

    def restart(self):
        arrays, meta = self.format.state()
        self.format = self._make()
        self.format.restore(arrays, json.loads(json.dumps(meta, allow_nan=False)))

    @property
    def graph(self):
        return graph_of(self.engine)
