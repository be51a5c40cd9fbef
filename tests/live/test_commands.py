import json
import signal

from confluent_kafka import TopicPartition
from confluent_kafka.admin import OffsetSpec
from typer.testing import CliRunner

from benchmarks.live import Process, weights_of
from ncgt_stream import Engine
from ncgt_stream.cli import build_app
from tests.live.support import cliques


def produce(*arguments):
    result = CliRunner().invoke(build_app(), ["produce", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_run_takes_its_options_from_the_environment_and_saves_on_sigterm(topics, name, tmp_path):
    topics.write(
        topics.create(name), [(None, b'{"from": "a", "to": "b"}'), (None, b'{"from": "b", "to": "a"}')]
    )
    env = {
        "NCGT_URL": topics.url(name),
        "NCGT_DIRECTED": "true",
        "NCGT_WINDOW": "1h",
        "NCGT_FORMAT_OPTION": "source=from target=to",
        "NCGT_STATE": str(tmp_path),
    }
    with Process("run", env=env) as service:
        service.ready().until(lambda: service.metric("ncgt_events_total") == 2, "both events")
        assert service.get("healthz")[0] == service.get("readyz")[0] == 200
        assert service.end(signal.SIGTERM) == 0
    engine = Engine.load(tmp_path)
    assert (engine.settings.window, weights_of(engine)) == (3600, {("a", "b"): 2})


def test_produce_sends_a_log_in_time_order_and_keyed_by_pair(topics, name, client, tmp_path):
    log = tmp_path / "log.csv"
    log.write_text(
        "source,target,time,op\nb,a,2004-05-02,remove\na,b,2004-05-01,add\n007,José,2004-05-03,add\n"
    )
    assert produce(log, topics.url(name), "--kafka-client", client) == f"Sent 3 events to {name}.\n"
    assert topics.partitions(name) == 4
    found = {}
    for key, value in topics.read(name):
        found.setdefault(key, []).append(json.loads(value))
    assert sorted(found.values(), key=len) == [
        [{"op": "add", "source": "007", "target": "José", "time": 1083542400}],
        [
            {"op": "add", "source": "a", "target": "b", "time": 1083369600},
            {"op": "remove", "source": "b", "target": "a", "time": 1083456000},
        ],
    ]


def test_both_clients_put_a_pair_on_the_same_partition(topics, name, tmp_path):
    def ends():
        asked = {TopicPartition(name, number): OffsetSpec.latest() for number in range(4)}
        return {at.partition: end.result().offset for at, end in topics.admin.list_offsets(asked).items()}

    (tmp_path / "graph.txt").write_text("".join(f"{a} {a * 7 + 1}\n" for a in range(300)))
    produce(tmp_path / "graph.txt", topics.url(name), "--kafka-client", "confluent")
    first = ends()
    produce(tmp_path / "graph.txt", topics.url(name), "--kafka-client", "kafka-python")
    assert ends() == {number: 2 * count for number, count in first.items()}


def test_produced_snapshots_end_as_the_last_one(topics, name, tmp_path, serve):
    (folder := tmp_path / "months").mkdir()
    for step, rows in (2, "a,b,1\nb,c,2\nc,d,1"), (10, "b,a,5\nc,d,1\nd,e,1"):
        (folder / f"{step}.csv").write_text(f"source,target,weight\n{rows}\n")
    produce(folder, topics.url(name))
    assert serve(topics.url(name), drain=True).finish().edges() == {
        ("a", "b"): 5,
        ("c", "d"): 1,
        ("d", "e"): 1,
    }


def test_a_restart_goes_on_with_the_same_ids(topics, name, serve):
    topics.write(topics.create(name), cliques(3))
    before = serve(topics.url(name), drain=True).finish().engine.membership()
    topics.write(name, cliques(1, start=3))
    after = serve(topics.url(name), drain=True).finish().engine.membership()
    assert before.items() < after.items()


def test_the_demo_serves_a_changing_network_and_stops_cleanly():
    with Process("demo", "--speed", 20) as demo:
        demo.ready().until(lambda: demo.metric("ncgt_communities") > 5, "communities")
        events = demo.metric("ncgt_events_total")
        demo.until(lambda: demo.metric("ncgt_events_total") > events, "a change")
        assert demo.end(signal.SIGINT) == 0
    assert "Traceback" not in demo.log
