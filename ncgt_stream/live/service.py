"""Wires a source, the engine, the state folder, the published topics and the HTTP server together."""

import gc
import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any, Final

from ncgt_stream import pipeline
from ncgt_stream.batch import EventBatch
from ncgt_stream.engine import Engine
from ncgt_stream.errors import UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.checkpointer import Checkpointer
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.ingest.batch_size import MAX_EVENTS, BatchSize
from ncgt_stream.live.ingest.dead_letters import DeadLetters
from ncgt_stream.live.ingest.progress import Checkpoint, Progress
from ncgt_stream.live.ingest.reader import Handoff, Reader
from ncgt_stream.live.options import ServiceOptions, require_same
from ncgt_stream.live.plugins import open_format, open_outlet, open_source, scheme_of
from ncgt_stream.live.protocols import FormatSettings, Outlet, OutletSettings, Source, SourceSettings
from ncgt_stream.live.publishing import publisher as publish
from ncgt_stream.web.server import Server
from ncgt_stream.words import graph_size, plural

log = logging.getLogger(__name__)

_TURNS_AHEAD = 64
"""About a second of batches, so that reading goes on through a slow one."""

DEAD_LETTERS: Final = "dead-letters.jsonl"
_PUBLISH_GRACE_SECONDS: Final = 3.0


