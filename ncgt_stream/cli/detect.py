"""`ncgt detect`: the communities of one graph."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from ncgt_connectors.files.options import ReadOptions

from ncgt_stream.cli import summary
from ncgt_stream.cli.options import Alpha, Directed, Initial, Quiet, Resolution, Seed, Stability, TruthPath
from ncgt_stream.errors import UserError


def detect(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE",
            help="An edge list or a matrix (text, workbook, Parquet, JSON), GraphML, GEXF, GML, Pajek, SIF "
            "and others; compressed or not; - for standard input.",
        ),
    ],
    *,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="FILE",
            help="Where to write node,community: .csv, .parquet or .xlsx; or with the edges, .graphml or "
            ".gexf. [default: CSV on standard output]",
        ),
    ] = None,
    shares: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write node,community,share to this file.")
    ] = None,
    truth: TruthPath = None,
    initial: Initial = None,
    resolution: Resolution = 1.0,
    stability: Stability = 1.0,
    alpha: Alpha = 0.5,
    seed: Seed = 0,
    directed: Directed = False,
    quiet: Quiet = False,
    reading: ReadOptions,
) -> None:
    """Find the communities of one graph."""
    from ncgt_connectors.files.history import open_history
    from ncgt_connectors.files.truth import Truth
    from ncgt_connectors.outputs import gephi, tables
    from ncgt_connectors.outputs.staging import Staging

    from ncgt_stream import pipeline
    from ncgt_stream.analysis.initial import InitialPartition
    from ncgt_stream.engine import interop

    out = None if out == Path("-") else out
    if shares == Path("-"):
        raise UserError("--shares needs the name of a file")
    kind = "csv" if out is None else tables.format_of(out, tables.FORMATS + gephi.FORMATS)
    shares_kind = "csv" if shares is None else tables.format_of(shares)
    with ExitStack() as stack:
        with summary.progress(not quiet) as show:
            history = stack.enter_context(open_history(file, reading, directed=directed, whole=True))
            known = None if truth is None else Truth(truth, reading, 1, stack)
            start = None if initial is None else InitialPartition(initial, reading.encoding)
            inputs = [stat for read in (history, known, start) if read for stat in read.identities]
            staging = stack.enter_context(Staging(inputs))
            members_path, shares_path = (
                None if path is None else staging.path(path) for path in (out, shares)
            )
            batches = history.batches()  # The file is read on another thread while the engine loads.
            from ncgt_stream.engine import Engine

            engine = Engine(
                resolution=resolution, stability=stability, alpha=alpha, seed=seed, directed=directed
            )
            show("Finding communities", 0, None)
            pipeline.run(batches, engine)
            if start is not None:
                start.improve_in(engine)
            membership = interop.to_frame(engine).sort("community", "node")
            lines = summary.reading_lines(history.notes()) + (start.lines if start else [])
            lines += summary.graph_lines(engine)
            if known is not None:
                if not (score := known.score(membership)).nodes:
                    raise UserError(f"--truth {truth} gives no node of {history.name} exactly one community")
                lines.append(str(score))
            show("Writing", 0, None)
            guarded = 0
            if shares_path is not None:
                guarded = tables.write_table(interop.shares_frame(engine), shares_path, shares_kind)
        if members_path is not None and kind in gephi.FORMATS:
            gephi.write_graph(membership, interop.edge_frame(engine), members_path, kind)
        else:
            guarded = tables.write_table(membership, members_path, kind)
    written = [f"Wrote {path}" for path in (out, shares) if path is not None]
    summary.tell(([] if quiet else lines + written) + summary.guard_lines(guarded))
