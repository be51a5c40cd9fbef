"""The files that the explorer and the report are made of. Charts are drawn by plotly.js, from its package."""

from functools import cache
from importlib.resources import files
from pathlib import Path

ASSETS = Path(__file__).with_name("assets")
PLOTLY_FOLDER = ("plotly", "package_data")
PLOTLY = "plotly.min.js"


def asset(name: str) -> str:
    package, folder = PLOTLY_FOLDER
    return (files(package) / folder / name if name == PLOTLY else ASSETS / name).read_text(encoding="utf-8")


@cache
def explorer_page() -> str:
    return asset("explorer.html")
