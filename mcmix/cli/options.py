"""Groups of options that several commands share. Defaults and checks live with the Python functions."""

from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]
FILE = click.Path(allow_dash=True, readable=False)


def group(*decorators: Decorator) -> Decorator:
    def apply(function: Any) -> Any:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def file(*names: str, help: str, metavar: str = "FILE") -> Decorator:
    return click.option(*names, type=FILE, metavar=metavar, help=help)


def number(*names: str, metavar: str, help: str, kind: type = int) -> Decorator:
    return click.option(*names, type=kind, metavar=metavar, help=help)


def choice(name: str, choices: str, help: str) -> Decorator:
    return click.option(name, type=click.Choice(choices.split()), help=help)


def switch(*names: str, help: str) -> Decorator:
    return click.option(*names, is_flag=True, default=None, help=help)


def samples(default: str) -> Decorator:
    return number("-n", "--samples", metavar="N", help=f"Draws in all. Default: {default}.")


MATRIX_CHAINS = "curveball global-curveball switch edge-switch"
SPIN_CHAINS = "swendsen-wang wolff glauber scan block isolated-vertex monotone-sw tempering"


def stepping(chains: str) -> Decorator:
    return group(
        click.option(
            "-a",
            "--algorithm",
            metavar="NAME",
            shell_complete=lambda context, parameter, typed: [
                name for name in ("auto", *chains.split()) if name.startswith(typed)
            ],
            help=f"auto (the default), {', '.join(chains.split())}.",
        ),
        number("--burn-in", metavar="K", help="Steps before a chain's first draw. Default: measured."),
        number("--thin", metavar="K", help="Steps between draws. Default: measured."),
        number("--chains", metavar="C", help="Independent chains."),
    )


def _reading(formats: str) -> Decorator:
    return group(
        click.option("--input-format", metavar="NAME", help=f"Override the guess: {formats}."),
        switch("--header/--no-header", help="Whether the first line is a header, where that is unclear."),
        click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook."),
        number("--draw", metavar="K", help="Which draw to read from a file of several, from 0."),
    )


sums = group(file("--rows", help="Row sums."), file("--cols", help="Column sums."))
gamma = number("--gamma", kind=float, metavar="G", help="With -a switch: the chance of each switch of a row pair.")
directed = switch("--directed/--undirected", help="How to read the graph, whatever its file says.")
graph_reading = _reading("edges, adjacency, mtx, gml, graphml, pajek, dimacs, jsonl")
matrix_input = group(
    _reading("table, edges, lists, maf, mtx, jsonl"),
    switch("--row-labels/--no-row-labels", help="Whether a first column of numbers holds labels."),
    switch("--totals/--no-totals", help="Whether a last row or column holds totals."),
    choice("--missing", "zero exclude", "What NA cells are: absences, or forbidden cells."),
    file("--forbid", help="Forbidden cells, as a 0/1 mask."),
    file("--forbid-cells", help="Forbidden cells, as `row col` pairs: labels, or numbers from 0."),
    switch("--zero-diagonal", help="Forbid the diagonal."),
)
null_model = group(
    matrix_input,
    file("--row-strata", help="A group for each row; sums are kept within groups."),
    file("--col-strata", help="A group for each column."),
    choice("--fix", "both rows cols total", "Which sums to keep. Default: both."),
    stepping(MATRIX_CHAINS),
    gamma,
)
compare = choice("--compare", "rows cols", "The things compared. Default: rows; required for lists.")
spin_model = group(
    file("--graph", help="The graph; its weights are the couplings."),
    click.option("--lattice", metavar="KIND:SIZE", help="chain, square, triangular, cubic, complete or regular."),
    click.option("--beta", metavar="B", help="Inverse temperature: 0.3, a list 0.2,0.3, or a range 0.2:0.6:21."),
    click.option("--temperature", metavar="T", help="In place of --beta."),
    switch("--open", help="A lattice with open boundaries, and not periodic ones."),
    number("--degree", metavar="D", help="Of --lattice regular:N. Default: 3."),
    number("--graph-seed", metavar="S", help="Which random regular graph. Default: 0."),
    switch("--largest-component", help="Keep only the largest connected component."),
    switch("--unweighted", help="Ignore the file's weights."),
    click.option("--weight", metavar="NAME", help="The column or attribute that holds the weights."),
    number("--coupling", kind=float, metavar="J", help="Scale all couplings; -1 for max-cut files."),
    file("--field", metavar="H|FILE", help="A uniform field, or lines of `vertex h`."),
    file("--clamp", help="Lines of `vertex spin`, for vertices held fixed."),
    choice("--coding", "pm1 01", "With 01, weights and fields are for spins of 0 and 1."),
    number("--potts", metavar="Q", help="The Q-state Potts model."),
    file(
        "--blocks", metavar="edges|ball:R|FILE", help="For -a block. A file has a block on each line. Default: edges."
    ),
    graph_reading,
)
seeded = group(
    number("--seed", metavar="S", help="Default: fresh, and reported."),
    number("--threads", metavar="T", help="Default: all cores. Results do not depend on it."),
)
running = group(
    seeded,
    number("--max-time", kind=float, metavar="SECONDS", help="Stop cleanly after this time, with exit status 3."),
    file("--checkpoint", help="Save progress here; the same command resumes."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address."),
)
labels = file("--labels", help="Write the label of each index, as CSV.")
trace = file("--trace", help="Write each draw's observables (.csv or .npz).")


def reporting(what: str, formats: str, picture: str) -> Decorator:
    return group(
        file("-o", "--output", help=f"Write {what} here; the extension picks the format."),
        choice("--format", formats, "Override the extension."),
        switch("--json", help="Print the report as JSON."),
        file("--plot", help=f"Draw {picture} (.png, .svg or .pdf)."),
        file("--config", help="A TOML file of options; the command line wins."),
        switch("-q", "--quiet", help="No notes and no progress."),
    )


def table(picture: str) -> Decorator:
    return reporting("the table", "csv tsv json", picture)
