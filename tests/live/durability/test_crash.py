import random
import resource
import signal

import pytest

from benchmarks import crash
from benchmarks.live import Process, membership_of, weights_of
from ncgt_stream import Engine
from tools.broker import cluster


def test_kills_and_a_broker_restart_lose_nothing(broker, tmp_path):
    outcome = crash.trial([broker], tmp_path, events=40_000, kills=3, seed=1)
    assert outcome.kills.total() == 3
    assert [check for check, held in outcome.checks.items() if not held] == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux to limit a running process")
@pytest.mark.parametrize("publishing", [False, True])
def test_a_full_disk_loses_nothing(topics, name, tmp_path, serve, publishing):
    """A limit on the size of files fails writes part-way, as a full disk does, and can be lifted."""

    def room(size):
        resource.prlimit(service.child.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    def counted(total):
        service.until(lambda: service.metric("ncgt_events_total") == total, f"{total} events")

    messages, expected = crash.stream(6000, random.Random(2))
    url, state = topics.url(topics.create(name, 2)), tmp_path / "state"
    options = ["--undirected", "--accumulate", "--state", state, "--checkpoint-every", "100ms"]
    with Process("run", url, *options, *(["--publish", url] * publishing)) as service:
        service.ready()
        room(100)
        topics.write(name, messages[:2000])
        if publishing:
            service.until(lambda: service.get("readyz") == (503, "cannot write the journal\n"), "a stall")
            assert topics.membership(name) == {}
        else:
            counted(2000)
            service.until(lambda: service.metric("ncgt_checkpoint_failures_total"), "a failed checkpoint")
            topics.write(name, [(None, b"bad" * 100)])
            service.until(lambda: service.get("readyz") == (503, "cannot keep dead letters\n"), "a stall")
        room(resource.RLIM_INFINITY)
        topics.write(name, messages[2000:4000])
        counted(4000)
        assert service.get("readyz")[0] == 200

        room(100)
        topics.write(name, messages[4000:])
        if publishing:
            service.until(lambda: service.get("readyz")[0] == 503, "a stall")
        else:
            counted(6000)
        assert service.end(signal.SIGTERM) == 1
        assert "File too large" in service.log.splitlines()[-1]

    serve(url, accumulate=True, publish=url if publishing else None, drain=True).finish()
    assert weights_of(Engine.load(state)) == expected
    if publishing:
        assert topics.membership(name) == membership_of(Engine.load(state))
    else:
        assert f'"value":"{"bad" * 100}"}}' in (state / "dead-letters.jsonl").read_text().splitlines()[0]


@pytest.mark.slow
def test_killing_a_partitions_leader_among_three_brokers_loses_nothing(tmp_path):
    with cluster(tmp_path) as brokers:
        outcome = crash.trial(brokers, tmp_path, events=120_000, kills=8, seed=2)
    assert outcome.kills["a partition's leader"] == 4
    assert [check for check, held in outcome.checks.items() if not held] == []
