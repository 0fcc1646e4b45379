"""`mcmix ising`."""

from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from mcmix.api.options import ModelInput, Stepping, choose_from, refuse
from mcmix.api.session import Session, session, warn_not_converged
from mcmix.api.spin_models import System, betas_of, blocks_of, load_systems
from mcmix.diagnostics.convergence import all_converged
from mcmix.engine.runner import Runner
from mcmix.errors import McmixError, OutOfTime, UsageError
from mcmix.io.draws import write_labels
from mcmix.io.outputs import format_of
from mcmix.io.plots import plot_scan
from mcmix.io.report import Report, columns_of, write_table, write_traces
from mcmix.io.source import PathLike
from mcmix.io.states import STATE_FORMATS, StateSpool, write_states
from mcmix.limits import require_memory
from mcmix.native.jit import Array
from mcmix.spins.algorithms import ALGORITHMS, Setting
from mcmix.spins.choice import choose_study
from mcmix.spins.observables import effective_draws, observables, regime
from mcmix.spins.perfect import perfect_study
from mcmix.spins.study import Outcome, Request
from mcmix.spins.tally import frequencies
from mcmix.spins.tasks import Wanted
from mcmix.spins.transition import binder_crossing, crossing_bracket, peak

_CROSSING_ESS = 8  # times the scan's, for the runs that place the crossing


class IsingOptions(ModelInput, Stepping, total=False):
    pass


@dataclass
class _Point:
    """One size at one β."""

    system: System
    setting: Setting
    key: tuple[int, ...]
    scan_keys: dict[str, Any]  # empty outside a scan
    spool: StateSpool | None = None
    result: dict[str, Any] | None = None  # None if the time ran out before it
    doubt: str = ""
    traces: dict[str, Array] | None = None
    means: tuple[Array, Array] | None = None  # of vertices and then edges, and their errors


def _study(current: Session, runner: Runner, point: _Point, request: Request) -> Outcome:
    sink = point.spool.add if point.spool else None
    if current.given.get("exact"):
        return perfect_study(runner, point.setting, request, point.key, sink)
    return choose_study(runner, point.setting, current.given.get("algorithm", "auto"), request, point.key).run(sink)


def _run_point(current: Session, runner: Runner, point: _Point, request: Request) -> None:
    given, system, beta = current.given, point.system, point.setting.beta
    edges = system.edges if "per_edge" in given else system.edges[:0] if "per_vertex" in given else None
    try:
        outcome = _study(current, runner, point, replace(request, wanted=Wanted(point.spool is not None, edges)))
    except OutOfTime as stop:
        if point.spool or not any(point.key):
            raise
        point.doubt = str(stop)
        return
    point.result = {"size": system.size, "beta": beta, "vertices": system.vertices.count} | outcome.run
    point.result |= {"regime": regime(system.model, beta), "observables": observables(system.model, beta, outcome)}
    traces, point.doubt = outcome.traces, outcome.doubt
    if "overlap" in outcome.summaries:
        point.result["lowest_energy"] = traces.kept(traces.by_name()["energy"]).min()
    point.traces = traces.padded() if "trace" in given else None
    point.means = frequencies(outcome.tallies, effective_draws(outcome)) if outcome.tallies else None


