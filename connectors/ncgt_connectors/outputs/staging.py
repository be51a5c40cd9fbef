"""Outputs appear whole or not at all, and never in place of an input."""

import os
import shutil
import stat
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from ncgt_stream.errors import UserError


class Staging:
    """Hands out temporary paths, and moves all the files into place if the `with` block ends well."""

    def __init__(self, inputs: Sequence[os.stat_result] = ()) -> None:
        self._inputs = {(status.st_dev, status.st_ino) for status in inputs if stat.S_ISREG(status.st_mode)}
        self._hidden: dict[Path, Path] = {}
        self._staged: dict[Path, Path] = {}
        self._stale: list[Path] = []

    def path(self, target: str | os.PathLike[str]) -> Path:
        """Where to write what is to become `target`. Asking early shows early whether that can be done."""
        if os.path.isdir(target):
            raise UserError(f"cannot write {target}: it is a folder")
        if os.path.exists(target) and not os.path.isfile(target):
            return Path(target)  # A device or a pipe is written to, not replaced.
        final = self._checked(target)
        if final in self._staged:
            raise UserError(f"two outputs would both be written to {target}")
        if final.exists() and not os.access(final, os.W_OK):
            raise UserError(f"cannot write {target}: it is read-only")
        folder = next(parent for parent in final.parents if parent.exists())
        if folder not in self._hidden:
            try:
                self._hidden[folder] = Path(tempfile.mkdtemp(prefix=".ncgt-", dir=folder))
            except OSError as error:
                raise UserError(f"cannot write {target}: {folder}: {error.strerror}") from None
        self._staged[final] = staged = self._hidden[folder] / final.relative_to(folder)
        staged.parent.mkdir(parents=True, exist_ok=True)
        return staged

    def supersede(self, target: Path) -> None:
        """Have an earlier run's output removed when the new ones appear."""
        self._checked(target)
        self._stale.append(target)

    def _checked(self, target: str | os.PathLike[str]) -> Path:
        with suppress(FileNotFoundError, NotADirectoryError):
            status = os.stat(target)
            if (status.st_dev, status.st_ino) in self._inputs:
                raise UserError(f"{target} is an input, and would be overwritten. Choose another --out")
        return Path(os.path.realpath(target))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        try:
            if error_type is None:
                self._publish()
        finally:
            for hidden in self._hidden.values():
                shutil.rmtree(hidden, ignore_errors=True)

    def _publish(self) -> None:
        for target in self._stale:
            if Path(os.path.realpath(target)) not in self._staged:
                target.unlink(missing_ok=True)
        for final, staged in self._staged.items():
            if final.exists():
                shutil.copymode(final, staged)
        for folder, hidden in self._hidden.items():
            for entry in list(hidden.iterdir()):  # A new folder arrives with all its files at once.
                os.replace(entry, folder / entry.name)
