"""`mcmix mixing matrix`."""

from collections.abc import Sequence
from typing import Any, Unpack

from mcmix.api.mixing_report import mixing_report
from mcmix.api.null_models import algorithm_named, load_matrix
from mcmix.api.options import MatrixInput, names_in, refuse
from mcmix.api.session import session
from mcmix.io.report import Report
from mcmix.io.source import PathLike
from mcmix.margins.algorithms import ALGORITHMS
from mcmix.mixing.matrices import MatrixMixing


def mixing_matrix(
    matrix: Any = None,
    *,
    rows: Any = None,
    cols: Any = None,
    algorithm: str | Sequence[str] | None = None,
    gamma: float | None = None,
    epsilon: float = 0.25,
    seed: int | None = None,
    threads: int | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    plot: PathLike | None = None,
    **options: Unpack[MatrixInput],
) -> Report:
    """How fast each fixed-sum chain mixes on these sums, and the theorems that compare the chains."""
    with session(locals(), MatrixInput) as current:
        observed, names = load_matrix(current), names_in(algorithm or ALGORITHMS)
        if "switch" not in names:
            refuse(current.given, ("gamma",), "belongs to -a switch")
        space = observed.model.space
        algorithms = [algorithm_named(name, space, gamma) for name in names]
        mixing = MatrixMixing(current.runner(), space, epsilon)
        measured = {}
        for chosen in algorithms:
            current.monitor.begin(f"Measuring {chosen.name}")
            measured[chosen.name] = mixing.measure(chosen, gamma if chosen.name == "switch" else None)
        states = mixing.chains.size if mixing.chains else None
        return mixing_report(current, observed.about, {"states": states}, measured, mixing.theorems(gamma))
