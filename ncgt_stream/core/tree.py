"""Algorithm 1: the community tree, a breadth-first forest kept exact by local repair.

A node whose parent edge is cut looks for another parent one level up, and is an orphan if there is none.
Orphans hang on their highest neighbour or become roots. A new edge that spans more than one level pulls
its lower end up, and one between two trees re-hangs the smaller. Each such change floods outward, in
level order, for as long as it lifts nodes.

Repairs are paid from a credit that changes earn and that never exceeds the cost of a rebuild. When it
runs out the tree is stale: it is rebuilt once changes have earned that, or when a query needs it.
"""

from ncgt_stream.core.adjacency import expect_table, locate, slots_of
from ncgt_stream.core.agenda import NEVER, empty, first_key, schedule, take, upcoming
from ncgt_stream.core.communities import count_of, majority
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.state import LOST, State, Tier, Tree
from ncgt_stream.core.vectors import add_row, grow, prefetch, push, wipe

_CREDIT_PER_CHANGE = 256
"""In slots scanned."""
_GRUDGE, _MOST_GRUDGE = 4, 16
"""A tree that soon goes stale again waits this many times as long, up to this many times a rebuild's cost."""
_SAMPLE, _DEEPEST = 32, 128
"""The nodes by which a neck is found, in a tree of at most so many levels."""
_UNLIMITED = 2**62


@inline
def _note_shortcut(tree: Tree, a: int, b: int) -> None:
    pair = add_row(tree.shortcuts)
    pair.a, pair.b = a, b


@inline
def note_added(tree: Tree, a: int, b: int) -> None:
    here, there = tree.branches[a], tree.branches[b]
    if here.root and there.root and (here.root != there.root or abs(here.level - there.level) > 1):
        _note_shortcut(tree, a, b)


@inline
def note_removed(tree: Tree, child: int, parent: int) -> None:
    if tree.branches[child].parent == parent:
        tree.branches[child].parent = LOST
        push(tree.cut, child)


@inline
def unhang(tree: Tree, x: int) -> None:
    branch = tree.branches[x]
    if branch.root:
        tree.branches[branch.root].size -= 1
        tree.widths[branch.level] -= 1
    branch.root = branch.parent = branch.level = 0


@kernel
def _hang(s: State, x: int, parent: int) -> None:
    """Hang x on `parent`, or make it a root if that is 0, and put it on the frontier."""
    tree, branch = s.tree, s.tree.branches[x]
    unhang(tree, x)
    branch.parent = parent
    branch.root = tree.branches[parent].root if parent else x
    branch.level = tree.branches[parent].level + 1 if parent else 0
    tree.branches[branch.root].size += 1
    grow(tree.widths, branch.level + 1)
    tree.widths[branch.level] += 1
    schedule(tree.frontier, branch.level, x)
    prefetch(s.tiers[0].units, x)
    s.report.level_changes += 1


@inline
def _expect_branches(tree: Tree, tier: Tier, x: int) -> None:
    unit = tier.units[x]
    for at in range(unit.table, unit.table + min(unit.capacity, 16)):
        prefetch(tree.branches, tier.slots[at].other)


@inline
def _expect_frontier(tree: Tree, tier: Tier) -> None:
    prefetch(tier.units, upcoming(tree.frontier, 9))
    expect_table(tier, upcoming(tree.frontier, 6))
    _expect_branches(tree, tier, upcoming(tree.frontier, 3))


@kernel
def _flood(s: State, absorbed: int) -> None:
    """Lift the frontier's neighbours, and take over orphans and the tree whose root is `absorbed`."""
    tree, tier = s.tree, s.tiers[0]
    while first_key(tree.frontier) != NEVER and tree.credit >= 0:
        _expect_frontier(tree, tier)
        level = first_key(tree.frontier)
        x = take(tree.frontier)
        if tree.branches[x].level != level:
            continue
        root, below = tree.branches[x].root, tree.branches[x].level + 1
        tree.credit -= tier.units[x].capacity + 4
        for at in slots_of(tier, x):
            other = tier.slots[at].other
            branch = tree.branches[other]
            if (other != 0) & ((branch.root != root) | (branch.level > below)):
                if branch.root == root or branch.root == 0 or branch.root == absorbed:
                    _hang(s, other, x)
                else:
                    _note_shortcut(tree, x, other)


@kernel
def _adopt_or_orphan(tree: Tree, tier: Tier, x: int) -> None:
    branch = tree.branches[x]
    tree.credit -= tier.units[x].capacity + 4
    for at in slots_of(tier, x):
        other = tree.branches[tier.slots[at].other]
        if (other.root == branch.root) & (other.level == branch.level - 1):
            branch.parent = tier.slots[at].other
            return
    unhang(tree, x)
    push(tree.orphans, x)
    for at in slots_of(tier, x):
        note_removed(tree, tier.slots[at].other, x)


@kernel
def _hang_on_highest(s: State, x: int) -> None:
    tree, tier = s.tree, s.tiers[0]
    parent, level = 0, _UNLIMITED
    for at in slots_of(tier, x):
        branch = tree.branches[tier.slots[at].other]
        if (branch.root != 0) & (branch.level < level):
            parent, level = tier.slots[at].other, branch.level
    if parent:
        _hang(s, x, parent)