def _transition(current: Session, runner: Runner, points: list[_Point], request: Request) -> dict[str, Any] | None:
    """The Binder crossing of the two largest sizes; failing that, a peak of the largest."""
    by_size: dict[int, list[Any]] = {}
    for point in sorted(points, key=lambda point: (point.system.size, point.setting.beta)):
        by_size.setdefault(point.system.size, []).append(point.result)
    sizes, model = list(by_size)[-2:], points[0].system.model
    if len(by_size[sizes[-1]]) < 2:
        return None
    is_ferromagnet = not model.has_negative and not len(model.pinned)
    if len(sizes) == 2 and is_ferromagnet and (bracket := crossing_bracket(*(by_size[size] for size in sizes))):
        pair = [next(point for point in points if point.system.size == size) for size in sizes]
        finer = Request(ess=_CROSSING_ESS * request.ess, max_steps=request.max_steps)

        def run_at(beta: float, attempt: int) -> list[tuple[int, Outcome]]:
            moved = [
                replace(p, setting=replace(p.setting, beta=beta), key=(*p.key, attempt + 1), spool=None) for p in pair
            ]
            runs = [(point.system.vertices.count, _study(current, runner, point, finer)) for point in moved]
            for _, outcome in runs:
                if outcome.is_cut_short:
                    raise OutOfTime(outcome.doubt)
            return runs

        return binder_crossing(bracket, run_at) | {"sizes": sizes}
    return peak(by_size[sizes[-1]], "susceptibility_abs" if is_ferromagnet else "specific_heat")


def _write_means(current: Session, points: list[_Point]) -> None:
    for number, point in enumerate(points):
        if point.means is None:
            continue
        system, (shares, errors) = point.system, point.means
        model, labels = system.model, np.array(system.vertices.text(), object)
        # A share of colour 0, or of agreement, as the mean of a spin or of a product of two.
        span, edge_span = (1, 1) if model.potts else (system.spin_values[0] - system.spin_values[1], 2)
        if "per_vertex" in current.streams:
            is_free = model.places >= len(model.pinned)
            means = {"mean": 1 - span * (1 - shares[model.places]), "error": span * errors[model.places] * is_free}
            write_table(current.streams["per_vertex"], point.scan_keys | {"vertex": labels} | means, header=not number)
        if "per_edge" in current.streams:
            ends = {"source": labels[system.edges[:, 0]], "target": labels[system.edges[:, 1]]}
            means = {"mean": 1 - edge_span * (1 - shares[model.size :]), "error": edge_span * errors[model.size :]}
            write_table(current.streams["per_edge"], point.scan_keys | ends | means, header=not number)


def _points(current: Session, systems: list[System], betas: list[float], seed: int) -> list[_Point]:
    points, is_scan = [], len(systems) * len(betas) > 1
    for row, system in enumerate(systems):
        blocks = blocks_of(current, system) if current.given.get("algorithm") == "block" else None
        for column, beta in enumerate(betas):
            keys = {"size": system.size, "beta": beta} if is_scan else {}
            points.append(_Point(system, Setting(system.model, beta, blocks, seed), (row, column), keys))
    return points


def _check_choices(current: Session, systems: list[System]) -> None:
    given, name = current.given, current.given.get("algorithm", "auto")
    if given.get("exact"):
        refuse(
            {**given, "algorithm": name != "auto"},
            ("algorithm", "burn_in", "thin", "max_steps"),
            "cannot go with --exact",
        )
    if name != "block":
        refuse(given, ("blocks",), "belongs to -a block")
    if "samples" in given:
        refuse(given, ("ess",), "cannot go with -n, which fixes the number of draws")
    for system in systems:
        if name != "auto" and (objection := choose_from(ALGORITHMS, name, "auto").objection(system.model)):
            raise McmixError(objection)
        require_memory(given.get("chains", 4) * 8 * system.model.size, "the chains", "use fewer --chains")
    require_memory(400 * given.get("samples", 0), f"the traces of {given.get('samples', 0):,} draws")


def _table(results: list[dict[str, Any]], seed: int) -> dict[str, Any]:
    records = []
    for result in results:
        values = result["observables"] | (
            {"lowest_energy": {"mean": result["lowest_energy"]}} if "lowest_energy" in result else {}
        )
        run = {
            "algorithm": result["algorithm"],
            "samples": result["samples"],
            "seed": seed,
            "converged": result["converged"],
        }
        for name, value in values.items():
            numbers = {key: value.get(key) for key in ("mean", "error", "tau", "ess", "rhat")}
            records.append({"size": result["size"], "beta": result["beta"], "observable": name} | numbers | run)
    return columns_of(records)


