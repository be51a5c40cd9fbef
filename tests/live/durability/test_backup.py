import shutil
import threading

import pytest
import s3fs
from moto.server import ThreadedMotoServer

from benchmarks.live import membership_of
from ncgt_stream import UserError
from ncgt_stream.live.durability.backup import Backup
from tests.live.publishing.support import Promises, leave
from tests.live.support import cliques


@pytest.fixture
def s3(monkeypatch):
    """Options for a client of moto, which has the bucket `backups`."""
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    options = {
        "key": "test",
        "secret": "test",
        "endpoint_url": f"http://127.0.0.1:{server.get_host_and_port()[1]}",
    }
    s3fs.S3FileSystem(**options).mkdir("backups")
    yield options
    server.stop()


def test_a_fresh_machine_restores_from_s3_and_reuses_no_id(topics, name, serve, tmp_path, s3, caplog):
    url, promises = topics.url(topics.create(name, 2)), Promises(topics, name)
    options = {"accumulate": True, "publish": url, "drain": True}
    backup = {"backup": "s3://backups/graph", "backup_options": s3}
    for start in (0, 2):
        topics.write(name, cliques(3, 12, start))
        serve(url, **options, **backup).finish()
    assert len(s3fs.S3FileSystem(**s3, use_listings_cache=False).glob("backups/graph/checkpoint-*")) == 2
    topics.write(name, [*cliques(3, 12, start=5), *leave(7, 12)])
    serve(url, **options).finish()  # This never reaches the backup.
    promises.remember()
    shutil.rmtree(tmp_path / "state")
    with caplog.at_level("INFO"):
        serve(url, **options, **backup).finish()
    assert "Restored checkpoint-" in caplog.text
    topics.write(name, cliques(2, 12, start=8))
    service = serve(url, **options, **backup).finish()
    assert service.edges() == serve(url, accumulate=True, state=None, drain=True).finish().edges()
    promises.check(membership_of(service.engine))


def test_a_slow_or_failing_backup_holds_nothing_up_and_is_reported(
    topics, name, serve, tmp_path, monkeypatch
):
    def stuck(*_):
        gate.wait()
        raise OSError("the test's outage")

    gate = threading.Event()
    monkeypatch.setattr("ncgt_stream.live.durability.backup._RETRY_SECONDS", 0.1)
    with monkeypatch.context() as patch:
        patch.setattr(Backup, "_upload", stuck)
        service = serve(topics.url(topics.create(name)), backup=str(tmp_path / "copy"), checkpoint_every=0.1)
        topics.write(name, cliques(2))
        service.until(
            lambda: service.engine.edge_count == 20 and len([*tmp_path.glob("state/checkpoint-*")]) == 2
        )
        gate.set()
        service.until(lambda: 'ncgt_problem{kind="backup"} 1' in service.get("metrics")[1])
        assert service.get("readyz")[0] == 200
    service.until(lambda: service.metric("ncgt_problem") == 0)
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "copy").iterdir()} == {0}


def test_a_damaged_copy_is_passed_over_and_another_states_backup_is_not_overwritten(
    topics, name, serve, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr("ncgt_stream.live.service._BACKUP_GRACE_SECONDS", 1)
    url, copy = topics.url(topics.create(name)), tmp_path / "copy"
    for start in (0, 1):
        topics.write(name, cliques(1, start=start))
        serve(url, backup=str(copy), drain=True).finish()
    max(copy.glob("checkpoint-*")).write_bytes(b"damaged")
    assert len(serve(url, backup=str(copy), state=tmp_path / "fresh", drain=True).finish().edges()) == 20
    serve(url, state=tmp_path / "other", drain=True).finish()
    before = sorted(copy.iterdir())
    serve(url, backup=str(copy), state=tmp_path / "other", drain=True).finish()
    assert sorted(copy.iterdir()) == before
    assert "backup of another state folder" in caplog.text
    for path in copy.glob("checkpoint-*"):
        path.write_bytes(b"damaged")
    with pytest.raises(UserError, match="no checkpoint at"):
        serve(url, backup=str(copy), state=tmp_path / "third")
