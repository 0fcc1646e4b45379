"""`mcmix pairs`."""

import math
from dataclasses import replace
from typing import Any, Unpack

import numpy as np

from mcmix.api.null_models import chain_count, chosen_algorithm, compared, load_matrix, note_comparison
from mcmix.api.options import MatrixOptions
from mcmix.api.session import Session, session
from mcmix.diagnostics.significance import benjamini_hochberg, two_sided
from mcmix.engine.runner import SECOND
from mcmix.errors import McmixError, OutOfTime
from mcmix.io.lists import read_pairs, read_sets
from mcmix.io.names import Names
from mcmix.io.plots import plot_pairs
from mcmix.io.report import Report
from mcmix.io.source import PathLike
from mcmix.limits import require_memory
from mcmix.margins.draws import hub_draws
from mcmix.margins.matrix_statistics import matrix_statistics
from mcmix.margins.null_run import with_checked_legs
from mcmix.margins.pair_tally import PairTest
from mcmix.margins.plan import arrange
from mcmix.native.jit import Array

MAX_PAIRS = 20_000_000
_BYTES_PER_PAIR = 300
_ALPHA = 0.05
_FEWEST, _USUAL, _MOST = 999, 9_999, 1_000_000
_WORK = 30 * SECOND


def _check_count(count: int, names: Names, sums: Array) -> None:
    if not count:
        raise McmixError(f"no pair of {names.noun}s is left to test")
    ordered = np.sort(sums)[::-1]
    advice = f"narrow them with --min-count {ordered[min(2000, len(ordered) - 1)] + 1}, --only or --only-pairs"
    if count > MAX_PAIRS:
        raise McmixError(f"{count:,} pairs of {names.noun}s are past the limit of {MAX_PAIRS:,}; {advice}")
    require_memory(count * _BYTES_PER_PAIR, f"{count:,} pairs", advice)


def _tested(current: Session, names: Names, sums: Array) -> tuple[Array, Array]:
    """The lines, and the pairs as (earlier, later) places among them, in order of the later."""
    given, is_kept = current.given, sums >= current.given.get("min_count", 0)
    if "only" in given:
        is_kept &= np.bincount(read_sets(given["only"], "--only", names)[1], minlength=len(sums)) > 0
    if "only_pairs" not in given:
        lines = np.flatnonzero(is_kept)
        _check_count(math.comb(len(lines), 2), names, sums)
        return lines, np.stack(np.tril_indices(len(lines), -1)[::-1], axis=1)
    listed = np.sort(np.stack(read_pairs(given["only_pairs"], "--only-pairs", names, names), axis=1), axis=1)
    if (is_same := listed[:, 0] == listed[:, 1]).any():
        raise McmixError(f"--only-pairs pairs {names.text()[listed[is_same][0, 0]]!r} with itself")
    listed = np.unique(listed[is_kept[listed].all(axis=1), ::-1], axis=0)[:, ::-1]
    _check_count(len(listed), names, sums)
    lines, places = np.unique(listed, return_inverse=True)
    require_memory(4 * len(lines) ** 2, f"pairs among {len(lines):,} {names.noun}s", "narrow them with --min-count")
    return lines, places.reshape(-1, 2)


def _default_samples(test: PairTest, alpha: float, draw_work: float) -> int:
    """Enough for any one pair to pass the correction on its own, if the work allows."""
    needed = 4 * len(test.observed) / (alpha * test.class_sizes.min())
    return int(max(_FEWEST, min(max(needed, _USUAL), _MOST, _WORK / draw_work)))


def _note_reach(current: Session, test: PairTest, samples: int, alpha: float) -> bool:
    """Whether any pair could be significant, were it more extreme than every draw."""
    floors = np.minimum(1, 2 / ((samples + 1) * test.class_sizes[test.pair_class]))
    needed = math.ceil(2 * len(floors) / (alpha * test.class_sizes.min()))
    can_reach = bool(floors.min() * len(floors) <= alpha)
    if not can_reach:
        how = "on its own" if benjamini_hochberg(floors).min() <= alpha else "at all"
        current.monitor.warn(
            f"with {samples:,} draws for {len(floors):,} pairs, no pair could reach significance {how}; "
            f"for q ≤ {alpha:g}, use -n {needed}, or narrow the pairs with --min-count"
        )
    elif needed > samples + 1:
        current.monitor.note(f"some pairs cannot reach q ≤ {alpha:g} on their own; all could with -n {needed}")
    return can_reach


