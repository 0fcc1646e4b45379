"""`mcmix null-test`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Unpack

import numpy as np

from mcmix.api.null_models import (
    MATRIX_ONLY,
    Observed,
    chain_count,
    chosen_algorithm,
    compared,
    load_graph,
    load_matrix,
    note_comparison,
)
from mcmix.api.options import MatrixOptions, names_in, refuse
from mcmix.api.session import Session, session
from mcmix.api.user_statistics import UserStatistic, user_statistic
from mcmix.diagnostics.significance import compare_with_null
from mcmix.engine.threads import Output
from mcmix.errors import McmixError, OutOfTime, UsageError
from mcmix.io.draws import DrawWriter
from mcmix.io.plots import plot_nulls
from mcmix.io.report import Report, by_chain, columns_of, write_traces
from mcmix.io.source import PathLike
from mcmix.limits import require_memory
from mcmix.margins.draws import Cells, hub_draws
from mcmix.margins.graph_statistics import DIRECTED_ONLY, GRAPH_STATISTICS, graph_statistics
from mcmix.margins.matrix_statistics import MATRIX_STATISTICS, matrix_statistics
from mcmix.margins.null_run import with_checked_legs
from mcmix.margins.plan import arrange
from mcmix.native.jit import Array

Statistic = str | Callable[[Array], Any]


class _Statistics(NamedTuple):
    measures: tuple[Any, ...]
    cells: Cells | None = None  # if the draws themselves are wanted too

    @property
    def names(self) -> list[str]:
        return [name for measure in self.measures for name in measure.names]

    def cost(self, size: int) -> tuple[float, float]:
        work, output_bytes = zip(
            *(measure.cost(size) for measure in (*self.measures, self.cells) if measure), strict=True
        )
        return sum(work), sum(output_bytes)

    def __call__(self, cells: Array) -> Output:
        return np.hstack([measure(cells)[0] for measure in self.measures]), *(self.cells(cells) if self.cells else ())


def _statistics(observed: Observed, wanted: list[Any], axis: int, data: Array) -> _Statistics:
    space, is_graph = observed.model.space, observed.axes.directed is not None
    known = GRAPH_STATISTICS if is_graph else MATRIX_STATISTICS
    built_in = tuple(name for name in wanted if isinstance(name, str) and ":" not in name)
    for name in built_in:
        if name in GRAPH_STATISTICS and not is_graph:
            raise UsageError(f"{name} is a statistic of graphs; give the file with --graph")
        if name not in known:
            raise UsageError(
                f"unknown statistic {name!r} for a {'graph' if is_graph else 'matrix'}; "
                f"choose from {', '.join(known)}, or file.py:function"
            )
        if name in DIRECTED_ONLY and space.symmetric:
            raise UsageError(f"{name} is for directed graphs; if this is one, use --directed")
    measures: list[Any] = []
    if built_in:
        measures.append(graph_statistics(space, built_in) if is_graph else matrix_statistics(space, axis, built_in))
    if "assortativity" in built_in and not (measures[0].source_scores.any() and measures[0].target_scores.any()):
        raise McmixError("assortativity is not defined here: the ends of all edges have the same degree")
    measures += [user_statistic(given, space, is_graph, data) for given in wanted if given not in built_in]
    statistics = _Statistics(tuple(measures))
    if not measures or len(set(statistics.names)) < len(statistics.names):
        raise UsageError("--stat needs at least one statistic, and each with a name of its own")
    return statistics


def _load(current: Session) -> tuple[Observed, int, dict[str, Any]]:
    given = current.given
    if ("matrix" in given) == ("graph" in given):
        raise UsageError("give either a matrix or --graph")
    if "graph" in given:
        refuse(given, MATRIX_ONLY, "is for a matrix, not a graph")
        return load_graph(current), 0, {}
    refuse(given, ("directed",), "is for --graph")
    observed = load_matrix(current)
    axis, names = compared(current, observed)
    return observed, axis, note_comparison(current, names, np.arange(names.count))


def null_test(
    matrix: Any = None,
    *,
    graph: Any = None,
    stat: Statistic | Sequence[Statistic] | None = None,
    samples: int = 9999,
    compare: str | None = None,
    directed: bool | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    save_samples: PathLike | None = None,
    labels: PathLike | None = None,
    trace: PathLike | None = None,
    plot: PathLike | None = None,
    **options: Unpack[MatrixOptions],
) -> Report:
    """Test statistics of a matrix or a graph against uniform draws with the same sums or degrees.

    `stat` holds names, or functions of a 0/1 matrix or of an array of edges. The default is `c-score` for a
    matrix and `triangles` for a graph.
    """
    with session(locals(), MatrixOptions) as current:
        observed, axis, comparison = _load(current)
        model, space, streams = observed.model, observed.model.space, current.streams
        data = np.array(space.ones[: space.size], order="C")
        statistics = _statistics(observed, names_in(stat or ("c-score" if graph is None else "triangles")), axis, data)
        require_memory(32 * samples * len(statistics.names), f"the statistics of {samples:,} draws")
        measure, writer = statistics, None
        if save_samples is not None:
            form = observed.axes.format(save_samples, None, samples, "--save-samples")
            measure = statistics._replace(cells=Cells(not observed.axes.is_dense(form), space.symmetric))
            writer = DrawWriter(streams["save_samples"], form, observed.axes, samples, space.size)
        algorithm, chains = chosen_algorithm(current, model), chain_count(current, space, samples)
        in_data = statistics(data[None])[0][0]
        own_values = [m(data[None])[0] for m in statistics.measures if isinstance(m, UserStatistic)]
        runner = current.runner("null-test", model, samples, statistics.names, own_values, axis, measure.cells)
        plan = arrange(model, algorithm, runner.seed)
        plan = with_checked_legs(plan, runner, statistics, samples, options.get("burn_in"), options.get("thin"))
        batches = []
        try:
            with hub_draws(runner, plan, measure, samples, chains) as draws:
                for values, *cells in draws.batches():
                    batches.append(values)
                    if writer:
                        writer.write(*cells)
        except OutOfTime as stop:
            if writer or not batches:
                raise
            plan = replace(plan, converged=False, doubt=str(stop))
        null = np.concatenate(batches)
        results = {name: compare_with_null(float(in_data[at]), null[:, at]) for at, name in enumerate(statistics.names)}
        if trace is not None:
            traces = {name: by_chain(null[:, at], chains) for at, name in enumerate(results)}
            write_traces(streams["trace"], current.formats["trace"], [({}, traces)])
        if plot is not None:
            plot_nulls(streams["plot"], current.formats["plot"], results, null)
        if labels is not None:
            observed.axes.write_labels(streams["labels"])
        run = plan.describe_legs() | {"chains": chains, "samples": len(null)}
        table = columns_of([{"statistic": name} | result for name, result in results.items()])
        table |= {key: comparison[key] for key in ("compare",) if key in comparison}
        table |= {"samples": len(null), "seed": current.seed, "converged": plan.converged}
        current.note_run(run, plan.doubt)
        return current.report(observed.about, run | comparison | {"statistics": results}, table)
