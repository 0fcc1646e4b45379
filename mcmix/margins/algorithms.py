"""The registry of chains for fixed sums, and what a step of each costs."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mcmix.margins.bit_rows import bit_rows, stride_for
from mcmix.margins.curveball import curveball, tuned_pairs, turns_of, uniform_pairs
from mcmix.margins.global_curveball import global_curveball
from mcmix.margins.lane_trades import uses_lanes
from mcmix.margins.loops import loop_curveball, trades_connect
from mcmix.margins.loose import scatter
from mcmix.margins.space import Space
from mcmix.margins.sparse_rows import sparse_rows
from mcmix.margins.switch import GammaSwitch, Switch, edge_switch

LAYOUTS: dict[str, Callable[[Space], Any]] = {"bits": bit_rows, "sparse": sparse_rows}


@dataclass(frozen=True)
class Algorithm:
    name: str
    step_unit: str
    make: Callable[[Space, Any], Any]  # from a space and its rows in some layout
    step_work: Callable[[Space, str], float]  # in nominal nanoseconds, for a layout
    sweep: Callable[[Space], float]  # the steps in which a typical one gets a chance to move
    layouts: tuple[str, ...] = ("bits", "sparse")
    for_graphs: bool = True
    may_be_periodic: bool = False

    def layout_for(self, space: Space) -> str:
        height, width = space.shape
        bit_bytes = 8 * height * stride_for(width)
        if space.symmetric or bit_bytes > max(48 * (len(space.ones) + len(space.forbidden)), 1 << 20):
            return "sparse"
        return min(self.layouts, key=lambda layout: self.step_work(space, layout), default="sparse")

    def work(self, space: Space) -> float:
        return self.step_work(space, self.layout_for(space))

    def chain(self, space: Space, layout: str | None = None) -> Any:
        return self.make(space, LAYOUTS[layout or self.layout_for(space)](space) if self.layouts else None)


def _trade_work(space: Space, layout: str, first_sum: float | None = None) -> float:
    height, width = space.shape
    mean_sum = len(space.ones) / height
    traded = mean_sum + (first_sum or mean_sum)
    if layout == "bits":
        if uses_lanes(height, width):
            return 10 + width / 22
        return 6 if width <= 16 else 20 + width / 45 + 1.5 * math.sqrt(traded)
    shared = (first_sum or mean_sum) * mean_sum / width
    return 40 + (3 if space.symmetric else 0.9) * traded + 6 * shared + 2 * len(space.forbidden) / height


def _tuned_work(space: Space, layout: str) -> float:
    first_sum = np.average(space.row_sums, weights=turns_of(space))
    cycles = 0 if trades_connect(space) else 150
    return _trade_work(space, layout, float(first_sum)) + cycles


def _tuned_curveball(space: Space, rows: Any) -> Any:
    trades = curveball(rows, tuned_pairs(space))
    return loop_curveball(space, trades) if len(space.forbidden) and not space.symmetric else trades


def _scan_work(space: Space, layout: str) -> float:
    return 6 if layout == "bits" else 25 + len(space.ones) / space.shape[0] / 8


AUTO = Algorithm("curveball", "trade", _tuned_curveball, _tuned_work, lambda space: space.shape[0])
"""For a part that moves as a whole, with its rows in order of their sums."""

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm(
            "curveball",
            "trade",
            lambda space, rows: curveball(rows, uniform_pairs(space.shape[0])),
            _trade_work,
            lambda space: space.shape[0] / 2,
        ),
        Algorithm(
            "global-curveball",
            "round of trades",
            lambda space, rows: global_curveball(rows),
            lambda space, layout: space.shape[0] / 2 * _trade_work(space, layout),
            lambda space: 1,
        ),
        Algorithm(
            "switch",
            "attempted switch",
            lambda space, rows: Switch(rows),
            _scan_work,
            lambda space: (space.shape[0] * space.shape[1]) ** 2 / (8 * len(space.ones)),
            for_graphs=False,
            may_be_periodic=True,
        ),
        Algorithm(
            "edge-switch",
            "attempted switch",
            lambda space, rows: edge_switch(rows),
            lambda space, layout: 2 * _scan_work(space, layout),
            lambda space: space.size / 2,
            layouts=("sparse",),
            may_be_periodic=True,
        ),
    )
}


def gamma_switch(gamma: float) -> Algorithm:
    return replace(
        ALGORITHMS["switch"],
        make=lambda space, rows: GammaSwitch(rows, gamma),
        step_work=lambda space, layout: _trade_work(space, layout) / 2,
        sweep=lambda space: space.shape[0] ** 2 / (4 * gamma * len(space.ones)),
    )


def direct(keep_rows: bool) -> Algorithm:
    return Algorithm(
        "direct",
        "independent draw",
        lambda space, rows: scatter(space, keep_rows),
        lambda space, layout: 12.0 * len(space.ones),
        lambda space: 1,
        layouts=(),
    )
