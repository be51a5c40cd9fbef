"""The two signs that the graph may have outgrown its partition, and that a challenge is due.

Modularity drifts when the structure shifts, or is mostly noise. New edges close more and more triangles
when communities hollow out into parts, which leaves modularity as it was.
"""

import math

from ncgt_stream.core.adjacency import locate, slots_of
from ncgt_stream.core.changes import is_large
from ncgt_stream.core.communities import modularity
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import Reading, State, Tier
from ncgt_stream.core.vectors import wipe

_DRIFT, _DRIFT_IN_GROWTH, _MOST_LOSSES = 0.015, 0.045, 2
"""The share by which modularity must change. It doubles with each of so many lost challenges in a row."""
_FALL = 0.0075
"""A fall of this share is enough, unless the last challenge was lost or the graph mostly grows."""
_SPACING, _FEWEST_CHANGES = 0.04, 16
"""The changes between challenges, as a share of the edges and at the least. This bounds their cost."""

_RISE = 1.12
"""A rise in the rate of triangles that is a sign, if it is also beyond chance."""
_DOUBT = 4.0
"""How many standard errors that takes."""
_PROBES, _PROBE_SPACING = 4, 0.25
"""The challenges that follow a rise, and the changes before each as a share of the edges."""
_FEW_TRIANGLES, _MANY_TRIANGLES = 100, 1500
"""The closed samples in a reading of that rate."""
_MOST_SAMPLES, _MOST_CLOSED = 200_000, 20_000
"""The samples, and the closed ones, that are taken while all edges are replaced."""
_SAMPLED_DEGREE = 64


@inline
def _closes_triangle(tier: Tier, a: int, b: int) -> bool:
    for at in slots_of(tier, a):
        if tier.slots[at].other and tier.slots[locate(tier, b, tier.slots[at].other)].other:
            return True
    return False


@kernel
def _sample(s: State, a: int, b: int) -> None:
    tier = s.tiers[0]
    a, b = (a, b) if tier.units[a].degree < tier.units[b].degree else (b, a)
    closed = tier.units[a].degree <= _SAMPLED_DEGREE and _closes_triangle(tier, a, b)
    s.watch.skip = s.edge_count // (_MOST_CLOSED if closed else _MOST_SAMPLES)
    s.watch.recent.samples += 1
    s.watch.recent.closed += closed


@inline
def watch_change(s: State, a: int, b: int, count: int, change: float) -> None:
    s.watch.changes += 1
    s.watch.gained += max(change, 0.0)
    s.watch.lost += max(-change, 0.0)
    s.watch.skip -= count > 0
    if s.watch.skip < 0 and count > 0 and not is_large(s):
        _sample(s, a, b)


@inline
def _pool(usual: Reading, recent: Reading) -> None:
    usual.samples += recent.samples
    usual.closed += recent.closed
    wipe(recent)


@kernel
def _triangles_have_risen(s: State) -> bool:
    """A denser graph has more of them anyway, so their rate counts only while the size holds."""
    watch, usual, recent = s.watch, s.watch.usual, s.watch.recent
    if recent.closed < _FEW_TRIANGLES:
        return False
    steady = usual.closed > 0 and abs(s.edge_count - watch.edges) < 0.05 * s.edge_count
    ratio = recent.closed * usual.samples / (recent.samples * usual.closed) if steady else 1.0
    errors = (ratio - 1) / math.sqrt(ratio / recent.closed + ratio / usual.closed)
    risen = ratio > _RISE and errors > _DOUBT
    if risen or not steady:
        wipe(usual)
        _pool(usual, recent)
        watch.edges = s.edge_count
    elif errors < 0.5 and usual.closed < _MANY_TRIANGLES:
        _pool(usual, recent)
    elif recent.closed >= _MANY_TRIANGLES:
        wipe(recent)
    return risen


@kernel
def _watch_from_here(s: State) -> None:
    s.watch.high = s.watch.low = modularity(s)
    s.watch.gained = s.watch.lost = s.watch.changes = 0


@kernel
def has_drifted(s: State) -> bool:
    watch, now = s.watch, modularity(s)
    if watch.high == 0:
        _watch_from_here(s)
    watch.high, watch.low = max(watch.high, now), min(watch.low, now)
    unit, spread = abs(watch.high) * (1 << watch.losses), watch.high - watch.low
    if watch.changes < max(_SPACING * s.edge_count, _FEWEST_CHANGES):
        return False
    if watch.gained > 2 * watch.lost:
        return spread > _DRIFT_IN_GROWTH * unit
    return spread > _DRIFT * unit or (watch.losses == 0 and watch.high - now > _FALL * unit)


@kernel
def may_be_splitting(s: State) -> bool:
    """After a rise in triangles, it is so a few times over, as the parts take time to show."""
    if _triangles_have_risen(s):
        s.watch.probes = _PROBES
    return s.watch.probes > 0 and s.watch.changes >= _PROBE_SPACING * s.edge_count


@kernel
def note_challenge(s: State, won: bool) -> None:
    s.watch.losses = 0 if won else min(s.watch.losses + 1, _MOST_LOSSES)
    s.watch.probes = max(s.watch.probes - 1, 0)
    _watch_from_here(s)
