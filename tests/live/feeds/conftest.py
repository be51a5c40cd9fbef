import pytest

from tests.live.feeds.support import encoded


class Topic:
    def __init__(self, topics, name):
        self._topics = topics
        self.name = topics.create(name, partitions=4)
        self.url = topics.url(name)

    def send(self, keys_and_values):
        self._topics.write(self.name, ((encoded(key), encoded(value)) for key, value in keys_and_values))


@pytest.fixture
def topic(topics, name):
    return Topic(topics, name)
