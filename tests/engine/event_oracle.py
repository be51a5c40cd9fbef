"""Checks events, as JSON, against the memberships at the two ends of their spans."""

from collections import Counter


def most(counts):
    """`outside` if most nodes are, or else the community that has most of the others, or None."""
    if 2 * counts[None] > counts.total():
        return "outside"
    within = counts.total() - counts[None]
    return next((id for id, nodes in counts.items() if id is not None and 2 * nodes > within), None)


def check_event(event, then, now):
    before, after = ({int(id): size for id, size in event[side].items()} for side in ("before", "after"))
    kind, subject = event["kind"], event["community"]
    pairs = Counter((then.get(node), now.get(node)) for node in then | now)
    flows = {pair: nodes for pair, nodes in pairs.items() if pair[0] in before or pair[1] in after}
    assert sorted(map(list, event["flows"]), key=str) == sorted(([*p, n] for p, n in flows.items()), key=str)
    sizes_then, sizes_now = Counter(then.values()), Counter(now.values())
    assert before == {id: sizes_then[id] for id in before} and all(before.values())
    assert after == {id: sizes_now[id] for id in after} and all(after.values())

    def went(id):
        return most(Counter({to: nodes for (origin, to), nodes in flows.items() if origin == id}))

    def came(id):
        return most(Counter({origin: nodes for (origin, to), nodes in flows.items() if to == id}))

    if kind in ("death", "scatter"):
        assert (list(before), after, sizes_now[subject]) == ([subject], {}, 0)
        assert went(subject) == ("outside" if kind == "death" else None)
    elif kind == "birth":
        assert (before, list(after), came(subject)) == ({}, [subject], "outside")
    elif kind == "regroup":
        assert list(after) == [subject] and len(before) <= 1
        assert all(not sizes_now[id] and (went(id) == subject or came(subject) == id) for id in before)
        assert before or came(subject) != "outside"
    elif kind == "merge":
        assert len(before) > 1 and list(after) == [subject]
        assert all(not sizes_now[id] and went(id) == subject for id in before.keys() - {subject})
    elif kind == "split":
        assert len(after) > 1 and list(before) == [subject] and (subject in after) == bool(sizes_now[subject])
        assert any(came(id) == subject for id in after.keys() - {subject})
        assert all(came(id) == subject or not sizes_now[subject] for id in after.keys() - {subject})
        assert all(flows.get((subject, id)) for id in after.keys() - {subject})
    else:
        assert list(before) == list(after) == [subject]
        small, large = (before[subject], after[subject])[:: {"growth": 1, "shrinkage": -1}[kind]]
        assert large >= max(1.25 * small, small + 3)


def check_ends(events, alive, all_held):
    """A community that an event has shown ends once, and its end is told if it is no longer `alive`."""
    shown, ends = set(), Counter()
    for event in events:
        shown |= set(map(int, event["after"]))
        if event["kind"] not in ("split", "regroup"):
            ends.update(int(id) for id in event["before"].keys() - event["after"].keys())
    regrouped = {int(id) for event in events if event["kind"] == "regroup" for id in event["before"]}
    assert not ends.keys() & alive and set(ends.values()) == {1}
    assert not all_held or shown - alive <= ends.keys() | regrouped
