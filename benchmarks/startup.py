"""How long the command takes to start, and to compile its kernels the first time."""

import os
import statistics
import subprocess
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import graphs
from benchmarks.dynamic import warm_up
from benchmarks.harness import NCGT, Run, timed


def suite(run: Run) -> None:
    warm_up()
    with run.table("startup", "Start-up, whole process") as table, tempfile.TemporaryDirectory() as folder:
        edges = Path(folder, "edges.txt")
        np.savetxt(edges, graphs.planted(1000).edges, fmt="%d")
        detect = ["detect", str(edges), "--out", str(Path(folder, "members.csv"))]
        for name, arguments in (("ncgt --help", ["--help"]), ("ncgt detect, 1,000 nodes", detect)):
            times = [_time(arguments) for _ in range(run.size(3, 7))]
            table.add(command=name, median_seconds=statistics.median(times), slowest_seconds=max(times))
        if not run.quick:
            seconds = _time(detect, NUMBA_CACHE_DIR=str(Path(folder, "cache")))
            table.add(command="the same with an empty cache", median_seconds=seconds)


def _time(arguments: list[str], **environment: str) -> float:
    command = [NCGT, *arguments]
    return timed(subprocess.run, command, env=os.environ | environment, check=True, capture_output=True)[1]
