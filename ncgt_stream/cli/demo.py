"""`ncgt demo`: the live service on a built-in network."""

from typing import Annotated

import typer

from ncgt_stream.cli.live_options import KafkaOptions, Listen, Partitions, TokenFile
from ncgt_stream.cli.options import Seed
from ncgt_stream.cli.produce import send_to
from ncgt_stream.cli.run import begin_service
from ncgt_stream.live.options import DEFAULT_LISTEN


def demo(
    *,
    listen: Listen = DEFAULT_LISTEN,
    token_file: TokenFile = None,
    seed: Seed = 0,
    speed: Annotated[float, typer.Option(min=0.01, max=1000, help="Evolve this many times as fast.")] = 1.0,
    to: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Serve nothing, and send the network to kafka://HOST:PORT/TOPIC."),
    ] = None,
    partitions: Partitions = 4,
    kafka: KafkaOptions,
) -> None:
    """Run the service on a built-in evolving network, with no broker."""
    begin_service()
    from ncgt_stream.synthetic import demo_batches

    batches = demo_batches(seed, speed)
    if to is not None:
        send_to(to, batches, kafka, partitions, paced=True)
        return

    from ncgt_stream import pipeline
    from ncgt_stream.engine import Engine
    from ncgt_stream.web.server import Server

    with Server(listen, token_file=token_file, title="Demo network") as server:
        engine = Engine(seed=seed)
        server.attach(engine)
        server.metrics.set_connected(True)
        print(f"Explorer: {server.url}\nMetrics:  {server.url}metrics\nCtrl-C stops the demo.", flush=True)
        pipeline.run(batches, engine, lock=server.lock, locked_sinks=[server.sink])
