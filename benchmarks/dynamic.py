"""The contenders that follow a stream, the engine among them, and the loop that times them."""

import subprocess
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from benchmarks.graphs import Ints
from benchmarks.harness import Run, timed
from benchmarks.streams import Step, Stream
from ncgt_stream import Engine, UserError
from ncgt_stream.batch import ADD, REMOVE

ENGINE = "ncgt"
PEER_SECONDS = 20.0
PROBATION = 10
"""A peer that would need over PEER_SECONDS for a stream is timed on this many batches only."""


class Contender(Protocol):
    def apply(self, step: Step) -> float:
        """Take one batch, and say how many seconds that took."""

    def labels(self) -> Ints:
        """The community of every node of the stream. It may be anything for a node without edges."""

    def close(self) -> None: ...


@cache
def warm_up() -> None:
    """Load or compile the kernels, which no timing should include."""
    for first, second in ((1, 2), ("a", "b")):
        engine = Engine(window=10)
        engine.apply([first], [second], times=[0])
        engine.add_edge(first, 3, time=1)
        engine.remove_edge(first, 3, time=20)


class Ours:
    """The engine, through `Engine.apply`. `spell` turns nodes into the column of ids that it is given."""

    def __init__(
        self, stream: Stream, engine: Engine | None = None, spell: Callable[[Ints], Any] | None = None
    ) -> None:
        warm_up()
        self.stream = stream
        self.engine = Engine() if engine is None else engine
        self.spell = spell or stream.ids.__getitem__

    def columns(self, step: Step) -> dict[str, Any]:
        removed, added = self.stream.edges[step.removed], self.stream.edges[step.added]
        edges = np.concatenate([removed, added])
        ops = np.array([REMOVE, ADD], np.int8).repeat([len(removed), len(added)])
        return {"sources": self.spell(edges[:, 0]), "targets": self.spell(edges[:, 1]), "ops": ops}

    def apply(self, step: Step) -> float:
        return timed(self.engine.apply, **self.columns(step))[1]

    def labels(self) -> Ints:
        return self.engine.communities_of(self.spell(np.arange(len(self.stream.ids))))

    def close(self) -> None:
        del self.engine


class External:
    """A program that speaks the protocol of docs/protocols.md on its standard input and output."""

    def __init__(self, nodes: int, program: Path, edges: Ints | None = None) -> None:
        self._nodes, self._program, self._edges = nodes, program, edges
        self._process = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ask([[nodes]], "<i8", 0)

    def change(self, removed: Ints, added: Ints) -> float:
        return float(self._ask([[len(removed), len(added)], removed, added], "<f8", 1)[0])

    def apply(self, step: Step) -> float:
        assert self._edges is not None
        return self.change(self._edges[step.removed], self._edges[step.added])

    def labels(self) -> Ints:
        labels: Ints = self._ask([[-1, -1]], "<i8", self._nodes)
        return labels

    def close(self) -> None:
        self._process.kill()
        self._process.communicate()

    def _ask(self, parts: list[Any], dtype: str, count: int) -> Any:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.writelines(np.asarray(part, "<i8").tobytes() for part in parts)
            self._process.stdin.flush()
            return np.frombuffer(self._process.stdout.read(8 * count), dtype, count)
        except (BrokenPipeError, ValueError):
            raise UserError(f"the peer {self._program} ended without answering") from None


@dataclass
class Trace:
    """What a contender did on a stream."""

    seconds: list[float] = field(default_factory=list)
    labels: dict[int, Ints] = field(default_factory=dict)
    """By batch: at each check that it reached, and after its last batch."""

    @property
    def mean(self) -> float:
        return float(np.mean(self.seconds))

    @property
    def last(self) -> int:
        return len(self.seconds) - 1


def follow(stream: Stream, contender: Contender, checks: Collection[int] = ()) -> Trace:
    """Take a contender through a stream, alone on the machine, and close it."""
    trace = Trace()
    with closing(contender):
        if stream.loaded:
            contender.apply(stream.load)
        for index, step in enumerate(stream):
            trace.seconds.append(contender.apply(step))
            if index in checks:
                trace.labels[index] = contender.labels()
            on_probation = isinstance(contender, External) and index + 1 == PROBATION
            if on_probation and trace.mean * len(stream) > PEER_SECONDS:
                break
        trace.labels[trace.last] = contender.labels()
    return trace


def race(run: Run, stream: Stream, checks: Collection[int] = ()) -> Iterator[tuple[str, Trace]]:
    """The engine with its default settings, then each external peer."""
    yield ENGINE, follow(stream, Ours(stream), checks)
    for name, program in run.peers.items():
        yield name, follow(stream, External(len(stream.ids), program, stream.edges), checks)
