"""Lifecycle events, from the flows of members between community ids.

A community is announced when it reaches a notable size: as a split if most of its members last belonged
to one announced community, or else as a birth. It ends when its id does, or when it falls below half the
notable size: as a merge if most of its leavers went to one community, or else as a death. In between it
reports growth and shrinkage against its size at its last event. Origins and destinations are remembered
across batches, so a change that takes many small batches reads like one that takes a single step. To the
same end, the sparse fragments of a group whose edges are still arriving are not announced, and a remnant that
joins another community is a merge only if it is much of what the community lately was.
"""

from ncgt_stream.core.containers.hash_map import lookup
from ncgt_stream.core.containers.vectors import add_row
from ncgt_stream.core.containers.votes import majority
from ncgt_stream.core.graph.edges import is_large
from ncgt_stream.core.identity.matching import touch
from ncgt_stream.core.identity.state import Identity, Lineage
from ncgt_stream.core.method.communities import gather_members
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.workspace import Workspace

_BIRTH, _DEATH, _MERGE, _SPLIT, _GROWTH, _SHRINKAGE = range(6)

_FEWEST, _ENOUGH = 3, 10
"""The notable size is a quarter of a typical node's community, kept between these."""
_RATIO = 1.25
"""The factor, and `_FEWEST` the number of members, by which a size must change to be reported."""
_THIN = 0.75
"""The least volume to be announced with, as a share of that of a notable number of average nodes."""
_REMNANT = 0.4
"""Less than this share of a community's peak volume makes no merge."""
_HALF_LIFE = 0.5
"""The turnover in which a peak fades to half."""


@inline
def _size(p: Partition, lineage: Lineage) -> int:
    return p.communities[lineage.community].size if lineage.community else 0


@kernel
def _emit(
    i: Identity,
    p: Partition,
    kind: int,
    lineage: Lineage,
    before: int,
    other: int,
    other_size: int,
    since: int,
) -> None:
    """Record an event. It extends the lineage's last one if that is numbered `since` or later."""
    if lineage.event <= since:
        i.next_event += 1
        lineage.event = i.next_event
    row = add_row(i.events)
    row.number, row.kind, row.community = lineage.event - 1, kind, lineage.id
    row.before, row.after, row.other, row.other_size = before, _size(p, lineage), other, other_size
    lineage.reported = max(row.after, 1)


@kernel
def _follow_leavers(i: Identity) -> None:
    """Keep each lineage's `drain` and `lead` by a running majority vote. Newcomers wear the lead away."""
    for flow in i.flows:
        index = i.labels[flow.community].lineage
        source, target = i.lineages[flow.lineage], i.lineages[index]
        if index == flow.lineage:
            continue
        target.lead = max(target.lead - flow.count, 0)
        source.lead += flow.count if index and source.drain == target.id else -flow.count
        if source.lead < 0:
            source.drain, source.lead = target.id, -source.lead if index else 0


@kernel
def _parent_of(i: Identity, p: Partition, w: Workspace, lineage: Lineage) -> int:
    """The announced lineage that most members came from, or 0."""
    gather_members(p, w, lineage.community)
    for index in range(w.found.size):
        row = i.members[w.found[index]]
        w.found[index], row.origin = lookup(i.by_id, row.origin - 1) if row.origin else 0, 0
    parent, count = majority(w.found)
    return parent if 2 * count > w.found.size and i.lineages[parent].reported else 0


@kernel
def _announce(i: Identity, p: Partition, w: Workspace, lineage: Lineage, since: int) -> None:
    parent = _parent_of(i, p, w, lineage)
    if parent:
        touch(i, parent)
        piece = lineage.reported = _size(p, lineage)
        whole = i.lineages[parent]
        _emit(i, p, _SPLIT, whole, max(whole.size, _size(p, whole) + lineage.size), lineage.id, piece, since)
        whole.lead, whole.peak, lineage.founded = 0, 0.0, whole.founded
    else:
        lineage.founded = i.turnover
        _emit(i, p, _BIRTH, lineage, 0, -1, 0, i.next_event)


@kernel
def _conclude(i: Identity, p: Partition, lineage: Lineage, since: int) -> None:
    taker = i.lineages[lookup(i.by_id, lineage.drain) if lineage.lead else 0]
    size = max(lineage.size, lineage.reported)
    if taker.reported and taker.community and lineage.lead * lineage.strength >= _REMNANT * lineage.peak:
        _emit(i, p, _MERGE, taker, taker.size, lineage.id, size, since)
    else:
        _emit(i, p, _DEATH, lineage, lineage.size, -1, 0, i.next_event)
    lineage.reported = lineage.lead = 0


@inline
def _is_thin(p: Partition, lineage: Lineage, notable: float) -> bool:
    if is_large(p.graph) or _size(p, lineage) >= 4 * notable:
        return False
    return p.communities[lineage.community].volume * p.graph.node_count < _THIN * notable * p.ends


@kernel
def _revisit_thin(i: Identity, p: Partition, notable: float) -> None:
    """A community can fill out with no member moving, so each batch looks at a few in turn."""
    for _ in range(min(i.lineages.size, 32 + p.graph.changes)):
        i.cursor = i.cursor + 1 if i.cursor + 1 < i.lineages.size else 0
        lineage = i.lineages[i.cursor]
        if lineage.thin and lineage.community and not _is_thin(p, lineage, notable):
            touch(i, i.cursor)


@kernel
def record_events(i: Identity, p: Partition, w: Workspace) -> None:
    """Record the events of the batch in `i.events`, after `match_ids`."""
    typical = p.graph.node_count * p.squares / p.ends**2 if p.graph.edge_count else 0.0
    notable = min(max(typical / 4, _FEWEST), _ENOUGH)
    _follow_leavers(i)
    _revisit_thin(i, p, notable)
    for index in i.touched:
        lineage = i.lineages[index]
        faded = lineage.peak * 0.5 ** ((i.turnover - lineage.peak_at) / _HALF_LIFE)
        lineage.peak, lineage.peak_at = max(faded, lineage.size * lineage.strength), i.turnover
        if _size(p, lineage) >= notable:
            lineage.strength = p.communities[lineage.community].volume / _size(p, lineage)
    since = i.next_event
    for index in i.touched:
        lineage = i.lineages[index]
        due = lineage.reported == 0 and _size(p, lineage) >= notable
        lineage.thin = due and _is_thin(p, lineage, notable)
        if due and not lineage.thin:
            _announce(i, p, w, lineage, since)
    since = i.next_event
    for index in i.touched:
        if i.lineages[index].reported and _size(p, i.lineages[index]) < notable / 2:
            _conclude(i, p, i.lineages[index], since)
    for index in i.touched:
        lineage = i.lineages[index]
        small, large = min(lineage.reported, _size(p, lineage)), max(lineage.reported, _size(p, lineage))
        if lineage.reported and large >= max(_RATIO * small, small + _FEWEST):
            kind = _GROWTH if small == lineage.reported else _SHRINKAGE
            _emit(i, p, kind, lineage, lineage.reported, -1, 0, i.next_event)
    i.turnover += p.graph.changes / max(p.graph.edge_count, p.graph.changes, 1)
