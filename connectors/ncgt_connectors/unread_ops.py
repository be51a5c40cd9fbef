"""Finds the JSON events that have no op, and would pass for adds although they say otherwise."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any, Final

import polars as pl

from ncgt_connectors.ops import OP_NAMES, REMOVAL, WORDS
from ncgt_stream.batch import ADD

_STEMS: Final = ("remov", "delet", "unf", "unlike", "unsub")
"""Each match of `REMOVAL` begins with one of these."""
_ONE_WORD: Final = re.compile(r"[\w.:#/+-]{1,60}")


class UnreadOps:
    """`fields` are the format's, by their names in the feed, and `words` its operations."""

    def __init__(self, fields: Mapping[str, str], words: Mapping[str, int], *, is_op_named: bool) -> None:
        self._op, self._read = fields["op"], set(fields.values())
        self._words = WORDS | {word.lower(): code for word, code in words.items()}
        self._is_op_named = is_op_named
        removals = (f'"{word}"' for word, code in self._words.items() if code < 0)
        self._clues = [*_STEMS, *removals, f'"{self._op}"', ":-1", ": -1"]

    def find(self, payloads: list[bytes | None], indices: list[int]) -> Iterator[tuple[int, str]]:
        """The index of each such message, and the cause. Only those that hold a clue are parsed again."""
        texts = pl.Series([payloads[index] for index in indices], dtype=pl.Binary).cast(
            pl.String, strict=False
        )
        suspects = texts.str.contains_any(self._clues, ascii_case_insensitive=True).fill_null(True)
        for index in (indices[row] for row in suspects.arg_true()):
            text = (payloads[index] or b"").decode("utf-8-sig", "replace")
            content = json.loads(text, parse_int=str, strict=False)
            for event in content if isinstance(content, list) else [content]:
                if event.get(self._op) is None and (doubt := self._doubt(event, self._read)):
                    name, value = doubt
                    hint = f"give --format-option op={name:.40} and the words for add and remove"
                    yield index, f"it has no {self._op}, and {name:.40} is {value!r:.40}; {hint}"

    def _doubt(self, fields: dict[str, Any], read: Collection[str] = ()) -> tuple[str, Any] | None:
        for name, value in fields.items():
            if name in read or value in (None, False, "", "0", "false") or isinstance(value, list):
                continue
            if isinstance(value, dict):
                if doubt := self._doubt(value):
                    return doubt
            elif self._speaks_against_add(name.lower(), str(value).lower()):
                return name, value
        return None

    def _speaks_against_add(self, name: str, word: str) -> bool:
        if name == self._op.lower():
            return self._words.get(word) != ADD
        if re.sub(r"[\W_]", "", name) in OP_NAMES:
            return self._words.get(word, ADD) < 0 or bool(REMOVAL.search(word))
        # Once the user has said where the op is, other fields are data.
        is_removal = REMOVAL.search(name) or (_ONE_WORD.fullmatch(word) and REMOVAL.search(word))
        return not self._is_op_named and bool(is_removal)
