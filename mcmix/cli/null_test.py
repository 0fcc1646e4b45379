"""`mcmix null-test`."""

from typing import Any

import click

from mcmix.cli import options
from mcmix.cli.run import run


@click.command("null-test")
@click.argument("matrix", type=options.FILE, required=False)
@options.file("--graph", help="Test a graph, and not a matrix.")
@click.option(
    "--stat",
    metavar="NAMES",
    multiple=True,
    help="For a matrix: c-score (the default), checkerboard-units, s2, nodf, checkerboard-pairs, combinations. "
    "For a graph: triangles (the default), transitivity, assortativity, reciprocity, triads. Or file.py:function.",
)
@options.samples("9,999")
@options.compare
@options.directed
@options.null_model
@options.running
@options.file("--save-samples", help="Write the null draws too.")
@options.labels
@options.trace
@options.table("the null histograms")
def command(**given: Any) -> int:
    """Test whether a pattern is more than the sums or degrees explain.

    \b
    Example:
      mcmix null-test observed.csv --stat c-score,nodf
      mcmix null-test --graph g.edgelist --stat triangles
    """
    return run("null_test", given)
