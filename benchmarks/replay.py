"""`ncgt replay` of a large file, as a whole process, against the engine's own rate.

The process runs with its defaults, so it reads and sorts the file and writes every output, each step's
membership and the report among them. The engine's own time is that spent in `Engine.apply` on the same
batches, held in memory beforehand. The target is half the engine's rate.
"""

import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
from ncgt_connectors.files.history import open_history

from benchmarks import graphs
from benchmarks.harness import NCGT, Run, timed
from ncgt_stream import Engine, pipeline

_START, _YEAR = 1_700_000_000, 365 * 86400


def _log(rows: int, nodes: int, *, text: bool, ordered: bool) -> pl.DataFrame:
    """A year of ties in a planted partition. With few nodes, each pair comes up many times."""
    rng = np.random.default_rng(1)
    pairs = graphs.planted(nodes).edges
    edges = pairs[rng.permutation(rows) % len(pairs)]
    times = _START + rng.integers(_YEAR, size=rows)
    log = pl.DataFrame(
        {"source": edges[:, 0], "target": edges[:, 1], "time": np.sort(times) if ordered else times}
    )
    if not text:
        return log
    return log.with_columns(
        pl.col("source", "target").cast(pl.String).str.replace("^", "user_"),
        pl.from_epoch("time").dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
    )


def _engine_seconds(path: Path, window: float | None) -> float:
    with open_history(path) as history:
        batches = list(history.batches())
    pipeline.run(batches[:1], Engine(window=window))  # Loads the compiled code.
    return sum(applied.seconds for applied in pipeline.flow(batches, Engine(window=window)))


def _formats(run: Run) -> None:
    """The readers alone, with no engine, on one weighted graph as other libraries write it."""
    edges = graphs.planted(run.size(1_000, 20_000)).edges
    frame = pl.DataFrame({"source": edges[:, 0], "target": edges[:, 1], "weight": 2.5})
    graph = nx.Graph()
    graph.add_weighted_edges_from(frame.rows())
    starts = _START + np.random.default_rng(1).integers(_YEAR, size=frame.height)
    writers: dict[str, Callable[[Path], object]] = {
        "csv": frame.write_csv,
        "intervals.csv": frame.with_columns(start=starts, end=starts + _YEAR // 12).write_csv,
        "xlsx": frame.write_excel,
        "graphml": partial(nx.write_graphml, graph),
        "gexf": partial(nx.write_gexf, graph),
        "gml": partial(nx.write_gml, graph),
        "net": partial(nx.write_pajek, graph),
    }

    def read(path: Path) -> None:
        with open_history(path) as history:
            list(history.batches())

    with run.table("formats", "Reading a file") as table, tempfile.TemporaryDirectory() as folder:
        for suffix, write in writers.items():
            write(path := Path(folder, f"graph.{suffix}"))
            _, seconds = timed(read, path)
            table.add(file=path.name, edges=frame.height, seconds=seconds, edges_per_s=frame.height / seconds)


def suite(run: Run) -> None:
    rows = run.size(500_000, 10_000_000)
    cases = [
        ("new ties, integer ids, sorted", rows // 10, False, True, None),
        ("messages, integer ids, unsorted, 30-day window", rows // 100, False, False, 30 * 86400.0),
        ("new ties, text ids, ISO dates, unsorted", rows // 10, True, False, None),
    ]
    with run.table("replay", "Replay of a file") as table:
        for name, nodes, text, ordered, window in cases[: run.size(1, None)]:
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, "log.csv")
                _log(rows, nodes, text=text, ordered=ordered).write_csv(path)
                own = _engine_seconds(path, window)
                command = [NCGT, "replay", str(path), "--out", f"{folder}/out", "--quiet"]
                command += [] if window is None else ["--window", str(window)]
                _, whole = timed(subprocess.run, command, check=True)
            table.add(
                log=name,
                rows=rows,
                engine_s=own,
                process_s=whole,
                rows_per_s=rows / whole,
                share_of_engine_rate=own / whole,
                target_met=own / whole >= 0.5,
            )
    _formats(run)
