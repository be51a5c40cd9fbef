"""A partition's random numbers. Their state is stored with it, so a seed fixes every result."""

from ncgt_stream.core.containers.hash_map import mix
from ncgt_stream.core.method.state import Partition
from ncgt_stream.core.runtime.kernels import inline, kernel
from ncgt_stream.core.runtime.structs import Vec, i32


@inline
def uniform(p: Partition) -> float:
    """A random number in [0, 1)."""
    p.random += 0x3C6EF372FE94F82B
    return (mix(p.random) & (2**53 - 1)) / 2**53


@kernel
def shuffle(p: Partition, items: Vec[i32], start: int, run: int) -> None:
    """Shuffle the items from `start` on, in runs that stay together. Long runs are kind to the cache."""
    for index in range(1, (items.size - start) // run):
        here, there = start + run * index, start + run * int(uniform(p) * (index + 1))
        for offset in range(run):
            items[here + offset], items[there + offset] = items[there + offset], items[here + offset]
