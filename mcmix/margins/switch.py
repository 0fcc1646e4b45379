"""The switch chains, which flip one 2 × 2 checkerboard at a time. A failed attempt is a step."""

from typing import Any, NamedTuple

import numpy as np

from mcmix.margins.space import Space
from mcmix.margins.sparse_rows import SparseRows, slots_of_ones
from mcmix.native.jit import Array, compiled, frozen, inline, signed, unsigned
from mcmix.native.rng import Rng, below, distinct_pair, uniform


@compiled
class Switch(NamedTuple):
    """Kannan–Tetali–Vempala: two uniform rows and two uniform columns."""

    rows: Any

    def advance(self, rng: Rng, steps: int) -> None:
        for _ in range(steps):
            upper, lower = distinct_pair(rng, len(self.rows.sums))
            left, right = distinct_pair(rng, self.rows.width)
            self.rows.try_switch(upper, lower, left, right)


@compiled
class GammaSwitch(NamedTuple):
    """Two uniform rows, and each of their switches with probability gamma."""

    rows: Any
    gamma: float

    def advance(self, rng: Rng, steps: int) -> None:
        rows = self.rows
        for _ in range(steps):
            upper, lower = distinct_pair(rng, len(rows.sums))
            chance = uniform(rng)
            if chance < self.gamma * (rows.sums[upper] * rows.sums[lower]):  # else no count could pass
                size, kept = rows.count_exclusive(upper, lower)
                if chance < self.gamma * (kept * (size - kept)):
                    left = _exclusive_column(rows, rng, upper, lower)
                    right = _exclusive_column(rows, rng, lower, upper)
                    rows.move_one(upper, left, right)
                    rows.move_one(lower, right, left)


@inline
def _exclusive_column(rows: Any, rng: Rng, row: int, other: int) -> int:
    while True:
        col = rows.nth_one(row, below(rng, rows.sums[row]))
        if rows.is_open(other, col):
            return col


def most_switches(space: Space) -> int:
    """An upper bound, from the sums, on the switches that one pair of rows can have."""
    height = space.shape[0]
    width = np.count_nonzero((space.col_sums > 0) & (space.col_sums < height))
    sums, counts = np.unique(space.row_sums - np.count_nonzero(space.col_sums == height), return_counts=True)
    exclusive = np.minimum(sums[:, None], width - sums[None, :])
    switches = exclusive * exclusive.T
    switches[np.diag(counts == 1)] = 0
    return int(switches.max(initial=0))


@compiled
class EdgeSwitch(NamedTuple):
    """Two uniform ones; in a graph, two edges and one of their two rewirings."""

    rows: SparseRows
    ones: Array  # the row and the slot of each

    def advance(self, rng: Rng, steps: int) -> None:
        rows, ones = self.rows, self.ones
        while steps:
            first, second = distinct_pair(rng, len(ones))
            upper, top = signed(ones[unsigned(first), 0]), signed(ones[unsigned(first), 1])
            lower, bottom = signed(ones[unsigned(second), 0]), signed(ones[unsigned(second), 1])
            left, right = signed(rows.data[unsigned(top)]), signed(rows.data[unsigned(bottom)])
            if rows.twins and left == lower and right == upper:
                continue  # the two ends of one edge are not a pair of edges
            if rows.is_open(upper, right) and rows.is_open(lower, left):
                rows.exchange(upper, lower, top, bottom)
            steps -= 1


def edge_switch(rows: SparseRows) -> EdgeSwitch:
    return EdgeSwitch(rows, frozen(np.stack(slots_of_ones(rows.starts, rows.sums), axis=1)))
