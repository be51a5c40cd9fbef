"""Builds dashboards/ncgt.json. After a change, run `python monitoring/grafana/dashboard.py`."""

import re
from collections.abc import Iterable
from pathlib import Path
from string import ascii_uppercase

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueColorMode, DataSourceRef, LegendPlacement
from grafana_foundation_sdk.models.dashboard import (
    DashboardCursorSync,
    DashboardRangeMapOptions,
    RangeMap,
    Threshold,
    ThresholdsMode,
    ValueMap,
    ValueMappingResult,
    VariableRefresh,
)

from ncgt_stream.metrics import RANKS, SIZE_CLASSES

PATH = Path(__file__).parent / "dashboards" / "ncgt.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")


def _narrowed(metric: re.Match[str]) -> str:
    labels = filter(None, ['instance="$instance"', metric[2]])
    return f"{metric[1]}{{{', '.join(labels)}}}"


def query(expression: str, legend: str, name: str = "A") -> prometheus.Dataquery:
    """Every metric in the expression is narrowed to the chosen instance."""
    narrowed = re.sub(r"\b((?:ncgt|process)_\w+|up\b)(?:\{(.*?)\})?", _narrowed, expression)
    return prometheus.Dataquery().expr(narrowed).legend_format(legend).ref_id(name).datasource(SOURCE)


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def by(metric: str, label: str, values: Iterable[object]) -> dict[str, str]:
    """A line for each value, in this order. Grafana would sort them as text."""
    return {str(value): f'{metric}{{{label}="{value}"}}' for value in values}


def quantiles(histogram: str) -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket")
    return {"median": f"histogram_quantile(0.5, {buckets})", "p99": f"histogram_quantile(0.99, {buckets})"}


def number(title: str, expression: str, unit: str = "short") -> stat.Panel:
    """The value at this instant, so that a dead service shows none."""
    panel = stat.Panel().title(title).datasource(SOURCE).unit(unit).span(4).height(4).no_value("no data")
    panel.reduce_options(common.ReduceDataOptions().calcs(["last"])).color_mode(BigValueColorMode.NONE)
    return panel.with_target(query(expression, title).instant())


def light(title: str, expression: str, good: str, bad: str, description: str) -> stat.Panel:
    """Green while the expression is 0. Above that, and without a value, red."""
    panel = number(title, expression).description(description).color_mode(BigValueColorMode.BACKGROUND)
    steps = [Threshold(color="red"), Threshold(value=0, color="green"), Threshold(value=1e-9, color="red")]
    words = (
        {"0": ValueMappingResult(text=good)},
        DashboardRangeMapOptions(1e-9, None, ValueMappingResult(text=bad)),
    )
    panel.thresholds(dashboard.ThresholdsConfig().mode(ThresholdsMode.ABSOLUTE).steps(steps))
    return panel.mappings([ValueMap(options=words[0]), RangeMap(options=words[1])])


def problems(*kinds: str) -> str:
    return f'max(ncgt_problem{{kind=~"{"|".join(kinds)}"}})'


def chart(title: str, unit: str, lines: dict[str, str], description: str) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).description(description).datasource(SOURCE).unit(unit)
    panel.legend(common.VizLegendOptions().show_legend(True).placement(LegendPlacement.BOTTOM))
    for name, (legend, expression) in zip(ascii_uppercase, lines.items(), strict=False):
        panel.with_target(query(expression, legend, name))
    return panel.axis_soft_min(0).fill_opacity(8).span(8).height(8)


