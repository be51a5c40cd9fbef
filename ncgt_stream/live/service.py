"""Wires a source, the engine, the state folder, the published topics and the HTTP server together."""

import gc
import logging
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Final

from ncgt_stream import pipeline
from ncgt_stream.batch import EventBatch
from ncgt_stream.engine import Engine
from ncgt_stream.errors import UserError
from ncgt_stream.live.control import Control
from ncgt_stream.live.durability.backup import Backup
from ncgt_stream.live.durability.checkpointer import Checkpointer
from ncgt_stream.live.durability.contents import Checkpoint
from ncgt_stream.live.durability.folder import StateFolder
from ncgt_stream.live.ingest.batch_size import MAX_EVENTS, BatchSize
from ncgt_stream.live.ingest.dead_letters import FILE_NAME, DeadLetters, printable
from ncgt_stream.live.ingest.reader import Handoff, Reader
from ncgt_stream.live.ingest.removals import OverruledRemovals
from ncgt_stream.live.options import ADJUSTABLE, ServiceOptions
from ncgt_stream.live.plugins import open_format, open_outlet, open_publication, open_source, scheme_of
from ncgt_stream.live.protocols import FormatSettings, OutletSettings, Source, SourceSettings
from ncgt_stream.live.publishing import ownership
from ncgt_stream.live.publishing.adoption import Adoption
from ncgt_stream.live.publishing.publisher import Publisher
from ncgt_stream.live.recovery import Recovery, recover
from ncgt_stream.metrics import Problem
from ncgt_stream.web.server import Server
from ncgt_stream.words import graph_size, plural

log = logging.getLogger(__name__)

_STEPS_AHEAD: Final = 64
"""About a second of batches, so that reading goes on through a slow one."""
_PUBLISH_GRACE_SECONDS: Final = 3.0
_BACKUP_GRACE_SECONDS: Final = 20.0


