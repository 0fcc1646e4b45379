"""Rank-normalised split R-hat, and the verdict on a trace."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mcmix.diagnostics.autocorrelation import Trace, autocorrelation_time, effective_size, halves

MAX_RHAT = 1.01
MIN_ESS = 400
MIN_DRAWS = 4  # for each chain; with fewer, nothing can be estimated
_GLIMPSE, _JUDGED_DRAWS = 10, 50  # from the first, only glaring cases are judged


class Summary(NamedTuple):
    mean: float
    error: float | None
    tau: float | None
    ess: float | None
    ess_tail: float | None
    rhat: float | None
    verdict: str

    @property
    def converged(self) -> bool | None:
        return None if self.verdict == "too short" else self.verdict in ("converged", "constant")


def normal_scores(trace: Trace) -> Trace:
    """Each value replaced by the normal quantile of its rank; ties share their mean rank."""
    _, position, counts = np.unique(trace.ravel(), return_inverse=True, return_counts=True)
    levels = (np.cumsum(counts) - (counts - 1) / 2 - 3 / 8) / (trace.size + 1 / 4)
    scores = np.fromiter(map(NormalDist().inv_cdf, levels.tolist()), np.float64, len(levels))
    return scores[position].reshape(trace.shape)


def scale_reduction(split: Trace) -> float:
    """Infinite where each chain is frozen on its own value, and 1 where all are on the same."""
    if not np.ptp(split, axis=1).any():
        return math.inf if np.ptp(split) else 1.0
    draws = split.shape[1]
    within = split.var(axis=1, ddof=1).mean()
    return math.sqrt((draws - 1) / draws + split.mean(axis=1).var(ddof=1) / within)


def summarise(trace: Trace, min_ess: float = MIN_ESS) -> Summary:
    mean = float(trace.mean())
    if trace.shape[1] < MIN_DRAWS:
        return Summary(mean, None, None, None, None, None, "too short")
    if not np.ptp(trace):
        verdict = "constant" if trace.shape[1] >= _GLIMPSE else "too short"
        return Summary(float(trace[0, 0]), 0.0, None, None, None, None, verdict)
    split = halves(trace)
    scores = normal_scores(split)
    rhat = max(scale_reduction(scores), scale_reduction(normal_scores(np.abs(split - np.median(split)))))
    ess = effective_size(scores)
    ordered = np.sort(trace, axis=None)
    limits = np.interp(np.array([0.05, 0.95]) * (trace.size - 1), np.arange(trace.size), ordered)
    ess_tail = min(effective_size((split <= limit).astype(np.float64)) for limit in limits)
    tau = autocorrelation_time(trace)
    error = float(trace.std(ddof=1)) * math.sqrt(2 * tau / split.size)
    if math.isinf(rhat) and trace.shape[1] >= _JUDGED_DRAWS:
        verdict = "stuck"
    elif trace.shape[1] < _JUDGED_DRAWS and (rhat < 1.5 or trace.shape[1] < _GLIMPSE):
        verdict = "too short"
    elif rhat >= MAX_RHAT:
        verdict = "chains or their halves disagree"
    else:
        verdict = "converged" if min(ess, 2 * ess_tail) >= min_ess else "too few effective draws"
    return Summary(mean, error, tau, ess, ess_tail, None if math.isinf(rhat) else rhat, verdict)


def all_converged(verdicts: list[bool | None]) -> bool | None:
    return False if False in verdicts else None if None in verdicts else True
