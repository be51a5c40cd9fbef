"""The `ncgt` command. Each command imports what it needs when it runs, which keeps `--help` quick."""

import atexit
import gc
import logging
import os
import signal
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from ncgt_stream.cli.options import grouped
from ncgt_stream.errors import UserError

# Each command is the function of that name in the module of that name.
COMMANDS = ["detect", "replay", "run", "produce", "resend", "demo"]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"ncgt {version('ncgt-stream')}")
        raise typer.Exit


def _ncgt(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find the communities of a graph, and keep them current as it changes."""


def build_app() -> typer.Typer:
    app = typer.Typer(
        callback=_ncgt,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for name in COMMANDS:
        app.command(name)(grouped(getattr(import_module(f"{__name__}.{name}"), name)))
    return app


def _fail(message: str) -> NoReturn:
    print(f"ncgt: {message}", file=sys.stderr)
    sys.exit(1)


def main() -> None:
    # Importing Numba and Polars makes many objects that live on. Scanning them is a quarter of a short run.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    logging.basicConfig(format="%(message)s", level=logging.WARNING)
    for package in ("ncgt_stream", "ncgt_connectors"):
        logging.getLogger(package).setLevel(logging.INFO)
    # As an exception, termination removes half-written outputs. The service sets a handler of its own.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        try:
            build_app()(prog_name="ncgt")
        finally:
            sys.stdout.flush()
    except UserError as error:
        _fail(str(error))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))
    except MemoryError:
        _fail("out of memory")
    except KeyboardInterrupt:
        sys.exit(130)
