"""What `detect` and `replay` tell the user on standard error: progress, then a summary."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ncgt_stream.words import graph_size, plural

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine

Show = Callable[[str, int, int | None], None]
"""Takes what is going on, how much of it is done, and how much there is if that is known."""


@contextmanager
def progress(wanted: bool = True) -> Iterator[Show]:
    """A progress bar, if standard error is a terminal."""
    if not (wanted and sys.stderr.isatty()):
        yield lambda *_: None
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.BarColumn(24),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    bar = bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    with bar, ExitStack() as restore:
        for handler in logging.getLogger().handlers:  # Log lines then appear above the bar, not across it.
            if isinstance(handler, logging.StreamHandler):
                restore.callback(handler.setStream, handler.setStream(sys.stderr))
        task = bar.add_task("Reading", total=None)
        yield lambda text, done, total: bar.update(
            task, description=printable(text), completed=done, total=total
        )


def printable(text: str) -> str:
    """Names come from users' files, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)


def tell(lines: Iterable[str]) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)


def reading_lines(notes: list[str]) -> list[str]:
    return [f"Read {notes[0]}", *(f"  {note}" for note in notes[1:])]


def graph_lines(engine: "Engine", largest: int = 5) -> list[str]:
    """The counts, and the largest communities by their leading members."""
    counts = graph_size(engine.node_count, engine.edge_count, engine.community_count)
    lines = [f"{counts}, modularity {engine.modularity:.4f}"]
    ids, sizes = engine.community_sizes()
    for community, size in zip(ids[:largest].tolist(), sizes[:largest].tolist(), strict=True):
        leaders = ", ".join(str(node)[:40] for node in engine.members(community, limit=3))
        lines.append(f"  community {community}: {plural(size, 'member')}, led by {leaders}")
    return lines


def guard_lines(guarded: int) -> list[str]:
    if not guarded:
        return []
    return [
        f"Ids that a spreadsheet would run as a formula ({guarded:,}) have a leading apostrophe in the CSV. "
        "Parquet and XLSX keep them exact."
    ]
