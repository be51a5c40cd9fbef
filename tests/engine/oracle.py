"""What events mean, in plain Python, and checks of an engine against NetworkX."""

from collections import Counter, defaultdict

import networkx as nx
import pytest

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE


class Oracle:
    """Takes events in time order."""

    def __init__(self, directed=False, accumulate=False, window=None):
        self.directed, self.accumulate, self.window = directed, accumulate, window
        self.adds = {}
        self.pinned = set()

    def advance(self, time):
        if self.window:
            kept = {pair: [a for a in adds if a[0] > time - self.window] for pair, adds in self.adds.items()}
            self.adds = {pair: adds for pair, adds in kept.items() if adds}

    def apply(self, op, a, b, weight, time):
        self.advance(time)
        pair = (a, b) if self.directed else tuple(sorted((a, b), key=str))
        if op == ADD:
            self.adds[pair] = [*(self.adds.get(pair, []) if self.accumulate else []), [time, weight]]
        elif op == REMOVE:
            adds = self.adds.pop(pair, [])
            for add in adds:
                taken = min(add[1], weight)
                add[1], weight = add[1] - taken, weight - taken
            if self.accumulate and (adds := [add for add in adds if add[1] > 1e-9]):
                self.adds[pair] = adds
        elif op == ADD_NODE:
            self.pinned.add(a)
        else:
            self.pinned.discard(a)
            self.adds = {pair: adds for pair, adds in self.adds.items() if a not in pair}

    def graph(self):
        graph = nx.Graph()
        graph.add_nodes_from(self.pinned)
        for (a, b), adds in self.adds.items():
            before = graph.get_edge_data(a, b, {"weight": 0})["weight"]
            graph.add_edge(a, b, weight=before + sum(weight for _, weight in adds))
        return graph


def edges_of(engine):
    sources, targets, weights = (column.tolist() for column in engine.edges())
    return {frozenset((a, b)): weight for a, b, weight in zip(sources, targets, weights, strict=True)}


def groups_of(membership):
    groups = defaultdict(set)
    for node, community in membership.items():
        groups[community].add(node)
    return groups


def check_against(engine, graph):
    engine.verify()
    expected = {frozenset((a, b)): weight for a, b, weight in graph.edges(data="weight", default=1)}
    assert edges_of(engine) == pytest.approx(expected)
    membership = engine.membership()
    assert set(membership) == set(graph)
    groups = groups_of(membership)
    assert (engine.node_count, engine.edge_count) == (len(graph), graph.number_of_edges())
    assert engine.community_count == len(groups)
    for community, members in groups.items():
        assert set(engine.members(community)) == members
        assert nx.is_connected(graph.subgraph(members))
    resolution = engine.settings.resolution
    modularity = nx.community.modularity(graph, groups.values(), resolution=resolution) if expected else 0
    assert engine.modularity == pytest.approx(modularity, abs=1e-9)
    for component in nx.connected_components(graph):
        (root,) = (node for node in component if engine.parent_of(node) is None)
        levels = {node: engine.level_of(node) for node in component}
        assert levels == nx.single_source_shortest_path_length(graph, root)


def check_ids(before, after, update, ever):
    """The moves are the difference, and ids follow their largest overlaps and never come back."""
    changed = {node for node in before | after if before.get(node) != after.get(node)}
    assert sorted(update.moves, key=str) == sorted(
        (type(update.moves[0])(node, before.get(node), after.get(node)) for node in changed), key=str
    )
    overlap = Counter((before[node], after[node]) for node in before if node in after)
    old, new = set(before.values()), set(after.values())
    assert not (new - old) & ever
    for community in old:
        heirs = {heir: size for (source, heir), size in overlap.items() if source == community}
        most = max(heirs.values(), default=0)
        is_enough = 5 * most >= list(before.values()).count(community)
        if community in new:
            assert heirs[community] == most and is_enough
        elif is_enough:
            rivals = [heir for heir, size in heirs.items() if size == most]
            assert any((overlap[heir, heir], -heir) > (most, -community) for heir in rivals)
    ever |= new
