"""The graphs that benchmarks run on: generated ones, cached on disk, and edge lists from files."""

import functools
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

Ints = NDArray[np.int64]
P = ParamSpec("P")

CACHE = Path(os.environ.get("NCGT_BENCH_CACHE") or user_cache_path("ncgt-stream") / "benchmarks")


@dataclass(frozen=True)
class Graph:
    """Distinct undirected pairs over the nodes 0..n-1. The engine is given `ids[node]`, peers the node."""

    name: str
    edges: Ints
    ids: NDArray[Any]
    truth: Ints | None = None
    """Each node's planted community."""

    @property
    def node_count(self) -> int:
        return len(self.ids)

    def shuffled(self, seed: int = 0) -> Ints:
        """The edges in random order, each with its ends in random order."""
        rng = np.random.default_rng(seed)
        edges = self.edges[rng.permutation(len(self.edges))]
        flip = rng.random(len(edges)) < 0.5
        edges[flip] = edges[flip, ::-1]
        return edges


def pair_keys(edges: Ints) -> Ints:
    """One integer per pair, the same in both directions."""
    keys: Ints = edges.min(axis=1) << 32 | edges.max(axis=1)
    return keys


def from_keys(keys: Ints) -> Ints:
    return np.column_stack([keys >> 32, keys & 0xFFFFFFFF])


def distinct(edges: Ints) -> Ints:
    """Each pair once, sorted."""
    keys = np.sort(pair_keys(edges))
    return from_keys(keys[np.diff(keys, prepend=-1) != 0])


def cached(generate: Callable[P, tuple[Ints, Ints | None]]) -> Callable[P, Graph]:
    """Turns a generator of (edges, truth) into one of graphs, kept in CACHE under its arguments."""

    @functools.wraps(generate)
    def load(*args: P.args, **kwargs: P.kwargs) -> Graph:
        options = [f"{key}{value}" for key, value in sorted(kwargs.items())]
        name = "-".join([generate.__name__, *map(str, args), *options])
        path = CACHE / f"{name}.npz"
        if not path.exists():
            edges, truth = generate(*args, **kwargs)
            CACHE.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(f".{os.getpid()}.npz")
            np.savez(partial, edges=edges.astype(np.int32), truth=[] if truth is None else truth)
            partial.replace(path)
        with np.load(path) as stored:
            edges, labels = stored["edges"].astype(np.int64), stored["truth"]
        return Graph(name, edges, np.arange(len(labels) or edges.max() + 1), labels if len(labels) else None)

    return load


@cached
def lfr(nodes: int, *, mu: float = 0.4, degree: int = 40) -> tuple[Ints, Ints]:
    """Power laws: degrees of exponent 2, up to 5 times their mean; community sizes of exponent 1."""
    import networkit as nk

    threads = nk.getMaxNumberOfThreads()
    nk.setNumberOfThreads(1)  # With more, the seed does not fix the graph.
    nk.setSeed(1, False)
    generator = nk.generators.LFRGenerator(nodes)
    generator.generatePowerlawDegreeSequence(degree, 5 * degree, -2)
    generator.generatePowerlawCommunitySizeSequence(50, min(1000, nodes // 4), -1)
    generator.setMu(mu)
    graph = generator.generate()
    nk.setNumberOfThreads(threads)
    edges: NDArray[Any] = np.fromiter(graph.iterEdges(), np.dtype((np.int64, 2)), graph.numberOfEdges())
    return edges, np.array(generator.getPartition().getVector())


@cached
def road(nodes: int) -> tuple[Ints, None]:
    """A square grid with 71% of its streets: the mean degree of a road network, near 2.8."""
    side = round(nodes**0.5)
    grid = np.arange(side * side).reshape(side, side)
    across = np.column_stack([grid[:, :-1].ravel(), grid[:, 1:].ravel()])
    down = np.column_stack([grid[:-1].ravel(), grid[1:].ravel()])
    edges = np.concatenate([across, down])
    return edges[np.random.default_rng(1).random(len(edges)) < 0.71], None


@cached
def hubs(nodes: int) -> tuple[Ints, None]:
    """Like a wiki's talk pages: mean degree near 4, most nodes leaves, the largest hub tied to 4% of them."""
    rng = np.random.default_rng(1)
    activity = (np.arange(nodes // 16) + 1.0) ** -0.8
    activity /= activity.sum()
    everyone = np.column_stack([rng.choice(len(activity), nodes, p=activity), np.arange(nodes)])
    regulars = rng.integers(nodes // 4, size=nodes)
    more = np.column_stack([rng.choice(len(activity), nodes, p=activity), regulars])
    edges = distinct(np.concatenate([everyone, more]))
    return rng.permutation(nodes)[edges[edges[:, 0] != edges[:, 1]]], None


def planted_edges(truth: Ints, rng: np.random.Generator, degree: int = 20, mu: float = 0.2) -> Ints:
    """Random distinct pairs, a share `mu` of them drawn with no regard to the communities in `truth`."""
    members = np.argsort(truth, kind="stable")
    sizes = np.bincount(truth)
    starts = np.cumsum(sizes) - sizes
    sources = rng.integers(len(truth), size=len(truth) * degree // 2)
    inside = members[starts[truth[sources]] + rng.integers(sizes[truth[sources]])]
    targets = np.where(rng.random(len(sources)) < mu, rng.integers(len(truth), size=len(sources)), inside)
    return distinct(np.column_stack([sources, targets])[sources != targets])


@cached
def planted(nodes: int) -> tuple[Ints, Ints]:
    """A planted partition into 100 equal communities."""
    rng = np.random.default_rng(1)
    truth = rng.permutation(nodes) % 100
    return planted_edges(truth, rng), truth
