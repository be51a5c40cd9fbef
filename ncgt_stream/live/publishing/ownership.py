"""Who may publish under a prefix: the service that started last, unless it was displaced before."""

import logging
from pathlib import Path
from typing import Final

from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import Bookmark, DisplacedError, Publication, Published
from ncgt_stream.live.publishing.trail import Trail

log = logging.getLogger(__name__)

_DISPLACED: Final = "displaced"


def claim(publication: Publication, trail: Trail, source: str, folder: Path) -> tuple[Published, bool]:
    """What has been published, and whether the state can go on from there without adopting it."""
    name, before = publication.names[0], publication.peek()
    if (folder / _DISPLACED).exists():  # Else two that are restarted would take turns for ever.
        raise UserError(
            f"another service took over this one's topics. Delete {folder / _DISPLACED} to take them back, "
            "or to publish under another prefix"
        )
    if before.source not in (None, source) and not _covers(trail, before):
        raise UserError(
            f"{name} holds the communities of {before.source}, not of {source}. Publish under another "
            f"prefix, or delete {publication.names[-1]} to take this one over"
        )
    published = publication.claim()
    bookmark = published.bookmark
    if _covers(trail, bookmark) or not (bookmark.next_id or bookmark.next_event):
        return published, True
    log.warning("%s holds ids that the state in %s does not lead to. It will adopt them.", name, folder)
    trail.restart(bookmark.next_id, bookmark.next_event)
    return published, False


def note_displacement(failure: BaseException | None, folder: Path) -> None:
    if isinstance(failure, DisplacedError):
        (folder / _DISPLACED).write_text(f"{failure}\n")


def _covers(trail: Trail, bookmark: Bookmark) -> bool:
    return trail.covers(bookmark.mark, bookmark.next_id, bookmark.next_event)
