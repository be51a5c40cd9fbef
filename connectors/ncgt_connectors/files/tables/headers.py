"""The names that people give to columns."""

import re
from collections.abc import Sequence

from ncgt_connectors.ops import OP_NAMES

_ENDS = [
    pair.split("/")
    for pair in """source/target src/dst src/dest src/tgt src/trg src/target source/destination source/dest
    from/to sender/recipient sender/receiver follower/followee follower/followed follower/following
    caller/callee caller/receiver origin/destination origin/dest origin/target ego/alter head/tail
    citing/cited parent/child rater/ratee retweeter/retweeted user/friend""".split()  # noqa: SIM905
]
_FILLER = r"(?:node|vertex|user|account|id|name|label|screen)*"
_THINGS = (
    "node|vertex|user|person|id|name|actor|author|character|account|member|player|entity|item|gene|protein"
    "|word|tag|hashtag|page|student|team|country|company|endpoint"
)

_NO_KIND = set(
    """id ids key no nr num number code idx index name pk fk node vertex source target src dst from to
    start end left right first second one two a b winner loser""".split()  # noqa: SIM905
)
"""Words that name an end of an edge, or the form of an id, and no kind of thing."""
_OBJECTS = set(
    """item i movie film show product sku book song track artist album playlist game video channel app tag
    hashtag topic category page url post comment thread article paper document group forum subreddit
    business restaurant venue place location store repo repository project course event job skill order
    device disease drug""".split()  # noqa: SIM905
)
"""Kinds of thing that are numbered apart from whoever is tied to them."""

# For each role, the names that say it outright, then those that suggest it.
NAMES = {
    "weight": (
        {"weight", "weights", "edgeweight"},
        {"w", "wt", "count", "counts", "n", "value", "strength", "freq", "frequency", "interactions"},
    ),
    "time": (
        {"time", "timestamp", "datetime", "date", "unixtime", "unixtimestamp", "epoch", "eventtime"},
        {"t", "ts", "when", "created", "createdat", "createdutc", "sent", "sentat", "year", "seconds"},
    ),
    "op": (set(OP_NAMES[:2]), set(OP_NAMES[2:])),
    "step": (
        {"step", "snapshot", "timestep", "snapshotid"},
        {"season", "period", "wave", "slice", "round", "month", "week", "day", "quarter"},
    ),
}
ENDED = re.compile(r"(?:deleted|removed|unfollowed|dissolved)(?:at|on|date|time|ts)?|valid(?:to|until)")
"""The names of a column that tells when a tie ended."""
_TIME_WORDS = re.compile(r"(?:^|[\W_])(?:timestamp|datetime|date|time)(?:[\W_]|$)|_at$", re.IGNORECASE)


def plain(name: str) -> str:
    """The name without case, punctuation or a unit in brackets: "Time (ms)" is "time"."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name[:200].casefold())


def find_ends(header: Sequence[str], *, outright: bool = False) -> list[tuple[int, int]]:
    """The pairs of columns whose names say that they are the two ends of an edge, of the best kind found.

    Names such as p1 and p2 could as well be nodes, so `outright` leaves them out.
    """
    names = [plain(name) for name in header]
    for around in ("", _FILLER):
        for first, second in _ENDS:
            if not any(first in name for name in names):
                continue
            sources, targets = (
                [index for index, name in enumerate(names) if re.fullmatch(around + word + around, name)]
                for word in (first, second)
            )
            if sources and targets:
                matched = [
                    (a, b) for a in sources for b in targets if names[a].replace(first, second) == names[b]
                ]
                return matched or [(a, b) for a in sources for b in targets]
    stem = f"((?:{_THINGS})+)" if outright else "([a-z]+?)"
    pairs = []
    for index, name in enumerate(names):
        if match := re.fullmatch(stem + "(1|a|i|u|x)(id|name|)", name):
            other = match[1] + dict(zip("1aiux", "2bjvy", strict=True))[match[2]] + match[3]
            if other in names:
                pairs.append((index, names.index(other)))
    return pairs


def could_differ_in_kind(first: str, second: str) -> bool:
    """Whether two ends are like a user and a movie, unlike from_page and to_page, or buyer and seller."""
    kinds = {_kind(first), _kind(second)}
    return len(kinds) == 2 and not kinds.isdisjoint(_OBJECTS) and not find_ends([first, second])


def _kind(name: str) -> str:
    """The last word that says what a column holds: "movie" in "ratedMovieId"."""
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())
    return next((word.removesuffix("id") for word in reversed(words) if word not in _NO_KIND), "")


def find_role(header: Sequence[str], role: str, among: Sequence[int]) -> tuple[list[int], bool]:
    """The columns with the best names for `role`, and whether those names say it outright."""
    for names in NAMES[role]:
        if found := [index for index in among if plain(header[index]) in names]:
            return found, names is NAMES[role][0]
    return [index for index in among if role == "time" and _TIME_WORDS.search(header[index])], False


def are_placeholders(header: Sequence[str]) -> bool:
    """Whether the names only count the columns, as tools name those that had no names: V1, V2, V3."""
    return all(
        re.fullmatch(r"(?:column|col|c|field|v|x|var|unnamed)?\d+", plain(name))
        for name in filter(None, header)
    ) and any(header)


def sounds_like_header(row: Sequence[str]) -> bool:
    """Whether some cell is a word that names columns far more often than nodes."""
    words = {word for pair in _ENDS for word in pair} | set(_THINGS.split("|"))
    words |= {name for outright, _ in NAMES.values() for name in outright}
    return any(plain(cell) in words for cell in row)
