"""Running a plan: ordinary chains, or draws that branch from one hub."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

import numpy as np

from mcmix.engine.runner import Cost, Group, Runner, interleaved
from mcmix.engine.state import clone
from mcmix.engine.threads import Output
from mcmix.margins.loops import trades_connect
from mcmix.margins.parts import unpacked
from mcmix.margins.pilot import fresh_start
from mcmix.margins.plan import Plan
from mcmix.margins.recording import PartWalker, part_walker
from mcmix.margins.space import Space, cell_keys, cells_of, edge_keys
from mcmix.native.jit import Array, frozen

DEFAULT_CHAINS = 8
_CHAINS, _HUB, _SPOKES = 3, 4, 5  # the first number in the key of each kind of stream
_CACHED_BYTES = 1 << 20  # draws are measured in batches that stay in the cache


class Measure(Protocol):
    """What a task makes of its draws. It is a named tuple, so its writable arrays are task state."""

    def cost(self, size: int) -> tuple[float, float]:
        """The work and the output bytes for one draw of `size` ones."""

    def __call__(self, cells: Array) -> Output:
        """Arrays with a row for each of these draws, of shape (draws, ones, 2)."""


class Cells(NamedTuple):
    """The draws themselves; with `ordered`, by row and column, and an edge's lower end first."""

    ordered: bool
    symmetric: bool

    def cost(self, size: int) -> tuple[float, float]:
        return 8.0 * size * self.ordered, 8.0 * size

    def __call__(self, cells: Array) -> Output:
        if not self.ordered:
            return (cells,)
        keys = edge_keys(cells) if self.symmetric else cell_keys(cells)
        keys.sort(axis=1)
        return (cells_of(keys),)


class _Task(NamedTuple):
    number: int
    parts: tuple[PartWalker, ...]
    fixed: Array
    size: int
    measure: Measure
    quota: Array  # the draws still wanted of this task


def take_draws(task: _Task, steps: list[int], draws: int) -> Output:
    outputs, batch = [], max(1, _CACHED_BYTES // (8 * task.size + 8))
    if draws and not task.quota[0]:
        steps = [0] * len(steps)
    draws = min(draws, int(task.quota[0]))
    task.quota[0] -= draws
    for done in range(0, max(draws, 1), batch):
        cells = np.empty((min(batch, draws - done), task.size), np.uint64)
        cells[:, : len(task.fixed)] = task.fixed
        for part, count in zip(task.parts, steps, strict=True):
            part.walk(cells, count)
        outputs.append(task.measure(unpacked(cells)))
    return outputs[0] if len(outputs) == 1 else tuple(map(np.concatenate, zip(*outputs, strict=True)))


def _new_task(plan: Plan, spaces: list[Space], measure: Measure, with_hub: bool) -> _Task:
    parts, first = [], len(plan.fixed)
    for part, space in zip(plan.parts, spaces, strict=True):
        parts.append(part_walker(plan.algorithm, part, space, first, plan.jitter, with_hub))
        first += space.size
    return _Task(0, tuple(parts), frozen(plan.fixed), first, measure, np.zeros(1, np.int64))


def _reseed(task: _Task, seed: int, *key: int) -> None:
    for index, part in enumerate(task.parts):
        part.walker.reseed(seed, *key, index)


def _numbered(template: _Task, number: int, samples: int, chains: int) -> _Task:
    task = clone(template)._replace(number=number)
    task.quota[0] = len(range(number, samples, chains))
    return task


class Draws:
    """The draws of a group of tasks, taken from each in turn."""

    def __init__(self, group: Group, plan: Plan, measure: Measure, samples: int, chains: int) -> None:
        self.group, self._plan, self._each = group, plan, -(-samples // chains)
        size = plan.space.size
        work, output_bytes = measure.cost(size)
        self._cost = Cost(plan.work(plan.thin), work + 2 * size + 20, output_bytes + 1)

    def batches(self, first_steps: list[int] | None = None) -> Iterator[Output]:
        """With `first_steps`, the first draw comes after those and not after the usual spacing."""
        legs = [(self._plan.thin, self._each, self._cost)]
        if first_steps is not None and first_steps != self._plan.thin:
            first_cost = self._cost._replace(steps=self._plan.work(first_steps))
            legs = [(first_steps, 1, first_cost), (self._plan.thin, self._each - 1, self._cost)]
        for steps, draws, cost in legs:
            for outputs in self.group.draw(take_draws, steps, draws, cost):
                yield tuple(map(interleaved, zip(*outputs, strict=True)))


def ordinary_draws(
    runner: Runner, plan: Plan, measure: Measure, samples: int, chains: int, trial: int | None = None
) -> Iterator[Output]:
    """Batches of measured draws. A `trial` run has streams of its own and never starts from the data."""
    key = 0 if trial is None else trial + 1
    # Where trades may not connect the space, no two chains should have to share a start.
    apart = [plan.fresh_starts and not trades_connect(part.space) for part in plan.parts]
    tasks: list[_Task] = []
    for number in range(chains):
        if not tasks or any(apart):
            spaces = [
                fresh_start(runner.seed, index, part.space, number % DEFAULT_CHAINS)
                if apart[index] or trial is not None
                else part.space
                for index, part in enumerate(plan.parts)
            ]
            template = _new_task(plan, spaces, measure, with_hub=False)
        tasks.append(_numbered(template, number, samples, chains))
        _reseed(tasks[-1], runner.seed, _CHAINS, key, number)
    runner.monitor.begin("Sampling" if trial is None else "Checking the run length", -(-samples // chains))
    with runner.group(f"chains {key}", tasks) as group:
        yield from Draws(group, plan, measure, samples, chains).batches(plan.burn_in)


def settle_at_hub(task: _Task, seed: int) -> Output:
    for part in task.parts:
        part.hub[:] = part.walker.chain.rows.data
    _reseed(task, seed, _SPOKES, task.number)
    return ()


@contextmanager
def hub_draws(runner: Runner, plan: Plan, measure: Measure, samples: int, chains: int) -> Iterator[Draws]:
    """Besag and Clifford: k steps from the data to a hub, and each draw k steps from the hub.

    The chain is reversible, so under the null the data is one more such draw, whatever k is.
    """
    template = _new_task(plan, [part.space for part in plan.parts], measure, with_hub=True)
    _reseed(template, runner.seed, _HUB)  # every task walks the same way to the hub
    tasks = [_numbered(template, number, samples, chains) for number in range(chains)]
    runner.monitor.begin("Sampling", -(-samples // chains))
    with runner.group("hub", tasks) as group:
        group.advance(take_draws, plan.thin, plan.work(plan.thin))
        group.call(settle_at_hub, runner.seed)
        yield Draws(group, plan, measure, samples, chains)
