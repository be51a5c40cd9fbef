"""Writes the state folder that `test_format_1.py` loads: python -m tests.live.durability.make_fixture

It holds a checkpoint with waiting events, and a journal that leads on from it. Once format 1 has been
released, the fixture stays as it is: a change that breaks it needs a new format number.
"""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from ncgt_connectors.json_format import JsonFormat

from ncgt_stream import pipeline
from ncgt_stream.engine import Engine
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.durability.journal import JournalEntry
from ncgt_stream.live.ingest.progress import Progress
from ncgt_stream.live.protocols import FormatSettings, Records

FIXTURE = Path(__file__).parent / "fixtures" / "format-1.zip"
START = 1_700_000_000
PAIRS = ["ab", "bc", "ca", "de", "ef", "fd", "cd", "ab", "g7"]
"""One a second. The checkpoint has applied six and holds the seventh; the journal has the rest."""


def step(number: int, offsets: range, cut: float, count: int) -> JournalEntry:
    events = [{"source": PAIRS[at][0], "target": PAIRS[at][1], "time": START + at} for at in offsets]
    records = Records("edges/0", [json.dumps(event).encode() for event in events], list(offsets))
    position = {"edges": {"id": None, "offsets": [offsets.stop]}}
    return JournalEntry(number, [records], position, START + 60, 10.0, 0.0, cut, count)


def main() -> None:
    engine, progress = Engine(accumulate=True, window=100), Progress(JsonFormat(FormatSettings()), None)
    first = step(0, range(7), START + 5, 6)
    progress.admit(first)
    pipeline.run([progress.release(first)], engine)
    state = progress.state()
    state.add("engine", *engine.state())
    with tempfile.TemporaryDirectory() as work, closing(StateFolder(Path(work))) as folder:
        folder.save(1, *state)
        folder.journal.append(step(1, range(7, 9), START + 9, 3))
        shutil.make_archive(str(FIXTURE.with_suffix("")), "zip", work)


if __name__ == "__main__":
    main()
