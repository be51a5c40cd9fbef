"""Lifecycle events: what the flows of a community's members say of it, once its change has held.

    of a community that has   most are outside the graph   most others are in one   else
    ended, its members now    death                        merge                    scatter
    begun, its members then   birth                        split                    regroup

One that goes on has grown or shrunk, or neither. `holding` says when a community is judged.
"""

from ncgt_stream.core.containers.hash_map import lookup
from ncgt_stream.core.containers.vectors import add_row, push
from ncgt_stream.core.identity.move_log import count_flows, find_mark, row_of
from ncgt_stream.core.identity.state import OUTSIDE, Identity, Lineage, Mark, Tally
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import FAIR_SHARE, FEWEST, LOOK_BACK

_BIRTH, _DEATH, _MERGE, _SPLIT, _GROWTH, _SHRINKAGE, _SCATTER, _REGROUP = range(8)
_NO_ONE = -2


@inline
def _mark(i: Identity, batch: int) -> Mark:
    return i.log.marks[find_mark(i.log, batch)]


@kernel
def _largest(tally: Tally, other_than: int) -> tuple[int, int]:
    """The id of a community, and its nodes. Of equals, the oldest."""
    id, nodes = _NO_ONE, 0
    for part in tally.parts:
        if part.id != OUTSIDE and part.id != other_than and (part.nodes, -part.id) > (nodes, -id):
            id, nodes = part.id, part.nodes
    return id, nodes


@kernel
def _majority(tally: Tally) -> int:
    """OUTSIDE if most of the nodes are there, or else the community that has most of the others, if any."""
    index = lookup(tally.index, OUTSIDE)
    outside = tally.parts[index - 1].nodes if index else 0
    if 2 * outside > tally.total:
        return OUTSIDE
    id, nodes = _largest(tally, _NO_ONE)
    return id if 2 * nodes > tally.total - outside else _NO_ONE


@kernel
def _add_party(i: Identity, kind: int, subject: Lineage, since: Mark, row: int, is_before: bool) -> None:
    """Give the subject's event the flows out of a community, or into it."""
    party = i.lineages[row]
    count_flows(i, party, since)
    for part in (i.destinations if is_before else i.origins).parts:
        flow = add_row(i.events)
        flow.number, flow.kind, flow.community = subject.event - 1, kind, subject.id
        flow.since_batch, flow.since_time, flow.is_before = since.batch, since.time, is_before
        flow.party, flow.other, flow.nodes = party.id, part.id, part.nodes
    if not party.told:
        party.told = True
        push(i.told, row)


@kernel
def _begin_event(i: Identity, kind: int, row: int, since: Mark) -> None:
    """Merges into one community over the same span are one event, and so are splits of one."""
    subject = i.lineages[row]
    if subject.told and subject.event_kind == kind and subject.event_since == since.batch:
        return
    i.next_event += 1
    subject.event, subject.event_kind, subject.event_since = i.next_event, kind, since.batch
    if kind != _BIRTH and kind != _REGROUP:
        _add_party(i, kind, subject, since, row, True)
    if kind != _DEATH and kind != _SCATTER:
        _add_party(i, kind, subject, since, row, False)


@kernel
def _judge_end(i: Identity, row: int) -> None:
    since = _mark(i, i.lineages[row].since)
    count_flows(i, i.lineages[row], since)
    id = _majority(i.destinations)
    if id < 0:
        _begin_event(i, _DEATH if id == OUTSIDE else _SCATTER, row, since)
    else:
        _begin_event(i, _MERGE, row_of(i, id), since)
        _add_party(i, _MERGE, i.lineages[row_of(i, id)], since, row, True)


@kernel
def _is_newborn(i: Identity, row: int, parent: Lineage, period: float) -> bool:
    """Tell a birth if most members were outside the graph a little before their community got its id.

    The first members of a group that arrives in small batches lodge in others until they can stand alone.
    """
    marks, first = i.log.marks, find_mark(i.log, i.lineages[row].since)
    start = marks[first].changes - LOOK_BACK * period
    while first and marks[first - 1].changes >= start and marks[first - 1].batch >= parent.announced:
        first -= 1
    count_flows(i, i.lineages[row], marks[first])
    if _majority(i.origins) == OUTSIDE:
        _begin_event(i, _BIRTH, row, marks[first])
    return i.lineages[row].told


@kernel
def _judge_beginning(i: Identity, row: int, notable: float, period: float) -> None:
    lineage = i.lineages[row]
    since = _mark(i, lineage.since)
    count_flows(i, lineage, since)
    id = _majority(i.origins)
    parent_row = row_of(i, id) if id >= 0 else 0
    parent = i.lineages[parent_row]
    if lineage.size < notable and not (parent.announced and lineage.size >= FAIR_SHARE * parent.reported > 0):
        lineage.reported_at = since.batch + 1
    elif id == OUTSIDE:
        _begin_event(i, _BIRTH, row, since)
    elif id == lineage.id:  # It began before the log does.
        lineage.reported, lineage.reported_at = i.destinations.total, since.batch
        lineage.announced = max(since.batch, 1)
    elif period and _is_newborn(i, row, parent, period):
        pass
    elif parent.announced:
        _begin_event(i, _SPLIT, parent_row, since)
        _add_party(i, _SPLIT, parent, since, row, False)
        if parent.size == 0:
            count_flows(i, parent, since)
            rest, nodes = _largest(i.destinations, lineage.id)
            if nodes >= notable:
                _add_party(i, _SPLIT, parent, since, row_of(i, rest), False)
    else:
        _begin_event(i, _REGROUP, row, since)


@inline
def _differs(one: int, other: int) -> bool:
    return abs(one - other) >= FEWEST and abs(one - other) / max(one, other) >= FAIR_SHARE


@kernel
def _judge_size(i: Identity, row: int) -> None:
    lineage = i.lineages[row]
    since = _mark(i, lineage.reported_at)
    count_flows(i, lineage, since)
    lineage.reported = i.destinations.total  # which is news only if the log has forgotten its last event
    if _differs(lineage.reported, lineage.size):
        _begin_event(i, _GROWTH if lineage.size > lineage.reported else _SHRINKAGE, row, since)


@kernel
def judge(i: Identity, batch: int, notable: float, period: float) -> None:
    """Record the events of the lineages in `i.due`. `period` is 0 if the batch is one by itself."""
    for row in i.due:
        if i.lineages[row].reported and i.lineages[row].size == 0:
            _judge_end(i, row)
    for row in i.due:
        lineage = i.lineages[row]
        least = notable if lineage.reported_at or period else FEWEST
        if not lineage.reported and not lineage.told and lineage.size >= least:
            _judge_beginning(i, row, notable, period)
    for row in i.due:
        lineage = i.lineages[row]
        if lineage.size == 0:
            lineage.reported = 0
        elif lineage.reported and not lineage.told and _differs(lineage.reported, lineage.size):
            _judge_size(i, row)
    for row in i.told:
        lineage = i.lineages[row]
        lineage.told, lineage.event_since = False, -1
        if lineage.size:
            lineage.reported, lineage.announced = lineage.size, lineage.announced or batch
            lineage.reported_at = lineage.since = batch
    i.told.size = 0
