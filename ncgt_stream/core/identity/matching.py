"""Stable community ids. After a batch each id goes to the community that has most of its old members.

That must be a fair share of them. Where several ids go to one community the largest overlap wins, then
the older id. Any other id ends. The work is in proportion to the nodes that moved.
"""

from ncgt_stream.core.containers.hash_map import assign, clear_map, discard, lookup, pair_key
from ncgt_stream.core.containers.priority_queue import NEVER
from ncgt_stream.core.containers.vectors import add_row, grow, new_row, push
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.identity.move_log import add_mark, last_mark, log_move
from ncgt_stream.core.identity.state import OUTSIDE, Identity
from ncgt_stream.core.method.communities import gather_members
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import FAIR_SHARE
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
def _settle_claims(i: Identity) -> None:
    for flow in i.flows:
        lineage = i.lineages[flow.lineage]
        if flow.lineage and flow.community and flow.count > lineage.overlap:
            lineage.successor, lineage.overlap = flow.community, flow.count
    for index in i.touched:
        lineage = i.lineages[index]
        lineage.community = 0
        label = i.labels[lineage.successor]
        rival = i.lineages[label.claim]
        wins = label.claim == 0 or (lineage.overlap, -lineage.id) > (rival.overlap, -rival.id)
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
    _settle_claims(i)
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
