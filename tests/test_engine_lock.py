import threading
import time

import pytest

from ncgt_stream.engine_lock import EngineLock


@pytest.fixture
def lock():
    lock = EngineLock()
    lock.start()
    yield lock
    lock.stop()


def test_all_waiting_queries_are_answered_before_the_next_batch(lock):
    order = []
    with lock:
        asked = [lock.submit(lambda: order.append("query")) for _ in range(3)]
        order.append("batch")
    with lock:
        order.append("batch")
    assert order == ["batch", "query", "query", "query", "batch"] and all(query.done() for query in asked)


def test_a_failing_query_fails_its_asker_and_not_the_stream(lock):
    with lock:
        asked = lock.submit(lambda: 1 / 0)
    assert isinstance(asked.exception(10), ZeroDivisionError)


def test_a_query_left_waiting_by_a_plain_release_is_still_answered(lock):
    assert lock.acquire(blocking=False)
    asked = lock.submit(lambda: "answer")
    lock.release()
    assert asked.result(10) == "answer"


def test_an_endless_flood_of_queries_leaves_the_stream_its_turns(lock):
    done, answered = threading.Event(), []

    def query():
        time.sleep(0.002)
        answered.append(True)
        if not done.is_set() and len(answered) < 1000:
            lock.submit(query)

    lock.submit(query)
    for _ in range(5):
        time.sleep(0.005)
        with lock:
            pass
    done.set()
    assert 5 <= len(answered) < 1000
