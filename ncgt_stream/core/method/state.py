"""The memory of a partition, which lives over a graph that it only reads.

The units of tier 0 are the graph's nodes. A unit of tier t + 1 is a block of units of tier t, and a link
between two blocks sums the edges between them. Index 0 means "none" in every table.

Between batches, in a partition that has finished growing:

- below the top tier, every unit that has links has a block, in its own community;
- each member of a block but one is anchored to a neighbour in that block, and anchors form no cycle, so
  a block is connected;
- each community has exactly one unit without a block, its head, so a community is connected.
"""

from ncgt_stream.core.graph.adjacency import Adjacency
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.runtime.structs import Ref, Struct, Vec, f32, i32, struct

MAX_TIERS = 64
INFINITE = float("inf")


@struct
class Unit(Struct):
    """One cache line."""

    volume: float
    slack: float
    """How much adverse change it can take before it must play again."""
    shift: float
    """The volume that has joined it, less what has left, and that its tier has not yet been told of."""
    life: f32
    """The share of its life that is left to a block, which is divided anew when that is used up."""
    cost: i32
    """The links of its members, which dividing it anew would scan."""
    size: i32
    """The nodes beneath it."""
    anchor: i32
    former: i32
    """While it is loose, the block that the tier above still counts it in."""
    first: i32
    """Its members are a doubly linked list on the tier below."""
    members: i32
    next: i32
    previous: i32
    queued: bool
    loose: bool
    moved: bool
    rootless: bool


@struct
class Place(Struct):
    """The fields that a scan reads of each neighbour, packed apart from `Unit`."""

    community: i32
    block: i32


@struct
class Change(Struct):
    """A net change to the link between units `a` and `b`, or inside `a` if they are the same."""

    a: i32
    b: i32
    count: i32
    size: i32
    """The nodes that `a` gains."""
    weight: float
    wear: float
    """The weight of the edges that changed, whichever way."""


@struct
class Tier(Struct):
    number: int
    links: Ref[Adjacency]
    """The graph's own on tier 0, and `block_links` above."""
    block_links: Adjacency
    units: Vec[Unit]
    places: Vec[Place]
    free_units: Vec[i32]
    members: int
    """Of all its blocks together."""
    inbox: Vec[Change]
    recent: Vec[i32]
    """Where in the inbox a pair was last put, by its hash."""
    queue: Vec[i32]
    front: int
    """The queued units before this have played."""
    backlog: int
    """Those before this were left over from earlier batches."""
    unanchored: Vec[i32]
    loose: Vec[i32]
    worn: Vec[i32]
    """Blocks of this tier that wait to be divided anew."""
    emptied: Vec[i32]


@struct
class Community(Struct):
    volume: float
    gain: float
    """What the moves of its blocks have lately gained, which sets its effort."""
    reckoned: float
    """The turnover as of which that is."""
    effort: float
    """The links of re-division that a changed edge buys on each tier."""
    size: i32
    head: i32
    """The one unit without a block that holds all of it."""
    head_tier: i32
    shown: bool
    """Users have seen it, so leaving it has a price."""
    vacated: bool


@struct
class Mover(Struct):
    node: i32
    community: i32
    """Where it was before the batch."""


@struct
class Method(Struct):
    """The settings of a partition."""

    resolution: float
    alpha: float
    stability: float
    tree_order: bool
    hierarchy: bool
    """These two are off only in the ablation benchmark."""


@struct
class Work(Struct):
    """What a partition did in the batch in hand."""

    redivided: int
    games: int
    scanned: int
    """The links of the units that played or were divided."""
    worn: int
    """The links of the units that were divided because their block had worn out."""


@struct
class Partition(Struct):
    graph: Ref[Graph]
    method: Method
    random: int
    tiers: Vec[Tier]
    height: int
    communities: Vec[Community]
    free_communities: Vec[i32]
    inside: float
    """The weight of the edges inside communities."""
    squares: float
    """The sum of the squared volumes of the communities."""

    turnover: float
    """The sum over the batches of the share of edges that each changed."""
    removals: float
    """The share of recent changes that took weight away."""

    growing: bool
    """Its top tier is not finished, and need not hold one unit for each community."""
    passes: int
    admitted: int
    """While it grows: the nodes before this have been queued for the present pass."""
    cursor: int
    """While it grows: the next unit under the top tier to get a block, or 0 once all have one."""

    # The batch in hand.
    ends: float
    """2 m, or infinity for a graph without edges."""
    mean_weight: float
    churn: float
    """1 while edges go as fast as they come, and less in growth."""
    node_price: float
    bulk: bool
    """Everything is built anew."""
    held: bool
    """No unit leaves a community that users have seen."""
    work: Work
    movers: Vec[Mover]
    vacated: Vec[i32]
