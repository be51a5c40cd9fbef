"""The memory of the ids and lifecycle events of one partition, which it only reads.

A moment is named by the number of batches that had been applied by then.
"""

from ncgt_stream.core.containers.hash_map import Map
from ncgt_stream.core.runtime.structs import Struct, Vec, i32, struct

OUTSIDE = -1
"""The community id of a node that is not in the graph."""


@struct
class Lineage(Struct):
    """A community id, and what lifecycle events remember about it. It outlasts its community for a while."""

    id: int
    community: i32
    size: i32
    """At the end of the last batch."""
    successor: i32
    """While ids are matched: the community that holds most of its members, `overlap` of them."""
    overlap: i32
    rival: i32
    """Likewise the runner-up, if it holds a fair share."""
    rival_overlap: i32
    settled_at: int
    lead: int
    """The rival's over the successor, in members who were there already at the moment `settled_at`."""
    last_move: int
    since: int
    """The moment from which its present change counts. Until it is announced, that of its beginning."""
    gained: i32
    """The members that came in this period, less those that went."""
    changing: bool
    passed_over: bool
    """Its beginning has been judged. If it was too small then, it now needs the notable size."""
    touched: bool
    told: bool
    """It is a party to an event of the batch in hand."""
    announced: int
    """The moment of its first event, or 0."""
    reported_at: int
    """The moment of its last event."""
    reported: i32
    """Its size after its last event; 0 until it is announced, and once its end is told."""
    event_kind: i32
    event: int
    event_since: int
    """Of the event of the batch in hand whose subject it is. `event` is one more than the number."""
    shock: float
    """How far the batch's edge changes at its members exceed a notable share of their edges."""


@struct
class Label(Struct):
    """A row for each community of the partition."""

    lineage: i32
    claim: i32
    """While ids are matched: the lineage with the best claim to it."""


@struct
class Member(Struct):
    """A row for each node."""

    last_move: int
    joined_batch: int
    """The moment at which it joined its community, or 0 if that is not known."""
    joined_time: float
    previous: int
    """The id that it had before."""


@struct
class Candidate(Struct):
    """A node whose id may have changed, and the lineage that it was in before the batch."""

    node: i32
    lineage: i32


@struct
class Flow(Struct):
    lineage: i32
    community: i32
    count: int


@struct
class Move(Struct):
    """A node's old and new community id."""

    node: int
    old: int
    new: int


@struct
class LoggedMove(Struct):
    old: int
    new: int
    node: i32
    back_of_node: i32
    back_of_old: i32
    back_of_new: i32
    """How many moves ago the node, and each of the two communities, last had one."""


@struct
class Mark(Struct):
    """A moment, with the clock, and how many moves and edge changes there had been."""

    batch: int
    time: float
    moves: int
    changes: int


@struct
class MoveLog(Struct):
    moves: Vec[LoggedMove]
    forgotten: int
    """How many came before those."""
    marks: Vec[Mark]
    """The first is where `moves` begins."""
    changes: int


@struct
class Part(Struct):
    id: int
    nodes: int


@struct
class Tally(Struct):
    """Nodes, counted by a community id."""

    parts: Vec[Part]
    index: Map
    total: int


@struct
class EventRow(Struct):
    """One flow of a lifecycle event: out of `party` if `is_before`, and else into it."""

    number: int
    kind: int
    community: int
    since_batch: int
    since_time: float
    is_before: int
    party: int
    other: int
    nodes: int


@struct
class Identity(Struct):
    lineages: Vec[Lineage]
    free_lineages: Vec[i32]
    by_id: Map
    ended: Map
    """Like `by_id`, for the lineages whose community is gone."""
    labels: Vec[Label]
    members: Vec[Member]
    next_id: int
    next_event: int
    log: MoveLog
    changing: Vec[i32]
    """The lineages with moves that are not judged yet."""
    period_start: int
    """In edge changes."""

    # The batch in hand.
    changed_ends: Vec[i32]
    candidates: Vec[Candidate]
    flows: Vec[Flow]
    flow_index: Map
    touched: Vec[i32]
    moves: Vec[Move]
    due: Vec[i32]
    told: Vec[i32]
    origins: Tally
    destinations: Tally
    events: Vec[EventRow]
