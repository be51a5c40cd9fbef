"""A seeded, endless social network whose groups merge, split, appear and vanish, and which knows its truth.

Every node owns a fixed number of ties. Most go to its own group, where early members are the popular ones;
the rest go outside, some of them to a few groups that its own is friendly with. A planted change redraws
only the ties that it must, and in every step a few more are redrawn as noise.

>>> network = EvolvingNetwork(seed=1)
>>> whole_graph = network.start()
>>> difference, (planted,) = network.step(["merge"])
>>> planted.kind, len(planted.before), len(planted.after)
('merge', 2, 1)
"""

import itertools
import random
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ncgt_stream.batch import ADD, REMOVE, EventBatch, Node
from ncgt_stream.engine.events import Kind
from ncgt_stream.errors import UserError

_COLOURS = "aqua ash blue coral gold grey ivory jade lilac lime mint navy olive plum red rust sage teal"
_ANIMALS = (
    "ant ape bat bear bee cod crab crow deer dove eel elk emu finch fox frog gnu goat hare hawk ibis kiwi "
    "koi lark lion lynx mole moth newt orca otter owl pike puma ram seal swan toad wasp wolf wren yak"
)
_STORY: tuple[Kind, ...] = ("merge", "split", "birth", "growth", "split", "merge", "death", "shrinkage")
_TICK = 0.2
_TICKS_PER_STEP = 20


@dataclass(frozen=True, slots=True)
class Planted:
    """A true change, with the members of the groups that went in and came out."""

    kind: Kind
    before: tuple[frozenset[Node], ...]
    after: tuple[frozenset[Node], ...]


@dataclass(eq=False, slots=True)
class _Group:
    members: list[int]
    friends: list["_Group"] = field(default_factory=list)


