"""The constants that trade work for modularity and stability."""

PATIENCE = 0.1
"""A unit plays again only after adverse change of this share of its volume, or of its winning margin if
that is more. So a hub costs O(1) for each event, amortised. A block is as patient as a node with twice
its links."""

PATIENCE_IN_BULK = 0.05
"""The same for a block in a large batch, where a node has none."""

NODE_INERTIA, BLOCK_INERTIA = 0.01, 0.002
"""In an ordinary batch a move must gain this share of the unit's volume, so near ties do not flicker."""

WEAR = 6.0
"""On average, a block is divided anew after this many times its volume has changed beneath it."""

LOYALTY = 1.0
"""The extra share of its links to its former block that a loose unit counts, as staying costs no work."""

CROWDED, GREGARIOUS = 48, 4.0
"""A block with more links than CROWDED values joining a block this many times as much as pairing up.
Pairs of such units would keep nearly all their links, and make another tier of the same size."""

SWEEP = 0.5
"""Upkeep: the links that each change pays to have replayed, on each tier."""

LARGE_BATCH = 0.2
"""A batch that changes this share of the edges and nodes rebuilds the blocks in place of repairing them."""

OUTGROWN, OUTGROWN_EDGES = 1.7, 30_000
"""So does one after which the edges are this many times, and this many more than, those that the blocks
were built for. Blocks of a sparse graph are small, and in a denser one every tier would hold most edges."""

MOST_PASSES = 12
LEAST_GAIN, MOST_GAIN, GAIN_PER_EDGE = 0.001, 0.025, 2.5e-7
"""The share of modularity that a pass over a large batch must gain to earn another. It rises with the
edges, as the cost of a pass does."""

THRIFTY_EDGES = 250_000
"""On a larger graph, a pass that earns another is first followed by a replay in the same blocks. That gains
about as much at a third of the cost, and must earn the next pass in its turn."""
