"""A core whose structs differ, compiled with bounds checks, from a cache that is damaged."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from ncgt_stream.core.runtime import code_cache, numba_internals

ROOT = Path(__file__).parents[3]
UNDER_BOUNDS_CHECKS = [
    "tests/engine/stored/test_formats.py::test_a_saved_engine_opens_whole_and_goes_on",
    "tests/engine/test_random_streams.py::test_a_long_churn_over_many_tiers",
    "tests/engine/test_random_streams.py::test_late_events_leave_the_graph_of_the_ordered_stream",
    "tests/engine/test_steering.py",
    "tests/core/method/test_growing.py",
    "tests/core/runtime/test_another_build.py::test_bounds_are_checked",
]


def test_changed_structs_open_the_fixtures_and_stay_within_bounds(tmp_path):
    for folder in "ncgt_stream", "tests/engine", "tests/core":
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    for path in (tmp_path / "ncgt_stream").rglob("*.py"):
        path.write_text(re.sub(r"(?<=[. ])squares\b", "renamed", path.read_text()))
    for name, old, new in [
        ("method/state.py", "    community: i32\n    block: i32\n", "    block: i32\n    community: i32\n"),
        ("graph/state.py", "    loop: float\n", "    added_field: int\n    loop: float\n"),
    ]:
        path = tmp_path / "ncgt_stream" / "core" / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
    settings = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "NCGT_TEST_COPY": str(tmp_path),
    }
    command = [sys.executable, "-m", "pytest", "-q", *UNDER_BOUNDS_CHECKS]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_bounds_are_checked():
    """Only in the copy, where this also shows that the changed core is the one that runs."""
    from ncgt_stream import Engine
    from ncgt_stream.core import queries

    engine, in_copy = Engine(), "NCGT_TEST_COPY" in os.environ
    assert hasattr(engine._partition, "renamed") == in_copy
    if in_copy:
        with pytest.raises(IndexError):
            queries.community_id.call(engine._address, 1)


@pytest.mark.parametrize(
    "damage", [lambda code: b"", lambda code: code[:-1], lambda code: code[:40] + b"?" + code[41:]]
)
def test_a_damaged_cache_file_is_a_miss(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(code_cache, "folder", lambda: tmp_path)
    compiled = []

    def build():
        def save(code):
            compiled.append(code)
            code_cache.save("double", code)

        return numba_internals.cached_jit(lambda x: 2 * x, lambda: code_cache.load("double"), save)(21)

    assert (build(), build(), len(compiled)) == (42, 42, 1)
    (tmp_path / "double").write_bytes(damage((tmp_path / "double").read_bytes()))
    assert (build(), build(), len(compiled)) == (42, 42, 2)


def test_a_cache_that_cannot_be_read_or_written_is_a_miss(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(code_cache, "folder", lambda: tmp_path / "file")
    code_cache.save("entry", b"code")
    assert code_cache.load("entry") is None


def test_a_hook_that_numba_lacks_is_named():
    with pytest.raises(ImportError, match="lacks _gone"):
        numba_internals._require(object, "_gone")
