"""One batch from start to end: ids, events, tree, division, games and blocks, community ids, lifecycle."""

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE
from ncgt_stream.core.adjacency import clear_tier, expect_link, expect_unit, resize_table
from ncgt_stream.core.agenda import NEVER
from ncgt_stream.core.challenge import challenge_if_due
from ncgt_stream.core.changes import AHEAD, is_large
from ncgt_stream.core.compiler import Bytes, Codes, Floats, Ints, entry, inline, kernel
from ncgt_stream.core.division import divide_by_similarity
from ncgt_stream.core.graph import arrive, become_large, depart, list_neighbours, resum, set_edge
from ncgt_stream.core.heirs import close_stories, hand_on_ids
from ncgt_stream.core.hierarchy import settle_fully, settle_locally
from ncgt_stream.core.keys import list_leaver, parse, release, resolve_integers, resolve_tokens
from ncgt_stream.core.ledger import add_tie, expire, remove_node_ties, remove_tie, tie_key
from ncgt_stream.core.lifecycle import tell_stories
from ncgt_stream.core.maps import expect, lookup
from ncgt_stream.core.state import MAX_TIERS, State
from ncgt_stream.core.tree import update_tree
from ncgt_stream.core.tuning import LARGE_BATCH, OUTGROWN, OUTGROWN_EDGES
from ncgt_stream.core.unrest import calm_unrest
from ncgt_stream.core.vectors import add_row, grow, prefetch, wipe

_MOST_ROUNDING = 1e12
"""A relative error of about 1e-10."""


@entry
def start(s: State) -> None:
    """Turn zeroed memory into an empty engine."""
    grow(s.tiers, MAX_TIERS)
    clear_tier(s.tiers[0], 0, False)
    add_row(s.nodes)
    add_row(s.tree.branches)
    add_row(s.communities)
    add_row(s.stories).id = -1
    s.height, s.clock = 1, -NEVER


@inline
def _keeps_ties(s: State) -> bool:
    return s.rules.directed or s.rules.accumulate or s.rules.timed


@kernel
def _presize(s: State, ops: Codes) -> None:
    """Size the tables of new nodes once for a large batch, in place of many doublings."""
    tier, rows = s.tiers[0], s.ends.size // 2
    s.order.size = 0
    grow(s.order, tier.units.size)
    for row in range(rows):
        if len(ops) == 0 or ops[row] == ADD:
            s.order[s.ends[row]] += 1
            s.order[s.ends[rows + row]] += 1
    for node in s.leavers:
        resize_table(tier, node, s.order[node])


@kernel
def _fit_new_tables(s: State) -> None:
    """Undo `_presize` where repeated pairs have left a table mostly empty."""
    for node in s.leavers:
        unit = s.tiers[0].units[node]
        if 3 * unit.degree < unit.capacity:
            resize_table(s.tiers[0], node, unit.degree)


@kernel
def _advance(s: State, time: float) -> None:
    if time > s.clock:
        s.clock = time
        if s.rules.timed:
            expire(s)


@kernel
def _add_node(s: State, node: int, time: float) -> None:
    if s.rules.timed:
        times = s.ledger.node_times[node]
        if time < times.removed:
            s.report.superseded += 1
            return
        times.added = max(times.added, time)
    s.nodes[node].pinned = True
    s.report.added += 1
    if s.tiers[0].places[node].community == 0:
        arrive(s, node)


@kernel
def _remove_node(s: State, node: int, time: float) -> None:
    row, changes = s.nodes[node], s.report.changes
    unpinned = row.pinned and not (s.rules.timed and time < s.ledger.node_times[node].added)
    row.pinned &= not unpinned
    if _keeps_ties(s):
        remove_node_ties(s, node, time)
    else:
        list_neighbours(s, node)
        for other in s.order:
            set_edge(s, node, other, 0.0)
    list_leaver(s, node)
    if unpinned or s.report.changes > changes:
        s.report.removed += 1
    elif row.pinned or row.loop or s.tiers[0].units[node].degree:
        s.report.superseded += 1
    else:
        s.report.ignored += 1


@inline
def _apply_event(s: State, op: int, a: int, b: int, weight: float, time: float) -> None:
    if op != ADD and op != REMOVE:
        if op == ADD_NODE:
            _add_node(s, a, time)
        else:
            _remove_node(s, a, time)
    elif not _keeps_ties(s):
        found = set_edge(s, a, b, weight if op == ADD else 0.0)
        s.report.added += op == ADD
        s.report.removed += op == REMOVE and found
        s.report.ignored += op == REMOVE and not found
    elif op == REMOVE:
        remove_tie(s, a, b, weight, time)
    elif add_tie(s, a, b, weight, time):
        s.report.added += 1
    else:
        s.report.superseded += 1


