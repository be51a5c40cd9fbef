"""What the queries of an engine return."""

from dataclasses import dataclass

from ncgt_stream.batch import Node


@dataclass(frozen=True, slots=True)
class Player:
    """A community in the game for a node. Offers and Shapley values are gains in modularity."""

    community: int
    weight: float
    """Of the node's edges into it."""
    offer: float
    """0 is a rejection."""
    shapley: float
    share: float
    """Its Shapley value over the sum of the communities' values."""
    influence: float
    """Eq. 2: its part of the weight of the node's edges to other nodes."""
    contribution: float
    """Eq. 7: its part of the sum of the offers."""


@dataclass(frozen=True, slots=True)
class Explanation:
    """Why a node is where it is: its place in the tree, and its game on the current graph."""

    node: Node
    community: int
    level: int
    parent: Node | None
    similarity: float | None
    """To its parent."""
    players: list[Player]
    """Best offer first."""
    node_shapley: float
    winner: int | None
    """None if all reject it."""
    pending: bool
    """The game would move it. It plays again when enough has changed around it, or its block wears out."""
    price: float | None
    """What a move would have to gain, in modularity, if that is all that keeps it where it is."""
    exact_tree: bool
    """False if `level`, `parent` and `similarity` are the last known, of a tree with repairs left to do."""


@dataclass(frozen=True, slots=True)
class Block:
    size: int
    leader: Node


@dataclass(frozen=True, slots=True)
class Community:
    id: int
    size: int
    volume: float
    internal_weight: float
    leaders: list[Node]
    """Its members of largest weighted degree."""
    neighbours: dict[int, float]
    """The weight of its edges to each other community, heaviest first."""
    blocks: list[Block]
    """The parts that it would first split into, largest first."""
