"""How far events on real logs depend on the seed and on the length of a step. Part of the `lifecycle` suite.

Each community that an event begins or ends is a *turn*. Another run confirms it if it begins, or ends, a
community within a month, and the two sets of members have a Jaccard index of 0.5 or more.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

from benchmarks.harness import Run
from ncgt_stream import replay
from ncgt_stream.batch import Node
from ncgt_stream.durations import DAY

MONTH = 31 * DAY
LOGS = {"sx-mathoverflow.txt.gz": "180d", "facebook-new-friendships.txt.gz": "180d"}
STEPS = ("1d", "1w", "1mo")


@dataclass(frozen=True)
class Turn:
    kind: str
    begins: bool
    time: float
    community: int
    other: int
    """The subject of the event: for a piece its parent, and in a merge the heir."""
    members: frozenset[Node]


def turns_of(path: Path, **options: Any) -> list[Turn]:
    """An ended community's members are those that it had at the last step at which it was seen."""
    turns, announced = [], set[int]()
    members: dict[int, set[Node]] = defaultdict(set)
    for step in replay(path, **options):
        moves = step.moves().rows()
        leaving: dict[int, set[Node]] = defaultdict(set)
        for node, old, new in moves:
            leaving[old].add(node)
            members[new].add(node)
        alive = set(step.engine.community_sizes()[0].tolist())
        for community in alive & leaving.keys():
            members[community] -= leaving[community]
        for event in step.events:
            begun = [id for id in event.after if id not in announced and id not in event.before]
            ended = [id for id in event.before if id not in alive and event.kind != "split"]
            announced.update(event.after)
            turns += [
                Turn(event.kind, id in begun, step.time or 0, id, event.community, frozenset(members[id]))
                for id in begun + ended
            ]
    return turns


def confirmed(pairs: Iterable[tuple[Sequence[Turn], Sequence[Turn]]]) -> float:
    def alike(a: Turn, b: Turn) -> bool:
        near = a.begins == b.begins and abs(a.time - b.time) <= MONTH
        return near and 2 * len(a.members & b.members) >= len(a.members | b.members)

    found = [any(alike(turn, other) for other in others) for turns, others in pairs for turn in turns]
    return sum(found) / max(len(found), 1)


def fleeting(turns: Sequence[Turn]) -> tuple[int, int, int]:
    """The pieces that split off, those that end within a month, and those of them that merge back."""
    ends = {turn.community: turn for turn in turns if not turn.begins}
    pieces = [(turn, ends.get(turn.community)) for turn in turns if turn.begins and turn.kind == "split"]
    brief = [(piece, end) for piece, end in pieces if end and end.time - piece.time <= MONTH]
    return (
        len(pieces),
        len(brief),
        sum(end.kind == "merge" and end.other == piece.other for piece, end in brief),
    )


def suite(run: Run) -> None:
    with run.table("agreement", "Events on real logs, over seeds and step lengths") as table:
        for name, window in list(LOGS.items())[: run.size(0, None)]:
            if not (path := run.find(name)):
                continue
            runs = {
                every: [turns_of(path, window=window, every=every, seed=seed) for seed in range(3)]
                for every in STEPS
            }
            for every, seeded in runs.items():
                others = [runs[other][0] for other in STEPS if other != every]
                pieces, brief, back = fleeting(seeded[0])
                table.add(
                    log=name.split(".")[0],
                    step=every,
                    turns=len(seeded[0]),
                    by_another_seed=confirmed(permutations(seeded, 2)),
                    by_another_step=confirmed((seeded[0], other) for other in others),
                    split_pieces=pieces,
                    end_within_a_month=brief,
                    merge_back=back,
                )
