"""The options that several commands share, and the check of every option's value."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, TypedDict

from mcmix.errors import UsageError
from mcmix.io.data import Reading
from mcmix.io.source import PathLike
from mcmix.limits import MAX_ITEMS


class Running(TypedDict, total=False):
    seed: int | None
    threads: int | None
    max_time: float | None
    checkpoint: PathLike | None
    scheduler: str | None


class Stepping(Running, total=False):
    algorithm: str
    burn_in: int | None
    thin: int | None
    chains: int | None


class MatrixInput(Reading, total=False):
    missing: str | None
    forbid: Any
    forbid_cells: Any
    zero_diagonal: bool


class MatrixOptions(MatrixInput, Stepping, total=False):
    row_strata: Any
    col_strata: Any
    fix: str
    gamma: float | None


class GraphOptions(Reading, Stepping, total=False):
    pass


class ModelInput(Reading, total=False):
    open: bool
    degree: int | None
    graph_seed: int | None
    largest_component: bool
    unweighted: bool
    weight: str | None
    coupling: float | None
    field: Any
    clamp: Any
    coding: str | None
    potts: int | None
    blocks: Any


INPUTS = (
    *("matrix", "graph", "rows", "cols", "degrees", "out_degrees", "in_degrees", "forbid", "forbid_cells"),
    *("row_strata", "col_strata", "only", "only_pairs", "field", "clamp", "blocks", "censor", "data"),
)
OUTPUTS = ("output", "save_samples", "trace", "plot", "labels", "per_vertex", "per_edge")

_STEPS = 10**15
_WHOLE = {
    "samples": (1, MAX_ITEMS),
    "burn_in": (0, _STEPS),
    "thin": (1, _STEPS),
    "max_steps": (16, _STEPS),
    "chains": (1, 65_536),
    "threads": (1, 4096),
    "seed": (0, 2**128),
    "graph_seed": (0, 2**128),
    "draw": (0, MAX_ITEMS),
    "min_count": (0, MAX_ITEMS),
    "degree": (0, MAX_ITEMS),
    "potts": (2, 127),
    "spatial_radius": (0, 1000),
}
_BETWEEN = {  # both ends excluded
    "max_time": (0, math.inf),
    "ess": (0, 1e9),
    "gamma": (0, 1),
    "certify": (0, 1),
    "epsilon": (1e-12, 1),
    "backbone": (0, 1),
    "coupling": (-1e12, 1e12),
}
_CHOICES = {
    "missing": ("zero", "exclude"),
    "fix": ("both", "rows", "cols", "total"),
    "compare": ("rows", "cols"),
    "coding": ("pm1", "01"),
}


def flag(name: str) -> str:
    return {"matrix": "the matrix", "data": "the trace"}.get(name, "--" + name.replace("_", "-"))


def check_values(given: Mapping[str, Any]) -> None:
    for name, value in given.items():
        if name in _WHOLE and not (isinstance(value, Integral) and _WHOLE[name][0] <= int(value) <= _WHOLE[name][1]):
            least, most = _WHOLE[name]
            upper = f" to {most:,}" if most <= _STEPS else ""
            raise UsageError(f"{flag(name)} must be a whole number from {least}{upper}, not {value!r}")
        if name in _BETWEEN and not (isinstance(value, Real) and _BETWEEN[name][0] < float(value) < _BETWEEN[name][1]):
            raise UsageError(
                f"{flag(name)} must be above {_BETWEEN[name][0]:g} and below {_BETWEEN[name][1]:g}, not {value!r}"
            )
        if name in _CHOICES and value not in _CHOICES[name]:
            raise UsageError(f"{flag(name)} must be one of {', '.join(_CHOICES[name])}, not {value!r}")


def refuse(given: Mapping[str, Any], names: tuple[str, ...], reason: str) -> None:
    """An option that would have no effect is an error, and is never ignored."""
    for name in names:
        if given.get(name) is not None and given[name] is not False:
            raise UsageError(f"{flag(name)} {reason}")


def names_in(value: Any) -> list[Any]:
    """From `"a,b"` or a sequence of such."""
    items = [value] if isinstance(value, str) or callable(value) else list(value)
    parts = [part for item in items for part in (map(str.strip, item.split(",")) if isinstance(item, str) else [item])]
    return list(dict.fromkeys(filter(None, parts)))


def choose_from(known: Mapping[str, Any], name: str, *others: str) -> Any:
    if name not in known:
        raise UsageError(f"unknown algorithm {name!r}; choose from {', '.join([*others, *known])}")
    return known[name]
