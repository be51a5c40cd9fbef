import random
from dataclasses import replace

import pytest
from ncgt_connectors.feeds.jetstream import Jetstream

from ncgt_stream import UserError
from tests.live.feeds.bluesky import FOLLOW, LIKE, Happening, did, life, truth
from tests.live.feeds.support import Fed, drain, saved_graph
from tests.ops.support import ties

ANN_BO = frozenset((did("ann"), did("bo")))


def frames(*story):
    return [event.frame() for event in story]


@pytest.mark.parametrize("window", [None, 60])
@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("seed", range(3))
def test_the_graph_is_exact_through_redeliveries_and_restarts(seed, version, window):
    story, rng = life(1500, seed, 12, ("active", "active", "takendown", "sync")), random.Random(seed)
    fed, done = Fed(Jetstream, window, ties="follows,likes"), 0
    while done < len(story):
        fresh = story[done : done + rng.randrange(1, 60)]
        done += len(fresh)
        again = rng.choices(story[:done], k=5)
        assert fed.send(*(event.frame(version) for event in fresh + again)) == []
        assert fed.graph == truth(story[:done], (FOLLOW, LIKE), window)
        if rng.random() < 0.3:
            fed.restart()
    assert fed.graph
    fed.engine.verify()


def test_from_kafka_over_partitions_with_a_window(tmp_path, topic):
    story = life(2000, 7)
    topic.send((event.who, event.frame()) for event in story)
    drain(tmp_path, topic.url, "jetstream", window=600)
    assert saved_graph(tmp_path) == truth(story, window=600)


def test_a_redelivery_gives_no_events():
    fed, story = Fed(Jetstream, window=500, ties="follows,likes"), frames(*life(1000, 0))
    fed.send(*story)
    fed.send(*story)
    assert len(fed.decoded.events) == 0


def test_an_unlike_leaves_the_follow_and_an_unfollow_leaves_the_follow_back():
    fed = Fed(Jetstream, ties="follows,likes")
    like = Happening(2, "ann", "create", "1", "bo", LIKE)
    fed.send(
        *frames(Happening(1, "ann", "create", "1", "bo"), like, Happening(3, "bo", "create", "1", "ann"))
    )
    assert fed.graph == {ANN_BO: 3}
    fed.send(*frames(Happening(4, "ann", "delete", "1", collection=LIKE)))
    assert fed.graph == {ANN_BO: 2}
    fed.send(*frames(*[Happening(5, "ann", "delete", "1")] * 2))
    assert fed.graph == {ANN_BO: 1}


def test_an_update_moves_the_tie():
    fed = Fed(Jetstream)
    fed.send(*frames(Happening(1, "ann", "create", "1", "cy"), Happening(2, "ann", "update", "1", "bo")))
    assert fed.graph == {ANN_BO: 1}


def test_a_deleted_account_stays_away_and_its_name_leaves_the_state():
    fed = Fed(Jetstream)
    fed.send(*frames(Happening(1, "ann", "create", "1", "bo")))
    fed.send(*frames(Happening(4, "bo", "deleted"), Happening(3, "cy", "create", "1", "bo")))
    fed.restart()
    fed.send(*frames(Happening(10**7, "cy", "create", "2", "bo")))
    assert fed.engine.node_count == 0
    arrays, meta = fed.format.state()
    assert b"invented" not in b"".join([repr(meta).encode(), *(a.tobytes() for a in arrays.values())])


@pytest.mark.parametrize("status", ["takendown", "suspended", "deactivated"])
def test_an_inactive_account_is_hidden_until_it_is_active_again(status):
    fed = Fed(Jetstream)
    fed.send(*frames(Happening(1, "ann", "create", "1", "bo"), Happening(2, "bo", "create", "1", "di")))
    fed.send(*frames(Happening(3, "bo", status), Happening(4, "cy", "create", "1", "bo")))
    fed.restart()
    fed.send(*frames(Happening(5, "bo", "delete", "1")))
    assert fed.engine.node_count == 0
    fed.send(*frames(Happening(6, "bo", "active"), Happening(3, "bo", status)))
    assert fed.graph == ties([(did("ann"), did("bo")), (did("cy"), did("bo"))])


def test_a_sync_drops_the_accounts_own_earlier_records():
    follows = [Happening(1, "ann", "create", "1", "bo"), Happening(2, "ann", "create", "2", "cy")]
    story = [*follows, Happening(3, "di", "create", "1", "ann"), Happening(4, "ann", "sync")]
    story += [Happening(4, "ann", "create", "2", "cy"), *story]
    fed = Fed(Jetstream)
    assert fed.send(*(event.frame(2) for event in story)) == []
    assert fed.graph == ties([(did("ann"), did("cy")), (did("di"), did("ann"))])


def test_ten_days_over_four_partitions_give_the_graph_of_one(tmp_path, topic):
    story = [replace(event, time=event.time * 72) for event in life(12_000, 5, accounts=200)]
    topic.send((event.who, event.frame()) for event in story)
    drain(tmp_path, topic.url, "jetstream")
    assert saved_graph(tmp_path) == truth(story)


def test_the_state_stays_flat_under_a_window():
    fed, sizes = Fed(Jetstream, window=100), []
    for start in range(0, 5000, 500):
        fed.send(*frames(*(Happening(n, f"a{n}", "create", "1", f"b{n}") for n in range(start, start + 500))))
        sizes.append(sum(array.nbytes for array in fed.format.state()[0].values()))
    assert fed.graph == ties((did(f"a{n}"), did(f"b{n}")) for n in range(4900, 5000))
    assert sizes[-1] < 1.1 * sizes[0]


GOOD = Happening(1, "ann", "create", "1", "bo").frame()


def altered(**commit):
    return GOOD | {"commit": GOOD["commit"] | commit}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (b"{", "truncated"),
        ({"source": "ann", "target": "bo"}, "no `did`"),
        (GOOD | {"did": "x" * 2000}, "limit is 1,024"),
        (GOOD | {"time_us": 4 * 10**15}, "not believable"),
        (GOOD | {"time_us": "soon"}, "time_us"),
        (altered(record=None), "names no DID"),
        (altered(record={"subject": {"uri": "at://bo.example/post/1"}}), "names no DID"),
        (altered(record={"subject": "did:\0"}), "NUL"),
        (altered(rkey=""), "rkey"),
        (altered(operation="upsert"), "upsert"),
    ],
)
def test_a_bad_message_is_refused_and_changes_nothing(message, cause):
    fed = Fed(Jetstream, window=10)
    (refusal,) = fed.send(GOOD, message, Happening(2, "bo", "create", "1", "ann").frame())
    assert cause in refusal
    assert fed.graph == {ANN_BO: 2}


def test_other_events_and_notices_are_no_faults():
    identity = {"did": did("ann"), "time_us": GOOD["time_us"], "kind": "identity", "identity": {"seq": 1}}
    notice = {"$type": "message", "payload": {"$type": "network.bsky.jetstream.subscribeEvents#info"}}
    fed = Fed(Jetstream)
    assert fed.send(identity, notice, {"$type": "error"}, altered(collection=LIKE), None) == []
    assert fed.graph == {}


@pytest.mark.parametrize("options", [{"ties": "blocks"}, {"collections": "likes"}])
def test_unknown_options_are_refused(options):
    with pytest.raises(UserError, match="ties"):
        Fed(Jetstream, **options)
