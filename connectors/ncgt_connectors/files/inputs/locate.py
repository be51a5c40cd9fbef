"""From what the user names (a file, `-`, a folder, a glob or a zip) to the files to read."""

import glob
import os
import re
import shutil
import sys
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.timeline.ordering import is_numbered
from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

_HIDDEN = re.compile(r"(?:^|/)(?:\.|__MACOSX/|~\$|_SUCCESS$|Thumbs\.db$|desktop\.ini$)|~$")
_NOT_DATA = re.compile(
    r"(?i)(?:^|/)(?:read_?me|licen[cs]e|copying|citation|changelog|notes?|(?:md5|sha\d*)sums?)(?![a-z])[^/]*$"
    r"|\.(?:md|rst|pdf|html?|docx?|rtf|png|jpe?g|gif|svg|py|ipynb|r|sh|bib|bak|tmp|md5|sha\d*|crc|gephi)$"
)
_EDGES = re.compile(r"(?i)edge|link|(?<![a-z])ties")
_NOT_EDGES = re.compile(
    r"(?i)(?<![a-z])(?:nodes?|nodelist|vertices|labels?|truth|meta(?:data)?|comm|communities|cmty)(?![a-z])"
)
_SUFFIX = re.compile(r"(?i)(?:\.(?!\d+(?:\.|$))[a-z0-9]{1,8})??(?:\.(?:gz|bz2|xz))?$")

Opener = Callable[[], IO[bytes]]


@dataclass
class Located:
    name: str
    files: dict[str, File]
    """By label: the path from the folder that they share, without the suffix."""
    identities: list[os.stat_result]
    """Of everything that is read, so that no output replaces it."""
    is_collection: bool = False
    notes: list[str] = field(default_factory=list)


def locate(path: str | os.PathLike[str], cleanup: ExitStack, *, edges: bool = True) -> Located:
    """`edges` says that the files are edge lists, so lists of nodes and labels among them are strays."""
    name = os.fspath(path)
    if name == "-":
        if sys.stdin.isatty():
            raise UserError("'-' means standard input, but nothing is piped into it")
        return _spooled("standard input", sys.stdin.buffer, cleanup)
    if os.path.isdir(name):
        paths = [os.path.join(folder, file) for folder, _, files in os.walk(name) for file in files]
        return _from_disk(name, name, paths, edges)
    if not os.path.exists(name) and re.search(r"[*?[]", name):
        if not (paths := glob.glob(os.path.expanduser(name), recursive=True)):
            raise UserError(f"no file matches {name}")
        return locate_all(name, paths, edges=edges)
    if not os.path.isfile(name):  # A pipe, or nothing at all.
        with open(name, "rb") as stream:
            return _spooled(name, stream, cleanup)
    return _file_or_archive(name, _opener(name), os.stat(name), cleanup, edges)


def locate_all(name: str, paths: list[str], *, edges: bool = True) -> Located:
    """The files that a glob matched, here or in the shell."""
    for path in paths:
        os.stat(path)
    root = os.path.commonpath([os.path.dirname(os.path.abspath(path)) for path in paths])
    return _from_disk(name, root, paths, edges)


def _from_disk(name: str, root: str, paths: list[str], edges: bool) -> Located:
    found = {Path(os.path.relpath(path, root)).as_posix(): path for path in paths if not os.path.isdir(path)}
    files = {key: File(path, _opener(path)) for key, path in found.items()}
    located = _choose(name, files, edges)
    located.identities = [os.stat(file.name) for file in located.files.values()]
    return located


def _spooled(name: str, stream: IO[bytes], cleanup: ExitStack) -> Located:
    """A pipe can be read once only, and the top of a file is read before the whole."""
    copy = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="ncgt-")), "input")
    with copy.open("wb") as target:
        shutil.copyfileobj(stream, target)
    return _file_or_archive(name, _opener(copy), os.fstat(stream.fileno()), cleanup, True)


def _file_or_archive(
    name: str, opener: Opener, identity: os.stat_result, cleanup: ExitStack, edges: bool
) -> Located:
    single = Located(name, {_label(os.path.basename(name)): File(name, opener)}, [identity])
    stream = cleanup.enter_context(opener())
    if stream.read(4) not in (b"PK\x03\x04", b"PK\x05\x06"):
        return single
    try:
        archive = cleanup.enter_context(zipfile.ZipFile(stream))
    except zipfile.BadZipFile as error:
        raise UserError(f"{name} is damaged or cut short: {error}") from None
    members = [member for member in archive.namelist() if not member.endswith("/")]
    if {"[Content_Types].xml", "mimetype"} & set(members) or name.endswith((".gephi", ".npz")):
        return single

    def open_member(member: str) -> IO[bytes]:
        try:
            return archive.open(member)
        except (RuntimeError, zipfile.BadZipFile) as error:
            raise UserError(f"cannot unpack {name}: {error}") from None

    files = {member: File(f"{name}/{member}", partial(open_member, member)) for member in members}
    located = _choose(name, files, edges)
    located.identities, located.is_collection = [identity], len(located.files) > 1
    return located


def _opener(path: str | Path) -> Opener:
    return lambda: open(path, "rb")


def _label(path: str) -> str:
    return _SUFFIX.sub("", path, count=1) or path


def _choose(name: str, files: dict[str, File], edges: bool) -> Located:
    """Tell the steps of a history from the stray files among them."""
    visible = sorted(path for path in files if not _HIDDEN.search(path))
    kept = [path for path in visible if not _NOT_DATA.search(path)]
    if not kept:
        raise UserError(f"{name} holds no files of data")
    if edges:
        kept = [path for path in kept if _EDGES.search(path) or not _NOT_EDGES.search(path)] or kept
    numbered = [path for path in kept if is_numbered(_label(path))]
    if len(numbered) > 1 and 2 * len(numbered) >= len(kept):
        kept = numbered
    top = min(path.count("/") for path in kept)
    shallow = [path for path in kept if path.count("/") == top]
    kept = shallow if len(shallow) > 1 else kept

    # A file with both another name and another suffix than most is no step.
    shapes = {path: (re.sub(r"\d+", "0", _label(path)), path[len(_label(path)) :].lower()) for path in kept}
    (stem, suffix), count = Counter(shapes.values()).most_common(1)[0]
    if count > 1 and 2 * count > len(kept):
        kept = [path for path in kept if shapes[path][0] == stem or shapes[path][1][:4] == suffix[:4]]
    folders = sorted({str(PurePosixPath(path).parent) for path in kept})
    if len(folders) > 1 and not all(map(is_numbered, folders)):
        raise UserError(f"{name} has data in several folders ({', '.join(folders[:4])}). Name one of them")

    chosen: dict[str, File] = {}
    for path in kept:
        label = _label(PurePosixPath(path).name if len(folders) == 1 else path)
        if label in chosen:
            raise UserError(
                f"{chosen[label].name} and {files[path].name} would be the same step. "
                "Remove one, or choose the files with a glob such as '*.csv'"
            )
        chosen[label] = files[path]
    notes = []
    if skipped := sorted(set(visible) - set(kept)):
        more = ", ..." if len(skipped) > 5 else ""
        notes.append(f"skipped {plural(len(skipped), 'stray file')}: {', '.join(skipped[:5])}{more}")
    return Located(name, chosen, [], True, notes)
