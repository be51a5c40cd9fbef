"""What each event does to the graph."""

from ncgt_stream.batch import ADD, ADD_NODE, REMOVE
from ncgt_stream.core.containers.hash_map import lookup, prefetch_key
from ncgt_stream.core.containers.priority_queue import NEVER
from ncgt_stream.core.containers.vectors import add_row, grow, prefetch, wipe
from ncgt_stream.core.graph.adjacency import clear_adjacency, prefetch_link, resize_table
from ncgt_stream.core.graph.decay import stored_weight
from ncgt_stream.core.graph.edges import arrive, list_neighbours, set_edge
from ncgt_stream.core.graph.node_ids import list_leaver
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.graph.ties import add_tie, expire, remove_node_ties, remove_tie, tie_key
from ncgt_stream.core.runtime.kernels import Codes, inline, kernel
from ncgt_stream.core.tuning import AHEAD, LARGE_BATCH
from ncgt_stream.core.workspace import Workspace


@kernel
def start_graph(g: Graph) -> None:
    """Turn zeroed memory into an empty graph."""
    clear_adjacency(g.adjacency, False)
    add_row(g.nodes)
    add_row(g.tree.branches)
    g.clock = g.epoch = -NEVER


@kernel
def begin_batch(g: Graph) -> None:
    wipe(g.outcomes)
    g.changes, g.reductions, g.large = 0, 0, 2 + int(LARGE_BATCH * (g.edge_count + g.node_count))
    g.total_before = g.peak = g.total


@kernel
def presize(g: Graph, w: Workspace, ops: Codes) -> None:
    """Size the tables of new nodes once for a large batch, in place of many doublings."""
    rows = w.ends.size // 2
    w.order.size = 0
    grow(w.order, g.nodes.size)
    for row in range(rows):
        if len(ops) == 0 or ops[row] == ADD:
            w.order[w.ends[row]] += 1
            w.order[w.ends[rows + row]] += 1
    for node in g.leavers:
        resize_table(g.adjacency, node, w.order[node])


@kernel
def fit_new_tables(g: Graph) -> None:
    """Undo `presize` where repeated pairs have left a table mostly empty."""
    for node in g.leavers:
        table = g.adjacency.tables[node]
        if 3 * table.degree < table.capacity:
            resize_table(g.adjacency, node, table.degree)


@inline
def advance(g: Graph, time: float) -> None:
    if time > g.clock:
        g.clock = time
        if g.rules.timed:
            expire(g)


@kernel
def _add_node(g: Graph, node: int, time: float) -> None:
    if g.rules.timed:
        times = g.ties.node_times[node]
        if time < times.removed:
            g.outcomes.superseded += 1
            return
        times.added = max(times.added, time)
    g.nodes[node].pinned = True
    g.outcomes.added += 1
    arrive(g, node)


@kernel
def _remove_node(g: Graph, w: Workspace, node: int, time: float) -> None:
    row, changes = g.nodes[node], g.changes
    unpinned = row.pinned and not (g.rules.timed and time < g.ties.node_times[node].added)
    row.pinned &= not unpinned
    if g.rules.keeps_ties:
        remove_node_ties(g, w, node, time)
    else:
        list_neighbours(g, w, node)
        for other in w.order:
            set_edge(g, node, other, 0.0)
    list_leaver(g, node)
    if unpinned or g.changes > changes:
        g.outcomes.removed += 1
    elif row.pinned or row.loop or g.adjacency.tables[node].degree:
        g.outcomes.superseded += 1
    else:
        g.outcomes.ignored += 1


@inline
def apply_event(g: Graph, w: Workspace, op: int, a: int, b: int, weight: float, time: float) -> None:
    if op != ADD and op != REMOVE:
        if op == ADD_NODE:
            _add_node(g, a, time)
        else:
            _remove_node(g, w, a, time)
    elif not g.rules.keeps_ties:
        found = set_edge(g, a, b, weight if op == ADD else 0.0)
        g.outcomes.added += op == ADD
        g.outcomes.removed += op == REMOVE and found
        g.outcomes.ignored += op == REMOVE and not found
    elif op == REMOVE:
        remove_tie(g, a, b, stored_weight(g, weight, time) if g.rules.accumulate else NEVER, time)
    elif add_tie(g, a, b, stored_weight(g, weight, time), time):
        g.outcomes.added += 1
    else:
        g.outcomes.superseded += 1


@inline
def prefetch_events(g: Graph, w: Workspace, row: int) -> None:
    """Prefetch, in two stages, for a loop over the events that is now at `row`."""
    rows = w.ends.size // 2
    if row + 2 * AHEAD < rows:
        a, b = w.ends[row + 2 * AHEAD], w.ends[rows + row + 2 * AHEAD]
        prefetch(g.adjacency.tables, a)
        prefetch(g.adjacency.tables, b)
        if g.rules.keeps_ties:
            prefetch(g.nodes, a)
            prefetch(g.nodes, b)
            prefetch_key(g.ties.index, tie_key(g, a, b))
            prefetch_key(g.ties.index, tie_key(g, b, a))
    if 0 <= row + AHEAD < rows:
        a, b = w.ends[row + AHEAD], w.ends[rows + row + AHEAD]
        prefetch_link(g.adjacency, a, b)
        if g.rules.keeps_ties:
            prefetch(g.ties.rows, lookup(g.ties.index, tie_key(g, a, b)))
