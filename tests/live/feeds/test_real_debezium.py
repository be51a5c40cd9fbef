"""PostgreSQL, Debezium in Kafka Connect, Kafka and the service, all real."""

import random
import subprocess

import pytest

from benchmarks.live import until
from tests.live.feeds.support import dead_letters, drain, saved_graph
from tests.ops.support import ties
from tools import servers
from tools.broker import HOST

pytestmark = pytest.mark.slow

COLUMNS = "follower_id {0} NOT NULL, followee_id {0} NOT NULL, note text"
KEYED = f"id bigserial PRIMARY KEY, {COLUMNS}"
TABLES = {
    "usual": (KEYED.format("bigint"), "DEFAULT"),
    "whole": (KEYED.format("bigint"), "FULL"),
    "indexed": (
        KEYED.format("bigint") + ", CONSTRAINT pair UNIQUE (follower_id, followee_id)",
        "USING INDEX pair",
    ),
    "named": (
        KEYED.format("text") + ", CONSTRAINT names UNIQUE (follower_id, followee_id)",
        "USING INDEX names",
    ),
    "paired": (f"id bigserial, {COLUMNS.format('int')}, PRIMARY KEY (follower_id, followee_id)", "DEFAULT"),
    "keyless": (COLUMNS.format("int"), "FULL"),
    "decimals": (KEYED.format("numeric(20)"), "FULL"),
    "numerics": (KEYED.format("numeric"), "DEFAULT"),
    "nullable": (KEYED.format("int").replace(" NOT NULL", ""), "DEFAULT"),
    "rekeyed": (
        KEYED.format("int") + ", CONSTRAINT ends UNIQUE (follower_id, followee_id)",
        "USING INDEX ends",
    ),
    "appended": (KEYED.format("int"), "NOTHING"),
}


def statements(table, rng, count):
    """A change that would break a unique index is skipped."""
    for _ in range(count):
        a, b, luck = 1000 + rng.randrange(12), 1000 + rng.randrange(12), rng.random()
        row = f"ctid = (SELECT ctid FROM {table} ORDER BY md5(ctid::text || {luck}) LIMIT 1)"
        if luck < 0.5 or table in ("appended", "rekeyed"):
            change = f"INSERT INTO {table} (follower_id, followee_id) VALUES ({a}, {b})"
        elif luck < 0.65:
            change = f"DELETE FROM {table} WHERE {row}"
        elif luck < 0.8:
            value = "NULL" if table == "nullable" and a % 2 else b
            change = f"UPDATE {table} SET followee_id = {value} WHERE {row}"
        elif luck < 0.9 and table != "keyless":
            change = f"UPDATE {table} SET id = DEFAULT WHERE {row}"
        else:
            change = f"UPDATE {table} SET note = '{luck}' WHERE {row}"
        yield f"DO $$ BEGIN {change}; EXCEPTION WHEN unique_violation THEN NULL; END $$"


def test_the_graph_is_the_table_under_each_replica_identity(broker, topics, tmp_path):
    def sql(*lines):
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-h", HOST, "-p", str(port), "-U", "postgres"]
        return subprocess.run(
            command, input=";\n".join(lines), text=True, capture_output=True, check=True
        ).stdout

    def change_and_compare(round):
        for table in TABLES:
            mark = (
                f"INSERT INTO {table} (follower_id, followee_id, note) VALUES ({round}, 7, 'round {round}')"
            )
            sql(*statements(table, rng, 150), mark)
        for table in TABLES:
            topic, word = f"app.public.{table}", b"round %d" % round
            until(lambda: any(word in (value or b"") for _, value in topics.read(topic)), topic)  # noqa: B023
        for table in TABLES:
            rows = sql(f"SELECT follower_id, followee_id FROM {table} WHERE followee_id IS NOT NULL").split()
            for folder in (tmp_path / table, tmp_path / f"{table}-rebuilt-{round}"):
                drain(folder, topics.url(f"app.public.{table}"), "debezium")
                assert (table, dead_letters(folder)) == (table, [])
                assert (table, saved_graph(folder)) == (table, ties(row.split("|") for row in rows))

    rng = random.Random(0)
    with servers.postgres() as port:
        for table, (columns, identity) in TABLES.items():
            topics.create(f"app.public.{table}", 3)
            sql(f"CREATE TABLE {table} ({columns})", f"ALTER TABLE {table} REPLICA IDENTITY {identity}")
            sql(*statements(table, rng, 100))
        with servers.debezium(
            tmp_path, broker.address, port, {"topic.prefix": "app", "skipped.operations": "none"}
        ):
            sql("UPDATE rekeyed SET id = id + 10000")
            change_and_compare(1)
            sql(f"TRUNCATE {', '.join(list(TABLES)[::2])}")
            change_and_compare(2)
