import json
from collections import namedtuple

import pytest
from ncgt_connectors.json_format import JsonFormat

from ncgt_stream.errors import UserError
from ncgt_stream.limits import MAX_ID_BYTES, MAX_MESSAGE_BYTES, MAX_NESTING
from ncgt_stream.live.ingest.intake import decode, receive
from ncgt_stream.live.protocols import FormatSettings, Records

NOW = 1_777_636_800.0  # 2026-05-01T12:00:00Z
GOOD = {"source": "a", "target": "b"}
Taken = namedtuple("Taken", "events spans bad")


def take(*messages, stamp=NOW, **options):
    payloads = [m if m is None or isinstance(m, bytes) else json.dumps(m).encode() for m in messages]
    records = Records("t/0", payloads, list(range(10, 10 + len(payloads))), [stamp] * len(payloads))
    received, bad = receive([records], NOW)
    intake = decode(received, JsonFormat(FormatSettings(options)), 300.0)
    return Taken(intake.events, received.spans(intake.origins), bad + intake.bad)


def test_events_arrays_and_defaults():
    events, spans, bad = take(
        GOOD | {"unknown": {"x": [1]}, "weight": None},
        [{"op": "remove", "source": 1, "target": "007", "weight": 2}, {"op": "remove_node", "node": 2**64}],
        [],
        b"\xef\xbb\xbf" + json.dumps(GOOD | {"source": "José" * 100}).encode() + b"\r\n",
        stamp=NOW - 5,
    )
    assert events.rows() == [
        ("a", "b", 1, 1.0, NOW - 5),
        ("1", "007", -1, 2.0, NOW - 5),
        (str(2**64), str(2**64), -2, 1.0, NOW - 5),
        ("José" * 100, "b", 1, 1.0, NOW - 5),
    ]
    assert (spans, bad) == ([("t/0", 4)], [])


@pytest.mark.parametrize(
    "time",
    [
        "2026-04-01T12:00:00Z",
        "2026-04-01T14:00:00.000+02:00",
        "2026-04-01 12:00",
        "20260401T120000Z",
        "1775044800",
        *(1_775_044_800 * 1000**power for power in range(4)),
    ],
)
def test_spellings_of_a_time(time):
    assert take(GOOD | {"time": time}).events["time"].to_list() == [1_775_044_800.0]


def test_fields_and_operations_can_be_mapped():
    options = {"source": "from", "target": "to", "op": "type", "add": "follow", "remove": "unfollow,block"}
    messages = [{"from": 1, "to": 2, "type": word} for word in ("follow", "block", "like")]
    events, _, bad = take(*messages, GOOD, **options)
    assert events["op"].to_list() == [1, -1]
    assert [message.cause for message in bad] == [
        "type is 'like', not one of follow, unfollow, block, add_node, remove_node",
        "the field 'from' is missing",
    ]
    with pytest.raises(UserError, match="no option 'sorce'"):
        take(GOOD, sorce="from")


