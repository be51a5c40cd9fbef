"""Stable community ids. After a batch each id goes to the community that has most of its old members.

That must be a fair share of them. Where several ids go to one community the largest overlap wins, then
the older id. Any other id ends. The work is in proportion to the nodes that moved.

A change that takes many small batches passes through states that do not last. There, members who have only
just joined do not draw an id away, and an announced id wins over one that is not.
"""

from ncgt_stream.core.containers.hash_map import assign, clear_map, discard, lookup, pair_key
from ncgt_stream.core.containers.priority_queue import NEVER
from ncgt_stream.core.containers.vectors import add_row, grow, new_row, push
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.identity.move_log import (
    add_mark,
    count_flows,
    last_mark,
    log_move,
    look_back,
    nodes_in,
    period_of,
)
from ncgt_stream.core.identity.state import OUTSIDE, Identity, Lineage
from ncgt_stream.core.method.communities import gather_members
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import FAIR_SHARE, FEWEST
from ncgt_stream.core.workspace import Workspace


@kernel
def clear_identity(i: Identity) -> None:
    """Forget every community. The log, each node's tenure, the next id and the next event's number stay."""
    i.lineages.size = i.free_lineages.size = i.labels.size = i.changing.size = 0
    clear_map(i.by_id)
    clear_map(i.ended)
    add_row(i.lineages).id = OUTSIDE
    add_row(i.labels)
    if i.log.marks.size == 0:
        add_mark(i.log, 0, -NEVER)


@inline
def id_of(i: Identity, community: int) -> int:
    return i.lineages[i.labels[community].lineage].id


@inline
def touch(i: Identity, lineage: int) -> None:
    if lineage and not i.lineages[lineage].touched:
        i.lineages[lineage].touched, i.lineages[lineage].overlap = True, i.lineages[lineage].size
        push(i.touched, lineage)


@kernel
def _new_lineage(i: Identity, id: int) -> int:
    index = new_row(i.lineages, i.free_lineages)
    i.lineages[index].id, i.next_id = id, max(i.next_id, id + 1)
    i.lineages[index].since = last_mark(i.log).batch
    assign(i.by_id, id, index)
    return index


@kernel
def give_id(i: Identity, p: Partition, community: int, id: int) -> None:
    """Between batches: take a community as one that users already know by this id, with no event."""
    grow(i.labels, community + 1)
    index = i.labels[community].lineage = _new_lineage(i, id)
    lineage = i.lineages[index]
    lineage.community, lineage.size = community, p.communities[community].size


@inline
def _add_candidate(i: Identity, node: int, lineage: int) -> None:
    candidate = add_row(i.candidates)
    candidate.node, candidate.lineage = node, lineage


@kernel
def note_movers(i: Identity, p: Partition) -> None:
    grow(i.labels, p.communities.size)
    grow(i.members, p.graph.nodes.size)
    for mover in p.movers:
        _add_candidate(i, mover.node, i.labels[mover.community].lineage)


@kernel
def leave_partition(i: Identity, p: Partition) -> None:
    """After `note_movers`: another partition takes p's place, so any node may have moved."""
    tier = p.tiers[0]
    for node in range(1, tier.units.size):
        if tier.places[node].community and not tier.units[node].moved:
            _add_candidate(i, node, i.labels[tier.places[node].community].lineage)
    for lineage in i.lineages:
        lineage.community = 0
    i.labels.size = 1


@kernel
def _count_flows(i: Identity, p: Partition) -> None:
    """Count the candidates by old lineage and new community. Each `overlap` counts those who stayed."""
    for candidate in i.candidates:
        community = p.tiers[0].places[candidate.node].community
        if community and community == i.lineages[candidate.lineage].community:
            continue
        index = lookup(i.flow_index, pair_key(candidate.lineage, community))
        if index == 0:
            flow = add_row(i.flows)
            flow.lineage, flow.community = candidate.lineage, community
            index = i.flows.size
            assign(i.flow_index, pair_key(candidate.lineage, community), index)
        i.flows[index - 1].count += 1
    for flow in i.flows:
        discard(i.flow_index, pair_key(flow.lineage, flow.community))
        touch(i, flow.lineage)
        touch(i, i.labels[flow.community].lineage)
        i.lineages[flow.lineage].overlap -= flow.count
    for index in i.touched:
        lineage, flow = i.lineages[index], add_row(i.flows)
        lineage.successor = lineage.community
        flow.lineage, flow.community, flow.count = index, lineage.community, lineage.overlap


@kernel
def _choose_successors(i: Identity) -> None:
    for flow in i.flows:
        lineage = i.lineages[flow.lineage]
        if flow.lineage and flow.community and flow.count > lineage.overlap:
            lineage.successor, lineage.overlap = flow.community, flow.count


@inline
def _side(lineage: Lineage, community: int) -> int:
    return int(community == lineage.rival) - int(community == lineage.successor)


