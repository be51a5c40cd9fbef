"""The shapes of the API's answers, from which its OpenAPI description is made. Node ids are strings."""

from typing import NotRequired

from typing_extensions import TypedDict  # Pydantic cannot read the standard one before Python 3.12.

from ncgt_stream.engine.answers import Player
from ncgt_stream.engine.events import Kind


class View(TypedDict):
    """Every answer shows the graph as it was after `batch` batches."""

    batch: int


class Settings(TypedDict):
    resolution: float
    stability: float
    alpha: float
    directed: bool
    accumulate: bool
    window: float | None
    half_life: float | None


class Summary(View):
    """`time` is the stream's clock in Unix seconds."""

    title: str
    time: float | None
    modularity: float
    nodes: int
    edges: int
    communities: int
    total_weight: float
    settings: Settings


class Explanation(TypedDict):
    """The node's game, best offers first. No `winner`: all reject it. `pending`: it has yet to move.

    `price` is the modularity that a move would have to gain, if that is all that keeps the node in place.
    """

    players: list[Player]
    player_count: int
    node_shapley: float
    similarity: float | None
    winner: int | None
    pending: bool
    price: float | None


class NodeEntry(TypedDict):
    """It joined `community` at the time `since`, from `previous`. `shares` are keyed by community.

    `level` and `parent` are its place in the community tree; its last known place unless `exact_tree`.
    """

    id: str
    community: int
    since: float | None
    since_batch: int | None
    previous: int | None
    shares: dict[str, float]
    degree: int
    level: int
    parent: str | None
    exact_tree: bool
    explanation: NotRequired[Explanation]


class Node(View, NodeEntry):
    pass


class Nodes(View):
    """The nodes that were found, in the order asked, and the ids that were not."""

    nodes: list[NodeEntry]
    unknown: list[str]


class Member(TypedDict):
    id: str
    community: int


class Matches(View):
    nodes: list[Member]


class CommunityEntry(TypedDict):
    id: int
    size: int
    leaders: list[str]


class Communities(View):
    """One page of all `total` communities, largest first."""

    total: int
    offset: int
    communities: list[CommunityEntry]


class Event(TypedDict):
    """A lifecycle event. `before` and `after` give the sizes of the communities involved, by id.

    `flows` are [from, to, nodes], with null for outside the graph. The span is from `since_batch` to `batch`.
    An event from a state folder of format 1 has neither.
    """

    number: int
    kind: Kind
    time: float | None
    community: int
    before: dict[str, int]
    after: dict[str, int]
    flows: NotRequired[list[tuple[int | None, int | None, int]]]
    batch: NotRequired[int]
    since: NotRequired[float | None]
    since_batch: NotRequired[int]


class Events(View):
    """`oldest` and `latest` number the events that the service still holds."""

    oldest: int | None
    latest: int | None
    events: list[Event]


class Block(TypedDict):
    size: int
    leader: str


class Neighbour(TypedDict):
    community: int
    weight: float


class Community(View, CommunityEntry):
    """`members` is one page, by weighted degree. `lineage` holds its latest events, oldest first."""

    volume: float
    internal_weight: float
    offset: int
    members: list[str]
    blocks: list[Block]
    block_count: int
    neighbours: list[Neighbour]
    neighbour_count: int
    lineage: list[Event]


class Bubble(TypedDict):
    """`label` is a leading member, or null while none has been worked out."""

    id: int
    size: int
    label: str | None


class Tie(TypedDict):
    a: int
    b: int
    weight: float


class Map(View):
    """The largest communities, and the strongest few ties of each to the others."""

    communities: list[Bubble]
    ties: list[Tie]


class Second(TypedDict):
    """The edge events taken in during one second of Unix time, and the state at its end."""

    second: int
    events: int
    modularity: float
    nodes: int
    edges: int
    communities: int


class Timeline(View):
    """`started` is when this run of the service began to answer. It changes at a restart."""

    started: float
    seconds: list[Second]


class Edge(TypedDict):
    source: str
    target: str
    weight: float


class Export(View):
    nodes: list[Member]
    edges: NotRequired[list[Edge]]


class Problem(TypedDict):
    detail: str
