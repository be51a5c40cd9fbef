"""The names that people give to columns."""

import re
from collections.abc import Iterator, Sequence

from ncgt_connectors.ops import OP_NAMES

_ENDS = [
    pair.split("/")
    for pair in """source/target src/dst src/dest src/tgt src/trg src/target source/destination source/dest
    from/to sender/recipient sender/receiver follower/followee follower/followed follower/following
    caller/callee caller/receiver origin/destination origin/dest origin/target ego/alter head/tail
    citing/cited parent/child rater/ratee retweeter/retweeted user/friend send/receive
    startid/endid""".split()  # noqa: SIM905
]
_FILLER = r"(?:node|vertex|user|account|id|name|label|screen)*"
_THINGS = (
    "node|vertex|user|person|id|name|actor|author|character|account|member|player|entity|item|gene|protein"
    "|word|tag|hashtag|page|student|team|country|company|endpoint"
)
_NO_KIND = """id ids key no nr num number code idx index name pk fk node vertex source target src dst from to
    start end left right first second one two a b winner loser""".split()  # noqa: SIM905
"""Words that name an end of an edge, or the form of an id, and no kind of thing."""
_OBJECTS = """item i movie film show product sku book song track artist album playlist game video channel app
    tag hashtag topic category page url post comment thread article paper document group forum subreddit
    business restaurant venue place location store repo repository project course event job skill order
    device disease drug""".split()  # noqa: SIM905
"""Kinds of thing that are numbered apart from whoever is tied to them."""

_WHEN = "(?:valid|effective|date|time|year|at|on|ts|timestamp|datetime)?"
NAMES = {
    "start": (f"{_WHEN}(?:start|started|begin|began|from|since|onset|joined){_WHEN}", "(?!)"),
    "end": (f"{_WHEN}(?:end|ended|stop|finish|to|until|till|terminus|left){_WHEN}", "(?!)"),
    "timeset": ("timeset|timeinterval", "(?!)"),
    "weight": ("weights?|edgeweight", "w|wt|counts?|n|value|strength|freq|frequency|interactions"),
    "time": (
        "(?:unix|event|date)?time|(?:unix)?timestamp|date|epoch",
        "t|ts|when|created(?:at|utc)?|sent(?:at)?|year|seconds|timeset",
    ),
    "op": ("|".join(OP_NAMES[:2]), "|".join(OP_NAMES[2:])),
    "step": ("(?:time)?step|snapshot(?:id)?", "season|period|wave|slice|round|month|week|day|quarter"),
}
"""For each role, the names that say it outright, then those that suggest it."""
OUTRIGHT = 3
ENDED = re.compile(r"(?:deleted|removed|unfollowed|dissolved)(?:at|on|date|time|ts)?|valid(?:to|until)")
"""The names of a column that marks ties as gone."""
_TIME_WORDS = re.compile(r"(?:^|[\W_])(?:timestamp|datetime|date|time)(?:[\W_]|$)|_at$", re.IGNORECASE)


def plain(name: str) -> str:
    """The name without case, punctuation, unit or type: "Time (ms)" and "time:long" are "time"."""
    typed = (
        r"(?<=\w):(?:double|float|int|long|short|string|(?:local)?date(?:time)?)$|^\w+:(?=start_id|end_id)"
    )
    return re.sub(rf"{typed}|(?<=.)(?:\(.*?\)|\[.*?\])|[\W_]", "", name[:200].casefold())


def says(name: str, role: str) -> int:
    """How plainly the name says the role: `OUTRIGHT`, 2 if it suggests it, 1 by one of its words, else 0."""
    outright, suggests = (re.fullmatch(names, plain(name)) for names in NAMES[role])
    return OUTRIGHT if outright else 2 if suggests else int(role == "time" and bool(_TIME_WORDS.search(name)))


def has_role(name: str) -> bool:
    return any(says(name, role) for role in NAMES)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).casefold())


