import pytest

from benchmarks.lifecycle import FEEDS, quiet_events, score


@pytest.mark.parametrize("feed", FEEDS)
def test_events_tell_the_planted_changes(feed):
    found = score(feed, seeds=range(3), steps=12)
    assert found.right + len(found.missed) == 72
    assert found.precision >= 0.9, found.false
    assert found.recall >= 0.9, found.missed


@pytest.mark.parametrize("feed", ["snapshots", "batches of 50, shuffled"])
def test_a_quiet_history_gives_no_events(feed):
    assert quiet_events(feed, seeds=range(3), steps=20, churn=0.05) == []
