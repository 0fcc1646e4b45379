"""Running groups of seeded tasks in short rounds, with a time budget and a checkpoint.

Work is counted in nominal nanoseconds, worked out from sizes alone. Every choice is made from that
count and never from the clock, so a seed gives the same bytes wherever it runs.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from mcmix.engine.monitor import Monitor, current_monitor
from mcmix.engine.state import restore, state_of
from mcmix.engine.threads import Executor, Job, Output
from mcmix.errors import OutOfTime

if TYPE_CHECKING:
    from mcmix.engine.checkpoint import Checkpoint

SECOND = 1e9
ROUND_WORK = 0.1 * SECOND  # compiled code cannot be interrupted, so no call may take much longer
_ROUND_BYTES = 2 << 20
Result = TypeVar("Result")


class Cost(NamedTuple):
    """What one draw takes in one task."""

    steps: float
    recording: float = 0.0
    output_bytes: float = 8.0

    def batch(self) -> int:
        return int(max(1, min(ROUND_WORK / (self.steps + self.recording + 1), _ROUND_BYTES / self.output_bytes)))


class Runner:
    def __init__(
        self, seed: int, executor: Executor, checkpoint: "Checkpoint | None" = None, max_time: float | None = None
    ) -> None:
        self.seed, self.executor, self.checkpoint = seed, executor, checkpoint
        self.monitor = current_monitor.get()
        self._deadline = math.inf if max_time is None else time.monotonic() + max_time
        self._has_worked = False

    @contextmanager
    def group(self, name: str, tasks: Sequence[Any]) -> Iterator["Group"]:
        """Tasks that advance together. The name is unique within the run."""
        group = Group(self, name, tasks)
        try:
            yield group
        finally:
            group.save()

    def each(self, function: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        """Run independent studies, side by side where the executor has room. Progress counts whole ones."""
        if len(items) == 1:
            return [function(items[0])]
        monitor, self.monitor, results = self.monitor, Monitor(), []
        monitor.begin("Scanning", len(items))
        with ThreadPoolExecutor(self.executor.side_by_side) as pool:
            try:
                for result in (pool.map if self.executor.side_by_side > 1 else map)(function, items):
                    results.append(result)
                    monitor.progress(1)
            except BaseException:
                self._deadline = -math.inf  # the other studies stop at their next round
                raise
            finally:
                self.monitor = monitor
        return results

    def claim_time(self) -> None:
        """Raise if the budget is spent. Every run gets one round, so that repeating it makes progress."""
        if self._has_worked and time.monotonic() > self._deadline:
            resume = "the same command resumes it" if self.checkpoint else "--checkpoint would let it resume"
            raise OutOfTime(f"--max-time stopped the run before its end; {resume}")
        self._has_worked = True


class Group:
    """Tasks are reached only through `call`, whose outputs a checkpoint can replay."""

    def __init__(self, runner: Runner, name: str, tasks: Sequence[Any]) -> None:
        self.runner, self._name, self._tasks = runner, name, tasks
        self._run: Callable[[Job, tuple[Any, ...]], list[Output]] | None = None
        self._calls = 0
        self._stored = runner.checkpoint.calls_done(name) if runner.checkpoint else 0
        self._unsaved: list[tuple[str, Sequence[Output]]] = []
        self._next_save = time.monotonic() + 0.5

    def call(self, job: Job, *arguments: Any) -> list[Output]:
        """Run `job(task, *arguments)` on every task."""
        checkpoint, call = self.runner.checkpoint, f"{job.__name__}{arguments}"
        if checkpoint and self._calls < self._stored:
            self._calls += 1
            return checkpoint.outputs(self._name, self._calls - 1, call)
        self.runner.claim_time()
        self._run = self._run or self.runner.executor.bind(self.tasks())
        # An interrupted call leaves the tasks half way, and then nothing more may be saved.
        unsaved, self._unsaved = self._unsaved, []
        outputs = self._run(job, arguments)
        self._calls += 1
        if checkpoint:
            self._unsaved = [*unsaved, (call, outputs)]
            if time.monotonic() > self._next_save:
                self.save()
        return outputs

    def tasks(self) -> Sequence[Any]:
        """The tasks in their present state. Only for after the last call, when no replay is left."""
        if self.runner.checkpoint and self._stored:
            for task, state in zip(self._tasks, self.runner.checkpoint.state(self._name), strict=True):
                restore(task, state)
            self._stored = 0
        return self._tasks

    def save(self) -> None:
        if self.runner.checkpoint and self._unsaved:
            started = time.monotonic()
            state = [list(state_of(task)) for task in self._tasks]
            self.runner.checkpoint.save(self._name, self._calls, self._unsaved, state)
            self._unsaved = []
            self._next_save = time.monotonic() + max(0.5, 10 * (time.monotonic() - started))

    def advance(self, job: Job, steps: Any, work: float) -> None:
        """Take steps without a draw. `job(task, steps, draws)` walks; steps may differ by part."""
        left = np.array(steps)
        for rounds in range(int(min(math.ceil(work / ROUND_WORK), left.max(initial=0))), 0, -1):
            piece = left // rounds
            self.call(job, piece.tolist(), 0)
            left = left - piece

    def draw(self, job: Job, steps: Any, draws: int, cost: Cost) -> Iterator[list[Output]]:
        """Batches of the next `draws` draws of every task, each `steps` after the last."""
        last = np.array(steps) // max(1, math.ceil(cost.steps / ROUND_WORK))
        lead = np.array(steps) - last
        for done in range(0, draws, cost.batch()):
            count = min(cost.batch(), draws - done)
            if lead.any():
                self.advance(job, lead, cost.steps - ROUND_WORK)
            yield self.call(job, last.tolist(), count)
            self.runner.monitor.progress(count)


def interleaved(arrays: Sequence[Any]) -> Any:
    """Draws from each chain in turn, so that their order does not depend on the batch size.

    The later chains may be one draw short.
    """
    if len(arrays) == 1:
        return arrays[0]
    merged = np.empty((sum(map(len, arrays)), *arrays[0].shape[1:]), arrays[0].dtype)
    for chain, array in enumerate(arrays):
        merged[chain :: len(arrays)] = array
    return merged
