import logging
import shutil

import pytest

from ncgt_stream import Engine, UserError, checkpoint
from ncgt_stream.live.ingest.progress import Progress
from tests.live.support import cliques


@pytest.mark.parametrize(
    ("owner", "method"), [(Engine, "room_for_state"), (Engine, "snapshot"), (Progress, "checkpoint")]
)
def test_no_memory_for_the_copy_is_counted_and_tried_again_later(
    topics, name, serve, monkeypatch, caplog, owner, method
):
    def refuse(*_):
        attempts.append(1)
        raise MemoryError

    attempts, service = [], serve(topics.url(topics.create(name)), checkpoint_every=0.4)
    with monkeypatch.context() as patch:
        patch.setattr(owner, method, refuse)
        topics.write(name, cliques(2))
        service.until(lambda: service.metric("ncgt_checkpoint_failures_total") >= 2)
        assert service.metric("ncgt_problem") == 1
        assert len(attempts) <= 4
    service.until(lambda: service.metric("ncgt_problem") == 0)
    assert service.engine.edge_count == 20
    (warning,) = (record for record in caplog.records if record.levelno >= logging.WARNING)
    assert "no memory" in warning.message


def test_a_deleted_folder_is_made_again_locked_and_given_a_checkpoint(topics, name, serve, tmp_path, caplog):
    url, state = topics.url(topics.create(name)), tmp_path / "state"
    service = serve(url, publish=url)
    topics.write(name, cliques(2))
    service.until(lambda: len(topics.membership(name)) == 10)
    for count in (20, 30):  # While it is idle, and just before it needs a new file for the journal.
        shutil.rmtree(state)
        topics.write(name, cliques(count // 10)[20:])
        service.until(lambda: any(state.glob("checkpoint-*")))
        assert Engine.load(state).edge_count in (20, count)
    service.until(lambda: len(topics.membership(name)) == 15)
    assert "was deleted or emptied" in caplog.text
    with pytest.raises(UserError, match="another process"):
        serve(url)


def test_a_checkpoint_that_lacks_any_part_is_refused(topics, name, serve, tmp_path):
    def without(document):
        for key, value in document.items():
            yield {k: v for k, v in document.items() if k != key}
            if key in ("ingest", "trail", "format"):
                yield from (document | {key: part} for part in without(value))

    topics.write(topics.create(name), cliques(1))
    serve(topics.url(name), drain=True).finish()
    arrays, meta = checkpoint.read(path := max((tmp_path / "state").glob("checkpoint-*")))
    lacking = [(arrays, less) for less in without(meta)]
    lacking += [
        ({k: a for k, a in arrays.items() if k != key}, meta) for key in arrays if key.startswith("ingest/")
    ]
    for content in lacking:
        checkpoint.write(path, *content)
        with pytest.raises(UserError):
            serve(topics.url(name))
