"""A user's own function as a statistic."""

import os
import runpy
import threading
import traceback
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mcmix.engine.threads import Output
from mcmix.errors import McmixError
from mcmix.io.draws import fill_dense
from mcmix.limits import require_memory
from mcmix.margins.draws import Cells
from mcmix.margins.space import Space
from mcmix.native.jit import Array

_ONE_AT_A_TIME = threading.Lock()  # the function need not be thread-safe


def _failure(name: str, error: BaseException) -> McmixError:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__)[1:] if "runpy" not in frame.filename]
    place = f"{frames[0].filename}, line {frames[0].lineno}: " if frames else ""
    return McmixError(f"{place}the statistic {name} failed: {type(error).__name__}: {error}")


def load_function(reference: str) -> Callable[[Array], Any]:
    """From `file.py:function`."""
    path, name = reference.rsplit(":", 1)
    if not os.path.isfile(path):
        raise McmixError(f"{path}: no such file, for the statistic {reference}")
    try:
        function = runpy.run_path(path).get(name)
    except (Exception, SystemExit) as error:
        raise _failure(reference, error) from error
    if not callable(function):
        raise McmixError(f"{path}: has no function {name!r}")
    return function


class UserStatistic(NamedTuple):
    """The function gets a matrix, or rows of edges, as integers. It returns a number or a dictionary of numbers."""

    name: str
    function: Callable[[Array], Any]
    shape: tuple[int, int] | None  # None for a graph
    symmetric: bool
    names: tuple[str, ...] = ()

    def cost(self, size: int) -> tuple[float, float]:
        # A guess, on the high side so that rounds stay short.
        return 2e5 + 200.0 * size + (5.0 * self.shape[0] * self.shape[1] if self.shape else 0), 8.0 * len(self.names)

    def evaluate(self, cells: Array) -> dict[str, float]:
        if self.shape:
            fill_dense(cells[None], (draw := np.zeros(self.shape, np.int64))[None])
        else:
            draw = Cells(True, self.symmetric)(cells[None])[0][0].astype(np.int64)
        try:
            with _ONE_AT_A_TIME:
                result = self.function(draw)
        except (Exception, SystemExit) as error:
            raise _failure(self.name, error) from error
        named = (
            {f"{self.name}.{key}": value for key, value in result.items()}
            if isinstance(result, Mapping)
            else {self.name: result}
        )
        for name, value in named.items():
            if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf" or not np.isfinite(value):
                raise McmixError(f"the statistic {name} must return a finite number, and returned {value!r:.60}")
        if not named or (self.names and tuple(named) != self.names):
            raise McmixError(f"the statistic {self.name} must return the same keys for every draw")
        return {name: float(value) for name, value in named.items()}

    def __call__(self, cells: Array) -> Output:
        return (np.array([list(self.evaluate(draw).values()) for draw in cells]).reshape(len(cells), len(self.names)),)


def user_statistic(given: Any, space: Space, is_graph: bool, observed: Array) -> UserStatistic:
    function = load_function(given) if isinstance(given, str) else given
    name = given.rsplit(":", 1)[1] if isinstance(given, str) else getattr(given, "__name__", "statistic").strip("<>")
    if not is_graph:
        require_memory(16 * space.shape[0] * space.shape[1], f"the dense matrix for the statistic {name}")
    statistic = UserStatistic(name, function, None if is_graph else space.shape, space.symmetric)
    return statistic._replace(names=tuple(statistic.evaluate(observed)))
