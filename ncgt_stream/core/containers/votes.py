"""The Boyer-Moore majority vote."""

from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.runtime.structs import Vec, i32


@kernel
def majority(votes: Vec[i32]) -> tuple[int, int]:
    """The value that makes up more than half of `votes`, if one does, or else any; and its count."""
    winner = lead = count = 0
    for vote in votes:
        winner = winner if lead else vote
        lead += 1 if vote == winner else -1
    for vote in votes:
        count += vote == winner
    return winner, count
