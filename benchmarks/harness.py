"""What every suite shares: the settings of a run, the clock, time limits, and peak memory.

A suite is a function of a `Run`, listed in `__main__.SUITES`. It reports through `run.table`.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from benchmarks.tables import Plot, Table

T = TypeVar("T")

NCGT = str(Path(sys.executable).with_name("ncgt"))
"""The command, for suites that time whole processes."""


@dataclass(frozen=True)
class Run:
    out: Path
    quick: bool = False
    """Small sizes: a suite should take some ten seconds."""
    data: Path | None = None
    """A folder in which to look for the public data sets."""
    graphs: Sequence[Path] = ()
    """Edge lists to use in place of a suite's own graphs."""
    histories: Sequence[Path] = ()
    peers: Mapping[str, Path] = field(default_factory=dict)
    """External programs, by name."""
    time_limit: float = 60.0
    """Seconds that a slow baseline may take on one graph."""

    def size(self, quick: T, full: T) -> T:
        return quick if self.quick else full

    def table(self, name: str, title: str, *plots: Plot, quiet: bool = False) -> Table:
        """A quiet table is written and not printed."""
        return Table(self.out / name, title, plots, quiet)

    def find(self, name: str) -> Path | None:
        """The data set of that file or folder name, at any depth of the data folder."""
        found = None if self.data is None else next(self.data.rglob(name), None)
        if found is None:
            print(f"Left out: {name} is not under --data.", file=sys.stderr)
        return found


def timed(call: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[T, float]:
    """The result of a call, and the seconds it took on the wall clock."""
    started = time.perf_counter()
    result = call(*args, **kwargs)
    return result, time.perf_counter() - started


def memory(kind: str = "VmRSS") -> int:
    """This process's resident bytes: VmRSS now, or VmHWM at their peak. Outside Linux, always the peak."""
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    lines = Path("/proc/self/status").read_text().splitlines()
    return 1024 * next(int(line.split()[1]) for line in lines if line.startswith(kind))


def isolated(prepare: Callable[..., Callable[[], T]], *args: Any, limit: float | None = None) -> T:
    """Run `prepare(*args)()` in a fresh process. Raises TimeoutError if the second call outlasts `limit`."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["benchmarks.static"])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_serve, args=(sender, prepare, args))
    process.start()
    sender.close()
    try:
        receiver.recv()
        if not receiver.poll(limit):
            raise TimeoutError
        result: T = receiver.recv()
        return result
    except EOFError:
        raise ChildProcessError(f"{prepare.__name__} failed in its own process") from None
    finally:
        process.kill()
        process.join()


def _serve(sender: Connection, prepare: Callable[..., Callable[[], object]], args: tuple[Any, ...]) -> None:
    job = prepare(*args)
    sender.send("prepared")
    sender.send(job())