MANY_BAD = "sum(rate(ncgt_bad_messages_total[10m])) > bool 0.01 * sum(rate(ncgt_events_total[10m]))"
ROWS: dict[str, list[stat.Panel | timeseries.Panel]] = {
    "Health": [
        light(
            "Service",
            f"max(1 - up) + ({problems('starting', 'adoption')} or vector(0))",
            "up",
            "down",
            "Down or starting.",
        ),
        light(
            "Source", problems("source", "merge"), "read", "failing", "Away, or a partition is left behind."
        ),
        light(
            "Messages",
            f"{problems('messages', 'dead_letters')} + ({MANY_BAD})",
            "readable",
            "bad",
            "Many are set aside, or there is no room for them.",
        ),
        light(
            "Removals",
            "sum(increase(ncgt_overruled_removals_total[15m])) and max(up) == 1",
            "applied",
            "overruled",
            "A removal was dated before what it would remove.",
        ),
        light(
            "Saving",
            problems("checkpoint", "journal", "backup"),
            "no failure",
            "failing",
            "Checkpoints, journal, backup.",
        ),
        light("Publishing", problems("publish"), "no failure", "failing", "Writing to the topics."),
    ],
    "Now": [
        number("Modularity", "ncgt_modularity", "none").decimals(3),
        number("Communities", "ncgt_communities"),
        number("Nodes", "ncgt_nodes"),
        number("Edges", "ncgt_edges"),
        number("Events a second", f"sum({rate('ncgt_events_total')})"),
        number("Messages waiting", "ncgt_consumer_lag_messages"),
    ],
    "Communities": [
        chart("Modularity", "none", {"modularity": "ncgt_modularity"}, "Near 0, there is no structure."),
        chart(
            "Communities by size", "short", by("ncgt_communities_by_size", "size", SIZE_CLASSES), "In nodes."
        ),
        chart(
            "Largest communities",
            "short",
            by("ncgt_largest_community_nodes", "rank", range(1, RANKS + 1)),
            "Size by rank.",
        ),
        chart(
            "Lifecycle events a minute",
            "short",
            {"{{kind}}": f"60 * {rate('ncgt_lifecycle_events_total')}"},
            "Births, deaths, merges, splits and the other kinds.",
        ),
        chart("Moves", "cps", {"moves": rate("ncgt_moves_total")}, "Arrivals and departures included."),
        chart("Graph", "short", {"nodes": "ncgt_nodes", "edges": "ncgt_edges"}, "Edges are distinct pairs."),
    ],
    "Engine": [
        chart(
            "Events by outcome",
            "cps",
            {"{{outcome}}": rate("ncgt_events_total"), "expired": rate("ncgt_expired_events_total")},
            "Ignored: a remove of what was not there. Superseded: a late event that was already overruled.",
        ),
        chart("Batch latency", "s", quantiles("ncgt_batch_duration_seconds"), "Time inside the engine."),
        chart("Batch size", "short", quantiles("ncgt_batch_events"), "It grows while a backlog drains."),
        chart("Affected region", "short", quantiles("ncgt_affected_nodes"), "Nodes divided again per batch."),
        chart(
            "Work",
            "cps",
            {"games": rate("ncgt_games_total"), "level changes": rate("ncgt_level_changes_total")},
            "Games played on all tiers, and repairs of the community tree.",
        ),
        chart(
            "Background work",
            "cps",
            {
                name: rate(f"ncgt_{name}_total")
                for name in ("scanned_links", "renewal_work", "challenger_work")
            },
            "Links read in all, and the work of dividing again and of growing a challenger.",
        ),
        chart(
            "Upkeep an hour",
            "short",
            {
                name: f"3600 * {rate(f'ncgt_{name}_total')}"
                for name in ("challenges", "takeovers", "rebuilds")
            },
            "Tests against a partition grown afresh, those that it won, and batches that rebuilt everything.",
        ),
        chart("Tree depth", "short", {"depth": "ncgt_tree_depth"}, "The deepest level."),
    ],
    "Service": [
        chart(
            "Consumer lag",
            "short",
            {"messages": "ncgt_consumer_lag_messages"},
            "Known for Kafka; a WebSocket or a file does not tell.",
        ),
        chart(
            "Event-time lag",
            "s",
            {"lag": "ncgt_event_time_lag_seconds"},
            "Wall time less the engine's clock. It also grows while the source is silent.",
        ),
        chart(
            "Faults",
            "cps",
            {
                "set aside: {{reason}}": rate("ncgt_bad_messages_total"),
                "late events": rate("ncgt_late_events_total"),
                "overruled removals": rate("ncgt_overruled_removals_total"),
                "events from the future": rate("ncgt_retimed_events_total"),
                "failed checkpoints": rate("ncgt_checkpoint_failures_total"),
            },
            "Messages that were set aside are in the dead letters.",
        ),
        chart(
            "Checkpoints",
            "s",
            {"age": "ncgt_checkpoint_age_seconds", "time to write": "ncgt_checkpoint_duration_seconds"},
            "Empty without a state folder.",
        ),
        chart(
            "Memory",
            "bytes",
            {"resident": "process_resident_memory_bytes", "last checkpoint": "ncgt_checkpoint_size_bytes"},
            "Of the whole process.",
        ),
        chart("CPU", "percentunit", {"CPU": rate("process_cpu_seconds_total")}, "100% is one core."),
    ],
}


def build() -> str:
    board = dashboard.Dashboard("ncgt-stream").uid("ncgt-stream").refresh("5s").time("now-15m", "now")
    board.tooltip(DashboardCursorSync.CROSSHAIR)
    board.with_variable(dashboard.DatasourceVariable("source").label("Source").type("prometheus"))
    instance = dashboard.QueryVariable("instance").label("Instance").datasource(SOURCE)
    instance.query("label_values(ncgt_modularity, instance)").refresh(VariableRefresh.ON_TIME_RANGE_CHANGED)
    board.with_variable(instance)
    for row, (title, panels) in enumerate(ROWS.items(), 1):
        board.with_row(dashboard.Row(title).id(100 * row))
        for index, panel in enumerate(panels, 1):
            board.with_panel(panel.id(100 * row + index))
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


if __name__ == "__main__":
    PATH.write_text(build(), encoding="utf-8")
