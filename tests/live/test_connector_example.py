import os
import runpy
import tomllib

from benchmarks.live import Process
from tests.live.feeds.support import dead_letters, saved_graph
from tests.ops.support import ROOT, ties

EXAMPLE = ROOT / "examples" / "connector"


def install(folder):
    """Declare the package's entry points as pip would, with no need for a build tool or a network."""
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    (info := folder / "ncgt_outbox-0.1.0.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    groups = project["entry-points"].items()
    entries = (f"[{group}]\n{name} = {value}\n" for group, points in groups for name, value in points.items())
    (info / "entry_points.txt").write_text("".join(entries))
    return {"PYTHONPATH": os.pathsep.join([str(folder), str(EXAMPLE)])}


def test_the_example_is_found_resumes_and_sets_bad_messages_aside(tmp_path):
    append, environment = runpy.run_path(EXAMPLE / "ncgt_outbox.py")["append"], install(tmp_path)
    for messages in (["ann follows bo", "hello", "bo follows cy"], ["ann unfollows bo", "cy follows bo"]):
        append(tmp_path / "app.db", messages)
        options = "--format", "sentences", "--drain", "--state", tmp_path / "state"
        Process("run", f"sqlite://{tmp_path}/app.db", *options, env=environment).finish()
    assert saved_graph(tmp_path) == ties([("bo", "cy"), ("cy", "bo")])
    assert [letter["offset"] for letter in dead_letters(tmp_path)] == [2]
