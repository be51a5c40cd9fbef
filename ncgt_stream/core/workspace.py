"""The scratch space of one thread. Kernels that only read a graph or a partition write nowhere else."""

from ncgt_stream.core.containers.priority_queue import PriorityQueue
from ncgt_stream.core.runtime.structs import Struct, Vec, i32, struct, u8


@struct
class Token(Struct):
    """A node id on its way in, parsed."""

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
class Spelled(Struct):
    """Node ids on their way out. The textual ones lie in `text`, each with a NUL after it."""

    rows: Vec[Spelling]
    text: Vec[u8]


@struct
class Sum(Struct):
    weight: float
    count: i32
    via: i32
    """One of the neighbours that were summed."""


@struct
class Player(Struct):
    """A community in the game for a node, as a query sees it."""

    node: int
    community: int
    weight: float
    offer: float
    shapley: float


@struct
class Workspace(Struct):
    tokens: Vec[Token]
    ends: Vec[i32]
    """The sources of a batch's events, then the targets."""
    spelled: Spelled
    sums: Vec[Sum]
    seen: Vec[i32]
    found: Vec[i32]
    order: Vec[i32]
    players: Vec[Player]
    ranking: PriorityQueue
