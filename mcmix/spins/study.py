"""Running chains at one β until their results can be trusted, or until a bounded amount of work is spent."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcmix.diagnostics.convergence import MAX_RHAT, MIN_ESS, Summary, all_converged
from mcmix.engine.runner import SECOND, Cost, Group, Runner
from mcmix.errors import OutOfTime
from mcmix.spins.algorithms import Algorithm, Setting
from mcmix.spins.lanes import WIDTH
from mcmix.spins.tally import Tally
from mcmix.spins.tasks import (
    Wanted,
    count_arrivals,
    has_overlap,
    new_tasks,
    set_batch_length,
    take_sweeps,
    try_sweeps,
    tune_ladders,
    walkers_per_task,
)
from mcmix.spins.traces import Sink, Traces

_WORK = 60 * SECOND
_FEWEST_STEPS, _MOST_STEPS = 20_000, 4_000_000  # the bounds on what that work may buy each chain
_PILOT_DRAWS = 512
_INDEPENDENT = 8  # autocorrelation times between draws that count as independent


@dataclass(frozen=True)
class Request:
    samples: int | None = None
    ess: float = 1000
    chains: int | None = None
    burn_in: int | None = None
    thin: int | None = None
    max_steps: int | None = None
    wanted: Wanted = field(default_factory=Wanted)


@dataclass
class Outcome:
    traces: Traces
    summaries: dict[str, Summary]
    tallies: list[Tally]
    run: dict[str, Any]  # the report's keys for the run
    doubt: str = ""  # why it is not converged
    is_cut_short: bool = False  # by the time budget


@dataclass(frozen=True)
class _Pilot:
    steps: int
    tau: float
    settled: bool


def _slowest(summaries: dict[str, Summary]) -> tuple[float, float]:
    """The longest autocorrelation time, and the highest R-hat."""
    varying = [summary for summary in summaries.values() if summary.tau is not None]
    return (
        max((summary.tau or 0 for summary in varying), default=0.5),
        max((summary.rhat or math.inf for summary in varying), default=1.0),
    )


class Study:
    def __init__(
        self,
        runner: Runner,
        setting: Setting,
        algorithm: Algorithm,
        chains: int,
        request: Request,
        key: tuple[int, ...],
    ) -> None:
        self._runner, self._setting, self._algorithm, self._chains = runner, setting, algorithm, chains
        self._request, self._key = request, key
        self._latest: tuple[Traces, int, int] | None = None  # the pilot's last stretch, its start and its spacing
        self._is_tempered = algorithm.name == "tempering"
        model, walkers = setting.model, -(-chains // algorithm.lanes)
        together = walkers_per_task(model, algorithm)
        self._work = together * algorithm.sweep_work(setting)
        with_states = has_overlap(model) or request.wanted.states or request.wanted.edges is not None
        self._state_bytes = together * algorithm.lanes * (24 + with_states * (model.size + len(model.low)))
        affordable = np.clip(_WORK * together / (self._work * walkers), _FEWEST_STEPS, _MOST_STEPS)
        self._budget = request.max_steps or int(affordable * max(1, request.ess / 1000))

    def _cost(self, steps: int) -> Cost:
        return Cost(steps * self._work, self._work / 4 + self._state_bytes / 2, self._state_bytes)

    def _burn(self, group: Group, steps: int) -> None:
        """Ladders are tuned on ever longer stretches of it."""
        for halvings in range(min(8, steps.bit_length() - 3) if self._is_tempered else 0, 0, -1):
            stretch = steps >> halvings + 1
            group.advance(try_sweeps, stretch, stretch * self._work)
            group.call(tune_ladders)
            steps -= stretch
        group.advance(try_sweeps, steps, steps * self._work)

    def _arrivals(self, group: Group) -> float:
        """The fewest replicas that any ladder has carried from β = 0 to the target."""
        return min(counts.min() for (counts,) in group.call(count_arrivals)) if self._is_tempered else math.inf

    def _pilot(self, group: Group, budget: int) -> _Pilot:
        """Double the run until its latest half shows agreeing chains, each many autocorrelation times long."""
        self._runner.monitor.begin("Burning in")
        shortest = 1024 if self._is_tempered else 32
        length = min(max(shortest, min(int(2e6 / self._work), _PILOT_DRAWS)), max(budget // 2, 4))
        self._burn(group, steps := length)
        while True:
            thin, traces = -(-length // _PILOT_DRAWS), Traces(self._setting.model)
            for outputs in group.draw(try_sweeps, thin, length // thin, self._cost(thin)):
                traces.add(outputs)
            steps += length // thin * thin
            self._latest = traces, steps - length // thin * thin, thin
            tau, rhat = _slowest(traces.summaries(0))
            # Until every replica can have been renewed, the cold rungs only repeat their starts.
            is_renewed = self._arrivals(group) >= 2 * WIDTH
            settled = rhat < 1.1 and traces.length >= 40 * tau and is_renewed
            if settled or steps + 2 * length > budget:
                return _Pilot(steps, tau * thin, settled)
            if self._is_tempered:
                group.call(tune_ladders)
            length *= 2

    def settles_within(self, steps: int) -> bool:
        return self._separate_pilot(steps, 1).settled

    def _separate_pilot(self, budget: int, number: int) -> _Pilot:
        tasks = new_tasks(self._setting, self._algorithm, self._chains, Wanted(), *self._key, number)
        with self._runner.group(f"pilot {self._key} {number}", tasks) as group:
            return self._pilot(group, budget)

    def run(self, sink: Sink | None) -> Outcome:
        try:
            return self._run(sink)
        except OutOfTime as stop:
            if self._latest is None or sink or self._request.wanted.edges is not None:
                raise
            traces, burn_in, thin = self._latest
            return Outcome(
                traces, traces.summaries(0), [], self._describe(traces, burn_in, thin, False), str(stop), True
            )

    def _describe(self, traces: Traces, burn_in: int, thin: int, converged: bool | None) -> dict[str, Any]:
        return {
            "algorithm": self._algorithm.name,
            "burn_in": burn_in,
            "thin": thin,
            "chains": self._chains,
            "samples": traces.count,
            "step_unit": self._algorithm.step_unit,
            "converged": converged,
        }

    def _run(self, sink: Sink | None) -> Outcome:
        request, pilot = self._request, None
        tasks = new_tasks(self._setting, self._algorithm, self._chains, request.wanted, *self._key, 0)
        with self._runner.group(f"chains {self._key}", tasks) as group:
            if request.burn_in is None:
                pilot = self._pilot(group, self._budget // 2)
            else:
                if request.thin is None and request.samples:
                    pilot = self._separate_pilot(self._budget // 2, 2)
                self._burn(group, request.burn_in)
            burn_in = pilot.steps if pilot and request.burn_in is None else request.burn_in or 0
            thin, length = self._schedule(pilot)
            group.call(set_batch_length, max(1, length // -(-40 // self._chains)))
            traces, stopped = Traces(self._setting.model, request.samples, sink), ""
            try:
                summaries = self._produce(group, traces, thin, length, pilot, (self._budget - burn_in) // thin)
            except OutOfTime as stop:
                if not traces.count or (sink and request.samples):
                    raise
                summaries, stopped = traces.summaries(request.ess), str(stop)
            tallies = [task.tally for task in group.tasks() if task.tally is not None]
        converged = False if stopped else self._verdict(pilot, traces, summaries)
        doubt = stopped or (self._explain(pilot, summaries) if converged is False else "")
        run = self._describe(traces, burn_in, thin, converged)
        return Outcome(traces, summaries, tallies, run, doubt, bool(stopped))

    def _schedule(self, pilot: _Pilot | None) -> tuple[int, int]:
        """The spacing, and the draws of each chain before the first check."""
        request, tau = self._request, pilot.tau if pilot else 1.0
        is_lost = pilot is not None and not pilot.settled
        if request.samples:
            length = -(-request.samples // self._chains)
            thin = math.ceil(_INDEPENDENT * tau)
            return request.thin or (max(1, min(thin, self._budget // 8 // length)) if is_lost else thin), length
        thin = request.thin or max(1, int(tau / 8))
        if is_lost:
            return thin, max(8, min(_PILOT_DRAWS, self._budget // 8 // thin))
        # R-hat falls under 1.01 only once each chain holds some 200 effective draws.
        effective = max(1.15 * request.ess / self._chains, 160)
        return thin, max(8, min(math.ceil(effective * max(2 * tau / thin, 1)), self._budget // 2 // thin))

    def _produce(
        self, group: Group, traces: Traces, thin: int, length: int, pilot: _Pilot | None, longest: int
    ) -> dict[str, Summary]:
        request = self._request
        while True:
            self._runner.monitor.begin("Sampling", length - traces.length)
            for outputs in group.draw(take_sweeps, thin, length - traces.length, self._cost(thin)):
                traces.add(outputs)
            summaries = traces.summaries(MIN_ESS if request.samples else request.ess)
            is_done = all(summary.converged for summary in summaries.values())
            if is_done or request.samples or length >= longest or (pilot and not pilot.settled):
                return summaries
            least = min(summary.ess or request.ess for summary in summaries.values())
            length = min(longest, math.ceil(length * np.clip(1.15 * request.ess / least, 1.4, 4)))

    def _verdict(self, pilot: _Pilot | None, traces: Traces, summaries: dict[str, Summary]) -> bool | None:
        request = self._request
        if pilot and not pilot.settled:
            return False
        if pilot and request.samples and request.thin is None and request.burn_in is None:
            # The pilot has vouched for the spacing. What is left to ask is whether chance explains R-hat.
            return traces.length < 16 or _slowest(summaries)[1] < max(MAX_RHAT, 1 + 7 / traces.length)
        return all_converged([summary.converged for summary in summaries.values()])

    def _explain(self, pilot: _Pilot | None, summaries: dict[str, Summary]) -> str:
        if pilot and not pilot.settled:
            return f"chains from different starts had not settled after {pilot.steps:,} steps (see --max-steps)"
        failed = [f"{name}: {summary.verdict}" for name, summary in summaries.items() if summary.converged is False]
        return "; ".join(failed)