class Service:
    """`ncgt run` as an object. Entering it recovers the state and connects; `run` follows the stream.

    >>> with Service(ServiceOptions(url=url, graph=GraphOptions(directed=True))) as service:  # doctest: +SKIP
    ...     service.run()

    While it runs, other threads may call `stop`, and read `engine` under `server.lock`.
    """

    engine: Engine
    server: Server

    def __init__(self, options: ServiceOptions) -> None:
        if options.publish and options.state is None:
            raise UserError("--publish needs state: without it, each start would give out the same ids anew")
        self._options = options
        self._format = open_format(
            options.format, FormatSettings(options.format_options, options.graph.window)
        )
        self._engine_settings = options.engine_settings(self._format)
        self._control = Control()
        self._folder: StateFolder | None = None
        self._saver: Checkpointer | None = None
        self._publisher: publish.Publisher | None = None
        self._published: list[str] = []
        """The outlets that this state has ever published to."""
        self._unsent: list[publish.Event] = []

    def __enter__(self) -> "Service":
        with ExitStack() as self._stack:
            self._start()
            self._stack = self._stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._stack.close()

    def stop(self) -> None:
        """Make `run` finish the batches in hand, write a checkpoint and return."""
        self._control.stop.set()

    def run(self) -> None:
        """Until `stop` is called, or the source ends."""
        pace, saver = BatchSize(), self._saver
        reader = Reader(
            options=self._options,
            source=self._source,
            progress=self._progress,
            dead_letters=self._dead_letters,
            journal=self._folder.journal if self._folder and self._publisher else None,
            pace=pace,
            control=self._control,
            checkpoint_due=saver.claim if saver else lambda step: False,
        )
        sinks: list[pipeline.Sink] = [pace, self._publisher] if self._publisher else [pace]
        with _rare_collections(), pipeline.ahead(reader, _TURNS_AHEAD) as turns:
            self._apply(self._batches(turns), sinks)
        self._control.report("service", "stopping")
        if self._publisher:
            self._publisher.finish(_PUBLISH_GRACE_SECONDS)
        if saver:
            saver.wait()
            if saver.saved_step != self._progress.step:
                saver.save(self._complete(self._progress.state()))
        if reader.failure:
            raise reader.failure
        log.info("Stopped with %s%s.", self._summary(), f", saved in {self._options.state}" if saver else "")

    def _start(self) -> None:
        options, saved = self._options, None
        if options.state is not None:
            self._folder = self._stack.enter_context(closing(StateFolder(options.state)))
        # The title is shown to whoever may use the API, and a URL's query or user part may hold a secret.
        title = options.url.partition("?")[0].rpartition("@")[2]
        self.server = self._stack.enter_context(
            Server(options.listen, token_file=options.token_file, title=title)
        )
        self._control.on_change = lambda problem: setattr(self.server, "not_ready", problem)
        self._control.report("service", "starting")
        if self._folder and (content := self._folder.load()):
            saved = Checkpoint(*content)
            require_same(saved.meta["settings"], self._settings(), self._folder.path)
        self._progress = Progress(self._format, saved)
        if saved is None:
            self._open_source()  # First, so that a wrong address is reported before the engine compiles.
            self._progress.position = self._source.position()
            self._attach(Engine(**self._engine_settings), None)
        else:
            self._recover(saved)
        if self._folder:
            saved_step = None if saved is None else saved.meta["step"]
            self._saver = Checkpointer(
                self.engine, self._folder, self.server.metrics, options.checkpoint_every, saved_step
            )
            self._stack.callback(self._saver.wait)
        self._open_dead_letters()
        if options.publish:
            self._open_publisher(options.publish)
        elif self._saver and saved is None:
            self._saver.save(self._complete(self._progress.state()))
        self._note(Handoff(None, [], sum(self._source.lag().values()), connected=True))
        self._control.report("service", None)
        log.info("Ready at %s", self.server.url)

    def _recover(self, saved: Checkpoint) -> None:
        assert self._folder is not None
        self._attach(Engine.from_state(*saved.part("engine")), saved.meta["server"])
        self._published, self._unsent = saved.meta["published"], saved.meta["unsent"]
        self._apply(
            self._progress.replay(self._folder.journal),
            [lambda batch, update, seconds: self._unsent.extend(publish.as_json(update.events))],
        )
        steps = self._progress.step - saved.meta["step"]
        replayed = f", after {plural(steps, 'step')} of the journal" if steps else ""
        log.info("Resuming from %s with %s%s.", self._folder.path, self._summary(), replayed)
        self._open_source()

    def _attach(self, engine: Engine, remembered: dict[str, Any] | None) -> None:
        self.engine = engine
        self.server.attach(engine, remembered)
        self._control.report("service", "starting")

    def _open_source(self) -> None:
        options = self._options
        settings = SourceSettings(
            url=options.url,
            options=options.source_options,
            position=self._progress.position,
            format=options.format,
            format_options=options.format_options,
            window=options.graph.window,
            accumulate=options.graph.accumulate,
            accept_missing_history=options.accept_missing_history,
            accept_lost_messages=options.accept_lost_messages,
        )
        self._source: Source = self._stack.enter_context(closing(open_source(settings)))

    def _open_outlet(self, url: str, **purpose: Any) -> Outlet:
        outlet = open_outlet(OutletSettings(url, self._options.outlet_options, **purpose))
        self._stack.callback(outlet.close)
        if self._source.reads(outlet.name):
            raise UserError(f"the service would read what it writes to {outlet.name}; choose another topic")
        return outlet

    def _open_dead_letters(self) -> None:
        where, outlet = self._options.dead_letters, None
        path = (self._options.state or Path()) / DEAD_LETTERS
        if where and "://" in where:
            outlet = self._open_outlet(where, archive=True)
        elif where:
            path = Path(where)
            path.touch(0o600)  # Better to fail now than at the first bad message.
            if path.is_dir():
                raise UserError(f"--dead-letters needs a file or a topic, and {path} is a folder")
        self._dead_letters = DeadLetters(path, outlet, self._source.describe)

    def _open_publisher(self, url: str) -> None:
        assert self._folder is not None
        assert self._saver is not None
        membership = self._open_outlet(url, suffix=publish.MEMBERSHIP_SUFFIX, table=True)
        events = self._open_outlet(url, suffix=publish.EVENTS_SUFFIX)
        table = membership.read_table()
        if membership.identity not in self._published:
            if table:
                raise UserError(
                    f"{membership.name} holds communities that did not come from the state in "
                    f"{self._folder.path}, so their ids would change meaning. Publish under another prefix, "
                    f"or delete {membership.name} and {events.name}"
                )
            self._published.append(membership.identity)
            self._saver.save(self._complete(self._progress.state()))
        publisher = publish.Publisher(membership, events, self._folder.journal.sync, self._control)
        self._publisher = self._stack.enter_context(closing(publisher))
        with self.server.lock:
            nodes, communities = self.engine.membership_columns()
        publisher.catch_up(table, nodes, communities, self._unsent)
        log.info("Publishing to %s and %s.", membership.name, events.name)

    def _apply(self, batches: Iterable[EventBatch], sinks: list[pipeline.Sink]) -> None:
        try:
            pipeline.run(batches, self.engine, sinks, lock=self.server.lock, locked_sinks=[self.server.sink])
        except BaseException:
            self.stop()  # The reader may be waiting for a full disk.
            raise

    def _batches(self, turns: Iterable[Handoff | Checkpoint]) -> Iterator[EventBatch]:
        """The pipeline asks for the next batch only when the last is through all the sinks."""
        for turn in turns:
            if isinstance(turn, Handoff):
                if turn.batch is not None:
                    yield turn.batch
                self._note(turn)
            elif self._saver:
                self._saver.save_in_background(self._complete(turn))

    def _note(self, turn: Handoff) -> None:
        metrics = self.server.metrics
        for message in turn.bad:
            metrics.bad_message(message.reason)
        metrics.set_lag(turn.lag)
        metrics.set_connected(turn.connected)
        self._control.report("source", None if turn.connected else "the source does not answer")
        if self._publisher:
            self._publisher.check()

    def _complete(self, state: Checkpoint) -> Checkpoint:
        """Add to the reader's part of a checkpoint. Ingest pauses for this, and not for the writing."""
        assert self._saver is not None
        with self.server.lock:
            state.add("engine", *self._saver.copy_engine())
            state.meta["server"] = self.server.remember()
        unsent = self._publisher.unsent_events() if self._publisher else self._unsent
        state.meta.update(settings=self._settings(), published=list(self._published), unsent=unsent)
        return state

    def _settings(self) -> dict[str, Any]:
        return {
            **self._engine_settings,
            "source": scheme_of(self._options.url).removesuffix("s"),  # ws and wss are one source.
            "format": self._options.format,
            "format options": dict(self._options.format_options),
        }

    def _summary(self) -> str:
        with self.server.lock:
            return graph_size(self.engine.node_count, self.engine.edge_count, self.engine.community_count)


@contextmanager
def _rare_collections() -> Iterator[None]:
    """A poll makes thousands of short-lived objects, and a full collection would walk all of Numba's."""
    thresholds = gc.get_threshold()
    gc.freeze()
    gc.set_threshold(2 * MAX_EVENTS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
        gc.unfreeze()
