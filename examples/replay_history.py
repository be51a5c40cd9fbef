"""Follow the communities of a club through a year of monthly snapshots.

Run it with `python examples/replay_history.py`. For your own history, pass a file or folder:
`python examples/replay_history.py messages.csv`.
"""

import random
import sys

import networkx as nx

import ncgt_stream as ncgt


def club() -> dict[str, nx.Graph]:
    """The choir and the band join up in April, the runners part in July, and chess starts in October."""
    rng = random.Random(1)
    choir, band, road, trail, chess = (
        [f"{name}_{number}" for number in range(25)] for name in ("choir", "band", "road", "trail", "chess")
    )
    months = {}
    for month in range(1, 13):
        groups = [choir, band] if month < 4 else [choir + band]
        groups += [road + trail] if month < 7 else [road, trail]
        groups += [chess] if month >= 10 else []
        graph = months[f"2026-{month:02}"] = nx.Graph()
        for group in groups:
            graph.add_edges_from(
                (one, other) for one in group for other in rng.sample(group, 12) if one != other
            )
        graph.add_edges_from(rng.sample(sorted(graph), 2) for _ in range(15))
    return months


def main() -> None:
    for step in ncgt.replay(sys.argv[1] if len(sys.argv) > 1 else club()):
        print(f"{step.label}: {step.communities} communities, modularity {step.modularity:.3f}")
        for event in step.events:
            print(f"    {event.kind}: sizes {list(event.before.values())} -> {list(event.after.values())}")

    engine = step.engine
    leader = engine.members(engine.community_sizes()[0][0], limit=1)[0]
    print(f"{leader} leads the largest community, with the shares {engine.shares(leader)}")
    print(ncgt.to_networkx(engine))


if __name__ == "__main__":
    main()
