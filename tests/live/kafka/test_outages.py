"""What must hold while the brokers, the engine or the outlet keep the service waiting."""

import gc
import socket
import threading
from contextlib import closing
from pathlib import Path

import pytest
from ncgt_connectors.kafka import source
from ncgt_connectors.kafka.clients import open_consumer, open_producer
from ncgt_connectors.kafka.cluster import Cluster, ClusterError
from ncgt_connectors.kafka.settings import parse

from benchmarks.live import until
from ncgt_stream.errors import UserError
from ncgt_stream.live.protocols import SourceSettings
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
