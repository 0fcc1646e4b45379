"""From the user's matrix, graph or sums to a null model, and from the options to a plan for it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mcmix.api.options import choose_from, refuse
from mcmix.api.session import Session
from mcmix.errors import McmixError, UsageError
from mcmix.io.data import Entries
from mcmix.io.draws import Axes
from mcmix.io.graphs import read_graph
from mcmix.io.lists import read_groups, read_pairs
from mcmix.io.matrices import read_entries
from mcmix.io.names import Names
from mcmix.io.sums import read_sums
from mcmix.io.text import counted
from mcmix.limits import require_memory, require_size
from mcmix.margins.algorithms import ALGORITHMS, AUTO, Algorithm, gamma_switch
from mcmix.margins.draws import DEFAULT_CHAINS
from mcmix.margins.feasibility import check_degrees, check_sums
from mcmix.margins.first_state import first_graph, first_matrix
from mcmix.margins.plan import NullModel
from mcmix.margins.space import Space, among, as_cells, diagonal, distinct_cells, graph_space
from mcmix.margins.switch import most_switches
from mcmix.native.jit import Array
from mcmix.native.rng import generator

MATRIX_ONLY = ("missing", "forbid", "forbid_cells", "zero_diagonal", "row_strata", "col_strata", "fix", "compare")
_DEFAULT_NAMES = (("", 0), ("", 1), ("V", 1))  # what pandas and R call rows and columns that have none
_LARGEST_TABLE = 10**8  # cells; a larger matrix is written as a list of ones by default


@dataclass(frozen=True)
class Observed:
    model: NullModel
    axes: Axes
    about: dict[str, Any]


def _changes_made(about: dict[str, Any], phrases: dict[str, str]) -> str:
    return "".join(f"; {phrase}: {about[key]:,}" for key, phrase in phrases.items() if about.get(key)) + "".join(
        f"; skipped {skipped}" for skipped in about.get("skipped", ())
    )


def note_graph(session: Session, name: str, about: dict[str, Any]) -> None:
    phrases = {
        "loops_dropped": "loops dropped",
        "repeats_merged": "repeated edges merged",
        "zero_weights": "edges of weight 0",
    }
    counts = (
        f"{counted(about['vertices'], 'vertex')}, {counted(about['edges'], 'arc' if about['directed'] else 'edge')}"
    )
    session.monitor.note(
        f"{name}: {counts}{_changes_made(about, phrases)}{'; weights ignored' * about.get('weights_ignored', False)}"
    )


def _presence(entries: Entries, missing: str | None) -> tuple[Array, Array, dict[str, Any]]:
    """The ones, the cells to leave out, and what was done to get them."""
    if not min(entries.shape):
        raise McmixError(f"{entries.name}: has no rows or no columns")
    require_size(len(entries.rows), "ones", entries.name, 32)
    is_missing, cells = np.isnan(entries.values), as_cells(entries.rows, entries.cols)
    if (is_wrong := (entries.values < 0) | np.isinf(entries.values)).any():
        raise entries.error(np.argmax(is_wrong), f"is {entries.values[is_wrong][0]:g}, and a count cannot be")
    if is_missing.any() and missing is None:
        advice = "use --missing zero if such cells are absences, or --missing exclude to leave them out"
        raise entries.error(np.argmax(is_missing), f"is NA or empty ({is_missing.sum():,} in all); {advice}")
    ones, unknown = distinct_cells(cells[~is_missing] if is_missing.any() else cells), distinct_cells(cells[is_missing])
    about = {
        "format": entries.format,
        "binarised": int(np.count_nonzero(entries.values != 1) - is_missing.sum()),
        "repeats_merged": int(len(cells) - is_missing.sum() - len(ones)),
        "missing": len(unknown),
        "skipped": entries.skipped,
    }
    return ones, unknown[~among(unknown, ones)] if missing == "exclude" else as_cells(), about


def _mask(mask: Any, rows: Names, cols: Names) -> Array:
    entries = read_entries(mask, {}, "--forbid")
    if (is_wrong := entries.values != 1).any():
        raise entries.error(np.argmax(is_wrong), "must be 0 or 1 in a mask")
    sides = []
    for names, labels, size, lines in (
        (rows, entries.row_labels, entries.shape[0], entries.rows),
        (cols, entries.col_labels, entries.shape[1], entries.cols),
    ):
        is_unnamed = not labels or labels in (
            [f"{mark}{first + line}" for line in range(size)] for mark, first in _DEFAULT_NAMES
        )
        if labels and names.labels and labels != names.labels and not (is_unnamed and min(map(names.find, labels)) < 0):
            places = np.array([names.find(label) for label in labels])
            if (places < 0).any():
                raise McmixError(
                    f"{entries.name}: {labels[int(places.argmin())]!r} matches no single {names.noun} of the matrix"
                )
            lines = places[lines]
        elif size != names.count:
            raise McmixError(f"{entries.name}: has {size:,} {names.noun}s, and the matrix has {names.count:,}")
        sides.append(lines)
    return as_cells(*sides)


def _forbidden(session: Session, rows: Names, cols: Names, unknown: Array) -> Array:
    given, cells = session.given, [unknown]
    if "forbid" in given:
        cells.append(_mask(given["forbid"], rows, cols))
    if "forbid_cells" in given:
        cells.append(as_cells(*read_pairs(given["forbid_cells"], "--forbid-cells", rows, cols)))
    if given.get("zero_diagonal"):
        if rows.count != cols.count:
            raise McmixError(f"--zero-diagonal needs a square matrix, and this is {rows.count:,} × {cols.count:,}")
        places = (
            np.array([cols.find(label) for label in rows.labels]) if rows.labels and cols.labels else np.array([-1])
        )
        cells.append(as_cells(np.arange(rows.count), places) if places.min() >= 0 else diagonal(rows.count))
    return distinct_cells(np.concatenate(cells))


def load_matrix(session: Session) -> Observed:
    given = session.given
    if ("matrix" in given) == ("rows" in given or "cols" in given) or ("rows" in given) != ("cols" in given):
        raise UsageError("give either a matrix, or both --rows and --cols")
    if "matrix" in given:
        entries = read_entries(given["matrix"], session.reading)
        name, (ones, unknown, about) = f"{entries.name} ({entries.format})", _presence(entries, given.get("missing"))
        rows, cols = (
            Names("row", entries.shape[0], entries.row_labels),
            Names("column", entries.shape[1], entries.col_labels),
        )
        space = Space(entries.shape, ones, _forbidden(session, rows, cols, unknown))
        if (is_barred := among(as_cells(entries.rows, entries.cols), space.forbidden) & (entries.values > 0)).any():
            raise entries.error(np.argmax(is_barred), "is a one in a forbidden cell")
    else:
        refuse(given, ("row_strata", "col_strata", "missing"), "needs an observed matrix, not sums alone")
        (row_sums, row_labels), (col_sums, col_labels) = (read_sums(given[key], f"--{key}") for key in ("rows", "cols"))
        rows, cols = Names("row", len(row_sums), row_labels), Names("column", len(col_sums), col_labels)
        check_sums(row_sums, col_sums)
        name, about = "the sums", {"format": "sums"}
        space = first_matrix(row_sums, col_sums, _forbidden(session, rows, cols, as_cells()), generator(0))
    groups = [
        read_groups(given[key], key, names) if key in given else None
        for key, names in (("row_strata", rows), ("col_strata", cols))
    ]
    about |= {
        f"{side}_strata": int(found.max()) + 1
        for side, found in zip(("row", "col"), groups, strict=True)
        if found is not None
    }
    about = {"rows": rows.count, "cols": cols.count, "ones": space.size, "forbidden": len(space.forbidden)} | about
    phrases = {
        "binarised": "counts read as presence",
        "repeats_merged": "repeats merged",
        "missing": "missing cells",
        "forbidden": "forbidden cells",
        "row_strata": "groups of rows",
        "col_strata": "groups of columns",
    }
    session.monitor.note(f"{name}: {rows.count:,} × {cols.count:,}, {space.size:,} ones{_changes_made(about, phrases)}")
    is_table = about["format"] not in ("edges", "lists", "maf") and rows.count * cols.count <= _LARGEST_TABLE
    return Observed(NullModel(space, given.get("fix", "both"), *groups), Axes(rows, cols, is_table=is_table), about)


def _graph_of_degrees(session: Session) -> tuple[Space, list[str] | None]:
    given = session.given
    if "degrees" in given:
        refuse(given, ("directed",), "needs --out-degrees and --in-degrees")
        degrees, labels = read_sums(given["degrees"], "--degrees", "the degree")
        check_degrees(degrees)
        return first_graph(degrees, generator(0)), labels
    (outs, labels), (ins, in_labels) = (
        read_sums(given[key], key, "the degree") for key in ("out_degrees", "in_degrees")
    )
    if len(outs) != len(ins) or (labels and in_labels and sorted(labels) != sorted(in_labels)):
        raise McmixError(f"the {len(outs):,} out-degrees and the {len(ins):,} in-degrees are not for the same vertices")
    if labels and in_labels:
        ins = ins[list(map(Names("vertex", len(ins), in_labels).find, labels))] if labels != in_labels else ins
    check_sums(outs, ins, ("out-degree", "in-degree"))
    return first_matrix(outs, ins, diagonal(len(outs)), generator(0)), labels or in_labels


def load_graph(session: Session) -> Observed:
    given = session.given
    sources = [key for key in ("graph", "degrees", "out_degrees") if key in given]
    if len(sources) != 1 or ("out_degrees" in given) != ("in_degrees" in given):
        raise UsageError("give --graph, or --degrees, or both --out-degrees and --in-degrees")
    labels: list[str] | None
    if "graph" in given:
        graph = read_graph(given["graph"], session.reading, given.get("directed"))
        name, labels, about = graph.name, graph.labels, graph.about
        space = graph_space(len(graph.labels), graph.edges, graph.directed)
    else:
        name, (space, labels) = "the degrees", _graph_of_degrees(session)
        about = {"format": "degrees", "vertices": space.shape[0], "edges": space.size, "directed": not space.symmetric}
    note_graph(session, name, about)
    vertices = Names("vertex", space.shape[0], labels)
    return Observed(NullModel(space), Axes(vertices, vertices, not space.symmetric, is_table=False), about)


def _with_gamma(space: Space, gamma: float) -> Algorithm:
    if gamma * (most := most_switches(space)) >= 1:
        from mcmix.mixing.matrix_chains import MatrixChains
        from mcmix.mixing.matrix_states import list_states

        states = list_states(space)
        most = int(MatrixChains(states).neighbourhoods.prod(axis=1).max(initial=0)) if states else most
        if gamma * most >= 1:
            have = "has" if states else "may have"
            raise McmixError(
                f"--gamma is not feasible: a pair of rows {have} {most:,} switches, so γ must be under 1/{most:,}"
            )
    return gamma_switch(gamma)


def algorithm_named(name: str, space: Space, gamma: float | None) -> Algorithm:
    algorithm = choose_from(
        {key: a for key, a in ALGORITHMS.items() if a.for_graphs or not space.symmetric}, name, "auto"
    )
    return _with_gamma(space, gamma) if gamma and name == "switch" else algorithm


def chosen_algorithm(session: Session, model: NullModel) -> Algorithm:
    given = session.given
    name = given.get("algorithm", "auto")
    if model.fix != "both":
        stepping = {**given, "algorithm": name != "auto"}
        refuse(
            stepping,
            ("algorithm", "burn_in", "thin", "certify"),
            f"does not apply to --fix {model.fix}, which is drawn directly",
        )
    if name != "switch":
        refuse(given, ("gamma",), "belongs to -a switch")
    return AUTO if name == "auto" else algorithm_named(name, model.space, given.get("gamma"))


def chain_count(session: Session, space: Space, samples: int) -> int:
    chains = min(session.given.get("chains", DEFAULT_CHAINS), samples)
    require_memory(chains * 24 * len(space.ones), f"{chains} chains", "use fewer --chains")
    return chains


def compared(session: Session, observed: Observed) -> tuple[int, Names]:
    """The axis whose lines are compared."""
    if "compare" not in session.given and observed.about["format"] == "lists":
        rows, cols = (", ".join(names.text()[:2]) for names in (observed.axes.rows, observed.axes.cols))
        raise UsageError(f"say what to compare: --compare rows ({rows}, …) or --compare cols ({cols}, …)")
    return (1, observed.axes.cols) if session.given.get("compare") == "cols" else (0, observed.axes.rows)


def note_comparison(session: Session, names: Names, lines: Array) -> dict[str, Any]:
    shown = [names.labels[line] if names.labels else str(line) for line in lines[:3]] + ["…"] * (len(lines) > 3)
    sentence = f"comparing {counted(len(lines), names.noun)}: {', '.join(shown)}"
    session.monitor.note(sentence)
    return {
        "compare": session.given.get("compare", "rows"),
        "comparing": sentence,
        "fix": session.given.get("fix", "both"),
    }
