"""What a user can tell the file readers. Each field is also an option of the commands that read files."""

import re
from dataclasses import dataclass, field
from typing import Any
from zoneinfo import ZoneInfo

from ncgt_stream.errors import UserError

INPUT_FORMATS = (
    *("table", "matrix", "adjacency", "json", "mtx"),
    *("graphml", "gexf", "gml", "pajek", "sif", "dl", "gdf", "vna", "tgf", "lgl", "metis"),
)


def _option(default: Any, text: str, metavar: str | None = None) -> Any:
    return field(default=default, metadata={"help": text, "metavar": metavar})


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: str | None = _option(
        None,
        "The file's columns in order: source, target, weight, time, op, step, start, end, timeset, or _ to "
        "skip one. "
        "Or by their headers: source=Caller,target=Callee.",
        "LIST",
    )
    input_format: str | None = _option(
        None, f"One of {', '.join(INPUT_FORMATS)}. [default: detected]", "NAME"
    )
    sheet: str | None = _option(
        None, "The sheet of a workbook, by name or number. [default: the one with edges]", "NAME"
    )
    network: str | None = _option(
        None, "Which of several networks in a file, by name or number; 'all' merges those of GraphML.", "NAME"
    )
    header: bool | None = _option(None, "Whether the first row names the columns. [default: detected]")
    comments: bool | None = _option(
        None, "Whether a row that starts with # or % is a comment. [default: detected]"
    )
    separator: str | None = _option(
        None, "One character, 'tab', or 'space' for runs of spaces. [default: detected]", "CHAR"
    )
    encoding: str = _option("utf-8", "The text encoding, such as utf-16 or cp1252.", "NAME")
    decimal: str | None = _option(
        None, "The decimal mark of weights: '.' or ','. [default: detected]", "CHAR"
    )
    time_format: str | None = _option(
        None,
        "s, ms, us, ns, year, excel, day-first, month-first, or a pattern such as '%d.%m.%y'. "
        "[default: detected]",
        "FORMAT",
    )
    time_zone: str = _option("UTC", "The zone of times that name none, such as Europe/Paris.", "ZONE")
    bipartite: bool | None = _option(
        None,
        "Whether sources and targets are two kinds of thing, such as users and movies. Their ids then begin "
        "with L and R. [default: as the header tells]",
    )
    drop_self_loops: bool = _option(False, "Leave out rows that tie a node to itself.")
    drop_zeros: bool = _option(False, "Leave out rows whose weight is 0, which are otherwise refused.")

    def __post_init__(self) -> None:
        if not isinstance(self.columns, str | None):
            raise UserError(f"columns takes text such as 'source,target,weight', not {self.columns!r}")
        if self.input_format not in (None, *INPUT_FORMATS):
            raise UserError(
                f"--input-format takes one of {', '.join(INPUT_FORMATS)}, not {self.input_format!r}"
            )
        if self.decimal not in (None, ".", ","):
            raise UserError(f"--decimal takes '.' or ',', not {self.decimal!r}")
        if self.separator not in (None, "tab", "\\t", "space") and not re.fullmatch(
            r"[\t !#-~]", self.separator or ""
        ):
            raise UserError(
                f"--separator takes one ASCII character, 'tab' or 'space', not {self.separator!r}"
            )
        try:
            "".encode(self.encoding)
        except LookupError:
            raise UserError(f"--encoding: {self.encoding!r} is not a known text encoding") from None
        if self.time_zone != "UTC":
            try:
                ZoneInfo(self.time_zone)
            except (KeyError, ValueError, OSError):
                raise UserError(
                    f"--time-zone: {self.time_zone!r} is not a zone such as Europe/Paris"
                ) from None
