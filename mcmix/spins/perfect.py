"""Perfect samples by read-once coupling from the past (Wilson, 2000).

Time runs in blocks of a fixed length. A block coalesces if the highest and the lowest state end it
together. The state just before a coalescing block is then an exact draw, independent of the others. No
random number is needed twice, so memory does not grow with the wait; and no draw is ever given up.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcmix.engine.runner import ROUND_WORK, SECOND, Runner
from mcmix.engine.state import clone
from mcmix.engine.threads import Output
from mcmix.errors import McmixError
from mcmix.native.jit import Array, inline, kernel
from mcmix.native.rng import close_stream, new_stream, open_stream
from mcmix.spins.algorithms import Setting
from mcmix.spins.couplings import BOTTOM, CARRIED, TOP, bond_coupling, spin_coupling
from mcmix.spins.spins import SpinRecorder
from mcmix.spins.study import Outcome, Request
from mcmix.spins.tasks import SpinTask, bare_task, digest, new_recorder
from mcmix.spins.traces import Sink, Traces

_PILOT, _DRAWS = 4, 5  # the first number in the key of each kind of stream
_SAVED = CARRIED + 1  # the copy that holds the carried state from the start of the block
_SWEEPS, _MET, _PRIMED, _MADE = range(4)
_TRIALS = 6
_PILOT_WORK = 30 * SECOND


class _Sampler(NamedTuple):
    coupling: Any
    copies: Array
    progress: Array
    stream: Array


@inline
def _copy(source: Array, target: Array) -> None:
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _run_blocks(sampler: _Sampler, block: int, recorder: SpinRecorder, budget: float) -> int:
    """Fill the recorder, or spend the budget. With a block of 0, record meeting times as energies."""
    coupling, copies, progress, stream = sampler
    rng, made = open_stream(stream), 0
    while made < len(recorder.energies) and budget > 0:
        if not progress[_SWEEPS]:
            _copy(coupling.extremes[TOP], copies[TOP])
            _copy(coupling.extremes[BOTTOM], copies[BOTTOM])
            _copy(copies[CARRIED], copies[_SAVED])
            progress[_MET] = 0
        budget -= 20 + coupling.sweep_copies(rng, copies, progress[_MET] > 0)
        progress[_SWEEPS] += 1
        if not progress[_MET]:
            differences = 0
            for index in range(copies.shape[1]):
                differences |= copies[TOP, index] ^ copies[BOTTOM, index]
            progress[_MET] = differences == 0
        if progress[_SWEEPS] == block or (progress[_MET] and not block):
            if not block:
                recorder.energies[made, 0], recorder.magnetizations[made, 0] = progress[_SWEEPS], budget
            elif progress[_MET] and progress[_PRIMED]:
                coupling.emit(rng, copies[_SAVED], recorder, made)
            made += not block or progress[_MET] & progress[_PRIMED]
            progress[_PRIMED] |= progress[_MET]
            progress[_SWEEPS] = 0
    close_stream(rng, stream)
    return made


def time_meetings(sampler: _Sampler, budget: float) -> Output:
    recorder = new_recorder(8 * _TRIALS, 0, 1)
    made = _run_blocks(sampler, 0, recorder, budget)
    return recorder.energies[:made, 0], budget - recorder.magnetizations[:made, 0]


def take_perfect(task: SpinTask, block: int, until: int) -> Output:
    """Work for one round towards `until` draws in all."""
    (sampler,) = task.walkers
    with_states = task.with_states or task.tally is not None
    recorder = new_recorder(until - sampler.progress[_MADE], task.size * with_states, 1)
    made = _run_blocks(sampler, block, recorder, ROUND_WORK)
    sampler.progress[_MADE] += made
    return digest(task, SpinRecorder(*(array[:made] for array in recorder)), keep=True)


def _new_sampler(coupling: Any, stream: Array) -> _Sampler:
    return _Sampler(clone(coupling), np.array([coupling.extremes[TOP]] * 4), np.zeros(4, np.int64), stream)


def _choose_coupling(runner: Runner, setting: Setting, key: tuple[int, ...]) -> tuple[str, Any, int]:
    """The coupling that meets for the least work, and a block length. The trials' states are not used."""
    model = setting.model
    couplings: dict[str, Any] = {}
    if model.gauge is not None and not model.potts:
        couplings["heat-bath scan"] = spin_coupling(model, setting.beta)
    if model.ground_state is not None:
        couplings["random-cluster"] = bond_coupling(model, setting.beta)
    if not couplings:
        raise McmixError("--exact needs a monotone coupling, and this model is frustrated, so it has none")
    samplers = [_new_sampler(c, new_stream(setting.seed, _PILOT, *key, n)) for n, c in enumerate(couplings.values())]
    times: list[list[float]] = [[] for _ in samplers]
    work = [math.inf] * len(samplers)  # for one meeting
    spent, budget = 0.0, 1e6
    with runner.group(f"coupling {key}", samplers) as group:
        while max(map(len, times)) < _TRIALS:
            if spent > max(_PILOT_WORK, setting.work(2e4, 2e4)):
                raise McmixError(
                    f"--exact: at β = {setting.beta:g} no coupling ({', '.join(couplings)}) met often enough in "
                    "the pilot; run without --exact"
                )
            for number, (sweeps, used) in enumerate(group.call(time_meetings, budget)):
                times[number] += sweeps.tolist()
                work[number] = (spent + used[-1]) / len(times[number]) if len(used) else work[number]
            spent, budget = spent + budget, min(2 * budget, ROUND_WORK)
    best = int(np.argmin(work))
    return *list(couplings.items())[best], math.ceil(np.mean(times[best]) + np.std(times[best]))


def perfect_study(
    runner: Runner, setting: Setting, request: Request, key: tuple[int, ...], sink: Sink | None
) -> Outcome:
    name, coupling, block = _choose_coupling(runner, setting, key)
    model, samples = setting.model, request.samples or math.ceil(request.ess)
    chains = min(request.chains or 4, samples)
    tasks = [
        bare_task(model, (_new_sampler(coupling, new_stream(setting.seed, _DRAWS, *key, n)),), 1, 1, request.wanted)
        for n in range(chains)
    ]
    traces, length = Traces(model, samples, sink), -(-samples // chains)
    batch = max(1, (4 << 20) // (model.size + 16))
    runner.monitor.begin("Sampling", length)
    with runner.group(f"perfect {key}", tasks) as group:
        while traces.length < length:
            until = min(length, traces.length + batch)
            rounds: list[list[Output]] = []
            while any(traces.length + sum(len(outputs[n][0]) for outputs in rounds) < until for n in range(chains)):
                rounds.append(group.call(take_perfect, block, until))
                runner.monitor.progress(sum(len(output[0]) for output in rounds[-1]) / chains)
            traces.add([tuple(map(np.concatenate, zip(*own, strict=True))) for own in zip(*rounds, strict=True)])
        tallies = [task.tally for task in group.tasks() if task.tally is not None]
    run = {"algorithm": "exact", "coupling": name, "burn_in": 0, "thin": block, "chains": chains}
    run |= {"samples": samples, "step_unit": "coupled sweep", "converged": True}
    return Outcome(traces, traces.summaries(0), tallies, run)
