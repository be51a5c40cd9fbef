"""The one benchmark command: `python -m benchmarks [SUITE]...`."""

import logging
import os
import platform
import sys
import traceback
from importlib import import_module
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.harness import Run, timed
from ncgt_stream.errors import UserError

SUITES = {
    "real-streams": "real_streams:suite",
    "other-windows": "real_streams:other_windows",
    "churn": "protocols:churn",
    "growth": "protocols:growth",
    "turnover": "protocols:turnover",
    "cold-start": "protocols:cold_start",
    "snapshots": "snapshots:suite",
    "single-calls": "variants:single_calls",
    "batch-sizes": "variants:batch_sizes",
    "stream-kinds": "variants:stream_kinds",
    "bad-cases": "bad_cases:suite",
    "scale": "scale:scale",
    "memory": "scale:peak_memory",
    "startup": "startup:suite",
    "paper": "paper:large_graphs",
    "sweeps": "paper:sweeps",
    "resolution": "paper:resolution",
    "ablation": "ablation:suite",
    "replay": "replay:suite",
    "kafka": "kafka:suite",
    "feeds": "feeds:suite",
    "crash": "crash:suite",
    "queries": "queries:suite",
    "lifecycle": "lifecycle:suite",
}
"""Each suite's module and function."""

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command()
def main(
    suites: Annotated[list[str] | None, typer.Argument(help=f"Default: all of {', '.join(SUITES)}.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Small sizes.")] = False,
    out: Annotated[Path, typer.Option(help="Folder for tables and plots.")] = Path("benchmark-results"),
    data: Annotated[
        Path | None,
        typer.Option(help="Folder that holds the public data sets.", exists=True, file_okay=False),
    ] = None,
    graph: Annotated[
        list[Path] | None, typer.Option(help="An edge list to use in place of the usual graphs.", exists=True)
    ] = None,
    history: Annotated[
        list[Path] | None, typer.Option(help="A snapshot history in place of the usual ones.", exists=True)
    ] = None,
    peer: Annotated[list[str] | None, typer.Option(help="An external peer.", metavar="NAME=PROGRAM")] = None,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds for a slow baseline on one graph. Default: 60, quick 2.")
    ] = None,
) -> None:
    """Run the engine and its peers side by side, and write tables and plots."""
    for name in suites or ():
        if name not in SUITES:
            raise typer.BadParameter(f"there is no suite {name!r}; choose from {', '.join(SUITES)}")
    if not all(map(find_spec, ("igraph", "matplotlib", "networkit"))):
        sys.exit("The benchmarks need their extra: pip install -e '.[bench,confluent]'")
    peers = dict(map(named_program, peer or ()))
    run = Run(out, quick, data, graph or (), history or (), peers, time_limit or (2 if quick else 60))
    logging.basicConfig(format="%(message)s")
    with run.table("machine", "Machine and versions") as table:
        libraries = {name: version(name) for name in ("numpy", "numba", "igraph", "networkit")}
        table.add(
            system=platform.platform(), cores=os.cpu_count(), python=platform.python_version(), **libraries
        )
    failed = [name for name in suites or SUITES if not attempt(name, run)]
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


def named_program(text: str) -> tuple[str, Path]:
    name, _, program = text.rpartition("=")
    if not (Path(program).is_file() and os.access(program, os.X_OK)):
        raise typer.BadParameter(f"{program} is not a program", param_hint="--peer")
    return name or Path(program).name, Path(program).resolve()


def attempt(name: str, run: Run) -> bool:
    """Run one suite. Its failure does not cost the results of the others."""
    module, function = SUITES[name].split(":")
    try:
        _, seconds = timed(getattr(import_module(f"benchmarks.{module}"), function), run)
    except UserError as error:
        print(f"{name}: {error}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    else:
        print(f"{name} took {seconds:.0f} s.\n", file=sys.stderr)
        return True
    return False


if __name__ == "__main__":
    app(prog_name="python -m benchmarks")
