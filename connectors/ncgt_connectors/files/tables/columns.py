"""What the first values of a column could be."""

from functools import cached_property

import polars as pl

from ncgt_connectors.files.tables.table import Table, as_text
from ncgt_connectors.files.tables.times import compact_pattern, unix_unit
from ncgt_connectors.files.tables.values import OPEN, parse_numbers
from ncgt_connectors.times import pattern_of

SAMPLE_ROWS = 20_000


class Column:
    def __init__(self, table: Table, index: int) -> None:
        self.index = index
        self.name = table.header[index] if table.header else ""
        self._sample = table.first[str(index)].head(SAMPLE_ROWS)

    @cached_property
    def text(self) -> pl.Series:
        return as_text(self._sample)

    @cached_property
    def filled(self) -> pl.Series:
        return self.text.filter(~self.text.str.contains(OPEN))

    @cached_property
    def distinct(self) -> set[str]:
        return set(self.text.unique()) - {""}

    @cached_property
    def numbers(self) -> pl.Series:
        """The values if nearly all are numbers, else none. A stray one is refused later, by its line."""
        numbers = parse_numbers(self.filled, ".").fill_null(parse_numbers(self.filled, ",")).drop_nulls()
        return numbers if len(numbers) > 0.6 * len(self.filled) else numbers.clear()

    @cached_property
    def is_number(self) -> bool:
        return len(self.numbers) > 0

    @cached_property
    def is_date(self) -> bool:
        top = self.filled.head(5)
        return 2 * sum(pattern_of(value) is not None for value in top) > len(top) and not self.is_number

    @cached_property
    def is_clock(self) -> bool:
        return self.text.str.contains(r"^\d\d?:\d\d").all()

    @cached_property
    def unit(self) -> str | None:
        return unix_unit(self.numbers)

    @cached_property
    def is_time(self) -> bool:
        return self.is_date or self.unit is not None

    @cached_property
    def is_years(self) -> bool:
        """Or dates without punctuation."""
        return compact_pattern(self.filled.str.strip_suffix(".0")) is not None

    @cached_property
    def rises(self) -> bool:
        return len(self.numbers) > 1 and self.numbers.is_sorted() and self.numbers[0] < self.numbers[-1]

    @cached_property
    def counts_rows(self) -> bool:
        return self.rises and self.numbers[0] in (0, 1) and (self.numbers.diff() == 1).all()

    @cached_property
    def is_key(self) -> bool:
        return len(self.distinct) == len(self.text) > 2

    @cached_property
    def could_be_nodes(self) -> bool:
        """Fractions are measures, unless they are spelt as the ids of arXiv are."""
        measures = (self.numbers % 1 != 0).any() and not self.text.str.contains(r"^\d{4}\.\d{4}").all()
        return bool(self.distinct) and not (self.is_date or self.is_clock or self.counts_rows or measures)

    def overlap(self, other: "Column") -> float:
        shared = len(self.distinct & other.distinct)
        return shared / max(1, len(self.distinct) + len(other.distinct) - shared)
