"""GEXF 1.0 to 1.3, static or dynamic. NetworkX's reader refuses 1.3's timestamps and mixed directions."""

from ncgt_connectors.files.formats.markup import Element, are_generated, walk
from ncgt_connectors.files.formats.network import TIMESET, Network
from ncgt_connectors.files.formats.spells import ALWAYS, Spell, bracketed, shared, timeset
from ncgt_connectors.files.inputs.file import File
from ncgt_connectors.files.options import ReadOptions
from ncgt_connectors.files.tables.table import Table


def _spells(element: Element) -> list[Spell]:
    if inner := element.children and (element.below("spell") or element.below("slice")):
        return [spell for child in inner for spell in _spells(child)]
    get = element.attributes.get
    if stamps := get("timestamps"):
        return [(time, time) for group in bracketed(stamps) for time in group]
    if intervals := get("intervals"):
        return [(group[0], group[-1]) for group in bracketed(intervals)]
    start = get("timestamp") or get("start") or get("startopen") or get("datefrom") or ""
    end = get("timestamp") or get("end") or get("endopen") or get("dateto") or ""
    return [(start, end)] if start or end else ALWAYS


def gexf_table(file: File, options: ReadOptions) -> Table:
    network = Network()
    titles: dict[str, str] = {}
    lives: dict[str, list[Spell]] = {}
    zones: list[str] = []

    def attributes(element: Element, path: list[Element]) -> None:
        for declared in element.below("attribute") if element.attributes.get("class") == "edge" else ():
            title = declared.attributes.get("title", declared["id"])
            title = titles[declared["id"]] = "weight" if title.lower() == "weight" else title
            if default := "".join(value.text for value in declared.below("default")):
                network.defaults[title] = default

    def node(element: Element, path: list[Element]) -> None:
        network.nodes[element["id"]] = element.attributes.get("label")
        if (spells := _spells(element)) is not ALWAYS:
            lives[element["id"]] = spells

    def edge(element: Element, path: list[Element]) -> None:
        ends = element["source"], element["target"]
        values = {"weight": element["weight"]} if "weight" in element.attributes else {}
        periods = []
        for value in element.below("attvalue"):
            key = value.attributes.get("for") or value["id"]
            name = titles.get(key, key)
            if name == "weight" and (spells := _spells(value)) is not ALWAYS:
                periods.append(({name: value["value"]}, spells))
            else:
                values[name] = value.attributes.get("value", "")
        own = _spells(element)
        for weight, period in periods or [({}, ALWAYS)]:  # A weight that changes makes a row for each value.
            spells = shared(own, period, lives.get(ends[0], ALWAYS), lives.get(ends[1], ALWAYS))
            times = {} if spells is ALWAYS else {TIMESET: timeset(spells)}
            network.add(element.line, *ends, values | weight | times)

    def graph(element: Element, path: list[Element]) -> None:
        zones.extend(filter(None, [element.attributes.get("timezone")]))

    walk(file.read(), "gexf", {"attributes": attributes, "node": node, "edge": edge, "graph": graph})
    table = network.table(file.name, "GEXF", labelled=are_generated(network.nodes))
    table.time_zone = next(iter(zones), None)
    return table
