"""Precision and recall of lifecycle events, on generated histories with planted changes.

Each step plants some merges, splits, births and deaths, and redraws 2% of all ties as noise. It is applied
whole, as a snapshot's difference, or as a stream of small batches. An event is right if it has the kind of a
change planted in that step or the one before, and names the communities that held most of that change's
groups. Each change makes one event right at most. The first graph's births are not scored, nor are growth
and shrinkage, except that a quiet history must give no event of any kind. Nothing planted scatters or
regroups, so those events are all false.

Greene's history comes with its groups and not its changes. There a merge is a group that took most members
of two or more of the step before, and a split the reverse. Its events must come in the very step. Its
smallest groups also dissolve, so a scatter or regroup is not scored if the true groups show the same.
"""

import random
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any

from benchmarks import agreement
from benchmarks.harness import Run
from ncgt_stream import replay
from ncgt_stream.batch import EventBatch, Node
from ncgt_stream.engine import Engine
from ncgt_stream.engine.events import Kind, LifecycleEvent
from ncgt_stream.synthetic import EvolvingNetwork, pieces

Groups = list[frozenset[Node]]

SCORED: tuple[Kind, ...] = ("merge", "split", "birth", "death")
_OF_SIZE: tuple[Kind, ...] = ("growth", "shrinkage")
FEEDS: dict[str, tuple[int | None, bool]] = {
    "snapshots": (None, False),
    "batches of 50, nodes come and go in turn": (50, True),
    "batches of 50, shuffled": (50, False),
}
"""The size of a batch, and whether a step is gradual."""


@dataclass(frozen=True)
class Expected:
    """A planted change, with the communities that held its groups beforehand."""

    step: int
    kind: Kind
    before: tuple[int, ...]
    groups_after: tuple[frozenset[Node], ...] = field(repr=False)

    def is_told_by(self, event: LifecycleEvent, step: int, membership: Mapping[Node, int]) -> bool:
        if event.kind != self.kind or step > self.step + 1:
            return False
        sides = ((self.before, event.before), (_holders(self.groups_after, membership), event.after))
        return all(len(set(ids) & set(told)) == len(ids) for ids, told in sides)


@dataclass
class Score:
    right: int = 0
    missed: list[Expected] = field(default_factory=list)
    false: list[tuple[int, LifecycleEvent]] = field(default_factory=list)

    @property
    def precision(self) -> float:
        return self.right / max(self.right + len(self.false), 1)

    @property
    def recall(self) -> float:
        return self.right / max(self.right + len(self.missed), 1)

    def add(
        self,
        events: Iterable[LifecycleEvent],
        step: int,
        waiting: list[Expected],
        membership: Mapping[Node, int],
    ) -> None:
        """Count a step's events, and take the changes that they tell out of `waiting`."""
        for event in events:
            if told := next((one for one in waiting if one.is_told_by(event, step, membership)), None):
                waiting.remove(told)
                self.right += 1
            elif event.kind not in _OF_SIZE:
                self.false.append((step, event))


def _holders(groups: Iterable[frozenset[Node]], membership: Mapping[Node, int]) -> tuple[int, ...]:
    return tuple(Counter(membership.get(node, -1) for node in group).most_common(1)[0][0] for group in groups)


