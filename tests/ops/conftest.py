import uuid

import pytest

from benchmarks.live import Topics
from tests.ops.support import encoded, program
from tools.broker import Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    program("java")
    program("mvn")
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


class Topic:
    def __init__(self, broker):
        self._topics = Topics(broker.address)
        self._name = self._topics.create(uuid.uuid4().hex, partitions=3)
        self.url = self._topics.url(self._name)

    def send(self, keys_and_values):
        self._topics.write(self._name, ((encoded(key), encoded(value)) for key, value in keys_and_values))


@pytest.fixture
def topic(broker):
    return Topic(broker)
