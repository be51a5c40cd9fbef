"""Gephi's `timeset` column: an edge's intervals, `<[1, 2]; [4, 5]>`, or its timestamps, `<[1, 2, 3]>`."""

import polars as pl


def explode(timesets: pl.Series) -> tuple[pl.Series, pl.Series, pl.Series]:
    """For each interval, the row that it is from, its start and its end. A timestamp is both.

    Two timestamps are spelt like one interval, so only a bracket that holds one or three tells them apart.
    An empty cell is always there, and `<>` is never.
    """
    text = timesets.replace({"": "[,]"})
    text = text.zip_with(text.str.contains(r"^[<\[(]"), "[" + text + "," + text + "]")
    brackets = pl.DataFrame(
        {"row": pl.int_range(len(text), eager=True), "values": text.str.extract_all(r"[\[(][^\[\]()]*")}
    )
    brackets = brackets.explode("values", empty_as_null=False).with_columns(
        pl.col("values").str.slice(1).str.split(",").list.eval(pl.element().str.strip_chars(" \"'"))
    )
    values = brackets["values"].list
    if (values.len() == 2).all():
        return brackets["row"], values.first(), values.last()
    moments = brackets.explode("values", empty_as_null=False)
    return moments["row"], moments["values"], moments["values"]
