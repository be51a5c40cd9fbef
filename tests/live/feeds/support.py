"""Drives a feed format, alone or in the service."""

import json

import numpy as np

from ncgt_stream import Engine, pipeline
from ncgt_stream.live.options import GraphOptions, ServiceOptions
from ncgt_stream.live.protocols import FormatSettings, Messages
from ncgt_stream.live.service import Service
from tests.ops.support import graph_of


def drain(folder, url, format, **graph):
    """`ncgt run --drain`, in this process."""
    settings = {"state": folder / "state", "listen": "127.0.0.1:0", "graph": GraphOptions(**graph)}
    with Service(ServiceOptions(url=url, format=format, drain=True, **settings)) as running_service:
        running_service.run()


def saved_graph(folder):
    engine = Engine.load(folder / "state")
    engine.verify()
    return graph_of(engine)


def dead_letters(folder):
    path = folder / "state" / "dead-letters.jsonl"
    return list(map(json.loads, path.read_text().splitlines())) if path.exists() else []


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


class Fed:
    """A format in front of an engine."""

    def __init__(self, kind, window=None, **options):
        self._make = lambda: kind(FormatSettings(options, window))
        self.format = self._make()
        self.engine = Engine(directed=True, window=window)

    def send(self, *messages, keys=None, partitions=(), offsets=()):
        """Returns the causes for which messages were refused."""
        now, keys = np.full(len(messages), 2e9), keys or [None] * len(messages)
        self.decoded = self.format.decode(
            Messages([*map(encoded, messages)], [*map(encoded, keys)], now, now, partitions, offsets)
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
