"""The parts that make up one engine."""

from ncgt_stream.core.graph.state import Graph, Outcomes
from ncgt_stream.core.identity.state import Identity
from ncgt_stream.core.method.challenger import Challenger
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.structs import Struct, struct


@struct
class Counts(Struct):
    """What the last batch did."""

    outcomes: Outcomes
    changes: int
    redivided: int
    games: int
    level_changes: int
    scanned: int
    renewal_work: int
    challenger_work: int
    challenges: int
    takeovers: int
    rebuilds: int


@struct
class Core(Struct):
    graph: Graph
    partition: Partition
    identity: Identity
    challenger: Challenger
    batches: int
    rebuild: bool
    """The next batch is to be treated as a large one."""
    counts: Counts
