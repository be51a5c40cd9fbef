"""Each node's community at each step, so that the report can trace any of them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.web.flows import Net, compose

MAX_NODES = 200_000
MAX_CHANGES = 1_000_000
"""Past either, only the nodes that appeared first are traced, and the page says so."""


class Paths:
    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}
        self._room, self._complete = MAX_NODES, True
        self._in_step: list[Net] = []
        self._steps: list[Net] = []
        self._changes = 0

    def add(self, nodes: NDArray[Any], old: NDArray[np.int64], new: NDArray[np.int64]) -> None:
        numbers, listed = self._numbers, nodes.tolist()
        for node in listed if self._complete else ():
            if node not in numbers:
                if len(numbers) == self._room:
                    self._complete = False
                    break
                numbers[node] = len(numbers)
        keys = np.fromiter((numbers.get(node, -1) for node in listed), np.int64, len(listed))
        self._in_step.append(Net(keys[keys >= 0], old[keys >= 0], new[keys >= 0]))
        if len(self._in_step) >= 256:
            self._in_step = [compose(self._in_step)]

    def end_step(self) -> None:
        self._steps.append(compose(self._in_step))
        self._in_step = []
        self._changes += len(self._steps[-1].keys)
        while self._changes > MAX_CHANGES:
            room, self._complete = 3 * len(self._numbers) // 4, False
            self._numbers = {node: number for node, number in self._numbers.items() if number < room}
            self._steps = [Net(*(column[net.keys < room] for column in net)) for net in self._steps]
            self._changes = sum(len(net.keys) for net in self._steps)

    def data(self) -> dict[str, Any]:
        """`changes` holds a list for each of `names`: step, community, step, community and so on."""
        keys, _, new = (np.concatenate(column) for column in zip(*self._steps, strict=True))
        steps = np.repeat(np.arange(len(self._steps)), [len(net.keys) for net in self._steps])
        flat = np.column_stack([steps, new])[np.argsort(keys, kind="stable")].ravel().tolist()
        counts = 2 * np.bincount(keys, minlength=len(self._numbers))
        spans = zip(np.cumsum(counts).tolist(), counts.tolist(), strict=True)
        return {
            "names": list(map(str, self._numbers)),
            "changes": [flat[end - count : end] for end, count in spans],
            "complete": self._complete,
        }
