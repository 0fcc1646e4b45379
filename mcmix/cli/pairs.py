"""`mcmix pairs`."""

from typing import Any

import click

from mcmix.cli import options
from mcmix.cli.run import run


@click.command("pairs")
@click.argument("matrix", type=options.FILE, required=False)
@options.compare
@options.file("--only", help="Test only the pairs among these labels.")
@options.file("--only-pairs", help="Test only these pairs.")
@options.number("--min-count", metavar="K", help="Test only lines with at least K ones.")
@options.number("--backbone", kind=float, metavar="ALPHA", help="Keep the pairs with a two-sided q ≤ ALPHA, signed.")
@options.samples("enough for the correction")
@options.null_model
@options.running
@options.table("observed against expected overlaps")
def command(**given: Any) -> int:
    """Find pairs of rows that co-occur, or avoid each other.

    \b
    Example:
      mcmix pairs observed.csv --min-count 5 -o pairs.csv
    """
    return run("pairs", given)
