"""The small formats that give a node or an edge a line: SIF, adjacency lists, TGF, LGL, METIS, NetworkX's."""

import ast
import re

from ncgt_connectors.files.formats.dialect import split, stated_separator
from ncgt_connectors.files.formats.network import Network, check_declared, invalid
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table, quoted


def sif_table(file: File, options: ReadOptions) -> Table:
    """A node, a kind of interaction, and its targets. If there is a tab anywhere, only tabs separate."""
    network, lines = Network(), file.lines(options.encoding)
    separator = "\t" if any("\t" in text for _, text in lines) else None
    for line, text in lines:
        source, *rest = filter(None, map(str.strip, text.split(separator)))
        if len(rest) == 1:
            invalid(
                line, f"{quoted(text)} is neither a node alone nor a node, an interaction and its targets"
            )
        network.nodes[source] = None
        for target in rest[1:]:
            network.add(line, source, target, {"interaction": rest[0]})
    return network.table(file.name, "SIF")


def adjacency_table(file: File, options: ReadOptions) -> Table:
    """A node, perhaps a colon, and its neighbours."""
    network, lines = Network(), file.lines(options.encoding)
    if options.comments is not False:
        rows = [(line, text) for line, text in lines if text[0] not in "#%"]
        if rows and (skipped := [line for line, text in lines if line > rows[0][0] and text[0] in "#%"]):
            network.notes.append(f"skipped line {skipped[0]} and any other that begins with # or %")
        lines = rows
    lines = lines[bool(options.header) :]
    marks = (mark for mark in "\t;,|" if any(mark in text for _, text in lines))
    separator = stated_separator(options) or next(marks, " ")
    colons = all(re.match(r"[^:]+:(?:\s|$)", text) for _, text in lines)
    for line, text in lines:
        if "{" in text:
            invalid(line, "it has attributes, as in NetworkX's multiline form. Write it as an edge list")
        source, *targets = split(re.sub(r":\s*", separator, text, count=1) if colons else text, separator)
        if source or any(targets):
            network.nodes[source] = None
        for target in filter(None, targets):
            network.add(line, source, target)
    return network.table(file.name, "adjacency list")


def is_tgf(start: str) -> bool:
    """Edges below a bare # tie only the nodes that are listed, once each, above it."""
    above, *below = re.split(r"(?m)^#[ \t]*$", start, maxsplit=1)
    if not below:
        return False
    nodes = re.findall(r"(?m)^[ \t]*(\S+)", above)
    ends = {end for pair in re.findall(r"(?m)^[ \t]*(\S+)[ \t]+(\S+).*\n", below[0]) for end in pair}
    return bool(ends) and ends <= set(nodes) and len(set(nodes)) == len(nodes) and "#" not in nodes


def tgf_table(file: File, options: ReadOptions) -> Table:
    """Nodes with their labels, a line with only #, and edges with theirs."""
    network, in_edges = Network(), False
    for line, text in file.lines(options.encoding):
        if text == "#":
            in_edges = True
        elif in_edges:
            source, target, label, *_ = [*text.split(maxsplit=2), "", ""]
            network.add(line, source, target, {"label": label} if label else None)
        else:
            node, label, *_ = [*text.split(maxsplit=1), ""]
            network.nodes[node] = label
    if not in_edges:
        invalid(1, "it has no line with only # between its nodes and its edges")
    return network.table(file.name, "TGF", labelled=True)


def is_lgl(start: str) -> bool:
    """Each `# node` has its neighbours below it: some without a weight, or some with such a line too."""
    if not re.fullmatch(r"(?:# \S++ *\n\s*+(?:[^\s#,;|]++(?: +[-+.\deE]++)? *\n\s*+)*+)++.*", start):
        return False
    rows = [line.split() for line in start.split("\n")[:-1] if line.strip()]
    heads = {row[1] for row in rows if row[0] == "#"}
    return any(len(row) == 1 or (len(heads) > 1 and row[0] in heads) for row in rows)


