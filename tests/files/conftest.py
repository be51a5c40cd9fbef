import subprocess
import sys
from pathlib import Path

import pytest
from ncgt_connectors.files.history import open_history
from ncgt_connectors.files.options import ReadOptions


@pytest.fixture
def data():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return folder


@pytest.fixture
def save(tmp_path):
    """Write text or bytes to a file of the test's own, exactly as given."""

    def save(content, name="edges.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


class Reading:
    """All that a history gave, with ids as text."""

    def __init__(self, source, every=None, directed=False, whole=False, as_log=False, **options):
        opened = open_history(
            source, ReadOptions(**options), every=every, directed=directed, whole=whole, as_log=as_log
        )
        with opened as history:
            self.batches = list(history.batches())
            self.kind, self.distinct, self.notes = history.kind, history.distinct, "\n".join(history.notes())
            self.labels = [batch.step for batch in self.batches if batch.step is not None]
            assert len(self.labels) == history.steps
        self.events = [event for batch in self.batches for event in self.events_of(batch)]
        self.times = [event[4] for event in self.events]
        self.weights = {frozenset(event[:2]): event[3] for event in self.events}
        self.pairs = set(self.weights)

    @staticmethod
    def events_of(batch):
        """(source, target, op, weight, time) for each event."""
        columns = [[str(node) for node in batch.sources], [str(node) for node in batch.targets]]
        for column, default in ((batch.ops, 1), (batch.weights, 1.0), (batch.times, None)):
            columns.append([default] * len(batch) if column is None else column.tolist())
        return list(zip(*columns, strict=True))


@pytest.fixture
def read():
    return Reading


@pytest.fixture
def ncgt(tmp_path, monkeypatch, capfd):
    """Run a command in this process, in the test's folder, and give what a shell would have seen."""
    from ncgt_stream import cli

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("signal.signal", lambda *_: None)

    def ncgt(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["ncgt", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        done = subprocess.CompletedProcess(arguments, stop.value.code, *capfd.readouterr())
        assert bool(done.returncode) == fails, done.stderr
        return done

    return ncgt
