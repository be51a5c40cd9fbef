"""Node ids as opaque keys, and the index that each has while it is in use.

A key is an int64 or a run of bytes. Text arrives and leaves with a NUL after each id, and text that
spells an int64 in the one plain way is that integer. The maps are salted at random, so no set of ids
collides in them; nothing else depends on the salt.
"""

from ncgt_stream.core.containers.hash_map import assign, discard, lookup, prefetch_key
from ncgt_stream.core.containers.vectors import add_row, grow, new_row, prefetch, push
from ncgt_stream.core.graph.state import Graph
from ncgt_stream.core.runtime.kernels import Bytes, Ints, inline, kernel
from ncgt_stream.core.tuning import AHEAD
from ncgt_stream.core.workspace import Spelled, Token, Workspace
from ncgt_stream.limits import MAX_ID_BYTES

_GRAIN = 8
"""Text is stored in multiples of this many bytes, and freed space is reused by length."""
_MINUS, _ZERO = ord("-"), ord("0")


@inline
def _absorb(digest: int, byte: int) -> int:
    return (digest ^ byte) * 0x100000001B3


@inline
def _read_integer(token: Token, text: Bytes) -> None:
    """Turn the token into an integer if it spells one. The sum runs negative, to reach -2^63."""
    negative = text[token.start] == _MINUS
    first, end = token.start + negative, token.start + token.length
    if first == end or end - first > 19 or (text[first] == _ZERO and token.length > 1):
        return
    value = 0
    for at in range(first, end):
        digit = int(text[at]) - _ZERO
        if not 0 <= digit <= 9 or value < -922337203685477580:
            return
        value = 10 * value - digit
    if value <= 0 and (negative or value != -(2**63)):
        token.key, token.length = value if negative else -value, 0


@kernel
def parse(g: Graph, w: Workspace, text: Bytes) -> bool:
    """Fill `w.tokens`. False if an id is empty or too long."""
    w.tokens.size = start = 0
    digest = g.ids.hashes.salt
    for at in range(len(text)):
        if text[at]:
            digest = _absorb(digest, text[at])
            continue
        if not 0 < at - start <= MAX_ID_BYTES:
            return False
        token = add_row(w.tokens)
        token.key, token.start, token.length = digest, start, at - start
        _read_integer(token, text)
        start, digest = at + 1, g.ids.hashes.salt
    return True


@inline
def _spells(g: Graph, node: int, token: Token, text: Bytes) -> bool:
    row = g.nodes[node]
    differs = row.length != token.length
    for offset in range(0 if differs else token.length):
        differs |= g.ids.text[row.key + offset] != text[token.start + offset]
    return not differs


@inline
def find(g: Graph, token: Token, text: Bytes) -> int:
    if token.length == 0:
        return lookup(g.ids.integers, token.key)
    node = lookup(g.ids.hashes, token.key)
    while node and not _spells(g, node, token, text):
        node = g.nodes[node].same_hash
    return node


@inline
def list_leaver(g: Graph, node: int) -> None:
    """Have the end of the batch check whether the node is still needed."""
    if not g.nodes[node].listed:
        g.nodes[node].listed = True
        push(g.leavers, node)


@kernel
def _new_node(g: Graph, key: int, length: int) -> int:
    node = new_row(g.nodes, g.free_nodes)
    grow(g.adjacency.tables, node + 1)
    grow(g.tree.branches, node + 1)
    g.nodes[node].key, g.nodes[node].length = key, length
    if length == 0:
        assign(g.ids.integers, key, node)
    if g.rules.timed:
        grow(g.ties.node_times, node + 1)
        g.ties.node_times[node].added = g.ties.node_times[node].removed = -float("inf")
    list_leaver(g, node)
    return node


@kernel
def _new_text_node(g: Graph, token: Token, text: Bytes) -> int:
    ids, grains = g.ids, (token.length + _GRAIN - 1) // _GRAIN
    grow(ids.free_text, grains + 1)
    start = ids.free_text[grains] - 1
    if start < 0:
        start = ids.text.size
        grow(ids.text, start + grains * _GRAIN)
    else:
        ids.free_text[grains] = 0
        for offset in range(_GRAIN):
            ids.free_text[grains] |= ids.text[start + offset] << 8 * offset
    for offset in range(token.length):
        ids.text[start + offset] = text[token.start + offset]
    node = _new_node(g, start, token.length)
    g.nodes[node].same_hash = lookup(ids.hashes, token.key)
    assign(ids.hashes, token.key, node)
    return node


@kernel
def resolve_integers(g: Graph, w: Workspace, ids: Ints) -> None:
    """Append the ids' indices to `w.ends`, giving new ids one."""
    for row in range(len(ids)):
        if row + 2 * AHEAD < len(ids):
            prefetch_key(g.ids.integers, ids[row + 2 * AHEAD])
        push(w.ends, lookup(g.ids.integers, ids[row]) or _new_node(g, ids[row], 0))


@inline
def _prefetch_tokens(g: Graph, w: Workspace, row: int) -> None:
    """Prefetch in three stages: a token's entry in the map, its node, and the node's text."""
    ids = g.ids
    far, near = w.tokens[row + 3 * AHEAD], w.tokens[row + 2 * AHEAD]
    prefetch_key(ids.hashes if far.length else ids.integers, far.key)
    near.guess = lookup(ids.hashes, near.key) if near.length else 0
    prefetch(g.nodes, near.guess)
    known = g.nodes[w.tokens[row + AHEAD].guess]
    prefetch(ids.text, known.key)
    prefetch(ids.text, known.key + known.length)


@kernel
def resolve_tokens(g: Graph, w: Workspace, text: Bytes) -> None:
    """The same for parsed text."""
    tokens = w.tokens
    for row in range(tokens.size):
        if row + 3 * AHEAD < tokens.size:
            _prefetch_tokens(g, w, row)
        token = tokens[row]
        node = token.guess if token.guess and _spells(g, token.guess, token, text) else find(g, token, text)
        if node == 0:
            node = _new_text_node(g, token, text) if token.length else _new_node(g, token.key, 0)
        push(w.ends, node)
    tokens.size = 0


@kernel
def release(g: Graph, node: int) -> None:
    """Forget a node's id, and free its index."""
    ids, row = g.ids, g.nodes[node]
    push(g.free_nodes, node)
    if row.length == 0:
        discard(ids.integers, row.key)
        return
    digest = ids.hashes.salt
    for at in range(row.key, row.key + row.length):
        digest = _absorb(digest, ids.text[at])
    before = lookup(ids.hashes, digest)
    if before != node:
        while g.nodes[before].same_hash != node:
            before = g.nodes[before].same_hash
        g.nodes[before].same_hash = row.same_hash
    elif row.same_hash:
        assign(ids.hashes, digest, row.same_hash)
    else:
        discard(ids.hashes, digest)
    grains = (row.length + _GRAIN - 1) // _GRAIN
    for offset in range(_GRAIN):
        ids.text[row.key + offset] = ids.free_text[grains] >> 8 * offset & 0xFF
    ids.free_text[grains] = row.key + 1


@kernel
def spell(g: Graph, node: int, spelled: Spelled) -> None:
    """Append a node's id."""
    row, spelling = g.nodes[node], add_row(spelled.rows)
    spelling.key, spelling.textual = row.key, row.length > 0
    if row.length:
        for at in range(row.key, row.key + row.length):
            push(spelled.text, g.ids.text[at])
        push(spelled.text, 0)
