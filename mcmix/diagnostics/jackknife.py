"""Errors of functions of several means, by leaving out one block of draws at a time."""

from collections.abc import Callable, Sequence

import numpy as np

from mcmix.diagnostics.autocorrelation import Trace


def student_widening(count: float) -> float:
    """About the ratio of Student's 97.5% quantile to the normal one, for an error from so many values."""
    return 1 + 1.3 / max(count - 2, 0.25)


def jackknife(function: Callable[..., Trace], traces: Sequence[Trace], blocks: int = 48) -> tuple[float, float | None]:
    """`function` of the traces' means, and its standard error. It must accept arrays of means."""
    chains, draws = traces[0].shape
    starts = np.linspace(0, draws, min(draws, -(-blocks // chains)), endpoint=False).astype(int)
    sizes = np.tile(np.diff(starts, append=draws), chains)
    sums = [np.add.reduceat(trace, starts, axis=1).ravel() for trace in traces]
    with np.errstate(all="ignore"):
        value = float(function(*(block.sum() / sizes.sum() for block in sums)))
        if len(sizes) < 2:
            return value, None
        without = function(*((block.sum() - block) / (sizes.sum() - sizes) for block in sums))
        return value, student_widening(len(sizes)) * float(np.sqrt((len(sizes) - 1) * without.var()))
