"""One batch from start to end: events, tree, division, games and blocks, community ids, lifecycle."""

from ncgt_stream.batch import ADD
from ncgt_stream.core.containers.priority_queue import NEVER
from ncgt_stream.core.containers.vectors import swap, wipe
from ncgt_stream.core.graph.decay import begin_epoch, is_epoch_over
from ncgt_stream.core.graph.edges import depart, forget_leavers, is_large, mend_total
from ncgt_stream.core.graph.events import (
    advance,
    apply_event,
    begin_batch,
    fit_new_tables,
    prefetch_events,
    presize,
    start_graph,
)
from ncgt_stream.core.graph.node_ids import parse, resolve_integers, resolve_tokens, spell
from ncgt_stream.core.identity.holding import note_changed_edges, record_events
from ncgt_stream.core.identity.matching import (
    clear_identity,
    leave_partition,
    match_ids,
    note_movers,
)
from ncgt_stream.core.method.challenger import (
    build_challenger,
    challengers_due,
    dismiss_challenger,
    grow_challenger,
    is_worth_its_moves,
)
from ncgt_stream.core.method.communities import forget_moves, show_all
from ncgt_stream.core.method.community_tree import note_changes, rebuild_tree, repair_tree
from ncgt_stream.core.method.following import clear_partition, follow_log, scale_partition, settle
from ncgt_stream.core.method.growing import grow_again
from ncgt_stream.core.method.rebuilding import rebuild
from ncgt_stream.core.method.state import MAX_TIERS
from ncgt_stream.core.method.tiers import link_tiers
from ncgt_stream.core.runtime.kernels import Bytes, Codes, Floats, Ints, entry, inline, kernel
from ncgt_stream.core.state import Core
from ncgt_stream.core.tuning import AHEAD, CHUNK
from ncgt_stream.core.workspace import Workspace


@entry
def link(core: Core) -> None:
    """Set the pointers between the parts, in zeroed memory or after a memory image was restored."""
    for p in (core.partition, core.challenger.partition):
        p.graph = core.graph
        link_tiers(p)
    if core.graph.nodes.size == 0:
        start_graph(core.graph)
        clear_partition(core.partition)
        clear_identity(core.identity)


@kernel
def _pass_on_changes(core: Core) -> None:
    if not is_large(core.graph):
        note_changes(core.graph)
        note_changed_edges(core.identity, core.graph)
        follow_log(core.partition)
        if core.challenger.partition.growing:
            follow_log(core.challenger.partition)
    core.graph.log.size = 0


@kernel
def _begin_epoch(core: Core) -> None:
    _pass_on_changes(core)
    factor = begin_epoch(core.graph)
    scale_partition(core.partition, factor)
    if core.challenger.partition.growing:
        scale_partition(core.challenger.partition, factor)


@inline
def _advance(core: Core, time: float) -> None:
    advance(core.graph, time)
    if is_epoch_over(core.graph):
        _begin_epoch(core)


@kernel
def _apply_events(core: Core, w: Workspace, ops: Codes, weights: Floats, times: Floats) -> None:
    g, ends, rows = core.graph, w.ends, w.ends.size // 2
    for row in range(-2 * AHEAD, rows):
        prefetch_events(g, w, row)
        if row < 0:
            continue
        if len(times):
            g.outcomes.late += times[row] < g.clock
            _advance(core, times[row])
        time = (times[row] if len(times) else g.clock) if g.rules.timed else 0.0
        op, weight = ops[row] if len(ops) else ADD, weights[row] if len(weights) else 1.0
        apply_event(g, w, op, ends[row], ends[rows + row], weight, time)
        if g.log.size >= CHUNK:
            _pass_on_changes(core)
    ends.size = 0


@kernel
def _judge(core: Core, w: Workspace) -> None:
    """Let the challenger take over if it is worth it, and drop the partition that loses."""
    core.counts.challenges += 1
    if is_worth_its_moves(core.challenger, core.partition, w):
        if core.counts.takeovers == 0:
            leave_partition(core.identity, core.partition)
        swap(core.partition, core.challenger.partition)
        core.counts.takeovers = 1
    elif core.challenger.partition.passes == 1 and not is_large(core.graph):  # as Leiden, it has two
        grow_again(core.challenger.partition)
        return
    dismiss_challenger(core.challenger)


@kernel
def _challenge(core: Core, w: Workspace) -> None:
    challenger = core.challenger
    wipe(challenger.partition.work)
    if is_large(core.graph):
        for _ in range(challengers_due(challenger, core.partition)):
            build_challenger(challenger, core.partition, w)
            core.counts.challenger_work = challenger.partition.work.scanned
            _judge(core, w)
    else:
        grown = grow_challenger(challenger, core.partition, w)
        core.counts.challenger_work = challenger.partition.work.scanned
        if grown:
            _judge(core, w)
    if core.counts.takeovers:
        show_all(core.partition)


@kernel
def _settle(core: Core, w: Workspace) -> None:
    g, p, counts = core.graph, core.partition, core.counts
    depart(g)
    if is_large(g):
        rebuild_tree(g)
        rebuild(p, w)
    else:
        repair_tree(g)
        settle(p, w)
    counts.changes, counts.rebuilds, counts.level_changes = g.changes, is_large(g), g.tree.level_changes
    counts.redivided, counts.games = p.work.redivided, p.work.games
    counts.scanned, counts.renewal_work = p.work.scanned, p.work.worn
    swap(counts.outcomes, g.outcomes)
    note_movers(core.identity, p)
    if not p.held:
        _challenge(core, w)


@kernel
def _tell(core: Core, w: Workspace) -> None:
    """Give out the batch's moves and events."""
    identity, p = core.identity, core.partition
    match_ids(identity, p, w, core.batches)
    record_events(identity, p, core.batches)
    forget_moves(p, True)
    w.spelled.rows.size = w.spelled.text.size = 0
    for move in identity.moves:
        spell(core.graph, move.node, w.spelled)
    forget_leavers(core.graph)


@entry
def apply(
    core: Core,
    w: Workspace,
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
    g = core.graph
    if len(text) and not (parse(g, w, text) and w.tokens.size == 2 * rows):
        return False
    wipe(core.counts)
    wipe(core.partition.work)
    core.identity.moves.size = core.identity.events.size = g.tree.level_changes = 0
    core.batches += 1
    begin_batch(g)
    if core.rebuild or core.partition.height > MAX_TIERS // 3:
        g.large = 0
    if len(text):
        resolve_tokens(g, w, text)
    else:
        resolve_integers(g, w, sources)
        resolve_integers(g, w, targets)
    presized = rows >= max(g.large, 1) and g.rules.lifetime == NEVER
    if presized:
        presize(g, w, ops)
    _apply_events(core, w, ops, weights, times)
    _advance(core, clock)
    if presized:
        fit_new_tables(g)
    mend_total(g)
    _pass_on_changes(core)
    _settle(core, w)
    _tell(core, w)
    core.rebuild = core.partition.held = False
    return True
