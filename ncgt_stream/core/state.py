"""The layout of the engine's memory.

Tier 0 is the graph, and its units are the nodes. A unit of tier t + 1 is a block of units of tier t, and
a link between two blocks sums the edges between them. Index 0 means "none" in every table, so zeroed
memory is a valid empty row.

Between batches:

- below the top tier, every unit that has links has a block, in its own community;
- each member of a block but one is anchored to a neighbour in that block, and anchors form no cycle, so
  a block is connected;
- each community has exactly one unit without a block, its head, so a community is connected;
- the community tree has exact levels, unless it is stale.
"""

from ncgt_stream.core.agenda import Agenda
from ncgt_stream.core.maps import Map
from ncgt_stream.core.memory import Struct, Vec, i32, struct, u8

MAX_TIERS = 64
RECENT = 1024
LOST = -1
"""The anchor of a unit, or the parent of a node, whose edge to it is gone."""
UNSET = float("inf")
"""The allowance of a block that is to be given a new one."""


@struct
class Slot(Struct):
    """An entry in a unit's table of neighbours."""

    other: i32
    count: i32
    """The edges that the link stands for."""


@struct
class Unit(Struct):
    table: i32
    """Where its slots start."""
    capacity: i32
    degree: i32
    anchor: i32
    volume: float
    slack: float
    """How much adverse change it can take before it must play again."""
    allowance: float
    """How much change beneath it is left before it is worn out and divided anew."""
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
    count: int
    weight: float
    wear: float


@struct
class Tier(Struct):
    number: int
    units: Vec[Unit]
    places: Vec[Place]
    free_units: Vec[i32]
    members: int
    """Of all its blocks together."""
    slots: Vec[Slot]
    weighted: bool
    weights: Vec[float]
    """One for each slot, once the graph has had a weight other than 1. Until then `count` serves."""
    free_tables: Vec[i32]
    wasted: int
    swept: int
    """How far a compaction has come, or 0. The tables before that now end at `kept`."""
    kept: int
    inbox: Vec[Change]
    recent: Vec[i32]
    """Where in the inbox a pair was last put, by its hash."""
    queue: Vec[i32]
    unanchored: Vec[i32]
    loose: Vec[i32]
    worn: Vec[i32]
    """Blocks of this tier that wait to be divided anew."""
    emptied: Vec[i32]
    cursor: int
    """The unit that upkeep comes to next."""
    credit: float


@struct
class Sum(Struct):
    weight: float
    count: i32
    via: i32
    """One of the neighbours that were summed."""


@struct
class Community(Struct):
    """One cache line, like `Unit`."""

    volume: float
    changed: float
    read_at: float
    """The weight changed at its members since the turnover `read_at`."""
    calm_at: float
    """While it is in unrest: the turnover at which that is over, unless a reading comes first."""
    size: i32
    head: i32
    """The one unit without a block that holds all of it."""
    head_tier: int
    story: i32
    claim: i32
    """While ids are handed on: the story with the best claim to it."""
    vacated: bool
    restless: bool


@struct
class Story(Struct):
    """A community id, and what lifecycle events remember about it."""

    id: int
    community: i32
    size: i32
    """At the end of the last batch."""
    heir: i32
    overlap: i32
    reported: i32
    """Its size at its last event; 0 until it is announced."""
    lead: i32
    drain: int
    """The id of the community that its leavers mostly go to; `lead` is that one's majority."""
    event: int
    """One more than the number of its last merge or split."""
    founded: float
    """The turnover at which it, or the community that it split from, was announced."""
    peak: float
    peak_at: float
    """Its largest recent volume, which fades as the turnover passes `peak_at`."""
    strength: float
    """Its volume per member, when last seen at a notable size."""
    thin: bool
    """It has the members to be announced, but not yet the ties."""
    touched: bool


@struct
class Node(Struct):
    key: int
    """The integer id, or where the text id starts in `Keys.text`."""
    length: i32
    """Of the text id; 0 for an integer."""
    twin: i32
    """The next node whose text has the same hash."""
    loop: float
    origin: int
    """One more than the id of the last announced community that it left, other than as a newcomer."""
    arrived: float
    """The turnover at which it joined the graph."""
    holds: i32
    """Records of removals that keep its index reserved after it leaves."""
    pinned: bool
    """It was added by itself, and stays without edges."""
    listed: bool


@struct
class Branch(Struct):
    """A node's place in the community tree."""

    level: i32
    parent: i32
    root: i32
    """0 while it hangs nowhere."""
    size: i32
    """Of the tree, on its root."""


@struct
class Pair(Struct):
    a: i32
    b: i32


