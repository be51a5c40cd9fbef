"""The Shapley values (Eq. 9) of the game between a unit x and N communities, in closed form.

A coalition that holds x is worth the best offer among its communities, and any other is worth 0. With
offers u_1 >= ... >= u_N >= u_(N+1) = 0:

    phi_i = sum over k >= i of (u_k - u_(k+1)) / (k (k + 1))        phi_x = u_1 - sum of phi_i

The game is a sum of simple ones, each worth one step u_k - u_(k+1) to x together with any of the first
k communities. One of those k is pivotal only if, among the k + 1, x comes first and it comes second.
"""

from ncgt_stream.core.agenda import schedule, take
from ncgt_stream.core.compiler import kernel
from ncgt_stream.core.state import State


@kernel
def assign_shapley_values(s: State, first: int) -> None:
    """Compute the values of the players from `first` on, from their offers."""
    for index in range(first, s.players.size):
        schedule(s.ranking, s.players[index].offer, index)
    value = lower = 0.0
    for k in range(s.players.size - first, 0, -1):
        player = s.players[take(s.ranking)]
        value += (player.offer - lower) / (k * (k + 1))
        player.shapley, lower = value, player.offer
