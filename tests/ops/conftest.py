import pytest

from tests.ops.support import program
from tools.broker import Broker


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    program("java")
    program("mvn")
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
