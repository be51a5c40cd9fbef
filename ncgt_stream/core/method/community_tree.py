"""Algorithm 1: the community tree, a breadth-first forest kept exact by local repair.

A node whose parent edge is cut looks for another parent one level up, and is an orphan if there is none.
Orphans hang on their highest neighbour or become roots. A new edge that spans more than one level pulls
its lower end up, and one between two trees re-hangs the smaller. Each such change floods outward, in
level order, for as long as it lifts nodes.

Some repairs are as large as the component, so each batch has a budget for them. A round of repairs can stop
at any point and go on in the next batch. The changes that come meanwhile are noted for the next round.
"""

from ncgt_stream.core.containers.priority_queue import NEVER, clear_queue, first_key, schedule, take, upcoming
from ncgt_stream.core.containers.vectors import add_row, grow, prefetch, push, swap, wipe
from ncgt_stream.core.graph.adjacency import Adjacency, first_slots, locate, prefetch_table, slots_of
from ncgt_stream.core.graph.state import LOST, Graph, Repairs, Tree
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.tuning import AHEAD, BUDGET, REGION

UNLIMITED = 2**62


@inline
def _note_shortcut(repairs: Repairs, a: int, b: int) -> None:
    pair = add_row(repairs.shortcuts)
    pair.a, pair.b = a, b


@inline
def _note_cut(tree: Tree, repairs: Repairs, child: int, parent: int) -> None:
    if tree.branches[child].parent == parent:
        tree.branches[child].parent = LOST
        push(repairs.cut, child)


@kernel
def note_changes(g: Graph) -> None:
    """Note what the graph's latest changes leave to repair."""
    tree, repairs = g.tree, g.tree.next_round
    for index in range(g.log.size):
        ahead = g.log[min(index + 2 * AHEAD, g.log.size - 1)]
        prefetch(tree.branches, ahead.a)
        prefetch(tree.branches, ahead.b)
        change = g.log[index]
        here, there = tree.branches[change.a], tree.branches[change.b]
        if change.weight == 0:
            here.level = 0
            push(repairs.orphans, change.a)
        elif change.count < 0:
            _note_cut(tree, repairs, change.a, change.b)
            _note_cut(tree, repairs, change.b, change.a)
        elif here.root and there.root and (here.root != there.root or abs(here.level - there.level) > 1):
            _note_shortcut(repairs, change.a, change.b)


@inline
def _unhang(tree: Tree, x: int) -> None:
    branch = tree.branches[x]
    if branch.root:
        tree.branches[branch.root].size -= 1
        tree.widths[branch.level] -= 1
    branch.root = branch.parent = 0


@kernel
def _hang(g: Graph, tree: Tree, x: int, parent: int) -> None:
    """Hang x on `parent`, or make it a root if that is 0, and put it on the frontier."""
    branch = tree.branches[x]
    _unhang(tree, x)
    branch.parent = parent
    branch.root = tree.branches[parent].root if parent else x
    branch.level = tree.branches[parent].level + 1 if parent else 0
    tree.branches[branch.root].size += 1
    grow(tree.widths, branch.level + 1)
    tree.widths[branch.level] += 1
    schedule(tree.frontier, branch.level, x)
    prefetch(g.adjacency.tables, x)
    tree.level_changes += 1
    tree.budget -= AHEAD


@inline
def _scan(tree: Tree, links: Adjacency, x: int) -> range:
    """x's slots, which the budget pays for."""
    tree.budget -= links.tables[x].capacity + AHEAD
    return slots_of(links, x)


@inline
def _prefetch_scans(tree: Tree, links: Adjacency, far: int, near: int, next: int) -> None:
    prefetch(links.tables, far)
    prefetch_table(links, near)
    for at in first_slots(links, next):
        prefetch(tree.branches, links.slots[at].other)


@kernel
def _flood(g: Graph, tree: Tree) -> None:
    """Lift the frontier's neighbours, and take over orphans and the tree that is being absorbed."""
    links, frontier = g.adjacency, tree.frontier
    while first_key(frontier) != NEVER and tree.budget >= 0:
        _prefetch_scans(tree, links, upcoming(frontier, 9), upcoming(frontier, 6), upcoming(frontier, 3))
        level = first_key(frontier)
        x = take(frontier)
        root, below = tree.branches[x].root, tree.branches[x].level + 1
        if root == 0 or below != level + 1:
            continue
        for at in _scan(tree, links, x):
            other = links.slots[at].other
            branch = tree.branches[other]
            if (other != 0) & ((branch.root != root) | (branch.level > below) | (branch.level < below - 2)):
                taken = branch.root == 0 or (branch.root == tree.absorbed and branch.root != root)
                if taken or (branch.root == root and branch.level > below):
                    _hang(g, tree, other, x)
                else:
                    _note_shortcut(tree.round, x, other)
    if first_key(frontier) == NEVER:
        tree.absorbed = 0


@kernel
def _adopt_or_orphan(g: Graph, tree: Tree, x: int) -> None:
    branch, links = tree.branches[x], g.adjacency
    for at in _scan(tree, links, x):
        other = tree.branches[links.slots[at].other]
        if (other.root == branch.root) & (other.level == branch.level - 1):
            branch.parent = links.slots[at].other
            return
    _unhang(tree, x)
    push(tree.round.orphans, x)
    for at in slots_of(links, x):
        _note_cut(tree, tree.round, links.slots[at].other, x)


