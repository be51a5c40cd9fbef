import json

from benchmarks.crash import returning_ids


def leave(group, size):
    """The messages that remove one of `cliques`."""
    return [(None, json.dumps({"op": "remove_node", "node": f"n{group}-{n}"}).encode()) for n in range(size)]


class Promises:
    """What a reader of the published topics may rely on, for a graph of separate cliques."""

    def __init__(self, topics, prefix):
        self._topics, self._prefix = topics, prefix

    def remember(self):
        self._before = self._topics.membership(self._prefix)

    def check(self, membership):
        assert self._topics.membership(self._prefix) == membership
        assert self._before.items() <= membership.items()
        for isolation in ("read_committed", "read_uncommitted"):
            moves, events = (
                self._topics.read(f"{self._prefix}.{name}", **{"isolation.level": isolation})
                for name in ("membership", "events")
            )
            cliques_by_id = {(id_, node.partition(b"-")[0]) for node, id_ in moves if id_ is not None}
            assert len(cliques_by_id) == len(dict(cliques_by_id))
            assert not returning_ids(moves)
            assert [int(number) for number, _ in dict.fromkeys(events)] == list(range(len(set(events))))
            assert {json.loads(event)["community"] for _, event in events} >= set(membership.values())
