"""Columns of node ids, weights and operations, checked and in the types that the engine takes."""

from typing import NoReturn

import polars as pl

from ncgt_connectors.files.tables.table import CELL_ERROR, NOT_PLAIN, BadValueError, as_text, quoted, require
from ncgt_connectors.ops import WORDS
from ncgt_stream.batch import ADD
from ncgt_stream.ids import id_fault
from ncgt_stream.limits import MAX_ID_BYTES, MAX_WEIGHT, MIN_WEIGHT

_FLOAT_SPELLING = r"^-?[0-9]+(?:\.00?|\.0000+|(?:\.[0-9]+)?[eE][-+][0-9]+)$"
_ROUNDED = r"^[0-9](?:[.,][0-9]{1,10})?[eE]\+(?:1[1-9]|[2-9][0-9])$"
_FORMATTED = r"^[1-9][0-9]{0,2}(?:[,.\s'][0-9]{3})+$|^[\x{ff10}-\x{ff19}]+$"
_ADDRESSES = r"@[-a-zA-Z0-9]+\.[-.a-zA-Z0-9]+>? *[,;].*@[-a-zA-Z0-9]+\."
TOTAL = r"(?i)^(?:(?:grand )?totals?|sum):?$"
OPEN = r"(?i)^(?:|-|n/?a[nt]?|null|none|\\N|[-+]?inf(?:inity)?|present|current|ongoing|now|9999-12-31.*)$"
"""What stands for no value, or for an end of an interval that is open."""
_PADDED = r"^(?:0.|\+|-0)"
_SPACES = "[ \u00a0\u202f']"


def holds_numbers(ids: pl.Series) -> bool:
    """Whether nearly all the ids are whole numbers, perhaps spelt as 12.0 or 1e+05."""
    text = as_text(ids)
    numeric = text.str.contains(rf"^-?[0-9]*$|{_FLOAT_SPELLING}|{_FORMATTED}|{_ROUNDED}")
    return numeric.sum() > 0.8 * len(ids)


def canonical_integers(text: pl.Series) -> pl.Series:
    """The integer that each id is, or null. "7" is one, and "007" and "+7" are not."""
    numbers = text.cast(pl.Int64, strict=False)
    if numbers.null_count() == len(numbers):
        return numbers
    if not text.filter(text < "1").str.contains(_PADDED).any():
        return numbers
    return numbers.set(text.str.contains(_PADDED), None)


class _NotPlain:
    def __repr__(self) -> str:
        return NOT_PLAIN.strip("()")


def _refuse_id(index: int, role: str, node: object) -> NoReturn:
    raise BadValueError(index, f"bad {role}: {id_fault(node)}")


def read_ids(column: pl.Series, role: str, *, numbers: bool, trim: bool) -> pl.Series:
    """Int64 if all the ids are integers, else text. In a file of `numbers`, 12.0 is the node 12."""
    if column.dtype.is_float():
        exact = 2.0 ** (53 if column.dtype == pl.Float64 else 24)
        whole = (column % 1 == 0) & (column.abs() <= exact)
        for index in (~whole.fill_null(False)).arg_true().head(1):
            _refuse_id(index, role, "" if column[index] is None else column[index])
        return column.cast(pl.Int64)
    if column.dtype.is_integer() and not (integers := column.cast(pl.Int64, strict=False)).has_nulls():
        return integers
    if column.dtype == pl.String and not (integers := canonical_integers(column)).has_nulls():
        return integers
    text = column.fill_null("") if column.dtype == pl.String and not trim else as_text(column)
    suspect = ~text.str.len_bytes().is_between(1, MAX_ID_BYTES) | text.str.contains("\0", literal=True)
    for index in (suspect | (text == NOT_PLAIN)).arg_true().head(1):
        _refuse_id(index, role, _NotPlain() if text[index] == NOT_PLAIN else text[index])
    if trim:
        require(~text.str.contains(f"^{CELL_ERROR}$"), text, f"the {role} {{}} is a spreadsheet's error")
        cause = f"the {role} {{}} is a list of addresses. Give each a row of its own"
        require(~text.str.contains(_ADDRESSES), text, cause)
    if numbers:
        cause = f"the {role} {{}} is a number formatted for display. Export the ids as plain digits"
        require(~text.str.contains(_FORMATTED), text, cause)
        cause = f"the {role} {{}} is a long number that a spreadsheet has rounded. Export the ids as text"
        require(~text.str.contains(_ROUNDED), text, cause)
        values = text.cast(pl.Float64, strict=False)
        respelt = (text.str.contains(_FLOAT_SPELLING) & (values % 1 == 0)).fill_null(False)
        cause = (
            f"the {role} {{}} went through a floating-point number and lost digits. Export the ids as text"
        )
        require(~respelt | (values.abs() <= 2.0**53), text, cause)
        text = values.cast(pl.Int64, strict=False).cast(pl.String).zip_with(respelt, text)
    return text if (integers := canonical_integers(text)).has_nulls() else integers


