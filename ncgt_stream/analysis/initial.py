"""`--initial`: a partition that the user brings, for an engine to go on from."""

import os
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

from ncgt_connectors.files.membership import membership_of, read_membership

from ncgt_stream.errors import UserError
from ncgt_stream.words import plural

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine
    from ncgt_stream.engine.update import Adoption

_LISTED = 20


class InitialPartition:
    """From `{node: community}`, or from a file or a data frame of the two."""

    def __init__(self, source: Any, encoding: str = "utf-8") -> None:
        self.identities: list[os.stat_result] = []
        """Of the file, so that no output replaces it."""
        self.lines: list[str] = []
        """For the summary, once it has been adopted."""
        self._name = "the initial partition"
        self._membership: Mapping[Any, Hashable]
        if isinstance(source, str | os.PathLike):
            self._name, self._membership = os.fspath(source), read_membership(source, encoding)
            self.identities = [os.stat(source)] if os.path.isfile(source) else []
        elif hasattr(source, "columns"):
            self._membership = membership_of(source, self._name)
        elif hasattr(source, "items"):
            self._membership = dict(source.items())
        else:
            raise UserError(f"initial takes a mapping, a data frame or a path, not a {type(source).__name__}")

    def give_to(self, engine: "Engine") -> "Adoption":
        """Make it the engine's partition, exactly as it is."""
        adoption = engine.adopt(self._membership)
        if not adoption.ids:
            raise UserError(f"{self._name} gives no node of the graph a community")
        groups = plural(len(adoption.ids), "community", "communities")
        unknown = f"; it has {plural(adoption.unknown, 'node')} that the graph lacks" * bool(adoption.unknown)
        self.lines = [f"Went on from {groups} of {self._name}{unknown}"]
        renamed = [(label, id_) for label, id_ in adoption.ids.items() if str(label) != str(id_)]
        self.lines += [f"  {label!r:.60} is community {id_}" for label, id_ in renamed[:_LISTED]]
        if renamed[_LISTED:]:
            self.lines.append(
                f"  and {len(renamed) - _LISTED:,} more labels, numbered on in order of appearance"
            )
        return adoption

    def improve_in(self, engine: "Engine") -> None:
        """Adopt it, and then let those nodes move that gain more than the price of a move."""
        self.give_to(engine)
        self.lines.append(f"  {plural(len(engine.configure().moves), 'node')} then moved")
