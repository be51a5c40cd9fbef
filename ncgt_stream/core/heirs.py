"""Stable community ids. After a batch each id goes to the community that has most of its old members.

Where several ids go to one community the largest overlap wins, then the older id, and the others end.
The work is in proportion to the nodes that moved.
"""

from ncgt_stream.core.communities import gather_members
from ncgt_stream.core.compiler import inline, kernel
from ncgt_stream.core.keys import spell
from ncgt_stream.core.maps import assign, discard, lookup, pair_key
from ncgt_stream.core.state import State
from ncgt_stream.core.vectors import add_row, new_row, push

_NEW_FOR = 0.3
"""The turnover for which a node is a newcomer to the graph."""


@inline
def touch(s: State, story: int) -> None:
    if story and not s.stories[story].touched:
        s.stories[story].touched, s.stories[story].overlap = True, s.stories[story].size
        push(s.touched, story)


@kernel
def _count_flows(s: State) -> None:
    """Count the movers by old story and new community. Each story's `overlap` counts those who stayed."""
    for mover in s.movers:
        community = s.tiers[0].places[mover.node].community
        if community == s.stories[mover.story].community:
            continue
        index = lookup(s.flow_index, pair_key(mover.story, community))
        if index == 0:
            flow = add_row(s.flows)
            flow.story, flow.community = mover.story, community
            index = s.flows.size
            assign(s.flow_index, pair_key(mover.story, community), index)
        s.flows[index - 1].count += 1
    for flow in s.flows:
        discard(s.flow_index, pair_key(flow.story, flow.community))
        touch(s, flow.story)
        touch(s, s.communities[flow.community].story)
        s.stories[flow.story].overlap -= flow.count
    for story in s.touched:
        s.stories[story].heir = s.stories[story].community
        flow = add_row(s.flows)
        flow.story, flow.community, flow.count = story, s.stories[story].community, s.stories[story].overlap


@kernel
def _settle_claims(s: State) -> None:
    for flow in s.flows:
        story = s.stories[flow.story]
        if flow.story and flow.community and flow.count > story.overlap:
            story.heir, story.overlap = flow.community, flow.count
    for index in s.touched:
        story = s.stories[index]
        story.community = 0
        heir = s.communities[story.heir]
        rival = s.stories[heir.claim]
        if story.overlap and (heir.claim == 0 or (story.overlap, -story.id) > (rival.overlap, -rival.id)):
            heir.claim = index


@kernel
def _new_story(s: State) -> int:
    index = new_row(s.stories, s.free_stories)
    s.stories[index].id = s.next_id
    assign(s.story_index, s.next_id, index)
    s.next_id += 1
    touch(s, index)
    return index


@kernel
def _rename(s: State, index: int) -> None:
    """Give a community the id that won it, or a new one. If that is a change, its members have moved."""
    community = s.communities[index]
    story = community.claim or _new_story(s)
    if community.story and community.story != story:
        gather_members(s, index)
        for node in s.found:
            if not s.tiers[0].units[node].moved:
                mover = add_row(s.movers)
                mover.node, mover.story = node, community.story
    community.story, community.claim = story, 0
    s.stories[story].community = index


@inline
def _has_belonged(s: State, node: int, story: int) -> bool:
    """The first members of a new group lodge in old communities until they are enough to stand alone."""
    age = s.turnover - s.nodes[node].arrived
    return age >= min(_NEW_FOR, (s.turnover - s.stories[story].founded) / 3)


@kernel
def hand_on_ids(s: State) -> None:
    """Give every touched community its id, and list the nodes whose id has changed."""
    _count_flows(s)
    _settle_claims(s)
    for flow in s.flows:
        community = s.communities[flow.community]
        if flow.community and flow.count and s.stories[community.story].community != flow.community:
            _rename(s, flow.community)
    for mover in s.movers:
        s.tiers[0].units[mover.node].moved = False
        story = s.communities[s.tiers[0].places[mover.node].community].story
        if story != mover.story:
            transfer = add_row(s.transfers)
            transfer.old, transfer.new = s.stories[mover.story].id, s.stories[story].id
            spell(s, mover.node)
            if mover.story == 0:
                s.nodes[mover.node].arrived = s.turnover
            elif story and s.stories[mover.story].reported and _has_belonged(s, mover.node, mover.story):
                s.nodes[mover.node].origin = transfer.old + 1
    s.movers.size = 0


@kernel
def close_stories(s: State) -> None:
    """End the batch: record the new sizes, and free the ids and communities that have ended."""
    for index in s.touched:
        story = s.stories[index]
        story.touched = False
        if story.community:
            story.size = s.communities[story.community].size
        else:
            discard(s.story_index, story.id)
            push(s.free_stories, index)
    for community in s.vacated:
        s.communities[community].vacated = False
        if s.communities[community].size == 0:
            s.communities[community].story = 0
            push(s.free_communities, community)
    s.touched.size = s.flows.size = s.vacated.size = 0
