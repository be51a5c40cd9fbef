"""Builds dashboards/ncgt.json. After a change, run `python monitoring/grafana/dashboard.py`."""

import re
from pathlib import Path

from grafana_foundation_sdk.builders import common, dashboard, prometheus, stat, timeseries
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models.common import BigValueColorMode, DataSourceRef, LegendPlacement
from grafana_foundation_sdk.models.dashboard import DashboardCursorSync, VariableRefresh

PATH = Path(__file__).parent / "dashboards" / "ncgt.json"
SOURCE = DataSourceRef(type_val="prometheus", uid="${source}")


def query(expression: str, legend: str, name: str = "A") -> prometheus.Dataquery:
    """Every metric in the expression is narrowed to the chosen instance."""
    narrowed = re.sub(r"\b(ncgt|process)_\w+", r'\g<0>{instance="$instance"}', expression)
    return prometheus.Dataquery().expr(narrowed).legend_format(legend).ref_id(name).datasource(SOURCE)


def rate(counter: str) -> str:
    return f"rate({counter}[$__rate_interval])"


def quantiles(histogram: str) -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket")
    return {"median": f"histogram_quantile(0.5, {buckets})", "p99": f"histogram_quantile(0.99, {buckets})"}


def number(title: str, expression: str, unit: str = "short") -> stat.Panel:
    panel = stat.Panel().title(title).datasource(SOURCE).unit(unit).span(4).height(4)
    panel.reduce_options(common.ReduceDataOptions().calcs(["lastNotNull"])).color_mode(BigValueColorMode.NONE)
    return panel.with_target(query(expression, title))


def chart(title: str, unit: str, lines: dict[str, str], description: str) -> timeseries.Panel:
    panel = timeseries.Panel().title(title).description(description).datasource(SOURCE).unit(unit)
    panel.legend(common.VizLegendOptions().show_legend(True).placement(LegendPlacement.BOTTOM))
    for name, (legend, expression) in zip("ABCDEF", lines.items(), strict=False):
        panel.with_target(query(expression, legend, name))
    return panel.axis_soft_min(0).fill_opacity(8).span(8).height(8)


ROWS: dict[str, list[stat.Panel | timeseries.Panel]] = {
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
        chart("Communities by size", "short", {"{{size}}": "ncgt_communities_by_size"}, "Size in nodes."),
        chart("Largest communities", "short", {"{{rank}}": "ncgt_largest_community_nodes"}, "Size by rank."),
        chart(
            "Lifecycle events a minute",
            "short",
            {"{{kind}}": f"60 * {rate('ncgt_lifecycle_events_total')}"},
            "Births, deaths, merges, splits, growth and shrinkage.",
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
