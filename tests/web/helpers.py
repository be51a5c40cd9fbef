import itertools
from dataclasses import replace

import numpy as np
import pytest

from ncgt_stream import pipeline
from ncgt_stream.batch import ADD, EventBatch
from ncgt_stream.engine import Engine
from ncgt_stream.synthetic import EvolvingNetwork

IMG = "<img src=x onerror=alert(1)>"
DESKTOP, PHONE = 1440, 390

at_both_widths = pytest.mark.parametrize("page", [DESKTOP, PHONE], indirect=True)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]


def triangles():
    return [tuple(pair) for pair in ("ab", "bc", "ca", "de", "ef", "fd", "cd")]


def clique(nodes):
    return list(itertools.combinations(nodes, 2))


def batch_of(pairs, op=ADD, step=None):
    sources, targets = [a for a, _ in pairs], [b for _, b in pairs]
    return EventBatch(sources, targets, np.full(len(pairs), op, np.int8), step=step)


def history(steps, seed=0, **shape):
    """A generated history with one planted change in each step after the first."""
    network = EvolvingNetwork(seed, **shape)
    yield replace(network.start(), step="day 0")
    for step, kind in zip(range(1, steps), itertools.cycle(["merge", "split", "birth", "death"])):
        yield replace(network.step([kind])[0], step=f"day {step}")


class Service:
    """An engine behind a server, fed by the test."""

    def __init__(self, server, client):
        self.server, self.client, self.engine = server, client, Engine()
        server.attach(self.engine)

    def feed(self, batches):
        applied = pipeline.flow(batches, self.engine, lock=self.server.lock, locked_sinks=[self.server.sink])
        return [event for _, update, _ in applied for event in update.events]

    def add(self, pairs, op=ADD):
        return self.feed([batch_of(pairs, op)])

    def get(self, path, **params):
        return self.client.get(f"api/{path}", params=params).raise_for_status().json()
