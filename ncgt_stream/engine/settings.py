"""The settings of an engine, which are fixed for its life."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from ncgt_stream.errors import UserError


@dataclass(frozen=True, slots=True, kw_only=True)
class Settings:
    resolution: float
    alpha: float
    seed: int
    directed: bool
    accumulate: bool
    window: float | None
    horizon: float | None

    def __post_init__(self) -> None:
        if not (isinstance(self.resolution, Real) and 0 < self.resolution < math.inf):
            raise UserError(f"resolution must be a finite number above 0, not {self.resolution!r}")
        if not (isinstance(self.alpha, Real) and 0 <= self.alpha <= 1):
            raise UserError(f"alpha must be from 0 to 1, not {self.alpha!r}")
        if not (isinstance(self.seed, Integral) and -(2**63) <= self.seed < 2**63):
            raise UserError(f"seed must be a 64-bit integer, not {self.seed!r}")
        for name, kind in ("resolution", float), ("alpha", float), ("seed", int):
            object.__setattr__(self, name, kind(getattr(self, name)))
