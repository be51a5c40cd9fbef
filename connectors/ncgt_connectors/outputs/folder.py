"""The folder that a replay writes."""

import re
from bisect import bisect_right
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
import polars as pl

from ncgt_connectors.outputs import gephi, tables
from ncgt_connectors.outputs.staging import Staging
from ncgt_stream import bridge_frame, community_frame, edge_frame, shares_frame, to_frame
from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream import Engine, Step

_FORMATS = ("csv", "parquet", "xlsx")
_BY_STEP = ("history", "communities", "flows")
_TABLES = ("membership", "timeline", *_BY_STEP, "bridges")
_SUFFIXES = "|".join(_FORMATS + gephi.FORMATS)
_OUTPUT = re.compile(rf"(?:steps/membership-\d+|{'|'.join(_TABLES)}|shares|graph)\.(?:{_SUFFIXES})")
_RECORD = ".ncgt-outputs"
"""Lists what the last replay wrote, so that the next removes those files and none of the user's."""


@dataclass(frozen=True, kw_only=True)
class Contents:
    """The format of the tables, and which of the optional files to write."""

    format: str = "csv"
    steps: bool = True
    shares: bool = False
    graph: str | None = None

    def __post_init__(self) -> None:
        if self.format not in _FORMATS:
            raise UserError(f"format must be one of {', '.join(_FORMATS)}, not {self.format!r}")
        if self.graph not in (None, *gephi.FORMATS):
            raise UserError(f"graph must be one of {', '.join(gephi.FORMATS)}, not {self.graph!r}")


class ReplayFolder:
    """Takes the steps as they come. Each step's rows are written while the engine goes on."""

    def __init__(self, folder: Path, staging: Staging, steps: int, contents: Contents) -> None:
        if folder.exists() and not folder.is_dir():
            raise UserError(f"--out names a folder for a replay, and {folder} is a file")
        self._contents, kind = contents, contents.format
        names = ["report.html", "events.jsonl", *(f"{name}.{kind}" for name in _TABLES), "run.json"]
        names += [f"shares.{kind}"] * contents.shares + [f"graph.{contents.graph}"] * bool(contents.graph)
        self.listing = ", ".join(names + ["steps/"] * contents.steps)
        digits = max(3, len(str(steps)))
        self._steps = [f"steps/membership-{n + 1:0{digits}}.{kind}" for n in range(steps * contents.steps)]
        self._paths = {name: staging.path(folder / name) for name in names + self._steps}
        self.report = self._paths["report.html"]
        if (folder / _RECORD).is_file():
            for name in filter(_OUTPUT.fullmatch, (folder / _RECORD).read_text("utf-8", "replace").split()):
                staging.supersede(folder / name)
        staging.path(folder / _RECORD).write_text("\n".join(self._paths) + "\n", "utf-8")
        self._events = self._paths["events.jsonl"].open("wb")
        self._tables = {name: tables.GrowingTable(self._paths[f"{name}.{kind}"], kind) for name in _BY_STEP}
        self._timeline: list[dict[str, Any]] = []
        self._batches: list[int] = []
        """How many had been applied at the end of each step."""
        self._writer = ThreadPoolExecutor(1, "ncgt-steps")
        self._writing: Future[int] | None = None
        self.guarded = 0
        """The most values in one file that got an apostrophe against formulas."""

    def add(self, step: "Step", row: dict[str, Any]) -> None:
        """Take a step that its engine still shows, and its row of the timeline."""
        self._timeline.append(row)
        self._batches.append(step.engine.batches)
        for event in step.events:
            record = {**event.as_json(), "step": step.number, "label": step.label}
            record["since_step"] = bisect_right(self._batches, event.since_batch)
            self._events.write(msgspec.json.encode(record) + b"\n")
        communities, membership = community_frame(step.engine), to_frame(step.engine) if self._steps else None
        self._wait()
        self._writing = self._writer.submit(self._write_step, step, communities, membership)

    def _write_step(self, step: "Step", communities: pl.DataFrame, membership: pl.DataFrame | None) -> int:
        moves = step.moves()
        history = pl.DataFrame({"node": moves["node"], "community": moves["to"]})
        for name, rows in zip(_BY_STEP, (history, communities, _flows(moves, communities)), strict=True):
            self._tables[name].add(
                rows.insert_column(0, pl.Series("step", np.full(rows.height, step.number)))
            )
        return 0 if membership is None else self._write(membership, self._steps[step.number - 1])

    def _write(self, frame: pl.DataFrame, name: str) -> int:
        return tables.write_table(frame, self._paths[name], self._contents.format)

    def _wait(self) -> None:
        if self._writing is not None:
            self.guarded = max(self.guarded, self._writing.result())

    def finish(self, engine: "Engine", manifest: dict[str, Any]) -> None:
        contents = self._contents
        frames = {
            "membership": to_frame(engine).sort("community", "node"),
            "timeline": pl.DataFrame(self._timeline, infer_schema_length=None),
            "bridges": bridge_frame(engine),
        }
        if contents.shares:
            frames["shares"] = shares_frame(engine)
        self._wait()
        guarded = [self._write(frame, f"{name}.{contents.format}") for name, frame in frames.items()]
        self.guarded = max(self.guarded, *guarded, *(table.finish() for table in self._tables.values()))
        if contents.graph:
            path = self._paths[f"graph.{contents.graph}"]
            gephi.write_graph(frames["membership"], edge_frame(engine), path, contents.graph)
        self._paths["run.json"].write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")

    def close(self) -> None:
        self._writer.shutdown()
        self._events.close()
        for table in self._tables.values():
            table.close()


def _flows(moves: pl.DataFrame, communities: pl.DataFrame) -> pl.DataFrame:
    """`from`, `to` and `nodes`, with a row for those who stayed in each community."""
    flows = Counter(zip(moves["from"].to_list(), moves["to"].to_list(), strict=True))
    joined = Counter(moves["to"].to_list())
    sizes = zip(communities["community"].to_list(), communities["size"].to_list(), strict=True)
    stayed = [(id_, id_, size - joined[id_]) for id_, size in sizes if size > joined[id_]]
    rows = stayed + [(*pair, nodes) for pair, nodes in flows.items()]
    return pl.DataFrame(rows, dict.fromkeys(("from", "to", "nodes"), pl.Int64), orient="row")