def lgl_table(file: File, options: ReadOptions) -> Table:
    """`# node`, and then a line for each neighbour, perhaps with a weight."""
    network, source = Network(), None
    for line, text in file.lines(options.encoding):
        cells = text.removeprefix("#").split()
        if text[0] == "#" and len(cells) == 1:
            source = cells[0]
            network.nodes[source] = None
        elif text[0] == "#" or source is None or cells[2:]:
            invalid(line, f"{quoted(text)} is neither '# node' nor a neighbour of one")
        else:
            network.add(line, source, cells[0], {"weight": cells[1]} if cells[1:] else None)
    return network.table(file.name, "LGL")


def _metis_cells(sizes: list[str]) -> slice | None:
    """Where a line has its neighbours, by the flags after the sizes. None if these are no such sizes."""
    if not re.fullmatch(r"\d{1,18} \d{1,18}( [01]{1,3}( \d{1,3})?)?", " ".join(sizes)):
        return None
    has_size, has_weights, weighted = (flag == "1" for flag in "".join(sizes[2:3]).zfill(3))
    return slice(has_size + has_weights * int("".join(sizes[3:]) or 1), None, 1 + weighted)


def is_metis(start: str) -> bool:
    """Below the sizes, lines that are no pairs list each other's numbers."""
    lines = [line for line in start.split("\n", 300)[:-1] if line[:1] != "%"] or [""]
    sizes = lines[0].split()
    rows = list(map(str.split, lines[1:])) if (cells := _metis_cells(sizes)) else []
    if not cells or all(len(row) in (0, len(sizes)) for row in rows):
        return False
    pairs = {(str(node), other) for node, row in enumerate(rows, 1) for other in row[cells]}
    inner = {(a, b) for a, b in pairs if not b.isdecimal() or float(b) <= len(rows)}
    return bool(inner) and all(a != b and (b, a) in inner for a, b in inner)


def metis_table(file: File, options: ReadOptions) -> Table:
    """The numbers of nodes and edges, then on line i the neighbours of node i. Each edge is there twice."""
    numbered = enumerate(file.text(options.encoding).lstrip().split("\n"), 1)
    (top, sizes), *rows = [(n, text.split()) for n, text in numbered if text[:1] != "%"] or [(1, [])]
    places = _metis_cells(sizes) or invalid(top, "it must begin with the numbers of nodes and edges")
    network = Network()
    network.numbered = count = int(sizes[0])
    check_declared(count, file.name)
    edges = 0
    for node, (line, cells) in enumerate(rows, 1):
        for at in range(len(cells))[places]:
            other = int(cells[at]) if cells[at].isdecimal() and len(cells[at]) < 19 else 0
            if not 0 < other <= count or node > count:
                invalid(line, f"it ties {node} to {quoted(cells[at])}, and the nodes are 1 to {count:,}")
            if node <= other:
                weight = {"weight": "".join(cells[at + 1 : at + 2])} if places.step == 2 else None
                network.add(line, str(node), str(other), weight)
                edges += 1
    if edges != int(sizes[1]):
        invalid(top, f"it declares {int(sizes[1]):,} edges and lists {edges:,}")
    return network.table(file.name, "METIS")


def networkx_edge_list_table(file: File, options: ReadOptions) -> Table:
    """Lines such as `a b {'weight': 2}`."""
    network = Network()
    for line, text in file.lines(options.encoding):
        if not text.startswith("# "):
            try:
                source, target, rest = text.split(maxsplit=2)
                values = {} if rest == "{}" else {str(k): str(v) for k, v in ast.literal_eval(rest).items()}
            except (ValueError, SyntaxError, AttributeError, TypeError, RecursionError):
                invalid(line, f"{quoted(text)} is not two nodes and their attributes")
            network.add(line, source, target, values)
    return network.table(file.name, "NetworkX edge list", value_weighs=False)
