"""Node ids as opaque keys, and the index that each has while it is in use.

A key is an int64 or a run of bytes. Text arrives and leaves with a NUL after each id, and text that
spells an int64 in the one plain way is that integer. The maps are salted at random, so no set of ids
collides in them; nothing else depends on the salt.
"""

from ncgt_stream.core.adjacency import new_unit
from ncgt_stream.core.changes import AHEAD
from ncgt_stream.core.compiler import Bytes, Ints, inline, kernel
from ncgt_stream.core.maps import assign, discard, expect, lookup
from ncgt_stream.core.state import Keys, State, Token
from ncgt_stream.core.vectors import add_row, grow, prefetch, push, wipe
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
def parse(keys: Keys, text: Bytes) -> bool:
    """Fill `keys.tokens`. False if an id is empty or too long."""
    keys.tokens.size = start = 0
    digest = keys.hashes.salt
    for at in range(len(text)):
        if text[at]:
            digest = _absorb(digest, text[at])
            continue
        if not 0 < at - start <= MAX_ID_BYTES:
            return False
        token = add_row(keys.tokens)
        token.key, token.start, token.length = digest, start, at - start
        _read_integer(token, text)
        start, digest = at + 1, keys.hashes.salt
    return True


@inline
def _spells(s: State, node: int, token: Token, text: Bytes) -> bool:
    row = s.nodes[node]
    differs = row.length != token.length
    for offset in range(0 if differs else token.length):
        differs |= s.keys.text[row.key + offset] != text[token.start + offset]
    return not differs


@inline
def find(s: State, token: Token, text: Bytes) -> int:
    if token.length == 0:
        return lookup(s.keys.integers, token.key)
    node = lookup(s.keys.hashes, token.key)
    while node and not _spells(s, node, token, text):
        node = s.nodes[node].twin
    return node


@inline
def list_leaver(s: State, node: int) -> None:
    """Have the end of the batch check whether the node is still needed."""
    if not s.nodes[node].listed:
        s.nodes[node].listed = True
        push(s.leavers, node)


@kernel
def _new_node(s: State, key: int, length: int) -> int:
    node = new_unit(s.tiers[0])
    grow(s.nodes, node + 1)
    grow(s.tree.branches, node + 1)
    wipe(s.nodes[node])
    s.nodes[node].key, s.nodes[node].length = key, length
    if length == 0:
        assign(s.keys.integers, key, node)
    if s.rules.timed:
        grow(s.ledger.node_times, node + 1)
        s.ledger.node_times[node].added = s.ledger.node_times[node].removed = -float("inf")
    list_leaver(s, node)
    return node


@kernel
def _new_text_node(s: State, token: Token, text: Bytes) -> int:
    keys, grains = s.keys, (token.length + _GRAIN - 1) // _GRAIN
    grow(keys.free_text, grains + 1)
    start = keys.free_text[grains] - 1
    if start < 0:
        start = keys.text.size
        grow(keys.text, start + grains * _GRAIN)
    else:
        keys.free_text[grains] = 0
        for offset in range(_GRAIN):
            keys.free_text[grains] |= keys.text[start + offset] << 8 * offset
    for offset in range(token.length):
        keys.text[start + offset] = text[token.start + offset]
    node = _new_node(s, start, token.length)
    s.nodes[node].twin = lookup(keys.hashes, token.key)
    assign(keys.hashes, token.key, node)
    return node


@kernel
def resolve_integers(s: State, ids: Ints) -> None:
    """Append the ids' indices to `s.ends`, giving new ids one."""
    for row in range(len(ids)):
        if row + 2 * AHEAD < len(ids):
            expect(s.keys.integers, ids[row + 2 * AHEAD])
        push(s.ends, lookup(s.keys.integers, ids[row]) or _new_node(s, ids[row], 0))


@inline
def _expect_tokens(s: State, row: int) -> None:
    """Prefetch in three stages: a token's entry in the map, its node, and the node's text."""
    keys = s.keys
    far, near = keys.tokens[row + 3 * AHEAD], keys.tokens[row + 2 * AHEAD]
    expect(keys.hashes if far.length else keys.integers, far.key)
    near.guess = lookup(keys.hashes, near.key) if near.length else 0
    prefetch(s.nodes, near.guess)
    known = s.nodes[keys.tokens[row + AHEAD].guess]
    prefetch(keys.text, known.key)
    prefetch(keys.text, known.key + known.length)


@kernel
def resolve_tokens(s: State, text: Bytes) -> None:
    """The same for parsed text."""
    tokens = s.keys.tokens
    for row in range(tokens.size):
        if row + 3 * AHEAD < tokens.size:
            _expect_tokens(s, row)
        token = tokens[row]
        node = token.guess if token.guess and _spells(s, token.guess, token, text) else find(s, token, text)
        if node == 0:
            node = _new_text_node(s, token, text) if token.length else _new_node(s, token.key, 0)
        push(s.ends, node)
    tokens.size = 0


@kernel
def release(s: State, node: int) -> None:
    """Forget a node's id, and free its index."""
    keys, row = s.keys, s.nodes[node]
    push(s.tiers[0].free_units, node)
    if row.length == 0:
        discard(keys.integers, row.key)
        return
    digest = keys.hashes.salt
    for at in range(row.key, row.key + row.length):
        digest = _absorb(digest, keys.text[at])
    before = lookup(keys.hashes, digest)
    if before != node:
        while s.nodes[before].twin != node:
            before = s.nodes[before].twin
        s.nodes[before].twin = row.twin
    elif row.twin:
        assign(keys.hashes, digest, row.twin)
    else:
        discard(keys.hashes, digest)
    grains = (row.length + _GRAIN - 1) // _GRAIN
    for offset in range(_GRAIN):
        keys.text[row.key + offset] = keys.free_text[grains] >> 8 * offset & 0xFF
    keys.free_text[grains] = row.key + 1


@kernel
def spell(s: State, node: int) -> None:
    """Append a node's id to `keys.spelled`, and its text, if any, to `keys.spelled_text`."""
    row, spelling = s.nodes[node], add_row(s.keys.spelled)
    spelling.key, spelling.textual = row.key, row.length > 0
    if row.length:
        for at in range(row.key, row.key + row.length):
            push(s.keys.spelled_text, s.keys.text[at])
        push(s.keys.spelled_text, 0)
