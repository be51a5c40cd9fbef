"""When a community's change has held, so that it is told once and a flicker not at all.

Time is counted in edge changes, and cut into periods. A community that has gained or lost a member is judged
at the end of the first period in which its size was steady. It is judged at once if one batch made its
change: a batch that spans two periods, or that began or ended it and changed many of its members' edges.
"""

from ncgt_stream.core.containers.hash_map import discard
from ncgt_stream.core.containers.vectors import push
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.identity.lifecycle import judge
from ncgt_stream.core.identity.matching import close_lineages, id_of
from ncgt_stream.core.identity.move_log import (
    add_mark,
    count_moves,
    find_mark,
    forget_before,
    period_of,
    row_of,
)
from ncgt_stream.core.identity.state import Identity
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.tuning import ENOUGH, FAIR_SHARE, FEWEST, LONGEST_PERIOD


@kernel
def note_changed_edges(i: Identity, g: Graph) -> None:
    for change in g.log:
        if change.count or change.weight:
            push(i.changed_ends, change.a)
            push(i.changed_ends, change.b)


@kernel
def _add_shock(i: Identity, old: int, new: int, shock: float) -> None:
    i.lineages[row_of(i, old)].shock += shock
    i.lineages[row_of(i, new)].shock += shock


@kernel
def _find_abrupt(i: Identity, p: Partition, batch: int, notable: float) -> None:
    """Put in `i.due` the communities that this batch began or ended whole, by many changes at their members.

    All the members of such a community are among the batch's moves. One with few edges counts as having the
    usual number, as the last members of a dying group fall apart at a touch.
    """
    for row in i.touched:
        lineage = i.lineages[row]
        began = lineage.size == 0 and lineage.community and p.communities[lineage.community].size >= notable
        ended = lineage.community == 0 and 0 < (1 - FAIR_SHARE) * lineage.reported <= lineage.size
        if began or ended:
            lineage.shock = 0.0
            push(i.due, row)
    if i.due.size == 0:
        return
    usual = 2 * p.graph.edge_count / max(p.graph.node_count, 1)
    for move in i.moves:
        degree = p.graph.adjacency.tables[move.node].degree
        _add_shock(i, move.old, move.new, -FAIR_SHARE * max(degree, usual) if degree else 0.0)
    for node in i.changed_ends:
        member = i.members[node]
        if member.joined_batch == batch:
            _add_shock(i, member.previous, id_of(i, p.tiers[0].places[node].community), 1.0)
    kept = 0
    for row in i.due:
        if i.lineages[row].shock > 0:
            i.due[kept] = row
            kept += 1
    i.due.size = kept


@kernel
def _end_period(i: Identity, at_once: bool) -> None:
    """Move the lineages whose change has held from `i.changing` to `i.due`."""
    kept = 0
    for row in i.changing:
        lineage = i.lineages[row]
        if at_once or abs(lineage.gained) <= FAIR_SHARE / 2 * lineage.size:
            lineage.changing = False
            push(i.due, row)
        else:
            i.changing[kept] = row
            kept += 1
        lineage.gained = 0
    i.changing.size, i.period_start = kept, i.log.changes


@kernel
def _free(i: Identity, row: int) -> None:
    discard(i.ended, i.lineages[row].id)
    i.lineages[row].announced = 0
    push(i.free_lineages, row)


@kernel
def _trim_log(i: Identity, g: Graph) -> None:
    """Halve a log that has more moves than the graph has nodes, but keep all that an untold end needs."""
    log, room = i.log, max(g.node_count, 2 * LONGEST_PERIOD)
    if log.moves.size < room:
        return
    first = log.marks.size - 1
    while first and count_moves(log) - log.marks[first - 1].moves <= room // 2:
        first -= 1
    for row in i.changing:
        if i.lineages[row].reported and i.lineages[row].size == 0:
            first = min(first, find_mark(log, i.lineages[row].since))
    if first:
        forget_before(log, g, first)
        for row in range(1, i.lineages.size):
            lineage = i.lineages[row]
            if lineage.announced and not (
                lineage.size or lineage.changing or lineage.last_move > log.forgotten
            ):
                _free(i, row)


@kernel
def _start_afresh(i: Identity, g: Graph, batch: int, notable: float) -> None:
    """Take an adopted membership as one that users know. No span reaches back past it."""
    _end_period(i, True)
    i.due.size = 0
    forget_before(i.log, g, i.log.marks.size - 1)
    for row in range(1, i.lineages.size):
        lineage = i.lineages[row]
        lineage.since = lineage.reported_at = batch
        if lineage.size >= notable:
            lineage.reported, lineage.announced = lineage.size, batch
        elif lineage.size == 0:
            _free(i, row)


@kernel
def record_events(i: Identity, p: Partition, batch: int) -> None:
    """End the batch, after `match_ids`: record the new sizes, and the events in `i.events`."""
    g = p.graph
    typical = g.node_count * p.squares / p.ends**2 if g.edge_count else 0.0
    notable = min(max(FAIR_SHARE * typical, FEWEST), ENOUGH)
    period = period_of(g)
    i.log.changes += g.changes
    if period:
        _find_abrupt(i, p, batch, notable)
    close_lineages(i, p)
    add_mark(i.log, batch, g.clock)
    judge(i, batch, notable, period, True)
    i.due.size = i.changed_ends.size = 0
    if p.held:
        _start_afresh(i, g, batch, notable)
    elif i.log.changes - i.period_start >= period:
        _end_period(i, period == 0)
        judge(i, batch, notable, period, period == 0)
        for row in i.due:
            if i.lineages[row].size == 0 and not i.lineages[row].announced:
                _free(i, row)
        i.due.size = 0
        _trim_log(i, g)
