"""`mcmix diagnose`."""

from typing import Any, TypedDict

from mcmix.api.session import session, warn_not_converged
from mcmix.diagnostics.convergence import MIN_ESS, all_converged, summarise
from mcmix.io.plots import plot_traces
from mcmix.io.report import Report, columns_of
from mcmix.io.source import PathLike
from mcmix.io.traces import read_traces


class _NoOptions(TypedDict):
    pass


def diagnose(
    data: Any,
    *,
    ess: float = MIN_ESS,
    output: PathLike | None = None,
    format: str | None = None,
    plot: PathLike | None = None,
) -> Report:
    """Judge a run by its trace: a file, a data frame, an array by chain and draw, or a dictionary of those."""
    with session(locals(), _NoOptions) as current:
        traces = read_traces(data)
        summaries = {name: summarise(trace, ess) for name, trace in traces.items()}
        converged = all_converged([summary.converged for summary in summaries.values()])
        if not converged:
            warn_not_converged(
                "; ".join(f"{name}: {found.verdict}" for name, found in summaries.items() if not found.converged)
            )
        if plot is not None:
            plot_traces(current.streams["plot"], current.formats["plot"], traces)
        observables = {
            name: summary._asdict() | {"converged": summary.converged} for name, summary in summaries.items()
        }
        chains, draws = next(iter(traces.values())).shape
        content = {"seed": None, "converged": converged, "observables": observables}
        table = columns_of([{"observable": name} | values for name, values in observables.items()])
        return current.report({"chains": chains, "draws": draws, "observables": len(traces)}, content, table)
