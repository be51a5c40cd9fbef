"""The folder that a replay writes."""

import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl

from ncgt_connectors.outputs import gephi, tables
from ncgt_connectors.outputs.staging import Staging
from ncgt_stream import edge_frame, shares_frame, to_frame
from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream import Engine, Step

_SUFFIXES = "|".join(map(re.escape, tables.FORMATS + gephi.FORMATS))
_OUTPUT = re.compile(rf"(?:steps/membership-\d+|membership|timeline|shares|graph)\.(?:{_SUFFIXES})")
_RECORD = ".ncgt-outputs"
"""Lists what the last replay wrote, so that the next removes those files and none of the user's."""


class ReplayFolder:
    """Takes the steps as they come. Each step's membership is written while the engine goes on."""

    def __init__(
        self, folder: Path, staging: Staging, steps: int, kind: str, graph: str | None, shares: bool
    ) -> None:
        """`steps` is the number of per-step files: that of the steps, or 0."""
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--out names a folder for a replay, and {folder} is a file")
        self._kind, self._graph = kind, graph
        names = [f"membership.{kind}", f"timeline.{kind}", "events.jsonl", "report.html"]
        names += [f"shares.{kind}"] * shares + [f"graph.{graph}"] * bool(graph)
        self.contents = ", ".join(names + ["steps/"] * bool(steps))
        self._steps = [f"steps/membership-{n:0{max(3, len(str(steps)))}}.{kind}" for n in range(1, steps + 1)]
        self.wants_steps = bool(steps)
        self._paths = {name: staging.path(folder / name) for name in names + self._steps}
        self.report = self._paths["report.html"]
        if (folder / _RECORD).is_file():
            for name in filter(_OUTPUT.fullmatch, (folder / _RECORD).read_text("utf-8", "replace").split()):
                staging.supersede(folder / name)
        staging.path(folder / _RECORD).write_text("\n".join(self._paths) + "\n", "utf-8")
        self._events = self._paths["events.jsonl"].open("wb")
        self._writer = ThreadPoolExecutor(1, "ncgt-steps")
        self._writing: Future[int] | None = None
        self.guarded = 0
        """The most values in one file that got an apostrophe against formulas."""

    def add(self, step: "Step", membership: pl.DataFrame | None) -> None:
        for event in step.events:
            record = {**msgspec.to_builtins(event), "step": step.number, "label": step.label}
            self._events.write(msgspec.json.encode(record) + b"\n")
        if self._steps and membership is not None:
            self._wait()
            path = self._paths[self._steps[step.number - 1]]
            self._writing = self._writer.submit(tables.write_table, membership, path, self._kind)

    def _wait(self) -> None:
        if self._writing is not None:
            self.guarded = max(self.guarded, self._writing.result())

    def finish(self, engine: "Engine", timeline: Sequence[dict[str, Any]]) -> None:
        frames = {
            "membership": to_frame(engine).sort("community", "node"),
            "timeline": pl.DataFrame(timeline, infer_schema_length=None),
        }
        if f"shares.{self._kind}" in self._paths:
            frames["shares"] = shares_frame(engine)
        for name, frame in frames.items():
            path = self._paths[f"{name}.{self._kind}"]
            self.guarded = max(self.guarded, tables.write_table(frame, path, self._kind))
        if self._graph:
            path = self._paths[f"graph.{self._graph}"]
            gephi.write_graph(frames["membership"], edge_frame(engine), path, self._graph)
        self._wait()

    def close(self) -> None:
        self._writer.shutdown()
        self._events.close()
