import uuid

import pytest
from kafka import KafkaAdminClient, KafkaProducer
from kafka.admin import NewTopic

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
        self._address, self._name = broker.address, uuid.uuid4().hex
        self.url = f"kafka://{self._address}/{self._name}"
        admin = KafkaAdminClient(bootstrap_servers=self._address)
        admin.create_topics([NewTopic(self._name, 3, 1)])
        admin.close()

    def send(self, keys_and_values):
        producer = KafkaProducer(bootstrap_servers=self._address)
        sent = [producer.send(self._name, encoded(value), encoded(key)) for key, value in keys_and_values]
        for future in sent:
            future.get(60)
        producer.close()


@pytest.fixture
def topic(broker):
    return Topic(broker)
