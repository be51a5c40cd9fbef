import base64
import json
import logging
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from confluent_kafka.admin import ScramCredentialInfo, ScramMechanism, UserScramCredentialUpsertion
from ncgt_connectors.kafka.settings import parse

from ncgt_stream.errors import UserError
from tests.live.support import PASSWORD, edge


@pytest.fixture(scope="module")
def scram_user(topics):
    info = ScramCredentialInfo(ScramMechanism.SCRAM_SHA_512, 4096)
    change = UserScramCredentialUpsertion("bo", info, PASSWORD.encode())
    topics.admin.alter_user_scram_credentials([change])["bo"].result()


@pytest.mark.parametrize("way", ["plain", "scram", "certificate"])
def test_reading_and_publishing_over_tls(
    broker, topics, certificates, scram_user, name, client, serve, tmp_path, monkeypatch, caplog, way
):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    lines = {
        "plain": ["sasl.username=ann"],
        "scram": [
            "sasl.mechanism = SCRAM-SHA-512",
            "sasl.username=bo",
            f"sasl.password.file={tmp_path}/password",
        ],
        "certificate": [
            f"ssl.certificate.location={certificates}/client.pem",
            f"ssl.key.location={certificates}/client.key",
        ],
    }[way]
    config = tmp_path / "kafka.properties"
    config.write_text(
        "\r\n".join(["# The test's broker", f"ssl.ca.location={certificates}/broker.pem", *lines])
    )
    if way == "plain":
        monkeypatch.setenv("NCGT_KAFKA_SASL_PASSWORD", PASSWORD)
    topics.write(topics.create(name), [edge("a", "b")])
    url = f"kafka://{broker.addresses['SSL' if way == 'certificate' else 'SASL_SSL']}/{name}"
    monkeypatch.setattr(logging.getLogger("kafka"), "propagate", True)
    with caplog.at_level(logging.INFO if way == "certificate" else logging.DEBUG, "kafka"):
        serve(url, client=client, kafka={"config": str(config)}, publish=url, drain=True).finish()
    assert topics.membership(name).keys() == {"a", "b"}
    assert "Bootstrap complete" in caplog.text
    assert PASSWORD not in caplog.text
    assert not any(PASSWORD.encode() in path.read_bytes() for path in (tmp_path / "state").iterdir())


@pytest.mark.parametrize(
    ("host", "authority", "password", "cause"),
    [
        ("127.0.0.1", "broker", "not-the-one", "or password"),
        ("127.0.0.1", "client", PASSWORD, "CERTIFICATE_VERIFY_FAILED"),
        ("localhost", "broker", PASSWORD, "Hostname mismatch"),
    ],
)
def test_a_refusal_names_its_cause(
    broker, certificates, serve, monkeypatch, host, authority, password, cause
):
    monkeypatch.setenv("NCGT_KAFKA_SASL_USERNAME", "ann")
    monkeypatch.setenv("NCGT_KAFKA_SASL_PASSWORD", password)
    monkeypatch.setenv("NCGT_KAFKA_SSL_CA_LOCATION", str(certificates / f"{authority}.pem"))
    port = broker.addresses["SASL_SSL"].partition(":")[2]
    with pytest.raises(UserError, match=cause) as caught:
        serve(f"kafka://{host}:{port}/any?wait=1s")
    assert password not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "config", "cause"),
    [
        (f"kafka://ann:{PASSWORD}@127.0.0.1/t", "", "must not hold credentials"),
        (f"kafka://127.0.0.1/t?sasl.password={PASSWORD}", "", "unknown Kafka option"),
        ("kafka://127.0.0.1:9092", "", "has the form"),
        ("kafka://127.0.0.1:99999/t", "", "not a broker's address"),
        ("kafka://127.0.0.1/a b", "", "not a topic name"),
        ("kafka://127.0.0.1/t", f"sasl.password {PASSWORD}", "line 1: expected NAME=VALUE"),
        ("kafka://127.0.0.1/t", f'sasl.jaas.config=x password="{PASSWORD}";', "not supported"),
        ("kafka://127.0.0.1/t", f"sasl.password={PASSWORD}", "needs sasl.username"),
        ("kafka://127.0.0.1/t", "security.protocol=PLAINTEXT\nssl.ca.location=ca.pem", "would not use"),
    ],
)
def test_bad_settings_are_named_without_their_secrets(tmp_path, url, config, cause):
    (tmp_path / "config").write_text(config)
    with pytest.raises(UserError, match=cause) as caught:
        parse(url, {"config": str(tmp_path / "config")})
    assert PASSWORD not in str(caught.value)


def unsigned_token(subject):
    """The broker's validator for development takes these."""
    claims = {"sub": subject, "iat": int(time.time()) - 5, "exp": int(time.time()) + 600}
    parts = (
        base64.urlsafe_b64encode(json.dumps(part).encode()).rstrip(b"=") for part in ({"alg": "none"}, claims)
    )
    return b".".join([*parts, b""]).decode(), claims["exp"] * 1000


class TokenServer(BaseHTTPRequestHandler):
    def do_POST(self):
        form = self.rfile.read(int(self.headers["content-length"]))
        client = base64.b64decode(self.headers["authorization"].removeprefix("Basic "))
        self.send_response(200 if (form, client) == (b"grant_type=client_credentials", b"ann:s3") else 401)
        self.end_headers()
        self.wfile.write(json.dumps({"access_token": unsigned_token("ann")[0], "expires_in": 600}).encode())


@pytest.mark.parametrize(
    ("way", "client"), [("file", "confluent"), ("provider", "confluent"), ("server", "kafka-python")]
)
def test_reading_and_publishing_with_oauth_tokens(
    broker, topics, certificates, name, serve, tmp_path, way, client
):
    def run(*lines):
        config = tmp_path / "kafka.properties"
        lines = [
            f"ssl.ca.location={certificates}/broker.pem",
            *(f"sasl.oauthbearer.{line}" for line in lines),
        ]
        config.write_text("\n".join(lines))
        serve(
            url, client=client, kafka={"config": str(config), "wait": "2s"}, publish=url, drain=True
        ).finish()

    topics.write(topics.create(name), [edge("a", "b")])
    url = f"kafka://{broker.addresses['SASL_SSL']}/{name}"
    if way == "file":
        (tmp_path / "token").write_text("not.a.token")
        with pytest.raises(UserError, match="cannot connect"):
            run(f"token.file={tmp_path}/token")
        (tmp_path / "token").write_text(unsigned_token("ann")[0] + "\n")
        run(f"token.file={tmp_path}/token")
    elif way == "provider":
        run(f"token.provider={__name__}:unsigned_token", "config=ann")
    else:
        with HTTPServer(("127.0.0.1", 0), TokenServer) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            settings = f"token.endpoint.url=http://127.0.0.1:{server.server_port}/", "client.id=ann"
            with pytest.raises(UserError, match=r"no token came from.*401"):
                run(*settings, "client.secret=wrong")
            run(*settings, "client.secret=s3")
            server.shutdown()
    assert topics.membership(name).keys() == {"a", "b"}