def named_ends(
    header: Sequence[str], *, outright: bool = False
) -> Iterator[tuple[list[tuple[int, int]], bool]]:
    """The pairs of columns named like the ends of an edge, best names first, and whether those are weak.

    Names such as p1 and p2 could as well be nodes, so `outright` leaves them out.
    """
    names = [plain(name) for name in header]
    joined = " ".join(names)
    present = [(a, b) for a, b in [*_ENDS, ("start", "end")] if a in joined and b in joined]
    for around, (first, second) in [(around, pair) for around in ("", _FILLER) for pair in present]:
        sources, targets = (
            [index for index, name in enumerate(names) if re.fullmatch(around + word + around, name)]
            for word in (first, second)
        )
        pairs = [(a, b) for a in sources[:9] for b in targets[:9]]
        yield (
            [(a, b) for a, b in pairs if names[a].replace(first, second) == names[b]] or pairs,
            first == "start",
        )
    stem, twins = f"((?:{_THINGS})+)" if outright else "([a-z]+?)", dict(zip("1aiux", "2bjvy", strict=True))
    stems = [
        (index, m)
        for index, name in enumerate(names)
        if (m := re.fullmatch(stem + "([1aiux])(id|name|)", name))
    ]
    series = {match[1] for _, match in stems if f"{match[1]}3{match[3]}" in names}  # Such as E1, E2, E3.
    others = [(index, m[1] + twins[m[2]] + m[3]) for index, m in stems if m[1] not in series]
    yield [(index, names.index(other)) for index, other in others if other in names], False
    for first, second in present:  # Such as SOURCE_FORUM and TARGET_FORUM.
        words = list(map(_words, header))
        swapped = [
            (i, [second if w == first else w for w in each]) for i, each in enumerate(words) if first in each
        ]
        yield [(index, words.index(other)) for index, other in swapped if other in words], True
    if not outright:
        beside = [(index, index + 1) for index in range(len(names) - 1)]
        yield [(a, b) for a, b in beside if f"{names[a]} {names[b]}" in ("u v", "u i", "i j")], True
        yield [(a, b) for a, b in beside if two_kinds(header[a], header[b]) == 2], True


def names_ends(row: Sequence[str], *, outright: bool = True) -> bool:
    return any(pairs for pairs, _ in named_ends(row, outright=outright))


def two_kinds(first: str, second: str) -> int:
    """2 for a user and a movie, 1 for what may be two kinds of thing, and 0 for a buyer and a seller."""
    kinds = {
        next((word.removesuffix("id") for word in reversed(_words(name)) if word not in _NO_KIND), "")
        for name in (first, second)
    }
    if len(kinds) == 1 or kinds.isdisjoint(_OBJECTS) or names_ends([first, second]):
        return 0
    return 2 if kinds & {"user", "customer"} else 1


def lists_nodes(header: Sequence[str]) -> bool:
    """Whether the columns are a key and what describes one node, as in `Id,Label` or `node,community`."""
    key, *rest = [plain(name) for name in header if name] or [""]
    return key in ("id", "node", "nodeid", "name") and not {"label", "name", "community", "x"}.isdisjoint(
        rest
    )


def are_placeholders(header: Sequence[str]) -> bool:
    """Whether the names only count the columns, as tools name those that had no names: V1, V2, V3."""
    counted = re.compile(r"(?:column|col|c|field|v|x|var|unnamed)?\d+").fullmatch
    return any(header) and all(counted(plain(name)) for name in header if name)


def sounds_like_header(row: Sequence[str]) -> bool:
    """Whether some cell is a word that names columns far more often than nodes."""
    words = [_THINGS, *(word for pair in _ENDS for word in pair)]
    words += (NAMES[role][0] for role in ("weight", "time", "op", "step"))
    return any(re.fullmatch(f"(?:{'|'.join(words)})(?:id)?", plain(cell)) for cell in row)
