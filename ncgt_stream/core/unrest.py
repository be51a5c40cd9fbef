"""Communities that change much faster than the graph as a whole are divided anew at once.

Blocks wear out slowly, which suits a graph that changes evenly. But a community that is coming apart, or in
which a new group is growing, can split only along its blocks, and those still follow its old shape.
Dividing it costs time in proportion to its volume, and is paid for by the share of that volume that has
just changed. It is done once more when the unrest is over, as only then is the new shape plain.
"""

from ncgt_stream.core.changes import wear_out
from ncgt_stream.core.communities import gather_members
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import UNSET, State
from ncgt_stream.core.vectors import push

_READING = 0.15
"""The share of a community's volume that changes between two readings of its pace."""
_FASTER = 2.0
"""How many times the graph's pace counts as unrest."""
_FEWEST = 20


@inline
def note_unrest(s: State, own: int, other: int, change: float) -> None:
    """Count one end of an edge. A node that is still alone is likely to join the other end's community."""
    community = other if s.communities[own].size == 1 else own
    row = s.communities[community]
    row.changed += abs(change)
    if row.changed > _READING * row.volume and row.size >= _FEWEST and not row.restless:
        row.restless = True
        push(s.restless, community)


@kernel
def _wear_out_all(s: State, community: int) -> None:
    gather_members(s, community)
    for node in s.found:
        number, block = 1, s.tiers[0].places[node].block
        while block and s.tiers[number].units[block].allowance != UNSET:
            wear_out(s.tiers[number], block)
            number, block = number + 1, s.tiers[number].places[block].block


@kernel
def calm_unrest(s: State, large: bool) -> None:
    """Call it before any unit of the batch has moved."""
    now = s.turnover + s.report.changes / max(s.edge_count, 1)
    kept = 0
    for community in s.restless:
        row = s.communities[community]
        if not row.restless:  # it has ended, and its row may be another's by now
            continue
        read, elapsed = row.changed > _READING * row.volume, now - row.read_at
        stormy = read and _FASTER * elapsed < _READING
        over = not stormy and row.calm_at > 0 and (read or now > row.calm_at)
        if (stormy or over) and not large and row.size >= _FEWEST:
            _wear_out_all(s, community)
        if read:
            row.changed, row.read_at = 0.0, now
        if stormy:
            row.calm_at = now + 1.25 * elapsed
        row.restless = not large and not over and row.calm_at > 0
        if row.restless:
            s.restless[kept] = community
            kept += 1
        else:
            row.calm_at = 0.0
    s.restless.size = kept
