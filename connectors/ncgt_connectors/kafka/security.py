"""TLS and SASL settings, from a properties file and the environment, in the terms of either client."""

import logging
import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Final

from ncgt_connectors.kafka import oauth
from ncgt_stream.errors import UserError

log = logging.getLogger(__name__)

_REGISTRY: Final = "schema.registry."
_SECRETS: Final = ("sasl.password", "ssl.key.password", oauth.SECRET, f"{_REGISTRY}basic.auth.user.info")
_NAMES: Final = (
    "security.protocol",
    "sasl.mechanism",
    "sasl.username",
    "ssl.ca.location",
    "ssl.certificate.location",
    "ssl.key.location",
    f"{_REGISTRY}ssl.ca.location",
    *oauth.NAMES,
    *_SECRETS,
    *(f"{name}.file" for name in _SECRETS),
)
_PROTOCOLS: Final = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS: Final = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER")


@dataclass(frozen=True, slots=True)
class Security:
    properties: dict[str, str] = field(repr=False)
    """Under librdkafka's names."""
    tokens: oauth.Tokens | None = field(default=None, repr=False)

    @property
    def protocol(self) -> str:
        return self.properties["security.protocol"]

    def for_librdkafka(self) -> dict[str, Any]:
        others = (oauth.PREFIX, _REGISTRY)
        settings = {name: value for name, value in self.properties.items() if not name.startswith(others)}
        return settings | ({"oauth_cb": self.tokens.for_librdkafka} if self.tokens else {})

    def for_registry(self) -> dict[str, str]:
        given = self.properties.items()
        return {name.removeprefix(_REGISTRY): value for name, value in given if name.startswith(_REGISTRY)}

    def for_kafka_python(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"security_protocol": self.protocol}
        if self.protocol.endswith("SSL"):
            settings["ssl_context"] = self._ssl_context()
        if self.tokens:
            self.tokens.current()  # The client would hide the cause of a failure.
            settings |= {"sasl_mechanism": "OAUTHBEARER", "sasl_oauth_token_provider": self.tokens}
        elif self.protocol.startswith("SASL"):
            settings["sasl_mechanism"] = self.properties["sasl.mechanism"]
            settings["sasl_plain_username"] = self.properties["sasl.username"]
            settings["sasl_plain_password"] = self.properties["sasl.password"]
        return settings

    def _ssl_context(self) -> ssl.SSLContext:
        get = self.properties.get
        step = "ssl.ca.location"
        try:
            context = ssl.create_default_context(cafile=get(step))
            if certificate := get(step := "ssl.certificate.location"):
                context.load_cert_chain(certificate, get("ssl.key.location"), get("ssl.key.password", ""))
        except OSError as error:
            raise UserError(f"cannot load {step} {get(step)} as PEM: {error.strerror}") from None
        return context


def read_security(path: str | None) -> Security:
    """`sasl.username` in the file is NCGT_KAFKA_SASL_USERNAME in the environment, which overrides it."""
    properties = _read_file(Path(path)) if path else {}
    for name in _NAMES:
        if value := os.environ.get("NCGT_KAFKA_" + name.upper().replace(".", "_")):
            properties.pop(f"{name}.file", None)
            properties[name] = value
    for name in _SECRETS:
        if file := properties.pop(f"{name}.file", None):
            properties[name] = _read_text(Path(file)).rstrip("\r\n")
    _settle_protocol(properties)
    has_tokens = properties.get("sasl.mechanism") == "OAUTHBEARER"
    return Security(properties, oauth.Tokens(properties) if has_tokens else None)


def _settle_protocol(properties: dict[str, str]) -> None:
    sasl, tls = (any(name.startswith(prefix) for name in properties) for prefix in ("sasl.", "ssl."))
    # A password travels in the clear only if the user has said so.
    protocol = properties.get("security.protocol", "SASL_SSL" if sasl else "SSL" if tls else "PLAINTEXT")
    protocol = properties["security.protocol"] = protocol.upper()
    if protocol not in _PROTOCOLS:
        raise UserError(f"security.protocol must be one of {', '.join(_PROTOCOLS)}")
    if (sasl and not protocol.startswith("SASL")) or (tls and not protocol.endswith("SSL")):
        raise UserError(f"security.protocol {protocol} would not use the sasl.* or ssl.* settings given")
    if protocol.startswith("SASL"):
        usual = "OAUTHBEARER" if any(name.startswith(oauth.PREFIX) for name in properties) else "PLAIN"
        mechanism = properties["sasl.mechanism"] = properties.get("sasl.mechanism", usual).upper()
        if mechanism not in _MECHANISMS:
            raise UserError(f"sasl.mechanism must be one of {', '.join(_MECHANISMS)}")
        if mechanism != "OAUTHBEARER" and not (
            properties.get("sasl.username") and properties.get("sasl.password")
        ):
            raise UserError(f"{protocol} needs sasl.username and sasl.password (or sasl.password.file)")


def _read_file(path: Path) -> dict[str, str]:
    """Messages give a line's number and not its text, which may be part of a secret."""
    properties = {}
    for number, line in enumerate(_read_text(path).splitlines(), 1):
        name, separator, value = (part.strip() for part in line.partition("="))
        if not name or name.startswith(("#", "!")):
            continue
        if name == "sasl.mechanisms":
            name = "sasl.mechanism"
        if not separator:
            raise UserError(f"{path}, line {number}: expected NAME=VALUE")
        if name in _NAMES:
            properties[name] = value
        elif re.fullmatch(r"(sasl|ssl|security)\.[a-z.]+", name):
            raise UserError(f"{path}, line {number}: {name} is not supported; there are {', '.join(_NAMES)}")
        else:
            log.warning("%s, line %d: not a TLS or SASL setting, so it is ignored", path, number)
    return properties


def _read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text") from None
