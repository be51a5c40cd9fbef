"""`ncgt replay`: the story of the communities in a history."""

import sys
import threading
from collections import Counter
from contextlib import ExitStack, nullcontext, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from ncgt_connectors.files.options import ReadOptions

from ncgt_stream.cli import options, summary
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

if TYPE_CHECKING:
    from ncgt_stream.analysis.replaying import Replay
    from ncgt_stream.web.server import Server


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
    half_life: options.HalfLife = None,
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
    stability: options.Stability = 1.0,
    initial: options.Initial = None,
    alpha: options.Alpha = 0.5,
    seed: options.Seed = 0,
    quiet: options.Quiet = False,
    reading: ReadOptions,
) -> None:
    """Follow the communities of a timed log or of snapshots."""
    from ncgt_connectors.outputs.folder import Contents

    from ncgt_stream.analysis.replaying import Replay
    from ncgt_stream.engine import Engine

    contents = Contents(format=table_format, steps=steps, shares=shares, graph=graph)
    with ExitStack() as serving:
        server = None
        if listen is not None:
            from ncgt_stream.web.server import Server

            server = serving.enter_context(Server(listen, title=Path(history[0]).name))
            summary.tell([f"The explorer is at {server.url}"])
        with ExitStack() as stack:
            show = stack.enter_context(summary.progress(not quiet and (bool(out) or not sys.stdout.isatty())))
            engine = Engine(
                resolution=resolution,
                stability=stability,
                alpha=alpha,
                seed=seed,
                directed=directed,
                accumulate=accumulate,
                window=window,
                half_life=half_life,
            )
            run = Replay(
                history,
                reading,
                engine,
                stack,
                every=every,
                speed=speed,
                initial=initial,
                truth=truth,
                out=out,
                contents=contents,
            )
            source, folder = run.history, run.folder
            if source.is_static:
                raise UserError(
                    f"{source.name} is one graph, with no time, step, or start and end ({source.layout}). "
                    "Use ncgt detect, or name such a column with --columns"
                )
            story = _follow(run, server, show)
            with server.lock if server else nullcontext():
                lines = summary.reading_lines(source.notes()) + (run.initial.lines if run.initial else [])
                lines += summary.graph_lines(engine) + story
            if folder is not None:
                lines.append(f"Wrote {folder.listing} in {out}")
        summary.tell(([] if quiet else lines) + summary.guard_lines(folder.guarded if folder else 0))
        if server is not None and (sys.stderr.isatty() if stay is None else stay):
            summary.tell([f"Still serving at {server.url}. Ctrl-C stops it."])
            with suppress(KeyboardInterrupt):
                threading.Event().wait()


def _follow(run: "Replay", server: "Server | None", show: summary.Show) -> list[str]:
    """Play the steps, and print the timeline if no folder takes it. Returns the lines that sum them up."""
    import polars as pl
    from ncgt_connectors.outputs.tables import write_csv

    kinds: Counter[str] = Counter()
    total = run.history.steps
    for step in run.steps(server):
        if run.folder is None:
            write_csv(pl.DataFrame([run.row(step)]), sys.stdout.buffer, header=step.number == 1)
        kinds.update(event.kind for event in step.events)
        state = f"{step.label}: {plural(step.edges, 'edge')}, modularity {step.modularity:.3f}"
        show(state if step.number < total else "Writing", step.number, total)

    lines = ["Events: " + (", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common()) or "none")]
    if values := [score.nmi for score in run.scores if score.nmi is not None]:
        lines.append(f"{run.scores[-1]} at the end, and {sum(values) / len(values):.4f} on average")
    return lines
