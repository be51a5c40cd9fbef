"""The constants that trade work for quality, and the engine's random numbers."""

from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.maps import mix
from ncgt_stream.core.memory import Vec, i32
from ncgt_stream.core.state import State

TUNING = {
    "node_patience": 0.2,
    "block_patience": 0.2,
    "inertia": 0.0,
    "wear": 2.0,
    "sweep": 0.0,
    "large_batch": 0.2,
    "pass_gain": 0.002,
    "x1": 2.0,
    "x2": 2.0,
    "x3": 1.0,
    "x4": 0.0,
}


@inline
def uniform(s: State) -> float:
    """A random number in [0, 1)."""
    s.random += 0x3C6EF372FE94F82B
    return (mix(s.random) & (2**53 - 1)) / 2**53


@kernel
def shuffle(s: State, items: Vec[i32], start: int) -> None:
    for index in range(start + 1, items.size):
        other = start + int(uniform(s) * (index - start + 1))
        items[index], items[other] = items[other], items[index]
