"""`mcmix mixing matrix` and `mcmix mixing ising`."""

from typing import Any

import click

from mcmix.cli import options
from mcmix.cli.run import run


def _measuring(chains: str) -> options.Decorator:
    return options.group(
        click.option(
            "-a", "--algorithm", metavar="NAMES", multiple=True, help=f"Only these: {', '.join(chains.split())}."
        ),
        options.number("--epsilon", kind=float, metavar="E", help="The mixing time's total variation. Default: 0.25."),
        options.seeded,
        options.table("the distance to equilibrium"),
    )


@click.group("mixing")
def group() -> None:
    """Measure how fast each chain mixes, and check the theorems.

    \b
    Example:
      mcmix mixing ising --lattice complete:4 --beta 0.3
    """


@group.command()
@click.argument("matrix", type=options.FILE, required=False)
@options.sums
@options.matrix_input
@options.gamma
@_measuring(options.MATRIX_CHAINS)
def matrix(**given: Any) -> int:
    """The chains on matrices with these sums.

    \b
    Example:
      mcmix mixing matrix --rows rows.txt --cols cols.txt --plot mixing.png
    """
    return run("mixing_matrix", given)


@group.command()
@options.spin_model
@options.file("--censor", help="The vertices that a censored chain may change.")
@options.number("--spatial-radius", metavar="R", help="Check aggregate strong spatial mixing at this radius.")
@_measuring(options.SPIN_CHAINS)
def ising(**given: Any) -> int:
    """The chains on this Ising or Potts model.

    \b
    Example:
      mcmix mixing ising --lattice square:3 --beta 0.2 -a glauber,swendsen-wang --spatial-radius 1
    """
    return run("mixing_ising", given)
