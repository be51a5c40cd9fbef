"""Every constant that trades work for modularity or steadiness."""

PATIENCE, PATIENCE_IN_BULK = 0.1, 0.05
"""A unit plays again only after adverse change of this share of its volume, or of its winning margin if
that is more. So a hub costs O(1) for each event, amortised. A block is as patient as a node with twice
its links. In a large batch a block has the second figure, and a node no patience at all."""

CROWDED, GREGARIOUS = 48, 4.0
"""A block with more links than CROWDED values joining a block this many times as much as pairing up.
Pairs of such units would keep nearly all their links, and make another tier of the same size."""

LONGEST_CHAIN = 32
"""A unit does not hang on one that is more anchors than this from the root of their block."""

LARGE_BATCH = 0.2
"""A batch that changes this share of the edges and nodes builds tree and blocks anew."""

MOST_PASSES = 12
LEAST_GAIN, MOST_GAIN, GAIN_PER_EDGE = 0.001, 0.025, 2.5e-7
"""The share of modularity that a pass over a large batch must gain to earn another. It rises with the
edges, as the cost of a pass does."""

THRIFTY_EDGES = 250_000
"""On a larger graph, a pass that earns another is first followed by a replay in the same blocks. That gains
about as much at a third of the cost, and must earn the next pass in its turn."""

TRIES, TRIED_EDGES = 3, 10_000
"""Luck counts most on a tiny graph, so a large batch there meets challengers for this many edges in all."""

NECK_SAMPLE = 32
"""The nodes by which a neck of the tree is found."""

AHEAD = 8
"""How many items a loop looks ahead to prefetch."""

CHUNK = 1024
"""Changes are passed on in chunks of about this many, which stay in the processor's cache."""

# Community ids and lifecycle events. docs/events.md states the rules.

FAIR_SHARE = 0.2
"""The least part of a community that counts: to inherit its id, or as a change in its size or its edges."""

FEWEST, ENOUGH = 3, 10
"""Fewer members than the first are never news, and a community with the second always is."""

PERIOD, LONGEST_PERIOD = 0.02, 10_000
"""The share of the edges that change in a period, and the most that need to."""

LOOK_BACK = 6
"""The periods for which the first members of a new group may have lodged in other communities."""
