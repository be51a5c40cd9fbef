"""The memory of a graph. Index 0 means "none" in every table, so zeroed memory is a valid empty row.

Whatever lives over the graph, a partition or the community tree, learns of each change from `Graph.log`.
"""

from ncgt_stream.core.containers.hash_map import Map
from ncgt_stream.core.containers.priority_queue import PriorityQueue
from ncgt_stream.core.graph.adjacency import Adjacency
from ncgt_stream.core.runtime.structs import Struct, Vec, i32, struct, u8

LOST = -1
"""The parent of a node, or the anchor of a unit, whose edge to it is gone."""


@struct
class Rules(Struct):
    """What events mean. A length of time that is not set is infinite."""

    directed: bool
    accumulate: bool
    timed: bool
    keeps_ties: bool
    keeps_adds: bool
    """Each add of an accumulating tie leaves the window by itself."""
    lifetime: float
    """How long a tie lasts after an add."""
    horizon: float
    half_life: float


@struct
class Node(Struct):
    key: int
    """The integer id, or where the text id starts in `NodeIds.text`."""
    length: i32
    """Of the text id; 0 for an integer."""
    same_hash: i32
    """The next node whose text has the same hash."""
    loop: float
    holds: i32
    """Ties and tombstones, which keep its index reserved after it leaves."""
    present: bool
    pinned: bool
    """It was added by itself, and stays without edges."""
    listed: bool
    """It is among `Graph.leavers`."""


@struct
class NodeIds(Struct):
    integers: Map
    hashes: Map
    text: Vec[u8]
    free_text: Vec[int]


@struct
class Tie(Struct):
    weight: float
    """0 or less once removed. Below 0, the part of a remove that found nothing to cancel."""
    time: float
    """The last time seen."""
    due: float
    """The time under which it waits to expire."""
    oldest: i32
    newest: i32


@struct
class Add(Struct):
    """One of the adds that make up an accumulating tie inside a window."""

    time: float
    weight: float
    next: i32
    previous: i32


@struct
class NodeTimes(Struct):
    added: float
    removed: float


@struct
class Ties(Struct):
    index: Map
    rows: Vec[Tie]
    free_rows: Vec[i32]
    adds: Vec[Add]
    free_adds: Vec[i32]
    node_times: Vec[NodeTimes]
    expiring: PriorityQueue
    tombstones: PriorityQueue


@struct
class Branch(Struct):
    """A node's place in the community tree."""

    level: i32
    parent: i32
    root: i32
    """0 while it hangs nowhere. `level` is then the last that it had."""
    size: i32
    """Of the tree, on its root."""


@struct
class Pair(Struct):
    a: i32
    b: i32


@struct
class Repairs(Struct):
    """What one round of repairs to the tree must mend, and how far each of its stages has come."""

    cut: Vec[i32]
    orphans: Vec[i32]
    shortcuts: Vec[Pair]
    adopted: int
    hung: int
    lifted: int
    planted: int
    joined: int
    hub: int
    """The best connected of the orphans that found no neighbour to hang on."""
    spent: int


@struct
class Tree(Struct):
    branches: Vec[Branch]
    widths: Vec[i32]
    """The number of nodes on each level."""
    round: Repairs
    next_round: Repairs
    frontier: PriorityQueue
    absorbed: int
    """The root of the tree that the frontier is taking over."""
    budget: int
    behind: bool
    """Repairs are left for later batches."""
    level_changes: int
    """In the batch in hand."""


@struct
class EdgeChange(Struct):
    """`count` more edges and `weight` more weight between a and b. With neither, a has arrived."""

    a: i32
    b: i32
    count: int
    weight: float


@struct
class Outcomes(Struct):
    """What came of the events of a batch."""

    added: int
    removed: int
    ignored: int
    superseded: int
    late: int
    expired: int


@struct
class Graph(Struct):
    rules: Rules
    nodes: Vec[Node]
    free_nodes: Vec[i32]
    ids: NodeIds
    adjacency: Adjacency
    ties: Ties
    tree: Tree
    clock: float
    epoch: float
    """Under a half-life, the time as of which all weights are stored."""
    node_count: int
    edge_count: int
    total: float
    """m, the weight of all edges."""
    rounding: float
    """The variance of the rounding error in sums of weights, relative to them, in last places squared."""

    # The batch in hand.
    outcomes: Outcomes
    changes: int
    reductions: int
    """The changes that took weight away."""
    large: int
    """The number of changes from which it counts as large."""
    log: Vec[EdgeChange]
    """The changes that are not passed on yet. A large batch keeps none, as all is built anew."""
    total_before: float
    peak: float
    """The largest `total` during it."""
    leavers: Vec[i32]
    """The nodes that may be needed no longer."""