@struct
class Tree(Struct):
    branches: Vec[Branch]
    cut: Vec[i32]
    orphans: Vec[i32]
    shortcuts: Vec[Pair]
    frontier: Agenda
    widths: Vec[i32]
    """The number of nodes on each level."""
    credit: int
    grudge: int
    """The credit for which a stale tree waits. It fades while repairs keep up."""
    stale: bool
    """Repairs ran out of credit, and are left to a rebuild."""
    peeked: bool
    """A query has rebuilt the stale tree since the last batch."""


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
class Ledger(Struct):
    index: Map
    ties: Vec[Tie]
    free_ties: Vec[i32]
    adds: Vec[Add]
    free_adds: Vec[i32]
    node_times: Vec[NodeTimes]
    expiring: Agenda
    tombstones: Agenda


@struct
class Token(Struct):
    """An id of the batch in hand, parsed."""

    key: int
    start: int
    length: int
    guess: int
    """The first node with the same hash."""


@struct
class Spelling(Struct):
    key: int
    textual: bool


@struct
class Keys(Struct):
    integers: Map
    hashes: Map
    text: Vec[u8]
    free_text: Vec[int]
    tokens: Vec[Token]
    spelled: Vec[Spelling]
    spelled_text: Vec[u8]


@struct
class Mover(Struct):
    node: i32
    story: i32


@struct
class Flow(Struct):
    story: i32
    community: i32
    count: int


@struct
class Transfer(Struct):
    old: int
    new: int


@struct
class Turn(Struct):
    """A lifecycle event, or one party to a merge or split: those take a row for each `other`."""

    number: int
    kind: int
    community: int
    before: int
    after: int
    other: int
    other_size: int


@struct
class Player(Struct):
    """A community in the game for a node, as a query sees it."""

    node: int
    community: int
    weight: float
    offer: float
    shapley: float


@struct
class Report(Struct):
    """What the last batch did."""

    added: int
    removed: int
    ignored: int
    superseded: int
    late: int
    expired: int
    redivided: int
    games: int
    level_changes: int
    challenges: int
    changes: int


@struct
class Reading(Struct):
    """New edges that were sampled, and those of them that closed a triangle."""

    samples: int
    closed: int


@struct
class Watch(Struct):
    """The signs, since the last challenge, that the graph has outgrown its partition."""

    changes: int
    gained: float
    lost: float
    high: float
    low: float
    """Of modularity."""
    skip: int
    """New edges until the next is sampled."""
    recent: Reading
    usual: Reading
    edges: int
    """When `usual` was begun."""
    probes: int
    """The challenges that are still to follow the last rise in triangles."""
    losses: int
    """How many challengers in a row have lost."""


@struct
class Rules(Struct):
    """The user's settings. A window or horizon that is not set is infinite."""

    resolution: float
    alpha: float
    directed: bool
    accumulate: bool
    timed: bool
    window: float
    horizon: float
    tree_order: bool
    hierarchy: bool


@struct
class State(Struct):
    rules: Rules
    random: int
    clock: float
    batches: int

    tiers: Vec[Tier]
    height: int
    built_for: int
    """The number of edges when the blocks were last built anew."""
    nodes: Vec[Node]
    keys: Keys
    ledger: Ledger
    tree: Tree
    watch: Watch
    node_count: int
    edge_count: int

    total: float
    """m, the weight of all edges."""
    inside: float
    """The weight of the edges inside communities."""
    squares: float
    """The sum of the squared volumes of the communities."""
    rounding: float
    """The variance of the rounding error in these sums, relative to them, in last places squared."""

    communities: Vec[Community]
    free_communities: Vec[i32]
    vacated: Vec[i32]
    stories: Vec[Story]
    free_stories: Vec[i32]
    story_index: Map
    next_id: int
    next_event: int
    turnover: float
    """The clock of lifecycle events: the sum over the batches of the share of edges that each changed."""
    story_cursor: int
    restless: Vec[i32]

    # The batch in hand.
    ends: Vec[i32]
    """The sources of its events, then the targets."""
    large: int
    """The number of changes from which it counts as large."""
    peak: float
    """The largest `total` during it."""
    leavers: Vec[i32]
    movers: Vec[Mover]
    flows: Vec[Flow]
    flow_index: Map
    touched: Vec[i32]
    report: Report
    transfers: Vec[Transfer]
    turns: Vec[Turn]

    # Scratch space.
    sums: Vec[Sum]
    shifts: Vec[float]
    seen: Vec[i32]
    found: Vec[i32]
    order: Vec[i32]
    incumbents: Vec[i32]
    players: Vec[Player]
    ranking: Agenda
