"""Drawing from a null model, into an array or a file."""

from typing import Any

import numpy as np

from mcmix.api.null_models import Observed, chain_count, chosen_algorithm
from mcmix.api.options import refuse
from mcmix.api.session import Session
from mcmix.engine.runner import SECOND, Runner
from mcmix.errors import McmixError, UsageError
from mcmix.io.draws import DrawWriter, fill_dense
from mcmix.io.plots import plot_overlaps
from mcmix.io.report import Report, by_chain, write_traces
from mcmix.limits import require_memory
from mcmix.margins.algorithms import Algorithm
from mcmix.margins.draws import Cells, ordinary_draws
from mcmix.margins.plan import Plan, arrange, with_proven_length, with_run_length
from mcmix.margins.space import among
from mcmix.native.jit import Array

_PROOF = "τ ≤ C(m,2), from a preprint: Fu, Qin and Wang, arXiv 2606.22636"


class Draws(np.ndarray[Any, Any]):
    """The draws, as `.npy` output holds them. `report` is the JSON report, and `labels` names the indices."""

    report: Report
    labels: dict[str, list[str] | None]

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)  # a sum of draws is no longer draws

    def __array_finalize__(self, source: Any) -> None:
        vars(self).update(getattr(source, "__dict__", {}))


def _certified(session: Session, observed: Observed, algorithm: Algorithm, samples: int) -> tuple[Plan, dict[str, Any]]:
    epsilon = session.given["certify"]
    refuse(session.given, ("burn_in", "thin"), "cannot go with --certify, which sets the run length")
    if algorithm.name != "curveball":
        raise UsageError("--certify has a proven bound for curveball only")
    if len(observed.model.space.forbidden):
        raise McmixError("--certify: the proven bound does not hold with forbidden cells")
    plan = with_proven_length(arrange(observed.model, algorithm, session.seed, certified=True), epsilon)
    seconds = samples * plan.work(plan.thin) / SECOND
    time = (
        f"{seconds / 3600:,.1f} hours"
        if seconds > 7200
        else f"{seconds:.2g} s"
        if seconds < 10
        else f"{seconds:,.0f} s"
    )
    session.monitor.note(
        f"certified to total variation {epsilon:g} by {sum(plan.thin):,} trades for each draw ({_PROOF}); "
        f"about {time} on one core"
    )
    return plan, {"certificate": {"total_variation": epsilon, "trades": sum(plan.thin), "source": _PROOF}}


def _plan(
    session: Session, runner: Runner, observed: Observed, algorithm: Algorithm, samples: int
) -> tuple[Plan, dict[str, Any]]:
    if "certify" in session.given:
        return _certified(session, observed, algorithm, samples)
    plan = arrange(observed.model, algorithm, runner.seed)
    return with_run_length(plan, runner, session.given.get("burn_in"), session.given.get("thin")), {}


def sample(session: Session, observed: Observed, samples: int) -> Draws:
    given, axes, space = session.given, observed.axes, observed.model.space
    is_matrix, stream = axes.directed is None, session.streams.get("output")
    form = axes.format(given["output"], given.get("format"), samples, "the draws") if stream else "npy"
    shape, kept = (space.shape if is_matrix else (space.size, 2)), 0 if stream else samples
    require_memory(
        kept * shape[0] * shape[1] * (1 if is_matrix else 8),
        f"{samples:,} draws",
        "pass output= to write them to a file",
    )
    draws: Array = np.zeros((kept, *shape), np.uint8 if is_matrix else np.int64)
    algorithm, chains = chosen_algorithm(session, observed.model), chain_count(session, space, samples)
    measure = Cells(ordered=not axes.is_dense(form), symmetric=space.symmetric)
    runner = session.runner("sample", observed.model, samples, measure, given.get("certify"))
    plan, extra = _plan(session, runner, observed, algorithm, samples)
    writer = DrawWriter(stream, form, axes, samples, space.size) if stream else None
    overlaps, done = [], 0
    for (cells,) in ordinary_draws(runner, plan, measure, samples, chains):
        if writer:
            if stream and stream.isatty():
                session.monitor.pause()
            writer.write(cells)
        elif is_matrix:
            fill_dense(cells, draws[done : done + len(cells)])
        else:
            draws[done : done + len(cells)] = cells
        if "trace" in given or "plot" in given:
            overlaps.append(
                among(cells.reshape(-1, 2), space.ones).reshape(cells.shape[:2]).sum(axis=1) / max(space.size, 1)
            )
        done += len(cells)
    if overlaps:
        _write_overlaps(session, by_chain(np.concatenate(overlaps), chains))
    if "labels" in given:
        axes.write_labels(session.streams["labels"])
    run = plan.describe() | {"chains": chains, "samples": samples} | extra
    result = draws.view(Draws)
    result.report = session.report(observed.about, run)
    sides = {"rows": axes.rows, "cols": axes.cols} if is_matrix else {"vertices": axes.rows}
    result.labels = {side: None if names.labels is None else list(names.labels) for side, names in sides.items()}
    session.note_run(run, plan.doubt)
    return result


def _write_overlaps(session: Session, trace: Array) -> None:
    """The share of each draw's ones that the input has too."""
    if "trace" in session.streams:
        write_traces(session.streams["trace"], session.formats["trace"], [({}, {"overlap": trace})])
    if "plot" in session.streams:
        plot_overlaps(session.streams["plot"], session.formats["plot"], trace)
