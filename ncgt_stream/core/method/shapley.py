"""The Shapley values (Eq. 9) of the game between a unit x and N communities, in closed form.

A coalition that holds x is worth the best offer among its communities, and any other is worth 0. With
offers u_1 >= ... >= u_N >= u_(N+1) = 0:

    phi_i = sum over k >= i of (u_k - u_(k+1)) / (k (k + 1))        phi_x = u_1 - sum of phi_i

The game is a sum of simple ones, each worth one step u_k - u_(k+1) to x together with any of the first
k communities. One of those k is pivotal only if, among the k + 1, x comes first and it comes second.
"""

from ncgt_stream.core.containers.priority_queue import schedule, take
from ncgt_stream.core.runtime.kernels import kernel
from ncgt_stream.core.workspace import Workspace


@kernel
def assign_shapley_values(w: Workspace, first: int) -> None:
    """Compute the values of the players from `first` on, from their offers."""
    for index in range(first, w.players.size):
        schedule(w.ranking, w.players[index].offer, index)
    value = lower = 0.0
    for k in range(w.players.size - first, 0, -1):
        player = w.players[take(w.ranking)]
        value += (player.offer - lower) / (k * (k + 1))
        player.shapley, lower = value, player.offer
