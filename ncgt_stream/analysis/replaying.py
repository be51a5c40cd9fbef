"""`replay`: wires a history to an engine, to known communities and to a folder of results."""

import dataclasses
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, closing
from datetime import timedelta
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ncgt_connectors.files.history import GraphInput, open_history
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.timeline.steps import Every
from ncgt_connectors.files.truth import Score, Truth
from ncgt_connectors.outputs.folder import Contents, ReplayFolder
from ncgt_connectors.outputs.staging import Staging

from ncgt_stream import pipeline
from ncgt_stream.analysis.initial import InitialPartition
from ncgt_stream.analysis.options import log_notes, prepare, python_terms
from ncgt_stream.analysis.steps import Step, play
from ncgt_stream.engine.interop import to_frame
from ncgt_stream.errors import UserError
from ncgt_stream.web.report import Report

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine
    from ncgt_stream.web.server import Server

PathLike = str | os.PathLike[str]


class Replay:
    """One replay, for the command and the function alike. Its files appear when `cleanup` closes well."""

    def __init__(
        self,
        source: GraphInput,
        reading: ReadOptions,
        engine: "Engine",
        cleanup: ExitStack,
        *,
        every: Every | None = None,
        speed: float | None = None,
        initial: Any = None,
        truth: PathLike | None = None,
        out: PathLike | None = None,
        contents: Contents = Contents(),  # noqa: B008 - it is frozen
    ) -> None:
        if speed is not None and not speed > 0:
            raise UserError(f"speed must be more than 0, not {speed!r}")
        if out is None and (contents.shares or contents.graph or contents.format != "csv"):
            raise UserError("--shares, --graph and --format write files, so they need --out")
        self.engine, self._speed = engine, speed
        settings = engine.settings
        memory = min(filter(None, (settings.window, settings.half_life)), default=None)
        self.history = history = cleanup.enter_context(
            open_history(
                source,
                reading,
                every=every,
                directed=settings.directed,
                as_log=settings.accumulate,
                memory=memory,
            )
        )
        self._truth = None if truth is None else Truth(os.fspath(truth), reading, history.steps, cleanup)
        self.initial = None if initial is None else InitialPartition(initial, reading.encoding)
        self.scores: list[Score] = []
        self.folder = None
        if out is not None:
            inputs = [
                stat for read in (history, self._truth, self.initial) if read for stat in read.identities
            ]
            staging = cleanup.enter_context(Staging(inputs))
            self.folder = ReplayFolder(Path(out), staging, history.steps, contents)
            cleanup.enter_context(closing(self.folder))
        self._asked = {
            "inputs": _paths(source) or [history.name],
            "reading": dataclasses.asdict(reading),
            "every": every.total_seconds() if isinstance(every, timedelta) else every,
            "speed": speed,
            "initial": None if initial is None else (_paths(initial) or ["in memory"])[0],
            "truth": None if truth is None else os.fspath(truth),
        }

    def steps(self, server: "Server | None" = None) -> Iterator[Step]:
        """Play the history, and after its last step write what is left to write."""
        engine, folder, report = self.engine, self.folder, Report(self.engine)
        sinks: list[pipeline.Sink] = [report] if folder else []
        lock: AbstractContextManager[Any] = threading.Lock()
        if server is not None:
            server.attach(engine)
            lock, sinks = server.lock, [server.sink, *sinks]
        adopt = None if self.initial is None else partial(self.initial.give_to, engine)
        for step in play(self.history, engine, speed=self._speed, lock=lock, sinks=sinks, adopt=adopt):
            with lock:
                if self._truth is not None:
                    self.scores.append(self._truth.score(to_frame(engine), step.number))
                    step = dataclasses.replace(step, nmi=self.scores[-1].nmi)
                if folder is not None:
                    folder.add(step, self.row(step))
            yield step
        if self._truth is not None and all(score.nmi is None for score in self.scores):
            raise UserError("--truth gives no node of the history exactly one community")
        if folder is not None:
            with lock:
                folder.finish(engine, self._manifest())
                report.write(folder.report, title=Path(self.history.name).name)

    def row(self, step: Step) -> dict[str, Any]:
        return step.row() | ({} if self._truth is None else {"nmi": step.nmi})

    def _manifest(self) -> dict[str, Any]:
        settings, history = dataclasses.asdict(self.engine.settings), self.history
        return {
            "version": version("ncgt-stream"),
            "settings": settings,
            "seed": settings["seed"],
            **self._asked,
            "layout": history.layout,
            "kind": history.kind,
            "steps": history.steps,
            "notes": history.notes() + (self.initial.lines if self.initial else []),
        }


def _paths(source: GraphInput) -> list[str]:
    items = source if isinstance(source, list | tuple) else [source]
    return [os.fspath(item) for item in items if isinstance(item, str | os.PathLike)]


def replay(
    source: GraphInput,
    *,
    every: Every | None = None,
    speed: float | None = None,
    initial: Any = None,
    truth: PathLike | None = None,
    out: PathLike | None = None,
    format: str = "csv",
    steps: bool = True,
    shares: bool = False,
    graph: str | None = None,
    listen: str | None = None,
    **options: Any,
) -> Iterator[Step]:
    """The steps of a timed log or a history of snapshots. The keywords are the command's options.

    Each step is played when it is asked for. With `out` all are played, and the folder written, at once.

    >>> import networkx as nx
    >>> [step.communities for step in replay([nx.complete_graph(10), nx.barbell_graph(5, 0)])]
    [1, 2]
    """

    def played() -> Iterator[Step]:
        reading, engine = prepare(options, source)
        contents = Contents(format=format, steps=steps, shares=shares, graph=graph)
        with python_terms(), ExitStack() as cleanup:
            run = Replay(
                source,
                reading,
                engine,
                cleanup,
                every=every,
                speed=speed,
                initial=initial,
                truth=truth,
                out=out,
                contents=contents,
            )
            server = None
            if listen is not None:
                from ncgt_stream.web.server import Server

                server = cleanup.enter_context(Server(listen, title=Path(run.history.name).name))
            yield from run.steps(server)
            log_notes(run.history)

    return played() if out is None else iter(list(played()))
