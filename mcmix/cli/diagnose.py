"""`mcmix diagnose`."""

from typing import Any

import click

from mcmix.cli import options
from mcmix.cli.run import run


@click.command("diagnose")
@click.argument("data", metavar="TRACE", type=options.FILE)
@options.number("--ess", kind=float, metavar="N", help="The effective sample size that counts as enough. Default: 400.")
@options.table("the traces")
def command(**given: Any) -> int:
    """Judge from its trace whether a run has converged.

    \b
    Example:
      mcmix diagnose trace.csv
    """
    return run("diagnose", given)
