"""`mcmix sample-matrix` and `mcmix sample-graph`."""

from typing import Any

import click

from mcmix.cli import options
from mcmix.cli.run import run


@click.command("sample-matrix")
@click.argument("matrix", type=options.FILE, required=False)
@options.sums
@options.samples("1")
@options.null_model
@options.number(
    "--certify", kind=float, metavar="EPS", help="Run the proven number of trades for this total variation."
)
@options.running
@options.labels
@options.trace
@options.reporting("the draws", "txt csv tsv npy edges jsonl mtx", "each draw's overlap with the input")
def matrix(**given: Any) -> int:
    """Draw uniform 0/1 matrices with given row and column sums.

    \b
    Example:
      mcmix sample-matrix --rows rows.txt --cols cols.txt
      mcmix sample-matrix observed.csv -n 1000 -o null.npy
    """
    return run("sample_matrix", given, writes_draws=True)


@click.command("sample-graph")
@options.file("--graph", help="Keep the degrees of this graph.")
@options.file("--degrees", help="The degrees of an undirected graph.")
@options.file("--out-degrees", help="With --in-degrees, those of a directed graph.")
@options.file("--in-degrees", help="See --out-degrees.")
@options.samples("1")
@options.directed
@options.graph_reading
@options.stepping("curveball global-curveball edge-switch")
@options.running
@options.labels
@options.trace
@options.reporting("the draws", "csv npy edges edgelist jsonl mtx", "each draw's overlap with the input")
def graph(**given: Any) -> int:
    """Draw uniform simple graphs with given degrees.

    \b
    Example:
      mcmix sample-graph --graph g.edgelist -n 100 -o null.csv
    """
    return run("sample_graph", given, writes_draws=True)
