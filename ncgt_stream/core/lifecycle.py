"""Lifecycle events, from the flows of members between community ids.

A community is announced when it reaches a notable size: as a split if most of its members last belonged
to one announced community, or else as a birth. It ends when its id does, or when it falls below half the
notable size: as a merge if most of its leavers went to one community, or else as a death. In between it
reports growth and shrinkage against its size at its last event. Origins and destinations are remembered
across batches, so a change that takes many small batches reads like one that takes a single step. To the
same end, the sparse fragments of a group whose edges are still arriving are not announced, and a remnant that
joins another community is a merge only if it is much of what the community lately was.
"""

from ncgt_stream.core.communities import count_of, gather_members, majority
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.heirs import touch
from ncgt_stream.core.maps import lookup
from ncgt_stream.core.state import State, Story
from ncgt_stream.core.vectors import add_row

_BIRTH, _DEATH, _MERGE, _SPLIT, _GROWTH, _SHRINKAGE = range(6)

_FEWEST, _ENOUGH = 3, 10
"""The notable size is a quarter of a typical node's community, kept between these."""
_RATIO = 1.25
"""The factor, and `_FEWEST` the number of members, by which a size must change to be reported."""
_THIN = 0.75
"""The least volume to be announced with, as a share of that of a notable number of average nodes."""
_REMNANT = 0.4
"""Less than this share of a community's peak volume makes no merge."""
_HALF_LIFE = 0.5
"""The turnover in which a peak fades to half."""


@inline
def _size(s: State, story: Story) -> int:
    return s.communities[story.community].size if story.community else 0


@kernel
def _emit(s: State, kind: int, story: Story, before: int, other: int, other_size: int, since: int) -> None:
    """Record an event. It extends the story's last one if that is numbered `since` or later."""
    if story.event <= since:
        s.next_event += 1
        story.event = s.next_event
    turn = add_row(s.turns)
    turn.number, turn.kind, turn.community = story.event - 1, kind, story.id
    turn.before, turn.after, turn.other, turn.other_size = before, _size(s, story), other, other_size
    story.reported = max(turn.after, 1)


@kernel
def _follow_leavers(s: State) -> None:
    """Keep each story's `drain` and `lead` by a running majority vote. Newcomers wear the lead away."""
    for flow in s.flows:
        index = s.communities[flow.community].story
        source, target = s.stories[flow.story], s.stories[index]
        if index == flow.story:
            continue
        target.lead = max(target.lead - flow.count, 0)
        source.lead += flow.count if index and source.drain == target.id else -flow.count
        if source.lead < 0:
            source.drain, source.lead = target.id, -source.lead if index else 0


@kernel
def _parent_of(s: State, story: Story) -> int:
    """The announced story that most members came from, or 0."""
    gather_members(s, story.community)
    for index in range(s.found.size):
        row = s.nodes[s.found[index]]
        s.found[index], row.origin = lookup(s.story_index, row.origin - 1) if row.origin else 0, 0
    parent = majority(s.found)
    return parent if 2 * count_of(s.found, parent) > s.found.size and s.stories[parent].reported else 0


@kernel
def _announce(s: State, story: Story, since: int) -> None:
    parent = _parent_of(s, story)
    if parent:
        touch(s, parent)
        piece = story.reported = _size(s, story)
        whole = s.stories[parent]
        _emit(s, _SPLIT, whole, max(whole.size, _size(s, whole) + story.size), story.id, piece, since)
        whole.lead, whole.peak, story.founded = 0, 0.0, whole.founded
    else:
        story.founded = s.turnover
        _emit(s, _BIRTH, story, 0, -1, 0, s.next_event)


@kernel
def _conclude(s: State, story: Story, since: int) -> None:
    heir = s.stories[lookup(s.story_index, story.drain) if story.lead else 0]
    size = max(story.size, story.reported)
    if heir.reported and heir.community and story.lead * story.strength >= _REMNANT * story.peak:
        _emit(s, _MERGE, heir, heir.size, story.id, size, since)
    else:
        _emit(s, _DEATH, story, story.size, -1, 0, s.next_event)
    story.reported = story.lead = 0


@inline
def _is_thin(s: State, story: Story, notable: float) -> bool:
    if s.report.changes >= s.large or _size(s, story) >= 4 * notable:
        return False
    return s.communities[story.community].volume * s.node_count < _THIN * notable * 2 * s.total


@kernel
def _revisit_thin(s: State, notable: float) -> None:
    """A community can fill out with no member moving, so each batch looks at a few in turn."""
    for _ in range(min(s.stories.size, 32 + s.report.changes)):
        s.story_cursor = s.story_cursor + 1 if s.story_cursor + 1 < s.stories.size else 0
        story = s.stories[s.story_cursor]
        if story.thin and story.community and not _is_thin(s, story, notable):
            touch(s, s.story_cursor)


@kernel
def tell_stories(s: State) -> None:
    """Record the events of the batch in `s.turns`, after `hand_on_ids`."""
    typical = s.node_count * s.squares / (2 * s.total) ** 2 if s.edge_count else 0.0
    notable = min(max(typical / 4, _FEWEST), _ENOUGH)
    _follow_leavers(s)
    _revisit_thin(s, notable)
    for index in s.touched:
        story = s.stories[index]
        faded = story.peak * 0.5 ** ((s.turnover - story.peak_at) / _HALF_LIFE)
        story.peak, story.peak_at = max(faded, story.size * story.strength), s.turnover
        if _size(s, story) >= notable:
            story.strength = s.communities[story.community].volume / _size(s, story)
    since = s.next_event
    for index in s.touched:
        story = s.stories[index]
        due = story.reported == 0 and _size(s, story) >= notable
        story.thin = due and _is_thin(s, story, notable)
        if due and not story.thin:
            _announce(s, story, since)
    since = s.next_event
    for index in s.touched:
        if s.stories[index].reported and _size(s, s.stories[index]) < notable / 2:
            _conclude(s, s.stories[index], since)
    for index in s.touched:
        story = s.stories[index]
        small, large = min(story.reported, _size(s, story)), max(story.reported, _size(s, story))
        if story.reported and large >= max(_RATIO * small, small + _FEWEST):
            kind = _GROWTH if small == story.reported else _SHRINKAGE
            _emit(s, kind, story, story.reported, -1, 0, s.next_event)
    s.turnover += s.report.changes / max(s.edge_count, s.report.changes, 1)
