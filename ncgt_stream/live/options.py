"""The service's options, and the settings that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from ncgt_stream.durations import DAY, format_duration
from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream.live.protocols import Format

DEFAULT_LISTEN: Final = "127.0.0.1:9108"
DEFAULT_STATE: Final = Path("ncgt-state")
DEFAULT_HORIZON: Final = DAY
ADJUSTABLE: Final = ("resolution", "stability")
"""These shape the communities and not the graph, so a restart may change them."""


@dataclass(frozen=True, kw_only=True)
class GraphOptions:
    """As for `Engine`. `directed` is required unless the format settles it."""

    directed: bool | None = None
    accumulate: bool = False
    window: float | None = None
    horizon: float | None = None
    """By default as for `Engine`, or else a day. With 0 and no expiry, events apply as they come."""
    half_life: float | None = None
    resolution: float = 1.0
    stability: float = 1.0
    alpha: float = 0.5
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class ServiceOptions:
    """The options of `ncgt run`. Lengths of time are in seconds."""

    url: str
    graph: GraphOptions = field(default_factory=GraphOptions)
    format: str = "json"
    format_options: Mapping[str, str] = field(default_factory=dict)
    source_options: Mapping[str, str] = field(default_factory=dict)
    outlet_options: Mapping[str, str] = field(default_factory=dict)
    lateness: float = 0.0
    max_skew: float | None = None
    state: Path | None = DEFAULT_STATE
    checkpoint_every: float = 60.0
    backup: str | None = None
    backup_options: Mapping[str, str] = field(default_factory=dict)
    initial: Mapping[Any, Any] | None = None
    """The partition that a first start goes on from, as for `Engine.adopt`."""
    accept_missing_history: bool = False
    accept_lost_messages: bool = False
    publish: str | None = None
    dead_letters: str | None = None
    listen: str = DEFAULT_LISTEN
    token_file: Path | None = None
    drain: bool = False

    def engine_settings(self, format: "Format") -> dict[str, Any]:
        graph = self.graph
        if graph.directed is None and format.directed is None:
            raise UserError(
                "say --directed (a to b and b to a are separate ties, as with follows) or --undirected (they "
                "are one, as with friendships). A feed does not show which, and a wrong guess loses ties"
            )
        if None not in (graph.directed, format.directed) and graph.directed != format.directed:
            raise UserError(f"the {self.format} format is {'' if format.directed else 'un'}directed")
        if graph.accumulate and format.accumulate is False:
            raise UserError(f"the {self.format} format sets each tie's weight itself: leave out --accumulate")
        horizon = graph.horizon
        if horizon is None and not (graph.window or graph.half_life or format.ordered):
            horizon = DEFAULT_HORIZON
        return vars(graph) | {
            "directed": bool(graph.directed or format.directed),
            "accumulate": bool(graph.accumulate or format.accumulate),
            "horizon": horizon or None,
        }

    def title(self) -> str:
        """The URL without its query and user part, which may hold a secret."""
        return self.url.partition("?")[0].rpartition("@")[2]

    def skew_limit(self) -> float:
        """How far clocks may differ. An event this far ahead expires as much of the window too soon."""
        if self.max_skew is not None:
            return self.max_skew
        return 300.0 if self.graph.window is None else min(300.0, max(2.0, self.graph.window / 10))


def require_same(saved: Mapping[str, Any], now: Mapping[str, Any], folder: Path) -> None:
    """A graph built under one set of settings is wrong under another."""
    changes = [
        f"{name} {_spell(name, saved[name])}, not {_spell(name, value)}"
        for name, value in now.items()
        if name not in ADJUSTABLE and saved[name] != value
    ]
    if changes:
        raise UserError(
            f"the state in {folder} was built with other settings: {'; '.join(changes)}. Use the same "
            "settings, or another --state folder to build the graph anew"
        )


def _spell(name: str, value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None or value == {}:
        return "none"
    if isinstance(value, dict):
        return " ".join(f"{key}={item}" for key, item in value.items())
    return format_duration(value) if name in ("window", "horizon", "half_life") else str(value)
