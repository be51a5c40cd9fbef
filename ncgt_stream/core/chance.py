"""The engine's random numbers. Their state is stored with it, so a seed fixes every result."""

from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.maps import mix
from ncgt_stream.core.memory import Vec, i32
from ncgt_stream.core.state import State


@inline
def uniform(s: State) -> float:
    """A random number in [0, 1)."""
    s.random += 0x3C6EF372FE94F82B
    return (mix(s.random) & (2**53 - 1)) / 2**53


@kernel
def shuffle(s: State, items: Vec[i32], start: int, run: int) -> None:
    """Shuffle the items from `start` on, in runs that stay together. Long runs are kind to the cache."""
    for index in range(1, (items.size - start) // run):
        here, there = start + run * index, start + run * int(uniform(s) * (index + 1))
        for offset in range(run):
            items[here + offset], items[there + offset] = items[there + offset], items[here + offset]
