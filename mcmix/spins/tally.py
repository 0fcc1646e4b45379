"""Means of each vertex and each edge, with errors from batch means, in memory that does not grow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mcmix.diagnostics.jackknife import student_widening
from mcmix.native.jit import Array, frozen
from mcmix.spins.model import Model


class Tally(NamedTuple):
    """Counts how often each vertex has colour 0, and then how often each pair of vertices agrees."""

    pairs: Array
    current: Array  # the counts of the open batch, by item and lane
    totals: Array  # over closed batches
    squares: Array
    progress: Array  # the length of a batch, the draws in the open one, and the closed ones

    def add(self, states: Array) -> None:
        """`states` is by draw, vertex and lane."""
        while len(states):
            taken, states = np.split(states, [self.progress[0] - self.progress[1]])
            self.current[: taken.shape[1]] += (taken == 0).sum(axis=0, dtype=np.int32)
            agree = np.take(taken, self.pairs[0], axis=1) == np.take(taken, self.pairs[1], axis=1)
            self.current[taken.shape[1] :] += agree.sum(axis=0, dtype=np.int32)
            self.progress[1] += len(taken)
            if self.progress[1] == self.progress[0]:
                self.totals[:] += self.current.sum(axis=1)
                self.squares[:] += np.square(self.current, dtype=np.float64).sum(axis=1)
                self.current[:], self.progress[1] = 0, 0
                self.progress[2] += self.current.shape[1]


def new_tally(model: Model, edges: Array, lanes: int) -> Tally:
    items = model.size + len(edges)
    pairs = frozen(model.places[edges].T, np.intp)
    return Tally(pairs, np.zeros((items, lanes), np.int32), np.zeros(items), np.zeros(items), np.array([1, 0, 0]))


def frequencies(tallies: Sequence[Tally], effective_draws: float) -> tuple[Array, Array]:
    """How often each item held, and the error of that."""
    length, batches = tallies[0].progress[0], sum(tally.progress[2] for tally in tallies)
    closed, squares = sum(tally.totals for tally in tallies), sum(tally.squares for tally in tallies)
    draws = batches * length + sum(tally.progress[1] * tally.current.shape[1] for tally in tallies)
    means: Any = (closed + sum(tally.current.sum(axis=1) for tally in tallies)) / max(draws, 1)
    if batches < 2:
        return means, np.full(len(means), np.nan)
    spread = np.maximum(squares - closed**2 / batches, 0) / (batches - 1) / length / draws
    # The second term is for events that have not been seen yet.
    return means, np.sqrt(spread * student_widening(batches) ** 2 + (1.5 / max(effective_draws, 2)) ** 2)