def read_ops(column: pl.Series, *, optional: bool) -> pl.Series:
    words = as_text(column).str.to_lowercase()
    ops = words.replace_strict(WORDS | ({"": ADD} if optional else {}), default=None, return_dtype=pl.Int8)
    hint = "Spell it so, or skip the column with _ in --columns"
    require(ops.is_not_null(), column, f"the operation {{}} is neither add (+1) nor remove (-1). {hint}")
    return ops


def detect_decimal(sample: pl.Series, separator: str | None) -> str | None:
    """The decimal mark of a column of weights, or None if these values have no mark."""
    if sample.dtype != pl.String:
        return "."
    if separator != ";" and not sample.str.contains(",", literal=True).any():
        return "." if sample.str.contains(".", literal=True).any() else None
    text = as_text(sample).str.replace_all(_SPACES, "")
    unclear = text.str.contains(r"^[1-9]\d{0,2}[.,]\d{3}$")
    clear = text.filter(~unclear)
    if clear.str.contains(r"^[^,]*,\d+(?:[eE][-+]?\d+)?$|\.\d{3}\.").any():
        return ","
    if clear.str.contains(r"\.|,\d{3},").any():
        return "."
    if not unclear.any():
        return None
    index = int(unclear.arg_true()[0])
    raise BadValueError(
        index,
        f"the mark in the weight {quoted(text[index])} could set off decimals or thousands. "
        "Name the decimal mark with --decimal . or --decimal ,",
    )


def parse_numbers(column: pl.Series, decimal: str) -> pl.Series:
    """Float64, with null for what is not a number."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64)
    if column.dtype == pl.String and decimal == ".":
        numbers = column.cast(pl.Float64, strict=False)
        if numbers.null_count() == column.null_count():
            return numbers
    text = as_text(column)
    group = f"(?:{_SPACES}|{',' if decimal == '.' else '[.]'})"
    grouped = text.str.contains(rf"^[1-9]\d{{0,2}}(?:{group}\d{{3}})+(?:[{decimal}]\d+)?$")
    text = text.str.replace_all(group, "").zip_with(grouped, text)
    if decimal == ",":
        text = text.str.replace_many([".", ","], ["?", "."])
    return text.cast(pl.Float64, strict=False)


def read_weights(column: pl.Series, decimal: str, optional: pl.Series | bool, hint: str) -> pl.Series:
    """The weights. Where they are `optional`, an empty one is 1."""
    weights = parse_numbers(column, decimal)
    if weights.has_nulls():
        weights = weights.set((as_text(column) == "") & optional, 1.0)
    require(weights.is_not_null(), column, f"the weight {{}} is not a number. {hint}")
    require(
        weights != 0, column, f"the weight {{}} is not positive. If 0 is no tie, pass --drop-zeros. {hint}"
    )
    require(
        (weights > 0) & weights.is_finite(), column, f"the weight {{}} is not positive and finite. {hint}"
    )
    cause = f"the weight {{}} is outside {MIN_WEIGHT} to {MAX_WEIGHT}"
    require(weights.is_between(MIN_WEIGHT, MAX_WEIGHT), column, cause)
    return weights
