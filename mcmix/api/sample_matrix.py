"""`mcmix sample-matrix`."""

from typing import Any, Unpack

from mcmix.api.null_models import load_matrix
from mcmix.api.options import MatrixOptions
from mcmix.api.sampling import Draws, sample
from mcmix.api.session import session
from mcmix.io.source import PathLike


def sample_matrix(
    matrix: Any = None,
    *,
    rows: Any = None,
    cols: Any = None,
    samples: int = 1,
    certify: float | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    labels: PathLike | None = None,
    trace: PathLike | None = None,
    plot: PathLike | None = None,
    **options: Unpack[MatrixOptions],
) -> Draws:
    """Uniform 0/1 matrices with the sums of `matrix`, or with the sums `rows` and `cols`.

    Returns uint8 of shape (samples, rows, columns). With `output` the draws stream to that file, and the
    array holds none.
    """
    with session(locals(), MatrixOptions, writes_table=False) as current:
        return sample(current, load_matrix(current), samples)
