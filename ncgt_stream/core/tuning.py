"""Every constant that trades work for modularity or steadiness. docs/method.md says how they act together."""

# The game.

PRICE, PRICE_EXPONENT = 0.35, 0.4
"""Moving n nodes at once must gain PRICE * n^PRICE_EXPONENT mean edge weights. A large block's gain is less
likely to be chance, so it pays less for each node."""

GROWTH = 0.2
"""Without removals, a gain lasts and a fresh block stays fit. Price and budgets fall to this share."""

PATIENCE = 0.1
"""A unit plays again only after adverse change of this share of its volume, or of its winning margin if
that is more. So a hub costs O(1) for each event, amortised. Effort divides it."""

# Blocks, and their re-division.

CROWDED, GREGARIOUS = 48, 4.0
"""A block with more links than CROWDED values joining a block this many times as much as pairing up.
Pairs of such units would keep nearly all their links, and make another tier of the same size."""

LONGEST_CHAIN = 32
"""A unit does not hang on one that is more anchors than this from the root of their block."""

UNIT_EFFORT_EDGES, MOST_EFFORT = 45_000, 16.0
"""Blocks that gain 1% of modularity in a turnover earn an effort of 1 in a graph of so many edges."""

PROMISE = 0.02
"""A change counts as a gain of this share of its weight, so a community is looked at before it has gained."""

MEMORY = 0.2
"""The turnover over which gains, and the share of removals, are averaged."""

REGION = 4096
"""A block of at most this volume, in mean edge weights, is divided anew all the way down to its nodes."""

# Work that can span batches.

BUDGET = 128
"""The links that each change pays for: to the games of each tier, to the tree, and twice to a challenger."""

COLLAPSE = 0.3
"""A fall of modularity by this share calls for a challenger."""

# Large batches.

LARGE_BATCH = 0.2
"""A batch that changes this share of the edges and nodes builds the tree and the blocks anew."""

GAIN_PER_EDGE, MOST_GAIN, MOST_PASSES = 2.5e-7, 0.025, 12
"""The share of modularity that a pass must gain to earn another. It rises with the edges, like its cost."""

TRIES, TRIED_EDGES = 3, 10_000
"""Luck counts most on a tiny graph, so a new one meets challengers for this many edges in all."""

# The processor's cache.

AHEAD = 8
"""How many items a loop looks ahead to prefetch. Visiting a unit costs about as much as so many links."""

CHUNK = 1024
"""Changes are passed on in chunks of about this many."""

# Community ids and lifecycle events. docs/events.md states the rules.

FAIR_SHARE = 0.2
"""The least part of a community that counts: to inherit its id, or as a change in its size or its edges."""

FEWEST, ENOUGH = 3, 10
"""Fewer members than the first are never news, and a community with the second always is."""

PERIOD, LONGEST_PERIOD = 0.01, 10_000
"""The share of the edges that change in a period, and the most that need to."""

LOOK_BACK = 12
"""The periods for which the first members of a new group may have lodged in other communities."""