@kernel
def _best_connected(s: State, top: int, bottom: int) -> int:
    """The orphan of highest degree on these levels. One that hangs nowhere is on level 0."""
    hub, units = 0, s.tiers[0].units
    for x in s.tree.orphans:
        if top <= s.tree.branches[x].level <= bottom and units[x].degree > units[hub].degree:
            hub = x
    return hub


@kernel
def _plant(s: State, hub: int) -> None:
    """Root the orphans that no tree reaches, `hub` first: a well connected node seldom loses its place."""
    tree, tier = s.tree, s.tiers[0]
    for index in range(-1, tree.orphans.size):
        x = hub if index < 0 else tree.orphans[index]
        if tree.branches[x].root == 0 and tier.places[x].community:
            _hang(s, x, 0)
            _flood(s, 0)


@kernel
def _take_shortcut(s: State, a: int, b: int) -> None:
    branches, tier = s.tree.branches, s.tiers[0]
    if tier.slots[locate(tier, a, b)].other == 0:
        return
    if branches[a].root != branches[b].root:
        if branches[branches[a].root].size < branches[branches[b].root].size:
            a, b = b, a
        absorbed = branches[b].root
    else:
        if branches[a].level > branches[b].level:
            a, b = b, a
        if branches[b].level - branches[a].level <= 1:
            return
        absorbed = 0
    _hang(s, b, a)
    _flood(s, absorbed)


@kernel
def _repair(s: State) -> None:
    tree, tier = s.tree, s.tiers[0]
    index = 0
    while index < tree.cut.size and tree.credit >= 0:
        expect_table(tier, tree.cut[min(index + 6, tree.cut.size - 1)])
        _expect_branches(tree, tier, tree.cut[min(index + 3, tree.cut.size - 1)])
        if tree.branches[tree.cut[index]].parent == LOST:
            _adopt_or_orphan(tree, tier, tree.cut[index])
        index += 1
    if tree.credit < 0:
        return
    for x in tree.orphans:
        _hang_on_highest(s, x)
    _flood(s, 0)
    _plant(s, _best_connected(s, 0, 0))
    for pair in tree.shortcuts:
        if tree.credit >= 0:
            _take_shortcut(s, pair.a, pair.b)


@kernel
def _forget_repairs(tree: Tree) -> None:
    tree.cut.size = tree.orphans.size = tree.shortcuts.size = 0
    empty(tree.frontier)
    while tree.widths.size and tree.widths[tree.widths.size - 1] == 0 and not tree.stale:
        tree.widths.size -= 1


@kernel
def _unhang_all(tree: Tree) -> None:
    tree.widths.size = tree.orphans.size = 0
    for x in range(1, tree.branches.size):
        wipe(tree.branches[x])
        push(tree.orphans, x)


@kernel
def _neck(s: State, root: int) -> int:
    """The deepest level on which one node has most of a sample of the root's tree beneath it."""
    branches, sample = s.tree.branches, s.found
    sample.size = 0
    for x in range(1, branches.size, 1 + branches.size // _SAMPLE):
        if branches[x].root == root:
            push(sample, x)
    for level in range(s.tree.widths.size - 1, 0, -1):
        for index in range(sample.size):
            while branches[sample[index]].level > level:
                sample[index] = branches[sample[index]].parent
        if count_of(sample, majority(sample)) > max(0.75 * sample.size, _SAMPLE / 2):
            return level
    return 0


@kernel
def rebuild_tree(s: State) -> None:
    """Search the whole graph afresh. The credit and the stale flag are left alone.

    If the largest hub lies behind a neck, each change to the neck would shift all levels. So one just
    past the neck is the root instead.
    """
    tree, credit = s.tree, s.tree.credit
    tree.credit = _UNLIMITED
    _unhang_all(tree)
    hub = _best_connected(s, 0, 0)
    _plant(s, hub)
    neck = _neck(s, hub) if tree.widths.size <= _DEEPEST else 0
    if neck:
        hub = _best_connected(s, neck, neck + 2)
        _unhang_all(tree)
        _plant(s, hub)
    _forget_repairs(tree)
    tree.credit = credit


@kernel
def update_tree(s: State, large: bool) -> None:
    """Repair the tree after a batch, or rebuild it, or leave it stale."""
    tree = s.tree
    rebuild_cost = 3 * s.edge_count + 4 * s.node_count + 1024
    earned = _CREDIT_PER_CHANGE * s.report.changes
    tree.credit += earned
    tree.peeked = False
    if not tree.stale:
        tree.credit = min(tree.credit, rebuild_cost)
        _repair(s)
        tree.stale = tree.credit < 0
        tree.grudge = max(tree.grudge - earned, 0)
        if tree.stale:
            tree.grudge = min(_GRUDGE * tree.grudge + 2 * rebuild_cost, _MOST_GRUDGE * rebuild_cost)
        _forget_repairs(tree)
    elif large or tree.credit >= tree.grudge:
        _forget_repairs(tree)
        rebuild_tree(s)
        tree.stale, tree.credit = False, rebuild_cost
