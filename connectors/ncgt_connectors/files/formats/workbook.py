"""Workbooks: .xlsx, .xls, .xlsb and .ods. A sheet is read as the text that it would be saved as."""

import csv
import io
import re
from typing import Any

from ncgt_connectors.files.formats.delimited import delimited_table
from ncgt_connectors.files.formats.header_row import MAX_TITLE_ROWS
from ncgt_connectors.files.formats.network import InvalidError, choose
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.headers import names_ends
from ncgt_connectors.files.tables.table import Table, quoted


def _cell(value: Any) -> Any:
    """A sheet keeps 15 digits. A longer number is spelt as the sheet shows it, and is refused as an id."""
    if type(value) is float and value.is_integer():
        return int(value) if abs(value) < 1e15 else f"{value:.15E}"
    return value


def _holds_edges(sheet: Any) -> bool:
    top = sheet.to_python(nrows=MAX_TITLE_ROWS)
    named = re.fullmatch(r"(?i)(?:edge|link|tie)s?(?:[ _]?list)?", sheet.name)
    return bool(named) or any(names_ends(list(map(str, row))) for row in top)


def workbook_table(file: File, options: ReadOptions, like: Table | None = None) -> Table:
    import python_calamine as calamine

    notes: list[str] = []
    try:
        book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    except calamine.CalamineError as error:
        raise InvalidError(error) from None
    filled = [sheet for sheet in sheets if sheet.height] or sheets[:1]
    likely = filled if len(filled) == 1 else list(filter(_holds_edges, filled))
    if options.sheet is None and len(likely) == 1:
        sheet = likely[0]
        if others := [quoted(other.name) for other in filled if other is not sheet]:
            notes.append(f"skipped the other sheets ({', '.join(others[:5])}); --sheet chooses one")
    else:
        sheet = sheets[choose(file.name, book.sheet_names, options.sheet, "sheet", notes)]
    text = io.StringIO()
    rows = (map(_cell, row) for row in sheet.to_python())
    csv.writer(text, lineterminator="\n").writerows(rows)
    above = "\n" * (sheet.start[0] if sheet.start else 1)  # So that lines are numbered as the rows are.
    table = delimited_table(iter([(1, above + text.getvalue())]), file.name, options, like, separator=",")
    table.kind, table.unit = f"the sheet {quoted(sheet.name)}", "row"
    table.notes += notes
    return table
