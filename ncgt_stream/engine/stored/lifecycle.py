"""What lifecycle events remember, to and from its names in format 2."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ncgt_stream.checkpoint import Arrays
from ncgt_stream.core.identity.state import Identity
from ncgt_stream.core.runtime.image import Image
from ncgt_stream.engine.stored.form import Form

_OF_NODES = ("origin", "arrived")
_OF_COMMUNITIES = ("reported", "lead", "drain", "event", "founded", "peak", "peak_at", "strength", "thin")


def export(image: Image, order: NDArray[Any]) -> tuple[Arrays, dict[str, Any]]:
    """`order` holds the index of each row of the table of nodes."""
    members, lineages = image.arrays["identity.members"][order], image.arrays["identity.lineages"]
    lineages = lineages[lineages["community"] != 0]
    arrays = {f"lifecycle/nodes/{name}": members[name] for name in _OF_NODES}
    arrays |= {f"lifecycle/communities/{name}": lineages[name] for name in ("id", *_OF_COMMUNITIES)}
    return arrays, {"turnover": image.scalars["identity.turnover"]}


def restore(identity: Identity, form: Form) -> None:
    """The nodes have the indices 1 to n in the order of their table; the lineages in that of their ids."""
    members, lineages = identity.members.view()[1:], identity.lineages.view()[1:]
    for name in _OF_NODES:
        members[name] = form.column(f"lifecycle/nodes/{name}", members[name].dtype, len(members))
    order = np.argsort(form.column("lifecycle/communities/id", np.int64, len(lineages)))
    for name in _OF_COMMUNITIES:
        lineages[name] = form.column(f"lifecycle/communities/{name}", lineages[name].dtype, len(lineages))[
            order
        ]
    identity.turnover = form.value("lifecycle", "turnover")
