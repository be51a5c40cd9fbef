"""Helpers that drive the product as a user does."""

import os
import shutil
from collections import Counter
from pathlib import Path

import pytest

from benchmarks.live import weights_of

ROOT = Path(__file__).parents[2]


def program(name):
    path = shutil.which(name)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def graph_of(engine):
    return {frozenset(pair): weight for pair, weight in weights_of(engine).items()}


def ties(pairs):
    """The graph that live records add up to."""
    return dict(Counter(frozenset(map(str, pair)) for pair in pairs))
