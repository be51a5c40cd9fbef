"""Each of these would give a wrong graph if the service went on."""

import time

import pytest
from confluent_kafka import TopicPartition
from ncgt_connectors.kafka.source import KafkaSource
from typer.testing import CliRunner

from benchmarks.live import membership_of, until
from ncgt_stream.cli import build_app
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import SourceSettings
from tests.live.support import COMPACTED, cliques, compact, edge
from tools.broker import HOST, free_port


def cut(topics, name, offset):
    (answer,) = topics.admin.delete_records([TopicPartition(name, 0, offset)]).values()
    answer.result()


def recreate(topics, name):
    topics.admin.delete_topics([name])[name].result()
    until(lambda: not topics.partitions(name), "the topic to go")
    topics.create(name)


def test_mistakes_before_anything_is_read(topics, name, serve):
    with pytest.raises(UserError, match="say --directed"):
        serve(topics.url(name), directed=None)
    with pytest.raises(UserError, match=f"there is no topic '{name}'"):
        serve(topics.url(name))
    assert not topics.partitions(name)
    with pytest.raises(UserError, match=r"cannot connect to Kafka .*ECONNREFUSED"):
        serve(f"kafka://{HOST}:{free_port()}/{name}?wait=200ms")
    with pytest.raises(UserError, match="unknown URL scheme 'kafak'"):
        serve(f"kafak://{topics.address}/{name}")
    with pytest.raises(UserError, match="would read what it writes"):
        serve(topics.url(topics.create(name)), dead_letters=topics.url(name))


def test_a_second_process_other_settings_and_other_topics(topics, name, serve):
    url = topics.url(topics.create(name))
    first = serve(url, window=3600)
    with pytest.raises(UserError, match="another process is using the state folder"):
        serve(url, window=3600)
    first.stop()
    with pytest.raises(UserError, match="directed off, not on; window 1h, not 2h"):
        serve(url, window=7200, directed=True)
    with pytest.raises(UserError, match="format options none, not source=from"):
        serve(url, window=3600, format_options={"source": "from"})
    with pytest.raises(UserError, match=f"built from topic {name}, not topic {name}-b"):
        serve(topics.url(topics.create(f"{name}-b")), window=3600)


def test_a_recreated_topic_stops_a_running_and_a_resuming_service(topics, name, client, serve):
    topics.write(topics.create(name), [edge("old", 1)])
    service = serve(topics.url(name), client=client)
    service.until(lambda: service.engine.edge_count == 1)
    recreate(topics, name)
    with pytest.raises(UserError, match="deleted and made anew"):
        service.finish()
    topics.write(name, [edge("new", 1), edge("new", 2)])
    with pytest.raises(UserError, match="deleted and made anew"):
        serve(topics.url(name), client=client)
    assert len(serve(topics.url(name), accept_lost_messages=True, drain=True).finish().edges()) == 3


def test_offsets_lost_to_retention(topics, name, serve):
    topics.write(topics.create(name), [edge("a", 1)])
    serve(topics.url(name), drain=True).finish()
    topics.write(name, [edge("a", 2), edge("a", 3), edge("a", 4)])
    cut(topics, name, 3)
    with pytest.raises(UserError, match=f"removed offsets 1 to 2 of topic {name}, partition 0"):
        serve(topics.url(name), accept_missing_history=True)
    service = serve(topics.url(name), accept_lost_messages=True, drain=True).finish()
    assert service.edges().keys() == {("1", "a"), ("4", "a")}


def test_retention_overtakes_a_running_service(topics, name, client):
    source = KafkaSource(SourceSettings(topics.url(topics.create(name)), {"client": client}))
    source.hold([f"{name}/0"])
    assert source.poll(0.3, 10) == []
    topics.write(name, [edge("a", 1), edge("a", 2)])
    cut(topics, name, 1)
    source.hold([])
    with pytest.raises(UserError, match="removed offsets 0 to 0"):
        until(lambda: source.poll(0.1, 10), "an answer", 20)
    source.close()


def test_a_first_start_on_a_cut_topic_needs_consent_unless_the_window_is_whole(topics, name, serve):
    topics.create(name)
    producer = topics.producer()
    for hours in (30, 20, 1):
        producer.produce(name, edge("a", hours)[1], timestamp=int(1000 * (time.time() - 3600 * hours)))
    producer.flush()
    cut(topics, name, 1)
    for window in (None, 24 * 3600):
        with pytest.raises(UserError, match=r"begins at offset 1.*--accept-missing-history"):
            serve(topics.url(name), window=window)
    assert len(serve(topics.url(name), state=None, window=7200, drain=True).finish().edges()) == 1
    assert len(serve(topics.url(name), accept_missing_history=True, drain=True).finish().edges()) == 2


def test_a_compacted_topic_has_lost_the_repeats_that_accumulate_counts(topics, name, serve):
    with pytest.raises(UserError, match="is compacted"):
        serve(topics.url(topics.create(name, config={"cleanup.policy": "compact"})), accumulate=True)


@pytest.mark.parametrize("publishing", [False, True])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(topics, name, serve, tmp_path, caplog, publishing):
    url = topics.url(topics.create(name, 2))
    options = {"accumulate": True, "drain": True, "publish": url if publishing else None}
    for start in (0, 3):
        topics.write(name, cliques(5, start=start))
        before = serve(url, **options).finish()
    newest = max((tmp_path / "state").glob("checkpoint-*"))
    newest.write_bytes(newest.read_bytes()[:-100])
    after = serve(url, **options).finish()
    assert "Falling back" in caplog.text
    assert after.edges() == before.edges()
    assert sum(after.edges().values()) == 100
    if publishing:
        assert membership_of(after.engine) == membership_of(before.engine) == topics.membership(name)


def test_a_directed_stream_survives_compaction_only_with_keys_that_show_the_direction(
    topics, name, serve, tmp_path
):
    topics.create(name, config=COMPACTED)
    topics.write(name, [edge("a", "b"), edge("b", "a"), edge("b", "a", op="remove")])
    compact(topics, name, edge("x", "y"))
    with pytest.raises(UserError, match="SOURCE>TARGET"):
        serve(topics.url(name), directed=True, drain=True).finish()

    safe = topics.create(f"{name}-b", config=COMPACTED)
    (log := tmp_path / "log.csv").write_text("source,target,time,op\na,b,1,add\nb,a,2,add\nb,a,3,remove\n")
    CliRunner().invoke(
        build_app(), ["produce", str(log), topics.url(safe), "--directed"], catch_exceptions=False
    )
    compact(topics, safe, (b"x>y", edge("x", "y", op="remove")[1]))
    assert serve(topics.url(safe), directed=True, state=None, drain=True).finish().edges() == {("a", "b"): 1}
