"""The memory of the ids and lifecycle events of one partition, which it only reads."""

from ncgt_stream.core.containers.hash_map import Map
from ncgt_stream.core.runtime.structs import Struct, Vec, i32, struct


@struct
class Lineage(Struct):
    """A community id, and what lifecycle events remember about it."""

    id: int
    community: i32
    size: i32
    """At the end of the last batch."""
    successor: i32
    """While ids are matched: the community that holds most of its members, `overlap` of them."""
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
class Label(Struct):
    """A row for each community of the partition."""

    lineage: i32
    claim: i32
    """While ids are matched: the lineage with the best claim to it."""


@struct
class Member(Struct):
    """A row for each node."""

    origin: int
    """One more than the id of the last announced community that it left, other than as a newcomer."""
    arrived: float
    """The turnover at which it joined the graph."""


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
    """A node's old and new community id, with -1 for none."""

    node: int
    old: int
    new: int


@struct
class EventRow(Struct):
    """A lifecycle event, or one party to a merge or split: those take a row for each `other`."""

    number: int
    kind: int
    community: int
    before: int
    after: int
    other: int
    other_size: int


@struct
class Identity(Struct):
    lineages: Vec[Lineage]
    free_lineages: Vec[i32]
    by_id: Map
    labels: Vec[Label]
    members: Vec[Member]
    next_id: int
    next_event: int
    turnover: float
    """The clock of lifecycle events: the sum over the batches of the share of edges that each changed."""
    cursor: int

    # The batch in hand.
    candidates: Vec[Candidate]
    flows: Vec[Flow]
    flow_index: Map
    touched: Vec[i32]
    moves: Vec[Move]
    events: Vec[EventRow]
