"""A graph with its communities as GraphML or GEXF, written a column at a time."""

from pathlib import Path

import polars as pl

from ncgt_stream.errors import UserError

FORMATS = ("graphml", "gexf")
_ROWS = 1 << 17
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"

# For each format: the opening, a node, what stands between nodes and edges, an edge, and the close.
_PARTS = {
    "graphml": (
        '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
        '<key id="community" for="node" attr.name="community" attr.type="long"/>\n'
        '<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n'
        '<graph edgedefault="undirected">\n',
        ('<node id="{}"><data key="community">{}</data></node>', "node", "community"),
        "",
        ('<edge source="{}" target="{}"><data key="weight">{}</data></edge>', "source", "target", "weight"),
        "</graph>\n</graphml>\n",
    ),
    "gexf": (
        '<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">\n'
        '<graph defaultedgetype="undirected" mode="static">\n'
        '<attributes class="node"><attribute id="0" title="community" type="long"/></attributes>\n<nodes>\n',
        (
            '<node id="{}" label="{}"><attvalues><attvalue for="0" value="{}"/></attvalues></node>',
            "node",
            "node",
            "community",
        ),
        "</nodes>\n<edges>\n",
        ('<edge id="{}" source="{}" target="{}" weight="{}"/>', "index", "source", "target", "weight"),
        "</edges>\n</graph>\n</gexf>\n",
    ),
}


def write_graph(membership: pl.DataFrame, edges: pl.DataFrame, path: Path, kind: str) -> None:
    if membership["node"].dtype == pl.String:
        for node in membership["node"].filter(membership["node"].str.contains(_NOT_XML)).head(1):
            raise UserError(f"the node {node!r} has a control character, which {kind} cannot hold")
    opening, node_form, middle, edge_form, close = _PARTS[kind]
    with path.open("w", encoding="utf-8", newline="\n") as stream:
        stream.write('<?xml version="1.0" encoding="UTF-8"?>\n' + opening)
        for frame, form, after in (
            (membership, node_form, middle),
            (edges.with_row_index(), edge_form, close),
        ):
            for rows in frame.iter_slices(_ROWS):
                escaped = rows.with_columns(pl.col(pl.String).str.replace_many(_ESCAPES))
                stream.write(escaped.select(pl.format(*form).str.join("\n")).item() + "\n")
            stream.write(after)
