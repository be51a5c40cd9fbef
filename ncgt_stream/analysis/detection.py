"""`detect`: the communities of a file, a data frame, a NetworkX or igraph graph, or a SciPy matrix."""

from typing import TYPE_CHECKING, Any

from ncgt_connectors.files.history import GraphInput, open_history

from ncgt_stream import pipeline
from ncgt_stream.analysis.initial import InitialPartition
from ncgt_stream.analysis.options import log, log_notes, prepare, python_terms
from ncgt_stream.errors import UserError

if TYPE_CHECKING:
    from ncgt_stream.engine import Engine


def detect(source: GraphInput, *, initial: Any = None, **options: Any) -> "Engine":
    """The communities of one graph, in an engine that can go on taking changes.

    `options` are those of `Engine` and of `ReadOptions`, such as `resolution` and `columns`.
    `initial` is a partition to improve on, whose ids are kept: `{node: community}`, a data frame or a path.

    >>> import networkx as nx
    >>> detect(nx.barbell_graph(5, 0)).community_count
    2
    """
    if options.get("window") is not None or options.get("half_life") is not None:
        raise UserError("detect takes a whole graph; replay it to apply a window or a half-life")
    with python_terms():
        reading, engine = prepare(options, source)
        start = None if initial is None else InitialPartition(initial, reading.encoding)
        with open_history(source, reading, directed=engine.settings.directed, whole=True) as history:
            if history.bipartite:  # The file may say so, as well as the user.
                _, engine = prepare({**options, "bipartite": True})
            pipeline.run(history.batches(), engine)
            log_notes(history)
        if start is not None:
            start.improve_in(engine)
            log.info("%s", "\n".join(start.lines))
    return engine
