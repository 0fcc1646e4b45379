"""`mcmix sample-graph`."""

from typing import Any, Unpack

from mcmix.api.null_models import load_graph
from mcmix.api.options import GraphOptions
from mcmix.api.sampling import Draws, sample
from mcmix.api.session import session
from mcmix.io.source import PathLike


def sample_graph(
    graph: Any = None,
    *,
    degrees: Any = None,
    out_degrees: Any = None,
    in_degrees: Any = None,
    directed: bool | None = None,
    samples: int = 1,
    output: PathLike | None = None,
    format: str | None = None,
    labels: PathLike | None = None,
    trace: PathLike | None = None,
    plot: PathLike | None = None,
    **options: Unpack[GraphOptions],
) -> Draws:
    """Uniform simple graphs with the degrees of `graph`, or with given degrees.

    Returns vertex indices of shape (samples, edges, 2); `.labels["vertices"]` names them. With `output` the
    draws stream to that file, and the array holds none.
    """
    with session(locals(), GraphOptions, writes_table=False) as current:
        return sample(current, load_graph(current), samples)
