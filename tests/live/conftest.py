import itertools
import os
import shutil
import subprocess

import pytest
from ncgt_connectors.kafka.settings import CLIENTS

from benchmarks.live import Topics
from tests.live.support import PASSWORD, Running
from tools.broker import Broker, fetch
from tools.maven import UnavailableError

_numbers = itertools.count()


def _certificate(folder, name):
    """Self-signed, so it is its own authority."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=test"
    files = ["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.pem"]
    subprocess.run(
        [*command.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True
    )


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    if shutil.which("openssl") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the broker's certificates need openssl")
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("broker", "client"):
        _certificate(folder, name)
    (folder / "keystore.pem").write_text(
        (folder / "broker.key").read_text() + (folder / "broker.pem").read_text()
    )
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory, certificates):
    """Apache Kafka, also listening for SASL over TLS, and for TLS with client certificates."""
    try:
        fetch()
    except UnavailableError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    modules = "org.apache.kafka.common.security"
    scram = f"{modules}.scram.ScramLoginModule required;"
    settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificates / "keystore.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificates / "client.pem",
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": (
            f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker";'
        ),
        "log.cleaner.backoff.ms": 100,
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_ann="{PASSWORD}";'
        ),
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
    }
    with Broker(
        tmp_path_factory.mktemp("broker"), listeners=("SASL_SSL", "SSL"), settings=settings
    ) as running:
        yield running


@pytest.fixture(scope="session")
def topics(broker):
    return Topics(broker.address)


@pytest.fixture
def name():
    """A topic name that no other test has."""
    return f"topic-{next(_numbers)}"


@pytest.fixture(params=CLIENTS)
def client(request):
    return request.param


@pytest.fixture
def serve(tmp_path):
    """Starts the service in this process, by default undirected and on the test's one state folder."""
    started = []

    def start(url, **options):
        started.append(Running(url, **{"state": tmp_path / "state", **options}))
        return started[-1]

    yield start
    for running in started:
        running.close()
