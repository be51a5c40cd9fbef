"""Old brokers, and strict ones. In CI, their refusals are put in at the client."""

import pytest
from kafka import KafkaAdminClient, errors
from kafka.admin import OffsetSpec

from benchmarks.live import Topics, membership_of
from ncgt_stream import UserError
from tests.live.kafka.test_guards import cut
from tests.live.support import cliques, edge
from tools import servers


def test_a_cap_on_the_size_of_messages_does_not_keep_the_dead_letters_topic_from_being_made(
    topics, name, serve, monkeypatch
):
    def create(admin, new):
        if any("max.message.bytes" in topic["configs"] for topic in new.values()):
            raise errors.PolicyViolationError
        return real(admin, new)

    real = KafkaAdminClient.create_topics
    monkeypatch.setattr(KafkaAdminClient, "create_topics", create)
    topics.write(topics.create(name), [(None, b"bad"), edge(1, 2)])
    serve(topics.url(name), dead_letters=topics.url(f"{name}-dead"), drain=True).finish()
    assert len(topics.read(f"{name}-dead")) == 1


def test_a_start_asks_nothing_that_only_kafka_3_knows_and_an_older_broker_is_named(
    topics, name, serve, monkeypatch
):
    def offsets(admin, specs, isolation):
        if is_ancient or OffsetSpec.MAX_TIMESTAMP in specs.values():
            raise errors.IncompatibleBrokerVersion
        return real(admin, specs, isolation)

    real, is_ancient = KafkaAdminClient.list_partition_offsets, False
    monkeypatch.setattr(KafkaAdminClient, "list_partition_offsets", offsets)
    topics.write(topics.create(name), [edge(1, 2), edge(2, 3)])
    cut(topics, name, 1)
    with pytest.raises(UserError, match="--accept-missing-history"):
        serve(topics.url(name), window=60)
    is_ancient = True
    with pytest.raises(UserError, match=r"Kafka 2\.4 or later"):
        serve(topics.url(f"{name}?wait=200ms"))


@pytest.mark.slow
def test_the_oldest_supported_broker(serve, tmp_path, client):
    with servers.old_kafka(tmp_path) as address:
        topics = Topics(address)
        url = topics.url(topics.create("edges"))
        topics.write("edges", [edge("cut", "off"), (None, b"bad"), *cliques(2)])
        cut(topics, "edges", 1)
        options = {"client": client, "window": 3600, "publish": url, "dead_letters": f"{url}-dead"}
        first = serve(url, accept_missing_history=True, **options)
        first.until(lambda: len(topics.membership("edges")) == 10)
        topics.admin.delete_topics(["edges.membership"])["edges.membership"].result()
        first.until(lambda: len(topics.membership("edges")) == 10)
        second = serve(url, accept_missing_history=True, state=tmp_path / "second", drain=True, **options)
        with pytest.raises(UserError, match="taken over"):
            first.finish()
        assert (
            membership_of(second.finish().engine) == membership_of(first.engine) == topics.membership("edges")
        )
        assert len(topics.read("edges-dead")) == 2