class EvolvingNetwork:
    """`groups` groups of about `size` nodes. A node owns `ties` ties, so the mean degree is twice that.

    `mixing` is the share of ties that leave their group, and `churn` the share redrawn in each step. Nodes
    get handles such as `teal_otter` if `named`, and else integers. No id is ever used again.
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        groups: int = 16,
        size: int = 80,
        ties: int = 6,
        mixing: float = 0.1,
        churn: float = 0.02,
        named: bool = True,
    ) -> None:
        if groups < 4 or ties < 1 or size < 8 * ties or not (0 <= mixing <= 1 and 0 <= churn <= 1):
            raise UserError("a network needs 4 groups, a size of 8 times `ties`, and shares from 0 to 1")
        self._random = random.Random(seed)
        self._size, self._ties, self._mixing, self._churn = size, ties, mixing, churn
        words = itertools.product(_COLOURS.split(), _ANIMALS.split())
        self._handles = [f"{colour}_{animal}" for colour, animal in words] if named else []
        self._random.shuffle(self._handles)
        self._serials = itertools.count()
        self._groups: list[_Group] = []
        self._group_of: dict[int, _Group] = {}
        self._owned: dict[int, list[int]] = {}
        self._difference: dict[tuple[int, int], int] = {}
        self._arriving: dict[int, float] = {}
        self._leaving: dict[int, float] = {}
        for _ in range(groups):
            self._found(self._new_nodes(self._random.randint(size * 5 // 8, size * 3 // 2)))
        self._usual_population = len(self._group_of)
        self._fill_ties()
        self._difference, self._arriving = {}, {}

    def start(self) -> EventBatch:
        """The whole graph as it stands."""
        self._difference = {_pair(a, b): ADD for a, others in self._owned.items() for b in others}
        return self._take_difference()

    def step(self, kinds: Sequence[Kind] = (), *, gradual: bool = False) -> tuple[EventBatch, list[Planted]]:
        """Plant these changes, each in groups of its own, and return the difference in edges.

        The difference is shuffled, so a new group first shows as scattered pairs. With `gradual`, nodes
        arrive one by one, popular ones first, and leave in the opposite order.
        """
        if len(kinds) + kinds.count("merge") + 2 > len(self._groups):
            raise UserError(f"{len(self._groups)} groups are too few for {len(kinds)} changes in a step")
        free = sorted(self._groups, key=lambda group: len(group.members) * self._random.uniform(0.85, 1.15))
        planted = []
        for kind in kinds:
            groups = self._choose(kind, free)
            before = self._named(groups)
            planted.append(Planted(kind, before, self._named(getattr(self, f"_{kind}")(*groups))))
        for node, others in self._owned.items():
            for other in [o for o in others if o not in self._owned or self._random.random() < self._churn]:
                self._cut(node, other)
        self._fill_ties()
        if not gradual:
            self._arriving, self._leaving = {}, {}
        return self._take_difference(), planted

    def truth(self) -> dict[Node, int]:
        """The planted group of every node. Groups are numbered afresh after each step."""
        return {node: number for number, nodes in enumerate(self._named(self._groups)) for node in nodes}

    def _choose(self, kind: Kind, free: list[_Group]) -> list[_Group]:
        """Take groups out of `free`, which is roughly sorted by size, such that sizes stay in a band."""
        if kind == "birth":
            return []
        if kind == "merge":
            fitting = sum(len(group.members) <= 1.5 * self._size for group in free)
            place = self._random.randrange(max(fitting - 1, 1))
            return [free.pop(place), free.pop(place)]
        if kind == "death":
            crowded = len(self._group_of) > self._usual_population + self._size
            return [free.pop(-1 if crowded else 0)]
        if kind == "growth":
            return [free.pop(len(free) // 3)]
        large = [group for group in free if len(group.members) >= 1.25 * self._size]
        chosen = self._random.choice(large) if large else max(free, key=lambda group: len(group.members))
        free.remove(chosen)
        return [chosen]

    def _birth(self) -> list[_Group]:
        return [self._found(self._new_nodes(self._random.randint(self._size * 3 // 4, self._size * 5 // 4)))]

    def _death(self, group: _Group) -> list[_Group]:
        self._drop(group.members)
        self._dissolve(group)
        return []

    def _growth(self, group: _Group) -> list[_Group]:
        arrivals = self._new_nodes(len(group.members) * 2 // 3)
        group.members += arrivals
        self._group_of.update(dict.fromkeys(arrivals, group))
        return [group]

    def _shrinkage(self, group: _Group) -> list[_Group]:
        keep = max(len(group.members) * 3 // 5, 2 * self._ties)
        self._drop(group.members[keep:])
        del group.members[keep:]
        return [group]

    def _merge(self, first: _Group, second: _Group) -> list[_Group]:
        ranked = [
            (rank / len(group.members), node)
            for group in (first, second)
            for rank, node in enumerate(group.members)
        ]
        merged = self._found([node for _, node in sorted(ranked)])
        for group, partner in ((first, second), (second, first)):
            inside = set(group.members)
            crossing = len(partner.members) / len(merged.members)
            for node in group.members:
                for other in [o for o in self._owned[node] if o in inside]:
                    if self._random.random() < crossing:
                        self._cut(node, other)
                        self._tie(node, self._popular(partner))
            self._dissolve(group)
        return [merged]

    def _split(self, group: _Group) -> list[_Group]:
        count = len(group.members)
        leaving = set(self._random.sample(group.members, round(count * self._random.uniform(0.4, 0.5))))
        parts = [self._found([n for n in group.members if (n in leaving) == side]) for side in (False, True)]
        self._dissolve(group)
        for part, rest in (parts, parts[::-1]):
            for node in part.members:
                for other in [o for o in self._owned[node] if self._group_of.get(o) is rest]:
                    self._cut(node, other)
                    self._tie(node, self._popular(part))
        return parts

    def _new_nodes(self, count: int) -> list[int]:
        nodes = list(itertools.islice(self._serials, count))
        self._owned.update((node, []) for node in nodes)
        self._arriving.update((node, rank / count) for rank, node in enumerate(nodes))
        return nodes

    def _drop(self, nodes: list[int]) -> None:
        """The ties that others own to these nodes are cut at the end of the step."""
        for rank, node in enumerate(nodes):
            self._leaving[node] = 1 - rank / len(nodes)
            for other in list(self._owned[node]):
                self._cut(node, other)
            del self._owned[node], self._group_of[node]

    def _found(self, members: list[int]) -> _Group:
        group = _Group(members)
        self._groups.append(group)
        self._group_of.update(dict.fromkeys(members, group))
        return group

    def _dissolve(self, group: _Group) -> None:
        self._groups.remove(group)
        for other in self._groups:
            other.friends = [friend for friend in other.friends if friend is not group]

    def _fill_ties(self) -> None:
        for group in self._groups:
            while len(group.friends) < min(3, len(self._groups) - 1):
                if (other := self._other_group(group)) not in group.friends:
                    group.friends.append(other)
        # Any more, and modularity would prefer two friendly groups as one, so no method could find the truth.
        friendly = min(self._mixing / 2, 0.6 / len(self._groups))
        for node, others in self._owned.items():
            group = self._group_of[node]
            for _ in range(self._ties - len(others)):
                draw = self._random.random()
                if draw >= self._mixing:
                    chosen = group
                elif draw < friendly:
                    chosen = self._random.choice(group.friends)
                else:
                    chosen = self._other_group(group)
                any(self._tie(node, self._popular(chosen)) for _ in range(8))

    def _other_group(self, group: _Group) -> _Group:
        other = self._groups[self._random.randrange(len(self._groups) - 1)]
        return self._groups[-1] if other is group else other

    def _popular(self, group: _Group) -> int:
        return group.members[int(len(group.members) * self._random.random() ** 1.5)]

    def _tie(self, node: int, other: int) -> bool:
        if node == other or other in self._owned[node] or node in self._owned[other]:
            return False
        self._owned[node].append(other)
        self._note(_pair(node, other), ADD)
        return True

    def _cut(self, node: int, other: int) -> None:
        self._owned[node].remove(other)
        self._note(_pair(node, other), REMOVE)

    def _note(self, pair: tuple[int, int], op: int) -> None:
        if self._difference.pop(pair, None) is None:
            self._difference[pair] = op

    def _take_difference(self) -> EventBatch:
        def moment(change: tuple[tuple[int, int], int]) -> float:
            pair, op = change
            moments, pick = (self._arriving, max) if op == ADD else (self._leaving, min)
            return pick((moments[node] for node in pair if node in moments), default=self._random.random())

        changes = sorted(self._difference.items(), key=moment)
        self._difference, self._arriving, self._leaving = {}, {}, {}
        return EventBatch(
            [self._name(a) for (a, _), _ in changes],
            [self._name(b) for (_, b), _ in changes],
            np.array([op for _, op in changes], dtype=np.int8),
        )

    def _named(self, groups: list[_Group]) -> tuple[frozenset[Node], ...]:
        return tuple(frozenset(map(self._name, group.members)) for group in groups)

    def _name(self, node: int) -> Node:
        if not self._handles:
            return node
        lap, index = divmod(node, len(self._handles))
        return f"{self._handles[index]}{lap or ''}"


def _pair(a: int, b: int) -> tuple[int, int]:
    return (a, b) if a < b else (b, a)


def pieces(batch: EventBatch, count: int) -> Iterator[EventBatch]:
    """Cut a step's difference into `count` batches of nearly equal length."""
    bounds = [len(batch) * piece // count for piece in range(count + 1)]
    for start, end in itertools.pairwise(bounds):
        ops = None if batch.ops is None else batch.ops[start:end]
        yield EventBatch(batch.sources[start:end], batch.targets[start:end], ops)


def demo_batches(
    seed: int = 0, speed: float = 1.0, stop: threading.Event | None = None
) -> Iterator[EventBatch]:
    """The network in real time, until `stop` is set: the whole graph, then a change every four seconds."""
    network = EvolvingNetwork(seed, groups=18)
    stop = stop or threading.Event()
    steps = (network.step([kind], gradual=True)[0] for kind in itertools.cycle(_STORY))
    ticks = (piece for step in steps for piece in pieces(step, _TICKS_PER_STEP))
    for batch in itertools.chain([network.start()], ticks):
        yield replace(batch, times=np.full(len(batch), time.time()))
        if stop.wait(_TICK / speed):
            return
