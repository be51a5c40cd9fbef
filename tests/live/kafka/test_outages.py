"""What must hold while the brokers, the engine or the outlet keep the service waiting."""

import gc
import socket
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
from ncgt_connectors.json_format import JsonFormat
from ncgt_connectors.kafka import source
from ncgt_connectors.kafka.clients import open_consumer, open_producer
from ncgt_connectors.kafka.cluster import Cluster, ClusterError
from ncgt_connectors.kafka.settings import parse

from benchmarks.live import until
from ncgt_stream.errors import UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.ingest import watermark
from ncgt_stream.live.ingest.batch_size import BatchSize
from ncgt_stream.live.ingest.progress import Progress
from ncgt_stream.live.ingest.reader import Reader
from ncgt_stream.live.options import ServiceOptions
from ncgt_stream.live.protocols import FormatSettings, Records, Source, SourceSettings
from tests.live.support import edge


def descriptors():
    return len(list(Path("/dev/fd").iterdir()))


@pytest.mark.parametrize("connect", [Cluster, open_consumer, open_producer])
def test_failed_attempts_to_connect_leave_no_threads_or_sockets(connect, caplog):
    caplog.set_level("CRITICAL", "kafka")  # A kept record would keep the socket of its error.
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"kafka://127.0.0.1:{deaf.getsockname()[1]}/edges"
        settings = parse(url, {"wait": "0.2s", "client": "kafka-python"})
        gc.collect()
        threads, files = set(threading.enumerate()), descriptors()
        with pytest.raises(ClusterError):
            connect(settings)
        assert set(threading.enumerate()) <= threads
        assert descriptors() <= files


def test_a_producer_closed_with_messages_unconfirmed_stops_sending(topics, name):
    settings = parse(topics.url(topics.create(name)), {"client": "kafka-python"})
    threads = set(threading.enumerate())
    producer = open_producer(settings)
    producer.send(name, [b"ann"], [b"1"])
    producer.close()
    until(lambda: set(threading.enumerate()) <= threads, "the producer's threads to end", 5)


@pytest.mark.parametrize("error", [UserError("cannot load ssl.ca.location"), KeyError("leader")])
def test_surveys_go_on_after_any_error(topics, name, monkeypatch, error):
    monkeypatch.setattr(source, "_SURVEY_SECONDS", 0.01)
    survey, errors = Cluster.survey, []

    def flaky(cluster, names):
        if errors:
            raise errors.pop()
        return survey(cluster, names)

    monkeypatch.setattr(Cluster, "survey", flaky)
    with closing(source.KafkaSource(SourceSettings(topics.url(topics.create(name))))) as kafka:
        errors.append(error)
        until(lambda: not errors, "the failing survey", 20)
        topics.write(name, [edge("ann", "bo")])
        until(lambda: kafka._watcher.survey.ends == {(name, 0): 1} and kafka.connected(), "a survey", 20)


class Backlog(Source):
    """Gives one message a poll."""

    def __init__(self, *messages):
        self.unread = list(messages)

    def poll(self, timeout, limit):
        if not self.unread:
            return None
        partition, seconds = self.unread.pop(0)
        return [Records(partition, [edge("ann", "bo", time=seconds)[1]], [0])]

    def position(self):
        return len(self.unread)

    def lag(self):
        return {partition: 1 for partition, _ in self.unread}


def test_a_reader_that_was_kept_waiting_still_merges_a_backlog_by_time(monkeypatch):
    monkeypatch.setattr(watermark, "STALL_SECONDS", 0.2)
    reader = Reader(
        options=ServiceOptions(url="test://"),
        source=Backlog(("a", 10), ("a", 30), ("b", 20)),
        progress=Progress(JsonFormat(FormatSettings()), None),
        dead_letters=None,
        journal=None,
        pace=BatchSize(),
        control=Control(),
        checkpoint_due=lambda step: False,
    )
    times = []
    for number, turn in enumerate(reader):
        times += [] if turn.batch is None else turn.batch.times.tolist()
        time.sleep(0.3 if number == 0 else 0)
    assert times == [10, 20, 30]
