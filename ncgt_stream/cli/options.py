"""Options that several commands share."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from ncgt_stream.durations import parse_duration
from ncgt_stream.errors import UserError


def duration(text: str) -> float:
    """A Typer `parser` for lengths of time."""
    try:
        return parse_duration(text)
    except UserError as error:
        raise typer.BadParameter(str(error)) from None


def _positive(text: str) -> float:
    if not 0 < float(text) < float("inf"):
        raise typer.BadParameter("it must be more than 0")
    return float(text)


Resolution = Annotated[
    float, typer.Option(envvar="NCGT_RESOLUTION", help="Higher values give more and smaller communities.")
]
Stability = Annotated[
    float,
    typer.Option(
        envvar="NCGT_STABILITY",
        help="Scales the price of moving a node: 0 follows modularity alone, and higher gives fewer moves.",
    ),
]
Initial = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        envvar="NCGT_INITIAL",
        help="Go on from these communities, and keep their ids: node and community in two columns.",
    ),
]
Alpha = Annotated[
    float, typer.Option(envvar="NCGT_ALPHA", help="The similarity above which a node joins its tree parent.")
]
Seed = Annotated[int, typer.Option(envvar="NCGT_SEED", help="The same input and seed give the same result.")]
Directed = Annotated[
    bool,
    typer.Option("--directed/--undirected", help="Whether a to b and b to a are separate ties that add up."),
]
Accumulate = Annotated[
    bool,
    typer.Option(
        "--accumulate", envvar="NCGT_ACCUMULATE", help="Repeated adds of a pair add up (messages, likes)."
    ),
]
Window = Annotated[
    float | None,
    typer.Option(
        parser=duration,
        metavar="DURATION",
        envvar="NCGT_WINDOW",
        help="Keep only the edges added this recently, such as 7d.",
    ),
]
HalfLife = Annotated[
    float | None,
    typer.Option(
        parser=duration,
        metavar="DURATION",
        envvar="NCGT_HALF_LIFE",
        help="An add's weight halves in this time, such as 7d. Without a window, a tie lasts ten of them.",
    ),
]
Speed = Annotated[
    float | None,
    typer.Option(
        parser=_positive,
        metavar="N",
        help="Play N times as fast as the history happened; snapshots without dates lie a second apart. "
        "[default: as fast as possible]",
    ),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="No progress bar and no summary.")]
TruthPath = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Score NMI against known communities: node and label in two columns, or one community a line. "
        "For a replay, also a folder with a file for each step.",
    ),
]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Turn each dataclass parameter, such as `reading: ReadOptions`, into one option per field."""
    signature = inspect.signature(command)
    groups = {
        name: parameter.annotation
        for name, parameter in signature.parameters.items()
        if isinstance(parameter.annotation, type) and dataclasses.is_dataclass(parameter.annotation)
    }
    parameters = [parameter for name, parameter in signature.parameters.items() if name not in groups]
    for group in groups.values():
        for field in dataclasses.fields(group):
            flag = [f"--{field.name.replace('_', '-')}"] if field.default is False else []
            annotation: Any = Annotated[field.type, typer.Option(*flag, **field.metadata)]
            parameters.append(
                inspect.Parameter(
                    field.name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation
                )
            )

    @functools.wraps(command)
    def call(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(
                **{field.name: values.pop(field.name) for field in dataclasses.fields(group)}
            )
        command(**values)

    call.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