BAD = {
    "not JSON": (b"{oops", "malformed"),
    "empty": (b"", "truncated"),
    "tombstone": (None, "no value"),
    "null": (b"null", "Expected `object"),
    "two objects": (json.dumps(GOOD).encode() * 2, "trailing"),
    "not UTF-8": (b'{"source":"\xff","target":"b"}', "UTF-8"),
    "lone surrogate": (b'{"source":"\\ud800","target":"bbbbbbbb"}', "surrogate"),
    "no target": ({"source": "a"}, "'target' is missing"),
    "no node": ({"op": "remove_node", "source": "a"}, "'node' is missing"),
    "float id": (GOOD | {"source": 1.5}, r"$.source"),
    "boolean id": (GOOD | {"source": True}, r"$.source"),
    "empty id": (GOOD | {"target": ""}, "empty"),
    "NUL in id": (GOOD | {"target": "a\0"}, "NUL"),
    "long id": (GOOD | {"target": "é" * (MAX_ID_BYTES // 2 + 1)}, "1,026 bytes"),
    "Avro": (b"\0\0\0\0\x07\x02a\x02b", "--schema-registry"),
    "zero weight": (GOOD | {"weight": 0}, "weight 0"),
    "huge weight": (b'{"source":1,"target":2,"weight":1e999}', "out of range"),
    "bad time": (GOOD | {"time": "yesterday"}, "neither ISO"),
    "NaN time": (GOOD | {"time": "nan"}, "neither ISO"),
    "future": (GOOD | {"time": NOW + 301}, "--max-skew"),
    "year 9999": (GOOD | {"time": "9999-01-01T00:00:00Z"}, "--max-skew"),
    "one of an array": ([GOOD, GOOD | {"weight": -1}], "weight -1"),
    "deep": (b'{"source":1,"target":2,"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested"),
    "large": (b" " * MAX_MESSAGE_BYTES + b"{}", "the limit is"),
}


@pytest.mark.parametrize("kind", BAD)
def test_a_bad_message_costs_only_itself(kind):
    message, cause = BAD[kind]
    events, spans, (bad,) = take(GOOD, message, GOOD | {"source": "c"})
    assert events["source"].to_list() == ["a", "c"]
    assert (spans, bad.offset) == ([("t/0", 2)], 11)
    assert cause in bad.cause
    assert take(message).events.is_empty()


def test_nesting_is_limited_by_depth_and_not_by_brackets_in_text_or_side_by_side():
    def nested(depth):
        return b'{"source":1,"target":2,"x":' + b"[" * depth + b"]" * depth + b"}"

    found = take(nested(MAX_NESTING - 1), nested(MAX_NESTING), GOOD | {"x": '\\"[{' * 999}, [GOOD] * 999)
    assert [message.offset for message in found.bad] == [11]


def test_a_time_far_beyond_the_records_own_is_set_aside():
    (bad,) = take(GOOD | {"time": NOW - 1000}, stamp=NOW - 10**6).bad
    assert bad.reason == "timestamp"
    assert "own timestamp" in bad.cause


def test_a_huge_number_among_seconds_is_not_read_as_milliseconds():
    events, _, bad = take(*(GOOD | {"time": time} for time in (1, 2, 3, 10**12, NOW * 1000, 4)))
    assert [message.offset for message in bad] == [13]
    assert events["time"].to_list() == [1, 2, 3, NOW, 4]


def test_one_small_number_does_not_spoil_a_stream_of_milliseconds():
    assert not take(*(GOOD | {"time": time} for time in (10**12, 10**12, 5, 10**12))).bad


def test_a_removal_in_an_unmapped_field_is_no_add():
    messages = (
        GOOD | {"action": "follow"},
        GOOD | {"action": "UNFOLLOW"},
        GOOD | {"op": "add", "type": "delete"},
    )
    events, _, (bad,) = take(*messages)
    assert events["op"].to_list() == [1, 1]
    assert "--format-option op=action" in bad.cause


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "unfollow"},
        {"event_type": "unfollow"},
        {"eventType": "user.unfollowed"},
        {"Op": "remove"},
        {"OP": "block"},
        {"Operation": "d"},
        {"change": -1},
        {"verb": "EdgeRemoved"},
        {"meta": {"what": "DELETE"}},
        {"deleted": True},
        {"deleted_at": "2026-05-01"},
        {"op": None, "action": "remove", "x": 10**400},
    ],
)
def test_a_removal_in_any_field_is_no_add(fields):
    for message in (GOOD | fields, [GOOD, GOOD | fields]):
        events, _, (bad,) = take(message)
        assert events.is_empty()
        assert "it has no op" in bad.cause


def test_data_that_only_mentions_a_removal_is_an_add():
    harmless = [{"text": "please delete this"}, {"deleted": False}, {"deleted_at": None}, {"Op": "add"}]
    harmless += [{"source": "deleted_user"}, {"kind": "like", "day": "2026-10-12"}, {"rank": -1}]
    assert not take(*(GOOD | fields for fields in harmless)).bad
    assert not take(GOOD | {"tag": "delete"}, op="verb").bad


def test_an_event_from_the_future_is_set_aside_only_if_it_is_an_add_that_its_record_belies():
    ahead = {"time": NOW + 3600}
    removals = GOOD | ahead | {"op": "remove"}, ahead | {"op": "remove_node", "node": "a"}
    assert [message.offset for message in take(GOOD | ahead, *removals, stamp=NOW - 7).bad] == [10]
    assert take(GOOD | ahead, GOOD, *removals, stamp=NOW + 3600).bad == []