def _columns(test: PairTest, null: dict[str, Array], labels: Array, places: Array) -> dict[str, Any]:
    with np.errstate(all="ignore"):
        ses = np.where(null["sd"] > 0, (test.observed - null["expected"]) / null["sd"], np.nan)
    p_values = {tail: null[f"p_{tail}"] for tail in ("greater", "less")}
    p_values["two_sided"] = two_sided(*p_values.values())
    first, second = places.T
    return {
        **{"a": labels[first], "b": labels[second], "count_a": test.sums[first], "count_b": test.sums[second]},
        **{"observed": test.observed, "expected": null["expected"], "sd": null["sd"], "ses": ses},
        **{f"p_{tail}": values for tail, values in p_values.items()},
        "p_at_floor": null["p_at_floor"],
        **{f"q_{tail}": benjamini_hochberg(values) for tail, values in p_values.items()},
    }


def pairs(
    matrix: Any = None,
    *,
    samples: int | None = None,
    compare: str | None = None,
    only: Any = None,
    only_pairs: Any = None,
    min_count: int | None = None,
    backbone: float | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    plot: PathLike | None = None,
    **options: Unpack[MatrixOptions],
) -> Report:
    """Test every pair of rows for more or less overlap than the sums explain.

    `report["pairs"]` has a record for each pair, and `report.table` the same as columns.
    """
    with session(locals(), MatrixOptions) as current:
        observed, alpha = load_matrix(current), backbone or _ALPHA
        model, space = observed.model, observed.model.space
        axis, names = compared(current, observed)
        lines, places = _tested(current, names, space.col_sums if axis else space.row_sums)
        comparison = note_comparison(current, names, lines)
        has_strata = model.row_groups is not None or model.col_groups is not None
        pooled = model.fix == "both" and only_pairs is None and not (len(space.forbidden) or has_strata)
        test, algorithm = PairTest(space, axis, lines, places, pooled), chosen_algorithm(current, model)
        runner = current.runner("pairs", model, samples, axis, lines, places, pooled, alpha)
        plan, check = arrange(model, algorithm, runner.seed), matrix_statistics(space, axis, ("s2",), lines)
        plan = with_checked_legs(
            plan, runner, check, min(samples or _FEWEST, _USUAL), options.get("burn_in"), options.get("thin")
        )
        samples = samples or _default_samples(test, alpha, plan.work(plan.thin) + test.tally.work + 2 * space.size)
        chains, done = chain_count(current, space, samples), 0
        with hub_draws(runner, plan, test.tally, samples, chains) as draws:
            try:
                for (counted,) in draws.batches():
                    done += len(counted)
            except OutOfTime as stop:
                if not done:
                    raise
                plan = replace(plan, converged=False, doubt=str(stop))
            null = test.results([task.measure for task in draws.group.tasks()], done)
        table = _columns(test, null, np.array(names.text(), object)[lines], places)
        if plot is not None:
            plot_pairs(current.streams["plot"], current.formats["plot"], table, alpha)
        order, is_significant = np.argsort(places[:, 0], kind="stable"), table["q_two_sided"] <= alpha
        if backbone:
            table["sign"], order = np.where(table["p_greater"] < table["p_less"], 1, -1), order[is_significant[order]]
        table = {name: column[order] for name, column in table.items()} | {
            "seed": current.seed,
            "converged": plan.converged,
        }
        run = plan.describe_legs() | {"chains": chains, "samples": done}
        summary = {"tested": len(places), "pooled": pooled, "alpha": alpha, "significant": is_significant.sum()}
        summary["can_reach_significance"] = _note_reach(current, test, done, alpha)
        current.monitor.note(f"{is_significant.sum():,} of {len(places):,} pairs have a two-sided q ≤ {alpha:g}")
        current.note_run(run, plan.doubt)
        return current.report(observed.about, run | comparison | summary, table, "pairs")