@inline
def _expect_nodes(s: State, a: int, b: int) -> None:
    for node in (a, b):
        expect_unit(s.tiers[0], node)
        prefetch(s.tree.branches, node)
    if _keeps_ties(s):
        prefetch(s.nodes, a)
        prefetch(s.nodes, b)
        expect(s.ledger.index, tie_key(s, a, b))
        expect(s.ledger.index, tie_key(s, b, a))


@inline
def _expect_edge(s: State, a: int, b: int) -> None:
    expect_link(s.tiers[0], a, b)
    if not is_large(s):
        prefetch(s.communities, s.tiers[0].places[a].community)
        prefetch(s.communities, s.tiers[0].places[b].community)
    if _keeps_ties(s):
        prefetch(s.ledger.ties, lookup(s.ledger.index, tie_key(s, a, b)))


@kernel
def _apply_events(s: State, ops: Codes, weights: Floats, times: Floats) -> None:
    ends, rows = s.ends, s.ends.size // 2
    for row in range(-2 * AHEAD, rows):
        if row + 2 * AHEAD < rows:
            _expect_nodes(s, ends[row + 2 * AHEAD], ends[rows + row + 2 * AHEAD])
        if 0 <= row + AHEAD < rows:
            _expect_edge(s, ends[row + AHEAD], ends[rows + row + AHEAD])
        if row < 0:
            continue
        if len(times):
            s.report.late += times[row] < s.clock
            _advance(s, times[row])
        time = (times[row] if len(times) else s.clock) if s.rules.timed else 0.0
        op, weight = ops[row] if len(ops) else ADD, weights[row] if len(weights) else 1.0
        _apply_event(s, op, ends[row], ends[rows + row], weight, time)
    ends.size = 0


@kernel
def _mend_sums(s: State, before: float) -> None:
    """Sum anew after a large batch, which keeps no sums, or if they once held a far larger total.

    Such a total leaves rounding errors behind, unless all weights are whole numbers below 2^53.
    """
    if s.report.changes and (s.tiers[0].weighted or s.peak > 2**25):
        s.rounding = s.rounding * (before / s.total) ** 4 + s.report.changes * (s.peak / s.total) ** 4
    if is_large(s) or not s.rounding < _MOST_ROUNDING:
        resum(s)
        s.peak = s.total
        become_large(s)


@kernel
def _settle(s: State) -> None:
    if s.height > MAX_TIERS // 3 or s.edge_count > OUTGROWN * s.built_for + OUTGROWN_EDGES:
        become_large(s)
    large = is_large(s)
    calm_unrest(s, large)
    for node in s.leavers:
        depart(s, node)
    update_tree(s, large)
    if not s.tree.stale:
        divide_by_similarity(s)
    if large:
        settle_fully(s)
    else:
        settle_locally(s)
    challenge_if_due(s)
    hand_on_ids(s)
    tell_stories(s)
    close_stories(s)
    for node in s.leavers:
        s.nodes[node].listed = False
        if s.tiers[0].places[node].community == 0 and s.nodes[node].holds == 0:
            release(s, node)
    s.leavers.size = 0


@entry
def apply(
    s: State,
    sources: Ints,
    targets: Ints,
    text: Bytes,
    ops: Codes,
    weights: Floats,
    times: Floats,
    rows: int,
    clock: float,
) -> bool:
    """Apply a batch, then advance to `clock`. An empty column is one that was not given.

    The ids are two integer columns, or one text of all sources and then all targets. Returns False, with
    nothing changed, if the text is not two valid ids for each row.
    """
    if len(text) and not (parse(s.keys, text) and s.keys.tokens.size == 2 * rows):
        return False
    wipe(s.report)
    s.transfers.size = s.turns.size = s.keys.spelled.size = s.keys.spelled_text.size = 0
    s.large = 2 + int(LARGE_BATCH * (s.edge_count + s.node_count))
    before = s.peak = s.total
    s.batches += 1
    if len(text):
        resolve_tokens(s, text)
    else:
        resolve_integers(s, sources)
        resolve_integers(s, targets)
    presized = rows >= s.large and s.rules.window == NEVER
    if presized:
        _presize(s, ops)
    _apply_events(s, ops, weights, times)
    _advance(s, clock)
    if presized:
        _fit_new_tables(s)
    _mend_sums(s, before)
    _settle(s)
    return True
