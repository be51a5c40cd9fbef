import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import fields

from benchmarks.live import Endpoint, until, weights_of
from ncgt_stream.live.options import GraphOptions, ServiceOptions
from ncgt_stream.live.service import Service

PASSWORD = "correct-horse-7"
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0"}


def edge(source, target, **more):
    """A message, keyed by its pair."""
    key = " ".join(sorted((str(source), str(target))))
    return key.encode(), json.dumps({"source": source, "target": target, **more}).encode()


def cliques(count, size=5, start=0):
    return [
        edge(f"n{group}-{a}", f"n{group}-{b}")
        for group in range(start, start + count)
        for a in range(size)
        for b in range(a)
    ]


def compact(topics, name, filler):
    """Have the broker compact all that the topic holds. The message `filler` closes the last segment."""

    def is_compacted():
        time.sleep(0.15)
        topics.write(name, [filler])
        keys = [key for key, _ in topics.read(name) if key != filler[0]]
        return len(keys) == len(set(keys))

    until(is_compacted, "compaction", 60)


class Running(Endpoint):
    """A service on a thread. Options of the graph and of the service are given side by side."""

    def __init__(self, url, client="confluent", **options):
        graph = {
            field.name: options.pop(field.name) for field in fields(GraphOptions) if field.name in options
        }
        kafka = {"client": client, **options.pop("kafka", {})}
        self._stack = ExitStack()
        self.service = self._stack.enter_context(
            Service(
                ServiceOptions(
                    url=url,
                    graph=GraphOptions(**{"directed": False, **graph}),
                    source_options=kafka,
                    outlet_options=kafka,
                    listen="127.0.0.1:0",
                    **options,
                )
            )
        )
        super().__init__(self.service.server.url)
        self.engine = self.service.engine
        self._run = self._stack.enter_context(ThreadPoolExecutor(1)).submit(self.service.run)

    def edges(self):
        return weights_of(self.engine)

    def until(self, condition):
        until(lambda: condition() or (self._run.done() and (self._run.result() or True)), "the service", 30)
        assert condition()

    def finish(self):
        """Wait for the service to end by itself, and raise what ended it."""
        try:
            self._run.result(60)
        finally:
            self.close()
        return self

    def stop(self):
        self.service.stop()
        return self.finish()

    def close(self):
        self.service.stop()
        self._stack.close()
