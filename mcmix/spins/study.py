"""Running chains at one β until their results can be trusted, or until a bounded amount of work is spent."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcmix.diagnostics.convergence import MAX_RHAT, MIN_ESS, Summary, all_converged
from mcmix.engine.runner import SECOND, Group
from mcmix.errors import OutOfTime
from mcmix.spins.pilot import PILOT_DRAWS, Chains, Pilot, slowest
from mcmix.spins.tally import Tally
from mcmix.spins.tasks import Wanted, set_batch_length, take_sweeps
from mcmix.spins.traces import Sink, Traces

_WORK = 60 * SECOND
_FEWEST_STEPS, _MOST_STEPS = 20_000, 4_000_000  # the bounds on what that work may buy each chain
_RENEWALS = 8  # of a ladder's replicas, whose long memory is too faint for a short trace to show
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
    has_settled: bool = True  # as far as a pilot could tell


class Study:
    def __init__(self, chains: Chains, request: Request, key: tuple[int, ...]) -> None:
        self._chains, self._request, self._key = chains, request, key
        affordable = np.clip(_WORK / chains.work, _FEWEST_STEPS, _MOST_STEPS)
        self._budget = request.max_steps or int(affordable * max(1, request.ess / 1000))

    def settles_within(self, steps: int) -> bool:
        return self._separate_pilot(steps, 1).settled

    def _separate_pilot(self, budget: int, number: int) -> Pilot:
        with self._chains.started(*self._key, number) as group:
            return self._chains.pilot(group, budget)

    def run(self, sink: Sink | None) -> Outcome:
        try:
            return self._run(sink)
        except OutOfTime as stop:
            if (pilot := self._chains.latest) is None or sink or self._request.wanted.edges is not None:
                raise
            run = self._describe(pilot.traces, pilot.steps - pilot.traces.length * pilot.thin, pilot.thin, False)
            return Outcome(pilot.traces, pilot.traces.summaries(0), [], run, str(stop), is_cut_short=True)

    def _describe(self, traces: Traces, burn_in: int, thin: int, converged: bool | None) -> dict[str, Any]:
        return {
            "algorithm": self._chains.algorithm.name,
            "burn_in": burn_in,
            "thin": thin,
            "chains": self._chains.count,
            "samples": traces.count,
            "step_unit": self._chains.algorithm.step_unit,
            "converged": converged,
        }

    def _run(self, sink: Sink | None) -> Outcome:
        request, chains, pilot = self._request, self._chains, None
        with chains.started(*self._key, 0) as group:
            if request.burn_in is None:
                pilot = chains.pilot(group, self._budget // 2)
            else:
                pilot = self._separate_pilot(self._budget // 2, 2) if request.thin is None else None
                chains.burn(group, request.burn_in)
            burn_in = pilot.steps if pilot and request.burn_in is None else request.burn_in or 0
            thin, length = self._schedule(pilot)
            group.call(set_batch_length, max(1, length // -(-40 // self._chains.count)))
            traces, stopped = Traces(chains.setting.model, request.samples, sink), ""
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
        return Outcome(traces, summaries, tallies, run, doubt, bool(stopped), pilot is None or pilot.settled)

    def _schedule(self, pilot: Pilot | None) -> tuple[int, int]:
        """The spacing, and the draws of each chain before the first check."""
        request, (tau, renewal) = self._request, (pilot.tau, pilot.renewal) if pilot else (1.0, 0.0)
        is_lost = pilot is not None and not pilot.settled
        if request.samples:
            length = -(-request.samples // self._chains.count)
            thin = math.ceil(max(_INDEPENDENT * tau, renewal / 16))
            return request.thin or (max(1, min(thin, self._budget // 8 // length)) if is_lost else thin), length
        thin = request.thin or max(1, int(tau / 8))
        if is_lost:
            return thin, max(8, min(PILOT_DRAWS, self._budget // 8 // thin))
        # R-hat falls under 1.01 only once each chain holds some 200 effective draws.
        effective = max(1.15 * request.ess / self._chains.count, 160)
        steps = max(effective * max(2 * tau, thin), _RENEWALS * renewal)
        return thin, max(8, int(min(steps, self._budget // 2) / thin))

    def _produce(
        self, group: Group, traces: Traces, thin: int, length: int, pilot: Pilot | None, longest: int
    ) -> dict[str, Summary]:
        request = self._request
        while True:
            self._chains.runner.monitor.begin("Sampling", length - traces.length)
            for outputs in group.draw(take_sweeps, thin, length - traces.length, self._chains.cost(thin)):
                traces.add(outputs)
            summaries = traces.summaries(MIN_ESS if request.samples else request.ess)
            is_done = all(summary.converged for summary in summaries.values())
            if is_done or request.samples or length >= longest or (pilot and not pilot.settled):
                return summaries
            least = min(summary.ess or request.ess for summary in summaries.values())
            length = min(longest, math.ceil(length * np.clip(1.15 * request.ess / least, 1.4, 4)))

    def _verdict(self, pilot: Pilot | None, traces: Traces, summaries: dict[str, Summary]) -> bool | None:
        request = self._request
        if pilot and not pilot.settled:
            return False
        if pilot and request.samples and request.thin is None and request.burn_in is None:
            # The pilot has vouched for the spacing. What is left to ask is whether chance explains R-hat.
            return traces.length < 16 or slowest(summaries)[1] < max(MAX_RHAT, 1 + 7 / traces.length)
        return all_converged([summary.converged for summary in summaries.values()])

    def _explain(self, pilot: Pilot | None, summaries: dict[str, Summary]) -> str:
        if pilot and not pilot.settled:
            return f"chains from different starts had not settled after {pilot.steps:,} steps (see --max-steps)"
        failed = [f"{name}: {summary.verdict}" for name, summary in summaries.items() if summary.converged is False]
        return "; ".join(failed)
