"""Text files in pieces of whole lines, with every kind of line end turned into a newline."""

import codecs
import io
from collections.abc import Iterator
from typing import IO

from ncgt_stream.errors import UserError

PIECE_CHARACTERS = 1 << 23
MAX_LINE_CHARACTERS = 1 << 20


def pieces(stream: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, str]]:
    """Yield the number of a line and the text from there on, which ends with a newline. Closes `stream`."""
    line = 1
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with io.TextIOWrapper(stream, codec) as reader:
        try:
            while piece := reader.read(PIECE_CHARACTERS):
                piece += reader.readline(MAX_LINE_CHARACTERS + 1)
                _check_lengths(piece, name, line)
                if "\0" in piece:
                    line += piece.count("\n", 0, piece.index("\0"))
                    raise UserError(
                        f"{name}, line {line}: a NUL character. If this is text, name its --encoding"
                    )
                yield line, piece if piece.endswith("\n") else piece + "\n"
                line += piece.count("\n")
        except UnicodeError as error:
            raise not_text(name, encoding, error) from None


def not_text(name: str, encoding: str, error: UnicodeError) -> UserError:
    return UserError(
        f"{name} is not {encoding} text ({error}). Save it as UTF-8, or name its encoding: "
        "--encoding cp1252 for most Windows exports, utf-16 for 'Unicode text'"
    )


def _check_lengths(piece: str, name: str, line: int) -> None:
    start = 0
    while len(piece) - start > MAX_LINE_CHARACTERS:
        end = piece.rfind("\n", start, start + MAX_LINE_CHARACTERS + 1)
        if end < 0:
            line += piece.count("\n", 0, start)
            raise UserError(f"{name}, line {line}: longer than {MAX_LINE_CHARACTERS:,} characters")
        start = end + 1
