"""GraphML. NetworkX's reader drops the defaults of keys for all elements, and all graphs but the first."""

from collections import defaultdict

from ncgt_connectors.files.formats.markup import Element, are_generated, walk
from ncgt_connectors.files.formats.network import Network, choose, invalid
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table


def graphml_table(file: File, options: ReadOptions) -> Table:
    names: dict[str, str] = {}
    defaults: dict[str, str] = {}
    graphs: dict[Element | None, Network] = defaultdict(Network)
    merged = options.network == "all"

    def graph_of(path: list[Element]) -> Network:
        """The innermost graph. A group in yEd only arranges the drawing, so it is no graph of its own."""
        for index in range(0 if merged else len(path) - 1, 0, -1):
            if path[index].tag == "graph" and "yfiles.foldertype" not in path[index - 1].attributes:
                return graphs[path[index]]
        return graphs[None]

    def data(element: Element) -> dict[str, str]:
        given = (child for child in element.children if child.tag == "data" and child.text)
        return {names.get(child["key"], child["key"]): child.text for child in given}

    def key(element: Element, path: list[Element]) -> None:
        name = names[element["id"]] = element.attributes.get("attr.name", element["id"])
        default = "".join(value.text for value in element.below("default"))
        if default and element.attributes.get("for", "all") in ("edge", "all"):
            defaults[name] = default

    def node(element: Element, path: list[Element]) -> None:
        values = data(element)
        drawn = next((label.text for label in element.below("NodeLabel")), None)
        graph_of(path).nodes[element["id"]] = values.get("name", values.get("label", drawn))

    def edge(element: Element, path: list[Element]) -> None:
        graph_of(path).add(element.line, element["source"], element["target"], data(element))

    def hyperedge(element: Element, path: list[Element]) -> None:
        invalid(element.line, "a hyperedge, which is not read. Save it as a node tied to each of its ends")

    walk(file.read(), "graphml", {"key": key, "node": node, "edge": edge, "hyperedge": hyperedge})
    order = sorted(graphs, key=lambda graph: graph.order if graph else 0) or [None]
    titles = [graph.attributes.get("id", "") if graph else "" for graph in order]
    notes: list[str] = []
    wanted, more = None if merged else options.network, ", or make one graph of them with --network all"
    network = graphs[order[choose(file.name, titles, wanted, "network", notes, more)]]
    network.defaults, network.notes = defaults, notes
    return network.table(file.name, "GraphML", labelled=are_generated(network.nodes))
