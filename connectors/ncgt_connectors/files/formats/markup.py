"""XML as a stream of elements with their lines, in whatever namespace."""

from collections.abc import Callable
from xml.parsers import expat

from ncgt_connectors.files.formats.network import invalid

MAX_DEPTH = 100


class Element:
    __slots__ = ("attributes", "children", "line", "order", "tag", "text")

    def __init__(self, tag: str, attributes: dict[str, str], line: int, order: int) -> None:
        self.tag, self.attributes, self.line, self.order = tag, attributes, line, order
        self.text = ""
        self.children: list[Element] = []

    def __getitem__(self, name: str) -> str:
        if name not in self.attributes:
            invalid(self.line, f"<{self.tag}> has no {name}")
        return self.attributes[name]

    def below(self, tag: str) -> list["Element"]:
        """The elements of that name, at any depth."""
        return [
            found for child in self.children for found in ([child] if child.tag == tag else child.below(tag))
        ]


def walk(data: bytes, root: str, handlers: dict[str, Callable[[Element, list[Element]], None]]) -> None:
    """Give each complete element that has a handler to it, with its ancestors, and then forget it."""
    parser = expat.ParserCreate()
    parser.buffer_text = True
    path: list[Element] = []

    def start(tag: str, attributes: dict[str, str]) -> None:
        tag, line = tag.rpartition(":")[2], parser.CurrentLineNumber
        if not path and tag != root:
            invalid(line, f"it begins with <{tag[:40]}>, not <{root}>")
        if len(path) == MAX_DEPTH:
            invalid(line, f"nested more than {MAX_DEPTH} deep")
        path.append(Element(tag, attributes, line, parser.CurrentByteIndex))

    def end(_: str) -> None:
        element = path.pop()
        if handler := handlers.get(element.tag):
            handler(element, path)
        elif path:
            path[-1].children.append(element)

    def text(content: str) -> None:
        if path[-1].text or not content.isspace():
            path[-1].text += content

    parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, text
    try:
        parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        invalid(error.lineno, expat.ErrorString(error.code))
    except (LookupError, ValueError) as error:  # An encoding that Python or Expat does not know.
        invalid(1, str(error))


def are_generated(ids: dict[str, str | None]) -> bool:
    """Whether the ids are the n0, n1, ... that igraph and yEd write, which mean nothing to the user."""
    return all(node[:1] == "n" and node[1:].isdigit() for node in ids)