@kernel
def _hang_on_highest(g: Graph, tree: Tree, x: int) -> None:
    links, parent, level = g.adjacency, 0, UNLIMITED
    for at in _scan(tree, links, x):
        branch = tree.branches[links.slots[at].other]
        if (branch.root != 0) & (branch.level < level):
            parent, level = links.slots[at].other, branch.level
    if parent:
        _hang(g, tree, x, parent)
    elif links.tables[x].degree > links.tables[tree.round.hub].degree:
        tree.round.hub = x


@kernel
def _plant(g: Graph, tree: Tree, x: int) -> None:
    tree.budget -= 1
    if tree.branches[x].root == 0 and g.nodes[x].present:
        _hang(g, tree, x, 0)


@kernel
def _take_shortcut(g: Graph, tree: Tree, a: int, b: int, between_trees: bool) -> None:
    here, there = tree.branches[a], tree.branches[b]
    tree.budget -= 1
    if here.root == there.root:
        wanted, upper = abs(here.level - there.level) > 1, here.level < there.level
    else:
        wanted, upper = between_trees, tree.branches[here.root].size >= tree.branches[there.root].size
    if wanted and here.root and there.root and g.adjacency.slots[locate(g.adjacency, a, b)].other:
        a, b = (a, b) if upper else (b, a)
        tree.absorbed = tree.branches[b].root if here.root != there.root else 0
        _hang(g, tree, b, a)


@kernel
def _clear_repairs(repairs: Repairs) -> None:
    repairs.cut.size = repairs.orphans.size = repairs.shortcuts.size = 0
    repairs.adopted = repairs.hung = repairs.lifted = repairs.planted = repairs.joined = 0
    repairs.hub = repairs.spent = 0


@kernel
def _go_on_with_round(g: Graph, tree: Tree) -> bool:
    """Returns whether the round is over. Orphans that no tree reaches are rooted, the hub first."""
    r, cut = tree.round, tree.round.cut
    while tree.budget >= 0:
        if r.adopted < cut.size:
            last = cut.size - 1
            _prefetch_scans(
                tree,
                g.adjacency,
                cut[min(r.adopted + 9, last)],
                cut[min(r.adopted + 6, last)],
                cut[min(r.adopted + 3, last)],
            )
            if tree.branches[cut[r.adopted]].parent == LOST:
                _adopt_or_orphan(g, tree, cut[r.adopted])
            r.adopted += 1
        elif r.hung < r.orphans.size:
            if tree.branches[r.orphans[r.hung]].root == 0:
                _hang_on_highest(g, tree, r.orphans[r.hung])
            r.hung += 1
        elif r.lifted < r.shortcuts.size and tree.absorbed == 0:
            _take_shortcut(g, tree, r.shortcuts[r.lifted].a, r.shortcuts[r.lifted].b, False)
            r.lifted += 1
        elif first_key(tree.frontier) != NEVER:
            _flood(g, tree)
        elif r.planted < r.orphans.size:
            _plant(g, tree, r.hub or r.orphans[r.planted])
            r.planted, r.hub = r.planted + (r.hub == 0), 0
        elif r.joined < r.shortcuts.size:
            _take_shortcut(g, tree, r.shortcuts[r.joined].a, r.shortcuts[r.joined].b, True)
            r.joined += 1
        else:
            return True
    return False


@kernel
def repair(g: Graph, tree: Tree, budget: int) -> None:
    """Go on with the repairs for about `budget` slots. An overdraft is taken from the next budget."""
    tree.budget = min(tree.budget, REGION) + budget
    tree.round.spent += budget
    tree.behind = True
    while tree.behind and _go_on_with_round(g, tree):
        _clear_repairs(tree.round)
        swap(tree.round, tree.next_round)
        tree.behind = tree.round.cut.size + tree.round.orphans.size + tree.round.shortcuts.size > 0
    while tree.widths.size and tree.widths[tree.widths.size - 1] == 0:
        tree.widths.size -= 1


@kernel
def repair_tree(g: Graph) -> None:
    """After an ordinary batch. A round as large as the graph goes slowly, and the next mends more at once."""
    for node in g.leavers:
        if not g.nodes[node].present:
            _unhang(g.tree, node)
    budget = BUDGET * (g.changes + g.leavers.size + 1)
    repair(g, g.tree, budget // AHEAD if g.tree.round.spent > g.edge_count else budget)


@kernel
def rebuild_tree(g: Graph) -> None:
    """After a large batch. The root is the node of highest degree, as that seldom loses its place."""
    tree, tables, repairs = g.tree, g.adjacency.tables, g.tree.round
    _clear_repairs(repairs)
    _clear_repairs(tree.next_round)
    clear_queue(tree.frontier)
    tree.widths.size = tree.absorbed = tree.budget = 0
    for x in range(1, g.nodes.size):
        if tables[x].degree > tables[repairs.hub].degree:
            repairs.hub = x
        wipe(tree.branches[x])
        push(repairs.orphans, x)
    repairs.hung = repairs.orphans.size
    repair(g, tree, UNLIMITED)
