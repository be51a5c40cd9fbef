"""The files that the explorer and the report are made of. Charts are drawn by plotly.js, from its package."""

from functools import cache
from importlib.resources import files
from pathlib import Path

ASSETS = Path(__file__).with_name("assets")
PLOTLY = "plotly.min.js"


def asset_path(name: str) -> Path:
    return Path(str(files("plotly") / "package_data" / name)) if name == PLOTLY else ASSETS / name


def asset(name: str) -> str:
    return asset_path(name).read_text(encoding="utf-8")


@cache
def explorer_page() -> str:
    return asset("explorer.html")