class Service:
    """`ncgt run` as an object. Entering it recovers the state and connects; `run` follows the stream.

    >>> with Service(ServiceOptions(url=url, graph=GraphOptions(directed=True))) as service:  # doctest: +SKIP
    ...     service.run()

    While it runs, other threads may call `stop`, and read `engine` under `server.lock`.
    """

    engine: Engine
    server: Server

    def __init__(self, options: ServiceOptions) -> None:
        for name in ("publish", "backup"):
            if getattr(options, name) and options.state is None:
                raise UserError(f"--{name} needs state: leave out --no-state")
        self._options = options
        self._format = open_format(
            options.format, FormatSettings(options.format_options, options.graph.window)
        )
        self._engine_settings = options.engine_settings(self._format)
        self._control = Control()
        self._folder: StateFolder | None = None
        self._backup: Backup | None = None
        self._checkpointer: Checkpointer | None = None
        self._publisher: Publisher | None = None
        self._adoption: Adoption | None = None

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
        batch_size, checkpointer = BatchSize(), self._checkpointer
        reader = Reader(
            options=self._options,
            source=self._source,
            progress=self._progress,
            dead_letters=self._dead_letters,
            journal=self._folder.journal if self._folder and self._publisher else None,
            batch_size=batch_size,
            control=self._control,
            checkpointer=checkpointer,
        )
        sinks: list[pipeline.Sink] = [batch_size, OverruledRemovals(self.server.metrics.removals_overruled)]
        with _rare_collections(), pipeline.ahead(reader, _STEPS_AHEAD) as handoffs:
            self._apply(self._batches(handoffs), [*sinks, self._publisher] if self._publisher else sinks)
        if self._adoption and reader.ended and self.engine.node_count:
            self._adopt(self._adoption)
        self._control.report("starting", "stopping")
        if self._publisher:
            self._publisher.finish(_PUBLISH_GRACE_SECONDS)
        if self._folder:
            ownership.note_displacement(self._control.failure, self._folder.path)
        if checkpointer:
            checkpointer.wait()
            if checkpointer.is_behind(self._progress.step):
                self._save()
        if self._backup:
            self._backup.finish(_BACKUP_GRACE_SECONDS)
        if failure := self._control.failure or reader.failure:
            raise failure
        if reader.ended and (cause := self._progress.unreadable()):
            raise UserError(f"{printable(cause)}. Is this the right --format?")
        log.info(
            "Stopped with %s%s.", self._summary(), f", saved in {self._folder.path}" if self._folder else ""
        )

    def _start(self) -> None:
        options = self._options
        if options.state is not None:
            self._folder = self._stack.enter_context(closing(StateFolder(options.state)))
        self.server = self._stack.enter_context(
            Server(options.listen, token_file=options.token_file, title=options.title())
        )
        self._control.on_change = self._show_problems
        self._control.report("starting", "starting")
        if options.backup:
            backup = Backup(options.backup, options.backup_options, self._control)
            self._backup = self._stack.enter_context(closing(backup))
        recovery = recover(self._folder, self._backup, self._format, self._settings())
        self._id, self._progress, self._trail = recovery.id, recovery.progress, recovery.trail
        if self._folder and recovery.engine is not None:
            self._attach(recovery.engine, recovery.remembered)
            self._resume(recovery, self._folder)
        else:
            self._open_source()  # First, so that a wrong address is reported before the engine compiles.
            self._progress.position = self._source.position()
            self._attach(Engine(**self._engine_settings), None)
        if recovery.initial_pending and options.initial is not None:
            self._await(Adoption(options.initial))
        self._open_dead_letters()
        if recovery.bad:
            self._dead_letters.keep(recovery.bad)
        if self._folder:
            self._open_checkpointer(self._folder, recovery.saved_step)
        if self._folder and options.publish:
            self._open_publisher(options.publish, self._folder)
        elif self._checkpointer:
            self._trail.fork()
        self.server.metrics.set_lag(sum(self._source.lag().values()))
        self.server.metrics.set_connected(True)
        self._control.report("starting", None)
        log.info("Ready at %s", self.server.url)

    def _resume(self, recovery: Recovery, folder: StateFolder) -> None:
        first = self._progress.step
        self._apply(recovery.replay(folder), [lambda batch, update, seconds: self._trail.extend(update)])
        steps = self._progress.step - first
        replayed = f", after {plural(steps, 'step')} of the journal" if steps else ""
        log.info("Resuming from %s with %s%s.", folder.path, self._summary(), replayed)
        self._open_source()
        wanted = {name: self._engine_settings[name] for name in ADJUSTABLE}
        if any(getattr(self.engine.settings, name) != value for name, value in wanted.items()):
            log.info("Going on with %s.", " and ".join(f"{name} {value:g}" for name, value in wanted.items()))
            with self.server.lock:
                self.server.sink(EventBatch([], []), update := self.engine.configure(**wanted), 0.0)
            self._trail.extend(update)
            recovery.saved_step = None

    def _attach(self, engine: Engine, remembered: dict[str, Any] | None) -> None:
        self.engine = engine
        self.server.attach(engine, remembered)
        self._control.report("starting", "starting")

    def _await(self, adoption: Adoption) -> None:
        self._adoption = adoption
        self._control.report("adoption", "building the graph, to take over the given community ids")

    def _adopt(self, adoption: Adoption) -> None:
        with self.server.lock:
            adoption.apply(self.engine)
            self.server.forget_events()
        self._adoption = None
        self._trail.restart(self.engine.next_id, self.engine.next_event)
        if self._publisher:
            self._publisher.catch_up(*self._membership())
        if self._checkpointer:
            self._checkpointer.outdate()
        self._control.report("adoption", None)
        log.info("Took over the community ids of %s.", plural(len(adoption.membership), "node"))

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
            directed_pairs=self._engine_settings["directed"] and not self._format.ordered,
            needs_tombstones=self._format.needs_tombstones,
            accept_missing_history=options.accept_missing_history,
            accept_lost_messages=options.accept_lost_messages,
        )
        self._source: Source = self._stack.enter_context(closing(open_source(settings)))

    def _refuse_loop(self, *names: str) -> None:
        for name in filter(self._source.reads, names):
            raise UserError(f"the service would read what it writes to {name}; choose another topic")

    def _open_dead_letters(self) -> None:
        where, outlet = self._options.dead_letters, None
        path = (self._options.state or Path()) / FILE_NAME
        if where and "://" in where:
            outlet = open_outlet(OutletSettings(where, self._options.outlet_options, archive=True))
            self._stack.callback(outlet.close)
            self._refuse_loop(outlet.name)
        elif where:
            path = Path(where)
            path.touch(0o600)  # Better to fail now than at the first bad message.
            if path.is_dir():
                raise UserError(f"--dead-letters needs a file or a topic, and {path} is a folder")
        self._dead_letters = DeadLetters(path, outlet, self._source.describe, self._folder)

    def _open_checkpointer(self, folder: StateFolder, saved_step: int | None) -> None:
        metrics, every = self.server.metrics, self._options.checkpoint_every
        self._checkpointer = Checkpointer(self.engine, folder, self._backup, metrics, self._control, every)
        self._stack.callback(self._checkpointer.wait)
        if self._backup:
            self._backup.start(self._id)
        if saved_step is None:
            self._save()
        else:
            self._checkpointer.resume(saved_step)

    def _open_publisher(self, url: str, folder: StateFolder) -> None:
        publication = open_publication(OutletSettings(url, self._options.outlet_options))
        self._stack.callback(publication.close)
        self._refuse_loop(*publication.names)
        source = self._options.title().rstrip("/").rpartition("/")[2]
        published, is_ours = ownership.claim(publication, self._trail, source, folder.path)
        publisher = Publisher(
            publication,
            self._trail,
            self._control,
            source=source,
            sync=folder.journal.sync,
            clock=lambda: self.engine.time,
        )
        self._publisher = self._stack.enter_context(closing(publisher))
        publisher.start(published)
        log.info("Publishing to %s.", ", ".join(publication.names))
        if not is_ours:
            self._await(adoption := Adoption.of(published))
            if adoption.is_due(self.engine, caught_up=False, idle=False):
                self._adopt(adoption)
            self._save()  # Else a crash would bring back the trail that `claim` has ended.
        elif self._adoption is None:
            publisher.catch_up(*self._membership())

    def _apply(self, batches: Iterable[EventBatch], sinks: list[pipeline.Sink]) -> None:
        try:
            pipeline.run(batches, self.engine, sinks, lock=self.server.lock, locked_sinks=[self.server.sink])
        except BaseException:
            self.stop()  # The reader may be waiting for a full disk.
            raise

    def _batches(self, handoffs: Iterable[Handoff | Checkpoint]) -> Iterator[EventBatch]:
        """The pipeline asks for the next batch only when the last is through all the sinks."""
        for handoff in handoffs:
            if isinstance(handoff, Handoff):
                if handoff.batch is not None:
                    yield handoff.batch
                self._after(handoff)
            elif self._checkpointer and self._checkpointer.attempt(partial(self._complete, handoff)):
                self._checkpointer.save_in_background(handoff)

    def _after(self, handoff: Handoff) -> None:
        metrics = self.server.metrics
        for message in handoff.findings.bad:
            metrics.bad_message(message.reason)
        metrics.events_retimed(handoff.findings.retimed)
        metrics.set_lag(handoff.lag)
        if self._publisher and self._publisher.wants_everything:
            self._publisher.send_everything(*self._membership())
        idle = handoff.caught_up and handoff.batch is None
        if self._adoption and self._adoption.is_due(self.engine, caught_up=handoff.caught_up, idle=idle):
            self._adopt(self._adoption)

    def _show_problems(self, problems: Mapping[Problem, str], not_ready: str | None) -> None:
        self.server.not_ready = not_ready
        if hasattr(self, "engine"):
            self.server.metrics.set_problems(problems)
            self.server.metrics.set_connected("source" not in problems)

    def _save(self) -> None:
        assert self._checkpointer is not None
        self._checkpointer.save(self._complete(self._progress.checkpoint()))

    def _complete(self, checkpoint: Checkpoint) -> Checkpoint:
        """Add to the reader's part of a checkpoint. Ingest pauses for this, and not for the writing."""
        assert self._checkpointer is not None
        with self.server.lock:
            self._checkpointer.copy_engine(checkpoint)
            checkpoint.meta["server"] = self.server.remember()
        initial = self._adoption is not None and self._adoption.published is None
        checkpoint.meta.update(
            id=self._id, settings=self._settings(), trail=self._trail.saved(), initial_pending=initial
        )
        return checkpoint

    def _settings(self) -> dict[str, Any]:
        return {
            **self._engine_settings,
            "source": scheme_of(self._options.url).removesuffix("s"),  # ws and wss are one source.
            "format": self._options.format,
            "format options": dict(self._options.format_options),
        }

    def _membership(self) -> tuple[Any, Any]:
        with self.server.lock:
            return self.engine.membership_columns()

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
