"""Lifecycle events: what the flows of a community's members say of it, once its change has held.

    of a community that has   most are outside the graph   most others are in one   else
    ended, its members now    death                        merge                    scatter
    begun, its members then   birth                        split                    regroup

One that goes on has grown or shrunk, or neither. `holding` says when a community is judged.
"""

from ncgt_stream.core.containers.vectors import add_row, push
from ncgt_stream.core.identity.move_log import count_flows, find_mark, look_back, nodes_in, row_of
from ncgt_stream.core.identity.state import OUTSIDE, Identity, Lineage, Mark, Tally
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import FAIR_SHARE, FEWEST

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
    outside = nodes_in(tally, OUTSIDE)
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
def _tell_split(i: Identity, row: int, parent_row: int, since: Mark, notable: float) -> None:
    parent = i.lineages[parent_row]
    _begin_event(i, _SPLIT, parent_row, since)
    _add_party(i, _SPLIT, parent, since, row, False)
    if parent.size == 0:
        count_flows(i, parent, since)
        rest, nodes = _largest(i.destinations, i.lineages[row].id)
        if nodes >= notable:
            _add_party(i, _SPLIT, parent, since, row_of(i, rest), False)


@kernel
def _judge_beginning(i: Identity, row: int, notable: float, period: float, abrupt: bool) -> None:
    lineage = i.lineages[row]
    since = _mark(i, lineage.since)
    count_flows(i, lineage, since)
    id, size_then = _majority(i.origins), i.destinations.total
    parent_row = row_of(i, id) if id >= 0 else 0
    parent = i.lineages[parent_row]
    if id != OUTSIDE and period:
        earlier = look_back(i.log, since.batch, period, parent.announced)
        count_flows(i, lineage, earlier)
        if _majority(i.origins) == OUTSIDE:
            id, since = OUTSIDE, earlier
    lineage.passed_over = True
    if id != OUTSIDE and parent.announced:
        is_fair = abrupt and lineage.size >= (FAIR_SHARE * parent.reported or notable)
        if is_fair or lineage.size >= 2 * notable:  # Small pieces that come loose by degrees seldom last.
            _tell_split(i, row, parent_row, since, notable)
    elif lineage.size >= notable and id == lineage.id:  # It began before the log does.
        lineage.reported, lineage.reported_at = size_then, since.batch
        lineage.announced = max(since.batch, 1)
    elif lineage.size >= notable:
        _begin_event(i, _BIRTH if id == OUTSIDE else _REGROUP, row, since)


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
def judge(i: Identity, batch: int, notable: float, period: float, abrupt: bool) -> None:
    """Record the events of the lineages in `i.due`, whose changes this batch alone made if `abrupt`.

    `period` is 0 if the batch spans several.
    """
    for row in i.due:
        if i.lineages[row].reported and i.lineages[row].size == 0:
            _judge_end(i, row)
    for row in i.due:
        lineage = i.lineages[row]
        least = FEWEST if abrupt and not lineage.passed_over else notable
        if not lineage.reported and not lineage.told and lineage.size >= least:
            _judge_beginning(i, row, notable, period, abrupt)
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