def _apply(engine: Engine, batch: EventBatch, size: int | None) -> list[LifecycleEvent]:
    parts = pieces(batch, 1 if size is None else max(len(batch) // size, 1))
    return [event for part in parts for event in engine.apply(part.sources, part.targets, part.ops).events]


def score(feed: str, seeds: Iterable[int], steps: int, **shape: Any) -> Score:
    """`shape` goes to `EvolvingNetwork`. Two last steps are quiet, so that late events are judged too."""
    size, gradual = FEEDS[feed]
    result = Score()
    for seed in seeds:
        network, engine, draw = EvolvingNetwork(seed, named=False, **shape), Engine(), random.Random(seed)
        _apply(engine, network.start(), None)
        story = [kind for _ in range(steps // 2) for kind in draw.sample(SCORED, len(SCORED))]
        waiting: list[Expected] = []
        after = engine.membership()
        for step in range(steps + 2):
            difference, planted = network.step(story[2 * step : 2 * step + 2], gradual=gradual)
            events = _apply(engine, difference, size)
            before, after = after, engine.membership()
            waiting += [
                Expected(step, change.kind, _holders(change.before, before), change.after)
                for change in planted
            ]
            result.add(events, step, waiting, after)
        result.missed += waiting
    return result


def _wholes(parts: Groups, wholes: Groups) -> list[tuple[Groups, frozenset[Node]]]:
    """Each of `wholes` that holds most members of several `parts`, with those."""
    held = [([part for part in parts if 2 * len(part & whole) > len(part)], whole) for whole in wholes]
    return [(inside, whole) for inside, whole in held if len(inside) > 1]


def _is_dispersed(community: int, membership: Mapping[Node, int], groups: Groups) -> bool:
    members = {node for node, id in membership.items() if id == community}
    return all(2 * len(members & group) <= len(members) for group in groups)


def score_greene(folder: Path, seeds: Iterable[int]) -> Score:
    files = sorted((folder / "truth").iterdir(), key=lambda path: int(path.stem.rpartition("t")[2]))
    truth = [
        [frozenset[Node](map(int, line.split())) for line in path.read_text().splitlines()] for path in files
    ]
    result = Score()
    for seed in seeds:
        for step, (last, this) in enumerate(pairwise(replay(folder / "edges", seed=seed)), 1):
            before = last.membership()
            waiting = [
                Expected(step, "merge", _holders(parts, before), (whole,))
                for parts, whole in _wholes(truth[step - 1], truth[step])
            ] + [
                Expected(step, "split", _holders([whole], before), tuple(parts))
                for parts, whole in _wholes(truth[step], truth[step - 1])
            ]
            after = this.membership()
            dispersals = {"scatter": (before, truth[step]), "regroup": (after, truth[step - 1])}
            events = [
                event
                for event in this.events
                if event.kind not in dispersals or not _is_dispersed(event.community, *dispersals[event.kind])
            ]
            result.add(events, step, waiting, after)
            result.missed += waiting
    return result


def quiet_events(feed: str, seeds: Iterable[int], steps: int, **shape: Any) -> list[LifecycleEvent]:
    """The events of histories in which nothing is planted, though ties keep changing."""
    events = []
    for seed in seeds:
        network, engine = EvolvingNetwork(seed, named=False, **shape), Engine()
        _apply(engine, network.start(), None)
        for _ in range(steps):
            events += _apply(engine, network.step()[0], FEEDS[feed][0])
    return events


def suite(run: Run) -> None:
    shapes: dict[str, dict[str, Any]] = {
        "16 groups of 80, mixing 0.1": {},
        "24 groups of 150, mixing 0.3": {"groups": 24, "size": 150, "ties": 8, "mixing": 0.3},
        "40 groups of 100, mixing 0.2": {"groups": 40, "size": 100, "mixing": 0.2},
    }
    seeds, steps = range(100, run.size(101, 105)), run.size(12, 30)
    with run.table("lifecycle", "Lifecycle events against planted changes") as table:
        for name, shape in shapes.items():
            for feed in FEEDS:
                found = score(feed, seeds, steps, **shape)
                quiet = len(quiet_events(feed, seeds, steps, **shape))
                table.add(
                    network=name,
                    feed=feed,
                    planted=found.right + len(found.missed),
                    precision=found.precision,
                    recall=found.recall,
                    events_when_quiet=quiet,
                    target_met=min(found.precision, found.recall) >= 0.9 and not quiet,
                )
        if folder := run.find("greene-merge_split"):
            found = score_greene(folder, seeds)
            table.add(
                network=folder.name,
                feed="snapshots",
                planted=found.right + len(found.missed),
                precision=found.precision,
                recall=found.recall,
                target_met=min(found.precision, found.recall) >= 0.9,
            )
    agreement.suite(run)
