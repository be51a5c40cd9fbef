"""The recent moves, from which the flows of a community since any recent mark are counted exactly.

A mark is a moment between two batches. Moves are numbered from 1, and each links back to the last one of its
node and of its two communities. So counting a community's flows visits only the moves that concern it.
"""

from ncgt_stream.core.containers.hash_map import assign, discard, lookup
from ncgt_stream.core.containers.vectors import add_row, grow, push
from ncgt_stream.core.graph.edges import is_large
from ncgt_stream.core.graph.node_ids import list_leaver
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.identity.state import OUTSIDE, Identity, Lineage, LoggedMove, Mark, MoveLog, Tally
from ncgt_stream.core.runtime.kernels import Ints, entry, inline, kernel
from ncgt_stream.core.tuning import LONGEST_PERIOD, LOOK_BACK, PERIOD


@inline
def period_of(g: Graph) -> float:
    """In edge changes; or 0 if the batch in hand spans two, the longest that a change waits to be told."""
    period = min(PERIOD * g.edge_count, LONGEST_PERIOD)
    return 0.0 if g.changes >= max(2 * period, 1) or is_large(g) else max(period, 0.5)


@inline
def count_moves(log: MoveLog) -> int:
    return log.forgotten + log.moves.size


@inline
def last_mark(log: MoveLog) -> Mark:
    return log.marks[log.marks.size - 1]


@inline
def row_of(i: Identity, id: int) -> int:
    """The lineage of an id, ended or not, or 0 if it is forgotten."""
    return lookup(i.by_id, id) or lookup(i.ended, id)


@inline
def _move(log: MoveLog, number: int) -> LoggedMove:
    return log.moves[number - log.forgotten - 1]


@inline
def log_move(i: Identity, node: int, old: int, new: int, old_row: int, new_row: int) -> None:
    """`old` and `new` are ids, and the rows are their lineages, or 0."""
    log, member, left, joined = i.log, i.members[node], i.lineages[old_row], i.lineages[new_row]
    move = add_row(log.moves)
    number = count_moves(log)
    move.node, move.old, move.new = node, old, new
    move.back_of_node = number - max(member.last_move, log.forgotten)
    move.back_of_old = number - max(left.last_move, log.forgotten)
    move.back_of_new = number - max(joined.last_move, log.forgotten)
    member.last_move = left.last_move = joined.last_move = number


@entry
def restore_log(i: Identity, nodes: Ints, old: Ints, new: Ints, marks: int) -> None:
    """Fill an empty log with these moves, and make room for its marks."""
    grow(i.log.marks, marks)
    for row in range(1, i.lineages.size):
        if i.lineages[row].changing:
            push(i.changing, row)
    for index in range(len(nodes)):
        log_move(i, nodes[index], old[index], new[index], row_of(i, old[index]), row_of(i, new[index]))


@entry
def restore_ended(i: Identity, ids: Ints) -> None:
    for index in range(len(ids)):
        add_row(i.lineages).id = ids[index]
        assign(i.ended, ids[index], i.lineages.size - 1)


@kernel
def add_mark(log: MoveLog, batch: int, time: float) -> None:
    """It takes the place of the last one if nothing has moved since."""
    if log.marks.size == 0 or last_mark(log).moves < count_moves(log):
        add_row(log.marks)
    mark = last_mark(log)
    mark.batch, mark.time, mark.moves, mark.changes = batch, time, count_moves(log), log.changes


@kernel
def find_mark(log: MoveLog, batch: int) -> int:
    """The index of the first mark that is no older than `batch`."""
    low, high = 0, log.marks.size - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if log.marks[middle].batch < batch else (low, middle)
    return low


@kernel
def look_back(log: MoveLog, batch: int, period: float, not_before: int) -> Mark:
    """A moment some periods before `batch`, when a group that has arrived since was not there yet.

    The first members of one that arrives in small batches lodge in others until they can stand alone.
    """
    marks, first = log.marks, find_mark(log, batch)
    start = marks[first].changes - LOOK_BACK * period
    while first and marks[first - 1].changes >= start and marks[first - 1].batch >= not_before:
        first -= 1
    return marks[first]


@kernel
def forget_before(log: MoveLog, g: Graph, first: int) -> None:
    """Drop the marks and the moves before the mark at index `first`."""
    count = log.marks[first].moves - log.forgotten
    for index in range(count):
        move = log.moves[index]
        if move.new == OUTSIDE:
            g.nodes[move.node].holds -= 1
            list_leaver(g, move.node)
    for index in range(count, log.moves.size):
        to, move = log.moves[index - count], log.moves[index]
        to.node, to.old, to.new, to.back_of_node = move.node, move.old, move.new, move.back_of_node
        to.back_of_old, to.back_of_new = move.back_of_old, move.back_of_new
    for index in range(first, log.marks.size):
        kept, mark = log.marks[index - first], log.marks[index]
        kept.batch, kept.time, kept.moves, kept.changes = mark.batch, mark.time, mark.moves, mark.changes
    log.moves.size -= count
    log.marks.size -= first
    log.forgotten += count


@kernel
def _add(tally: Tally, id: int, nodes: int) -> None:
    index = lookup(tally.index, id)
    if index == 0:
        add_row(tally.parts).id = id
        index = tally.parts.size
        assign(tally.index, id, index)
    tally.parts[index - 1].nodes += nodes
    tally.total += nodes


@inline
def nodes_in(tally: Tally, id: int) -> int:
    index = lookup(tally.index, id)
    return tally.parts[index - 1].nodes if index else 0


@kernel
def _empty(tally: Tally) -> None:
    for part in tally.parts:
        discard(tally.index, part.id)
    tally.parts.size = tally.total = 0


@kernel
def count_flows(i: Identity, lineage: Lineage, since: Mark) -> None:
    """Fill `i.destinations` with where its members of then are now, and `i.origins` with the reverse."""
    log, id = i.log, lineage.id
    _empty(i.destinations)
    _empty(i.origins)
    number = lineage.last_move
    while number > since.moves:
        move = _move(log, number)
        last = i.members[move.node].last_move
        if move.old == id and number - move.back_of_node <= since.moves and _move(log, last).new != id:
            _add(i.destinations, _move(log, last).new, 1)
        if move.new == id and number == last:
            first = number
            while first - _move(log, first).back_of_node > since.moves:
                first -= _move(log, first).back_of_node
            if _move(log, first).old != id:
                _add(i.origins, _move(log, first).old, 1)
        number -= move.back_of_old if move.old == id else move.back_of_new
    stayed = lineage.size - i.origins.total
    if stayed:
        _add(i.destinations, id, stayed)
        _add(i.origins, id, stayed)
