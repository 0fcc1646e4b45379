"""`mcmix ising`."""

from typing import Any

import click

from mcmix.cli import options
from mcmix.cli.run import run


@click.command("ising")
@options.spin_model
@options.samples("as many as --ess needs")
@options.number("--ess", kind=float, metavar="N", help="The effective sample size to reach. Default: 1000.")
@options.switch("--exact", help="Perfect samples, by coupling from the past.")
@options.stepping(options.SPIN_CHAINS)
@options.number(
    "--max-steps", metavar="K", help="Give up after K steps of each chain. Default: about a minute's worth."
)
@options.running
@options.file("--save-samples", help="Write the states (.npy, .npz or .csv).")
@options.file("--per-vertex", help="Write each vertex's mean and its error.")
@options.file("--per-edge", help="Write each edge's correlation and its error.")
@options.labels
@options.trace
@options.table("the observables against β")
def command(**given: Any) -> int:
    """Sample the Ising or Potts model, and report observables with errors.

    \b
    Example:
      mcmix ising --graph g.edgelist --beta 0.3
      mcmix ising --lattice square:8,16 --beta 0.3:0.6:7 --plot scan.png
    """
    return run("ising", given)
