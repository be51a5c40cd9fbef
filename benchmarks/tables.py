"""Results as Markdown, CSV and PNG, written row by row so that a run cut short keeps what it measured."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import Any, Self

Row = dict[str, Any]


@dataclass(frozen=True)
class Plot:
    """Column `y` against column `x`: lines if `x` holds numbers, else bars."""

    x: str
    y: str
    series: str | None = None
    """A column with one line or colour per value."""
    panel: str | None = None
    """A column with one panel per value."""
    log: str = ""
    """The logarithmic axes: "x", "y" or "xy"."""


class Table:
    """Use it in a `with` block, at whose end it is printed and its plots are drawn."""

    def __init__(self, stem: Path, title: str, plots: Sequence[Plot] = (), quiet: bool = False) -> None:
        self.rows: list[Row] = []
        self._stem, self._title, self._plots, self._quiet = stem, title, plots, quiet
        stem.parent.mkdir(parents=True, exist_ok=True)

    def add(self, **row: Any) -> None:
        """Add a row. A key is a column, shown with spaces for underscores and µs for `us`."""
        self.rows.append(row)
        if not self._quiet:
            print(
                self._stem.name, *(f"{key}={cell(value)}" for key, value in row.items()), sep="  ", flush=True
            )
        with self._stem.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self._columns())
            writer.writeheader()
            writer.writerows(self.rows)
        self._stem.with_suffix(".md").write_text(self.markdown(), encoding="utf-8")

    def markdown(self) -> str:
        columns = self._columns()
        lines = [list(map(heading, columns)), ["---"] * len(columns)]
        lines += [[cell(row.get(column)) for column in columns] for row in self.rows]
        return f"### {self._title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self.rows and not self._quiet:
            print("\n" + self.markdown(), flush=True)
        for plot in self._plots:
            if rows := [row for row in self.rows if isinstance(row.get(plot.y), Real)]:
                draw(plot, rows, self._title, self._stem.with_name(f"{self._stem.name}-{plot.y}.png"))

    def _columns(self) -> list[str]:
        return list(dict.fromkeys(key for row in self.rows for key in row))


def heading(column: str) -> str:
    return " ".join("µs" if word == "us" else word for word in column.split("_"))


def cell(value: Any) -> str:
    """A value as it stands in a table: numbers to four significant digits, or whole."""
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "NO"
    if isinstance(value, Integral):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return str(value).replace("|", r"\|")


def group(rows: Sequence[Row], column: str | None) -> dict[Any, list[Row]]:
    groups: dict[Any, list[Row]] = {}
    for row in rows:
        groups.setdefault(row[column] if column else None, []).append(row)
    return groups


def draw(plot: Plot, rows: Sequence[Row], title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    panels = group(rows, plot.panel)
    colours = {name: f"C{index}" for index, name in enumerate(group(rows, plot.series))}
    across = min(3, len(panels))
    down = math.ceil(len(panels) / across)
    figure = Figure(figsize=(4 + 4 * across, 1 + 3.5 * down), layout="constrained")
    figure.suptitle(title, wrap=True)
    legend: dict[Any, Any] = {}
    for index, (name, part) in enumerate(panels.items()):
        axes = figure.add_subplot(down, across, index + 1)
        axes.set(title=cell(name), xlabel=heading(plot.x), ylabel=heading(plot.y))
        axes.set(**{f"{axis}scale": "log" for axis in plot.log})
        axes.grid(alpha=0.3)
        legend |= _draw_panel(axes, plot, part, colours)
    if plot.series:
        figure.legend(
            legend.values(), map(cell, legend), loc="outside lower center", ncols=min(4, len(legend))
        )
    figure.savefig(path, dpi=110)


def _draw_panel(axes: Any, plot: Plot, rows: Sequence[Row], colours: dict[Any, str]) -> dict[Any, Any]:
    categories = list(group(rows, plot.x))
    numeric = all(isinstance(category, Real) for category in categories)
    series = group(rows, plot.series)
    width = 0.8 / len(series)
    drawn = {}
    for index, (name, part) in enumerate(series.items()):
        xs, ys = [row[plot.x] for row in part], [row[plot.y] for row in part]
        if numeric:
            (drawn[name],) = axes.plot(xs, ys, marker="o" if len(xs) < 30 else None, color=colours[name])
        else:
            places = [categories.index(x) - 0.4 + width * (index + 0.5) for x in xs]
            drawn[name] = axes.bar(places, ys, width, color=colours[name])
    if not numeric:
        axes.set_xticks(range(len(categories)), map(cell, categories), rotation=25, ha="right")
    return drawn
