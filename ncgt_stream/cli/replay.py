"""`ncgt replay`: the story of the communities in a history."""

import sys
import threading
from collections import Counter
from contextlib import ExitStack, closing, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from ncgt_connectors.files.options import ReadOptions

from ncgt_stream.cli import options, summary
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

if TYPE_CHECKING:
    from collections.abc import Iterable

    from ncgt_connectors.files.truth import Truth
    from ncgt_connectors.outputs.folder import ReplayFolder

    from ncgt_stream.analysis.replaying import Step


class TableFormat(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"
    XLSX = "xlsx"


class GraphFormat(StrEnum):
    GRAPHML = "graphml"
    GEXF = "gexf"


def replay(
    history: Annotated[
        list[str],
        typer.Argument(
            metavar="FILE_OR_FOLDER",
            help="A timed edge list or one with a step column; or a folder, glob or zip with a file for each "
            "step; - for standard input.",
        ),
    ],
    *,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="DIR",
            help="The folder for the results. [default: the timeline alone, on standard output]",
        ),
    ] = None,
    window: options.Window = None,
    every: Annotated[
        str | None,
        typer.Option(
            metavar="DURATION",
            help="The length of a step of a log, such as 1h, 1d or 1mo. [default: about 100 round steps]",
        ),
    ] = None,
    accumulate: options.Accumulate = False,
    directed: options.Directed = False,
    table_format: Annotated[TableFormat, typer.Option("--format", help="Of the tables.")] = TableFormat.CSV,
    steps: Annotated[bool, typer.Option(help="Write the membership of every step.")] = True,
    shares: Annotated[bool, typer.Option("--shares", help="Also write each node's final shares.")] = False,
    graph: Annotated[GraphFormat | None, typer.Option(help="Also write the final graph, for Gephi.")] = None,
    truth: options.TruthPath = None,
    speed: options.Speed = None,
    listen: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Serve metrics, the API and the explorer meanwhile."),
    ] = None,
    stay: Annotated[
        bool | None,
        typer.Option(help="With --listen, go on serving after the last step. [default: at a terminal]"),
    ] = None,
    resolution: options.Resolution = 1.0,
    alpha: options.Alpha = 0.5,
    seed: options.Seed = 0,
    quiet: options.Quiet = False,
    reading: ReadOptions,
) -> None:
    """Follow the communities of a timed log or of snapshots."""
    from ncgt_connectors.files.history import open_history
    from ncgt_connectors.files.truth import Truth
    from ncgt_connectors.outputs.folder import ReplayFolder
    from ncgt_connectors.outputs.staging import Staging

    from ncgt_stream import pipeline
    from ncgt_stream.analysis.replaying import play
    from ncgt_stream.engine import Engine
    from ncgt_stream.web.report import Report

    if out is None and (shares or graph or table_format != TableFormat.CSV):
        raise UserError("--shares, --graph and --format write files, so they need --out")
    with ExitStack() as serving:
        server = None
        if listen is not None:
            from ncgt_stream.web.server import Server

            server = serving.enter_context(Server(listen, title=Path(history[0]).name))
            summary.tell([f"The explorer is at {server.url}"])
        with ExitStack() as stack:
            show = stack.enter_context(summary.progress(not quiet and (bool(out) or not sys.stdout.isatty())))
            as_log = window is not None or accumulate
            source = stack.enter_context(
                open_history(history, reading, every=every, directed=directed, as_log=as_log)
            )
            if source.is_static:
                raise UserError(
                    f"{source.name} is one graph, with no time or step column ({source.layout}). "
                    "Use ncgt detect, or name such a column with --columns"
                )
            known = None if truth is None else Truth(truth, reading, source.steps, stack)
            staging = stack.enter_context(Staging(source.identities + (known.identities if known else [])))
            folder = None
            if out is not None:
                folder = ReplayFolder(out, staging, source.steps * steps, table_format, graph, shares)
                stack.enter_context(closing(folder))
            engine = Engine(
                resolution=resolution,
                alpha=alpha,
                seed=seed,
                directed=directed,
                accumulate=accumulate,
                window=window,
            )
            report = Report(engine)
            sinks: list[pipeline.Sink] = [report] if folder else []
            lock: Any = threading.Lock()
            if server is not None:
                server.attach(engine)
                lock, sinks = server.lock, [server.sink, *sinks]
            played = play(source, engine, speed=speed, lock=lock, sinks=sinks)
            timeline, story = _follow(played, lock, folder, known, show, source.steps)
            show("Writing", source.steps, source.steps)
            with lock:
                lines = summary.reading_lines(source.notes()) + summary.graph_lines(engine) + story
                if folder is not None:
                    folder.finish(engine, timeline)
                    report.write(folder.report, title=Path(source.name).name)
                    lines.append(f"Wrote {folder.contents} in {out}")
        summary.tell(([] if quiet else lines) + summary.guard_lines(folder.guarded if folder else 0))
        if server is not None and (sys.stderr.isatty() if stay is None else stay):
            summary.tell([f"Still serving at {server.url}. Ctrl-C stops it."])
            with suppress(KeyboardInterrupt):
                threading.Event().wait()


def _follow(
    steps: "Iterable[Step]",
    lock: Any,
    folder: "ReplayFolder | None",
    known: "Truth | None",
    show: summary.Show,
    total: int,
) -> tuple[list[dict[str, Any]], list[str]]:
    """Pass each step on. Returns the timeline, and the lines that sum it up."""
    import polars as pl
    from ncgt_connectors.outputs.tables import write_csv

    from ncgt_stream.engine.interop import to_frame

    timeline, scores = [], []
    kinds: Counter[str] = Counter()
    for step in steps:
        row, membership = step.row(), None
        if known is not None or (folder is not None and folder.wants_steps):
            with lock:
                membership = to_frame(step.engine)
        if known is not None and membership is not None:
            scores.append(known.score(membership, step.number))
            row["nmi"] = scores[-1].nmi
        if folder is None:
            write_csv(pl.DataFrame([row]), sys.stdout.buffer, header=step.number == 1)
        else:
            folder.add(step, membership)
        timeline.append(row)
        kinds.update(event.kind for event in step.events)
        state = f"{plural(step.edges, 'edge')}, modularity {step.modularity:.3f}"
        show(f"{step.label}: {state}", step.number, total)

    lines = ["Events: " + (", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()) or "none")]
    if known is not None:
        if not (values := [score.nmi for score in scores if score.nmi is not None]):
            raise UserError("--truth gives no node of the history exactly one community")
        lines.append(f"{scores[-1]} at the end, and {sum(values) / len(values):.4f} on average")
    return timeline, lines