def _note(current: Session, points: list[_Point], transition: dict[str, Any] | None) -> None:
    result = points[0].result or {}
    if len(points) == 1:
        current.note_run(result, points[0].doubt)
    else:
        current.monitor.note(f"{len(points)} runs; seed {current.seed}")
        if failed := [point for point in points if point.doubt]:
            places = ", ".join(f"size {point.system.size} at β = {point.setting.beta:g}" for point in failed[:6])
            warn_not_converged(f"{len(failed)} of {len(points)} runs ({places}): {failed[0].doubt}")
    if threshold := result["regime"]["beta_uniqueness"]:
        side = "" if len(points) > 1 else "β is below " if result["regime"]["uniqueness"] else "β is not below "
        current.monitor.note(
            f"{side}the uniqueness threshold {threshold:.4g} for degree {result['regime']['max_degree']}, "
            "under which fast mixing is proven"
        )
    if transition:
        current.monitor.note(
            f"transition at β = {transition['beta']:.5f} ± {transition['error']:.5f} ({transition['method']})"
        )


def ising(
    graph: Any = None,
    *,
    lattice: str | None = None,
    beta: Any = None,
    temperature: Any = None,
    samples: int | None = None,
    ess: float | None = None,
    exact: bool = False,
    max_steps: int | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    save_samples: PathLike | None = None,
    labels: PathLike | None = None,
    per_vertex: PathLike | None = None,
    per_edge: PathLike | None = None,
    trace: PathLike | None = None,
    plot: PathLike | None = None,
    **options: Unpack[IsingOptions],
) -> Report:
    """Observables of the Ising or Potts model, with errors, for each size and each β.

    Without `samples`, chains run until R-hat is under 1.01 and `ess` (default 1000) is reached.
    """
    with session(locals(), IsingOptions) as current, ExitStack() as spools:
        betas, streams = betas_of(current), current.streams
        form = format_of(save_samples, None, STATE_FORMATS, "csv", "--save-samples")
        systems = load_systems(current)
        _check_choices(current, systems)
        if form == "npy" and len(systems) * len(betas) > 1:
            raise UsageError("--save-samples for a scan needs .npz or .csv")
        request = Request(
            samples, ess or 1000, options.get("chains"), options.get("burn_in"), options.get("thin"), max_steps
        )
        points = _points(current, systems, betas, 0)
        kept = [name in streams for name in ("save_samples", "per_vertex", "per_edge")]
        runner = current.runner("ising", [p.setting for p in points[:: len(betas)]], betas, request, exact, kept)
        for point in points:
            point.setting = replace(point.setting, seed=runner.seed)
            if save_samples is not None:
                point.spool = StateSpool(point.system.vertices.text(), point.system.spin_values, point.scan_keys)
                spools.callback(point.spool.close)
        runner.each(lambda point: _run_point(current, runner, point, request), points)
        transition, is_whole = None, all(point.result for point in points)
        try:
            transition = _transition(current, runner, points, request) if is_whole else None
        except OutOfTime as stop:
            is_whole = False
            warn_not_converged(f"no estimate of the transition: {stop}")
        results = [point.result for point in points if point.result]
        current.monitor.pause()
        if save_samples is not None:
            write_states(streams["save_samples"], form, [point.spool for point in points if point.spool])
        if trace is not None:
            write_traces(
                streams["trace"], current.formats["trace"], [(p.scan_keys, p.traces) for p in points if p.traces]
            )
        if plot is not None:
            plot_scan(streams["plot"], current.formats["plot"], results, transition)
        if labels is not None:
            write_labels(streams["labels"], "vertex", max(systems, key=lambda system: system.size).vertices)
        _write_means(current, points)
        _note(current, points, transition)
        converged = is_whole and all_converged([result["converged"] for result in results])
        content = {"converged": converged, "results": results, "transition": transition}
        return current.report(systems[-1].about, content, _table(results, current.seed))
