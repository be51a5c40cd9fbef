"""Counts as they are told to users."""


def plural(count: int, noun: str, nouns: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def graph_size(nodes: int, edges: int, communities: int) -> str:
    counts = plural(nodes, "node"), plural(edges, "edge"), plural(communities, "community", "communities")
    return ", ".join(counts)
