"""Questions to the brokers about topics and offsets. kafka-python asks them, whichever client reads."""

import gc
import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Final

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec
from kafka.net.compat import KafkaNetClient

from ncgt_connectors.kafka.clients import Partition
from ncgt_connectors.kafka.settings import CLIENT_ID, KafkaSettings
from ncgt_stream.errors import UserError

log = logging.getLogger(__name__)

LEAST_VERSION: Final = "2.4"
_ATTEMPT_SECONDS: Final = 5.0
_REFUSALS: Final = ("SaslAuthenticationFailed", "UnsupportedSaslMechanism", "CERTIFICATE_VERIFY_FAILED")


class ClusterError(UserError):
    """The brokers did not answer a question, or refused it."""


class MissingTopicError(ClusterError):
    pass


@dataclass(frozen=True, slots=True)
class Survey:
    ids: dict[str, str | None]
    """A topic that is made anew gets a new id. Brokers before Kafka 2.8 have none."""
    ends: dict[Partition, int]
    """The offset up to which each partition can be read: an open transaction holds it back."""
    asked_at: float

    def of(self, topic: str) -> dict[Partition, int]:
        return {partition: end for partition, end in self.ends.items() if partition.topic == topic}

    def made_anew(self, earlier: "Survey") -> set[str]:
        """Where topics have no ids, the sign is a partition that ends sooner than it did."""
        shrunk = {at.topic for at, end in earlier.ends.items() if self.ends.get(at, 0) < end}
        return {
            topic
            for topic, id_ in self.ids.items()
            if (id_ != earlier.ids[topic] if id_ else topic in shrunk)
        }


class _Complaints(logging.Handler):
    """kafka-python logs each failed attempt, and raises only a time-out. This keeps the last cause."""

    last = "no answer"

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection to") and isinstance(record.args, tuple):
            cause = str(record.args[1])
            telling = "timed out" not in cause.lower() or self.last == _Complaints.last
            if telling and not _is_refusal(self.last):
                self.last = cause


def _is_refusal(cause: str) -> bool:
    return any(refusal in cause for refusal in _REFUSALS)


_client_log = logging.getLogger("kafka")
if not _client_log.level:
    # Unless the application asks for this log, it stays off the terminal: the source reports an outage once.
    _client_log.setLevel(logging.WARNING)
    _client_log.propagate = False


def connect(client: Callable[..., Any], settings: KafkaSettings, **options: Any) -> Any:
    """One of kafka-python's clients, once a broker has answered it."""
    try:
        options |= settings.security.for_kafka_python()
    except UserError as error:  # A token's server may be away for a while, like a broker.
        raise ClusterError(str(error)) from None
    deadline = time.monotonic() + settings.wait
    complaints = _Complaints()
    if "sasl_mechanism" in options and _client_log.isEnabledFor(logging.DEBUG):
        _client_log.setLevel(logging.INFO)  # At the debug level, kafka-python writes secrets out.
    _client_log.addHandler(complaints)
    try:
        while True:
            try:
                return _construct(
                    client,
                    bootstrap_servers=list(settings.servers),
                    client_id=CLIENT_ID,
                    bootstrap_timeout_ms=1000 * min(settings.wait, _ATTEMPT_SECONDS),
                    reconnect_backoff_max_ms=1000,
                    **options,
                )
            except errors.KafkaError as error:
                cause = complaints.last if is_passing(error) else str(error)
            gc.collect()  # The client leaves each socket that failed to connect to the collector.
            if _is_refusal(cause) or time.monotonic() >= deadline:
                if "disconnected" in cause:  # The client may miss a refusal that comes with the hang-up.
                    cause = "the broker hung up; check security.protocol, and any certificate or password"
                raise ClusterError(
                    f"cannot connect to Kafka at {settings.where} over {settings.security.protocol}: {cause}"
                )
            time.sleep(0.1)
    finally:
        _client_log.removeHandler(complaints)


def _construct(client: Callable[..., Any], **options: Any) -> Any:
    """A constructor that fails would leave its thread and sockets open, at each attempt of an outage."""
    with ExitStack() as stack:
        made = client(
            kafka_client=lambda **given: stack.enter_context(closing(KafkaNetClient(**given))), **options
        )
        stack.pop_all()
    return made


def is_passing(error: Exception) -> bool:
    """Whether trying again may help. A corrupt batch stays corrupt, whatever the client says."""
    return isinstance(error, errors.RetriableError) and not isinstance(error, errors.CorruptRecordError)