@kernel
def _follow_settled(i: Identity, p: Partition, batch: int, period: float) -> None:
    """Where a community divides in two, its id goes with its settled members, and not with its lodgers."""
    divided = False
    for flow in i.flows:
        lineage = i.lineages[flow.lineage]
        is_fair = flow.count >= max(FAIR_SHARE * lineage.size, FEWEST, lineage.rival_overlap)
        if is_fair and lineage.reported and flow.community and flow.community != lineage.successor:
            lineage.rival, lineage.rival_overlap, divided = flow.community, flow.count, True
            since = look_back(i.log, batch, period, lineage.announced)
            count_flows(i, lineage, since)
            lineage.settled_at = since.batch
            lineage.lead = nodes_in(i.origins, lineage.id) * _side(lineage, lineage.community)
    if not divided:
        return
    for candidate in i.candidates:
        lineage = i.lineages[candidate.lineage]
        if lineage.rival and i.members[candidate.node].joined_batch <= lineage.settled_at:
            community = p.tiers[0].places[candidate.node].community
            lineage.lead += _side(lineage, community) - _side(lineage, lineage.community)
    for index in i.touched:
        lineage = i.lineages[index]
        if lineage.rival and lineage.lead > 0:
            lineage.successor, lineage.overlap = lineage.rival, lineage.rival_overlap
        lineage.rival = lineage.rival_overlap = 0


@inline
def _claim(lineage: Lineage, period: float) -> tuple[bool, int, int]:
    return period > 0 and lineage.reported > 0, lineage.overlap, -lineage.id


@kernel
def _settle_claims(i: Identity, period: float) -> None:
    for index in i.touched:
        lineage = i.lineages[index]
        lineage.community = 0
        label = i.labels[lineage.successor]
        wins = label.claim == 0 or _claim(lineage, period) > _claim(i.lineages[label.claim], period)
        if wins and lineage.overlap and lineage.overlap / lineage.size >= FAIR_SHARE:
            label.claim = index


@kernel
def _rename(i: Identity, p: Partition, w: Workspace, community: int) -> None:
    """Give a community the id that won it, or a new one. If that is a change, its members have moved."""
    label = i.labels[community]
    lineage = label.claim or _new_lineage(i, i.next_id)
    touch(i, lineage)
    if label.lineage and label.lineage != lineage:
        gather_members(p, w, community)
        for node in w.found:
            if not p.tiers[0].units[node].moved:
                _add_candidate(i, node, label.lineage)
    label.lineage, label.claim = lineage, 0
    i.lineages[lineage].community = community


@inline
def _count_move(i: Identity, row: int, gain: int) -> None:
    lineage = i.lineages[row]
    lineage.gained += gain
    if row and not lineage.changing:
        lineage.changing = True
        push(i.changing, row)
        if lineage.reported:
            lineage.since = last_mark(i.log).batch


@inline
def _record_move(i: Identity, g: Graph, batch: int, node: int, old: int, new: int) -> None:
    move, member = add_row(i.moves), i.members[node]
    move.node, move.old, move.new = node, i.lineages[old].id, i.lineages[new].id
    member.joined_batch, member.joined_time, member.previous = batch, g.clock, move.old
    log_move(i, node, move.old, move.new, old, new)
    if new == 0:
        g.nodes[node].holds += 1  # It keeps its index for as long as the log names it.
    _count_move(i, old, -1)
    _count_move(i, new, 1)


@kernel
def match_ids(i: Identity, p: Partition, w: Workspace, batch: int) -> None:
    """After `note_movers`: give every touched community its id, and list the nodes whose id has changed."""
    grow(i.labels, p.communities.size)
    _count_flows(i, p)
    _choose_successors(i)
    period = period_of(p.graph)
    if period:
        _follow_settled(i, p, batch, period)
    _settle_claims(i, period)
    for flow in i.flows:
        named = i.lineages[i.labels[flow.community].lineage].community == flow.community
        if flow.community and flow.count and not named:
            _rename(i, p, w, flow.community)
    for candidate in i.candidates:
        node, old = candidate.node, candidate.lineage
        new = i.labels[p.tiers[0].places[node].community].lineage
        if new != old:
            _record_move(i, p.graph, batch, node, old, new)
    i.candidates.size = 0


@kernel
def close_lineages(i: Identity, p: Partition) -> None:
    """Record the new sizes, and the ids that have ended."""
    for index in i.touched:
        lineage = i.lineages[index]
        lineage.touched = False
        if lineage.community:
            lineage.size = p.communities[lineage.community].size
        else:
            lineage.size = 0
            discard(i.by_id, lineage.id)
            assign(i.ended, lineage.id, index)
    for community in p.vacated:
        if p.communities[community].size == 0:
            i.labels[community].lineage = 0
    i.touched.size = i.flows.size = 0
