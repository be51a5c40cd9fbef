"""The settings of an engine."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from ncgt_stream.core.graph.decay import EPOCH_HALF_LIVES
from ncgt_stream.core.state import Core
from ncgt_stream.errors import UserError

HALF_LIVES = 10
"""Without a window, a tie leaves so many half-lives after its last add."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    resolution: float
    stability: float
    alpha: float
    seed: int
    directed: bool
    accumulate: bool
    window: float | None
    horizon: float | None
    half_life: float | None

    def __post_init__(self) -> None:
        if not (isinstance(self.resolution, Real) and 0 < self.resolution < math.inf):
            raise UserError(f"resolution must be a finite number above 0, not {self.resolution!r}")
        if not (isinstance(self.stability, Real) and 0 <= self.stability < math.inf):
            raise UserError(f"stability must be a finite number, 0 or more, not {self.stability!r}")
        if not (isinstance(self.alpha, Real) and 0 <= self.alpha <= 1):
            raise UserError(f"alpha must be from 0 to 1, not {self.alpha!r}")
        if not (isinstance(self.seed, Integral) and -(2**63) <= self.seed < 2**63):
            raise UserError(f"seed must be a 64-bit integer, not {self.seed!r}")
        for name, kind in ("resolution", float), ("stability", float), ("alpha", float), ("seed", int):
            object.__setattr__(self, name, kind(getattr(self, name)))

    @property
    def timed(self) -> bool:
        """Whether events go by their time."""
        return (self.window, self.horizon, self.half_life) != (None, None, None)

    def put_into(self, core: Core) -> None:
        rules, half_life = core.graph.rules, self.half_life or math.inf
        rules.directed, rules.accumulate, rules.timed = self.directed, self.accumulate, self.timed
        rules.keeps_ties = self.directed or self.accumulate or self.timed
        rules.keeps_adds = self.accumulate and self.window is not None
        rules.lifetime = min(self.window or HALF_LIVES * half_life, EPOCH_HALF_LIVES * half_life)
        rules.horizon, rules.half_life = self.horizon or self.window or rules.lifetime, half_life
        for method in core.partition.method, core.challenger.partition.method:
            method.resolution, method.alpha, method.stability = self.resolution, self.alpha, self.stability
