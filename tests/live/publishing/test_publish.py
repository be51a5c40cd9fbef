import json

import pytest
from confluent_kafka.admin import ConfigResource
from ncgt_connectors.kafka.publication import KafkaPublication

from benchmarks.crash import returning_ids
from benchmarks.live import membership_of, until
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import DeliveryError
from tests.live.support import cliques


def setting(topics, topic, name):
    (config,) = topics.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return config.result()[name].value


def test_moves_tombstones_and_numbered_events_are_published_live(topics, name, client, serve):
    url = topics.url(topics.create(name, 2))
    service = serve(url, client=client, publish=url)
    topics.write(name, cliques(3, size=12))
    service.until(lambda: service.engine.edge_count == 3 * 66)
    topics.write(name, [(None, b'{"op": "remove_node", "node": "n0-0"}')])
    service.until(lambda: service.engine.node_count == 35)
    until(lambda: topics.membership(name) == membership_of(service.engine), "the topic to follow", 30)
    service.stop()
    assert (b"n0-0", None) in topics.read(f"{name}.membership")
    events = [(int(key), json.loads(value)) for key, value in topics.read(f"{name}.events")]
    assert (
        [number for number, _ in events] == [event["number"] for _, event in events] == [*range(len(events))]
    )
    assert {event["community"] for _, event in events} >= set(service.engine.membership().values())
    assert setting(topics, f"{name}.membership", "cleanup.policy") == "compact"
    assert setting(topics, f"{name}.events", "retention.ms") == "-1"


def test_a_start_makes_up_what_the_topic_lacks_and_sends_no_more(topics, name, client, serve):
    url = topics.url(topics.create(name))
    topics.write(name, cliques(2))
    serve(url, publish=url, drain=True).finish()
    topics.write(name, [*cliques(1, start=2), (None, b'{"op": "remove_node", "node": "n0-0"}')])
    serve(url, drain=True).finish()
    before = len(topics.read(f"{name}.membership"))
    service = serve(url, client=client, publish=url, drain=True).finish()
    assert topics.membership(name) == membership_of(service.engine)
    assert len(topics.read(f"{name}.membership")) == before + 6


def test_what_an_outage_left_unsent_is_in_the_checkpoint(topics, name, serve, monkeypatch):
    def refuse(*_):
        raise DeliveryError("the test's outage")

    url = topics.url(topics.create(name))
    with monkeypatch.context() as patch:
        patch.setattr(KafkaPublication, "send", refuse)
        patch.setattr("ncgt_stream.live.service._PUBLISH_GRACE_SECONDS", 0)
        service = serve(url, publish=url)
        topics.write(name, cliques(3, size=12))
        service.until(lambda: service.engine.edge_count == 3 * 66)
        service.until(lambda: service.get("readyz") == (503, "cannot publish\n"))
        count = int(service.metric("ncgt_lifecycle_events_total"))
        service.stop()
    assert topics.read(f"{name}.events") == []
    serve(url, publish=url, drain=True).finish()
    assert count >= 3
    assert [int(key) for key, _ in topics.read(f"{name}.events")] == list(range(count))
    assert topics.membership(name) == membership_of(service.engine)


def test_topics_that_would_mislead_their_readers_are_refused(topics, name, serve, tmp_path):
    url = topics.url(topics.create(name))
    topics.write(name, cliques(2))
    with pytest.raises(UserError, match="--publish needs state"):
        serve(url, publish=url, state=None)
    topics.create(f"{name}-b.membership")
    with pytest.raises(UserError, match=r"cleanup\.policy"):
        serve(url, publish=f"{url}-b")
    serve(url, publish=url, drain=True).finish()
    with pytest.raises(UserError, match=f"holds the communities of {name}, not of {name}-c"):
        serve(topics.url(topics.create(f"{name}-c")), publish=url, state=tmp_path / "other")


def test_the_crash_tests_check_sees_an_id_that_returns():
    assert returning_ids([(b"a", b"1"), (b"b", b"1"), (b"a", b"2"), (b"b", None), (b"c", b"1")]) == {b"1"}


@pytest.mark.parametrize(("client", "is_made_by_another"), [("confluent", False), ("kafka-python", True)])
def test_deleted_topics_are_made_again_and_filled(topics, name, client, serve, caplog, is_made_by_another):
    url, table = topics.url(topics.create(name)), f"{name}.membership"
    service = serve(url, client=client, publish=url)
    topics.write(name, cliques(3))
    until(lambda: len(topics.membership(name)) == 15, "the topic to follow", 30)
    for answer in topics.admin.delete_topics([table, f"{name}.owner"]).values():
        answer.result()
    if is_made_by_another:
        topics.create(table)
    service.until(lambda: "was deleted, and has been made anew" in caplog.text)
    topics.write(name, cliques(1, start=3))
    service.until(lambda: service.engine.node_count == 20)
    service.until(lambda: topics.membership(name) == membership_of(service.engine))
    assert setting(topics, table, "cleanup.policy") == "compact"