class Cluster:
    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._admin = connect(KafkaAdminClient, settings, request_timeout_ms=10_000)

    def survey(self, topics: Collection[str]) -> Survey:
        ids, partitions, now = {}, [], time.time()
        with self._asking(f"about {', '.join(topics)}"):
            for topic in self._admin.describe_topics(list(topics)):
                name, problem = topic["name"], errors.for_code(topic["error_code"])
                if problem is errors.UnknownTopicOrPartitionError:
                    raise MissingTopicError(f"there is no topic {name!r} at {self._settings.where}")
                if problem is not errors.NoError:
                    raise problem(name)
                ids[name] = str(topic["topic_id"]) if topic.get("topic_id") else None
                partitions += [Partition(name, part["partition_index"]) for part in topic["partitions"]]
        return Survey(ids, self._offsets(sorted(partitions), OffsetSpec.LATEST), now)

    def await_survey(self, topics: Collection[str], *, expected: bool = False) -> Survey:
        """A survey, tried until the time to wait is over: a broker answers before its partitions are up."""
        deadline = time.monotonic() + self._settings.wait
        while True:
            try:
                return self.survey(topics)
            except ClusterError as error:
                misspelt = isinstance(error, MissingTopicError) and not expected
                if misspelt or time.monotonic() > deadline:
                    raise
            time.sleep(0.1)

    def beginnings(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def offsets_at(self, partitions: Collection[Partition], seconds: float) -> dict[Partition, int]:
        """The first offset stamped at or after that time; -1 where there is none."""
        return self._offsets(partitions, max(0, int(seconds * 1000)))

    def newest_stamp(self, partitions: Collection[Partition]) -> float:
        """Up to a second early, and not after the present. Only Kafka 3 could be asked outright."""
        early, late = 0.0, time.time()
        while late - early > 1:
            middle = (early + late) / 2
            is_reached = max(self.offsets_at(partitions, middle).values()) >= 0
            early, late = (middle, late) if is_reached else (early, middle)
        return early

    def configs(self, topic: str, *, own: bool = False) -> dict[str, str]:
        """With `own`, only what is set on the topic itself. Empty if the user may not read them."""
        with self._asking(f"for the configuration of {topic}"):
            resource = ConfigResource(ConfigResourceType.TOPIC, topic)
            found = self._admin.describe_configs([resource], config_filter="all")["topic"][topic]
        return {
            name: entry["value"]
            for name, entry in found.items()
            if not own or entry["config_source"] == "DYNAMIC_TOPIC_CONFIG"
        }

    def configure(self, topic: str, configs: Mapping[str, str]) -> None:
        resource = ConfigResource(ConfigResourceType.TOPIC, topic, dict(configs))
        with self._asking(f"to configure topic {topic}"):
            answer = self._admin.alter_configs([resource], raise_on_unknown=False)["topic"][topic]
            if answer != "OK":
                raise errors.KafkaError(answer)

    def has(self, topic: str) -> bool:
        try:
            return bool(self.await_survey([topic]))
        except MissingTopicError:
            return False

    def ensure(self, topic: str, partitions: int, *choices: Mapping[str, str]) -> None:
        """Create the topic if it is missing, with the first configuration that the brokers allow."""
        if self.has(topic):
            return
        with self._asking(f"to create topic {topic}"), suppress(errors.TopicAlreadyExistsError):
            for configs in choices:
                try:
                    self._admin.create_topics({topic: {"num_partitions": partitions, "configs": configs}})
                except (errors.PolicyViolationError, errors.InvalidConfigurationError):
                    if configs is choices[-1]:
                        raise
                else:
                    log.info("Created topic %s.", topic)
                    break
        self.await_survey([topic], expected=True)

    def commit(self, group: str, offsets: Mapping[Partition, int]) -> None:
        commits = {TopicPartition(*where): OffsetAndMetadata(at, "", -1) for where, at in offsets.items()}
        with self._asking(f"to store the offsets of group {group}"):
            for problem in self._admin.alter_group_offsets(group, commits).values():
                if problem is not errors.NoError:
                    raise problem

    def close(self) -> None:
        self._admin.close()

    def _offsets(self, partitions: Collection[Partition], spec: int) -> dict[Partition, int]:
        specs = {TopicPartition(*partition): spec for partition in partitions}
        with self._asking("for offsets"):
            found = self._admin.list_partition_offsets(specs, "read_committed")
        return {Partition(*where): entry.offset for where, entry in found.items()}

    @contextmanager
    def _asking(self, what: str) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            cause = str(error).partition("Request '")[0].rstrip(": ")
            if isinstance(error, errors.UnsupportedVersionError):
                cause += f"; the brokers must be Kafka {LEAST_VERSION} or later"
            raise ClusterError(f"asked Kafka at {self._settings.where} {what}, and got {cause}") from None
