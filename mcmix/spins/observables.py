"""Observables and their errors, from the traces of a run."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mcmix.diagnostics.jackknife import jackknife
from mcmix.spins.model import Model
from mcmix.spins.study import Outcome

_UNSEEN = 1.5  # events; a run that saw none of a kind may still be due about three


def regime(model: Model, beta: float) -> dict[str, Any]:
    """Where β stands against the tree uniqueness threshold, which is sufficient and not necessary."""
    real = model.low >= model.has_ghost
    degree = int(model.at_vertices(real).max(initial=0))
    strongest = float(np.abs(model.couplings[real]).max(initial=0))
    if model.potts:
        return {"max_degree": degree, "beta_uniqueness": None, "uniqueness": None}
    threshold = math.atanh(1 / (degree - 1)) / strongest if degree > 2 else None
    return {"max_degree": degree, "beta_uniqueness": threshold, "uniqueness": threshold is None or beta < threshold}


def effective_draws(outcome: Outcome) -> float:
    slowest = max(summary.tau or 0.5 for summary in outcome.summaries.values())
    return outcome.traces.count / max(2 * slowest, 1)


def _unseen_events(model: Model, beta: float, draws: float, order: float) -> list[tuple[float, float, float]]:
    """Excitations too rare to have shown: how likely each may be, and its jump in energy and magnetisation.

    When cold, the sample variance misses them. One is a single turned vertex; the other is the turning
    of all spins against the field.
    """
    strengths, rate = model.gap * np.abs(model.couplings), _UNSEEN / draws
    local_rate = rate
    if model.ground_state is not None:  # then no edge is unsatisfied more often than it would be alone
        local_rate = min(rate, (model.colours - 1) * float(np.exp(-beta * strengths).sum()))
    vertex_energy = float(model.at_vertices(strengths)[len(model.pinned) :].mean()) if model.free else 0.0
    events = [(local_rate, vertex_energy / model.vertices, 2 / model.vertices)]
    to_pinned = (model.low < len(model.pinned)) & (model.high >= len(model.pinned))
    if to_pinned.any():
        is_satisfied = (model.ordered_state()[model.low] == model.ordered_state()[model.high]) == (model.couplings > 0)
        cost = order * abs(float(np.where(is_satisfied, strengths, -strengths)[to_pinned].sum()))
        events.append((min(rate, math.exp(-beta * cost)), cost / model.vertices, 2 * order))
    return events


def binder(square: Any, fourth: Any) -> Any:
    return 1 - fourth / (3 * square**2)


def observables(model: Model, beta: float, outcome: Outcome) -> dict[str, dict[str, float | None]]:
    traces, vertices = outcome.traces, model.vertices
    whole, rectangular = traces.by_name(), traces.rectangular()
    order = float(whole["abs_magnetization"].mean())
    events = _unseen_events(model, beta, effective_draws(outcome), order)

    def floor(of_energy: bool, power: int) -> float:
        return sum(rate * (energy if of_energy else spin) ** power for rate, energy, spin in events)

    def widened(error: float | None, by: float) -> float | None:
        return None if error is None else math.hypot(error, by)

    results: dict[str, dict[str, float | None]] = {}
    for name, summary in outcome.summaries.items():
        values, error = traces.kept(whole[name]), summary.error
        if len(values) > 1 and (error is None or outcome.run["algorithm"] == "exact"):
            error = float(values.std(ddof=1)) / math.sqrt(len(values)) if outcome.run["converged"] else None
        mean = float(values.mean()) if np.ptp(values) else float(values[0])
        results[name] = {"mean": mean, "error": widened(error, floor(name == "energy", 1))}
        results[name] |= {"tau": summary.tau, "ess": summary.ess, "rhat": summary.rhat}

    def derive(name: str, function: Callable[..., Any], source: str, powers: tuple[int, int], by: float) -> None:
        # Variances are taken about the mean, where rounding cannot swamp a small one.
        centre = (results[source]["mean"] or 0.0) if powers[0] == 1 else 0.0
        with np.errstate(all="ignore"):
            mean = function(*(((traces.kept(whole[source]) - centre) ** power).mean() for power in powers))
        _, error = jackknife(function, [(rectangular[source] - centre) ** power for power in powers])
        results[name] = {"mean": float(mean), "error": widened(error, by)}

    for name, source, scale in (
        ("specific_heat", "energy", beta**2 * vertices),
        ("susceptibility", "magnetization", beta * vertices),
        ("susceptibility_abs", "abs_magnetization", beta * vertices),
    ):
        by = scale * floor(source == "energy", 2)
        derive(name, lambda first, second, scale=scale: scale * (second - first**2), source, (1, 2), by)
    derive("binder", binder, "magnetization", (2, 4), events[0][0] * events[0][2] ** 2)
    return results
