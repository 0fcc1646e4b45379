"""Sixty-four heat-bath scans at once, one in each bit of a word, each with its own β and random numbers.

A lane is decided in single precision where the outcome is beyond doubt. The few that fall within the
rounding error are decided again in double precision, so no approximation reaches the samples.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mcmix.native.bits import ONE, lowest_bit
from mcmix.native.jit import Array, Word, aligned_zeros, compiled, frozen, inline, signed, unsigned
from mcmix.native.rng import Rng, next_words, uniform
from mcmix.native.vector import Vector, load, multiply_add, reinterpret, repeat, select, store, to_floats
from mcmix.spins.heat_bath import takes_minus
from mcmix.spins.model import Model
from mcmix.spins.spins import SpinRecorder

WIDTH = 64
CUBIC = (0.99992807, 0.69326098, 0.24261112, 0.05517167)  # 2^x on [−½, ½], within CUBIC_ERROR of it
CUBIC_ERROR = 1e-4
_ROUNDER = 1.5 * 2**23 + 127  # adding it leaves the nearest integer, as a float32 exponent, in the low bits
_LARGEST_POWER = 60.0
_LEVELS = 2.0**16
_BATCH = 32  # vertices whose random numbers are drawn together


@compiled
class Lanes(NamedTuple):
    words: Array  # for each vertex, the lanes where it is minus
    betas: Array
    scales: Array  # 4β·log₂e in units of the largest coupling
    starts: Array
    neighbours: Array
    couplings: Array  # for each neighbour
    rough_couplings: Array  # in units of the largest
    offsets: Array  # for each vertex, minus half their sum
    doubts: Array  # for each vertex, how close a uniform must be to the rough chance to need a second look
    unit: float
    may_overflow: bool
    pinned: int
    ghosts: int
    noise: Array
    counts: Array  # scratch, for each lane

    def set_beta(self, lane: int, beta: float) -> None:
        self.betas[lane] = beta
        self.scales[lane] = min(4 * beta * self.unit / math.log(2.0), 1e25)

    def advance(self, rng: Rng, steps: int) -> None:
        for _ in range(steps):
            for first in range(self.pinned, len(self.words), _BATCH):
                count = min(_BATCH, len(self.words) - first)
                for place in range(0, count * WIDTH, 32):  # in a loop of their own, the generators stay in registers
                    store(self.noise, place, reinterpret(next_words(rng), np.uint16))
                for offset in range(count):
                    _redraw(self, rng, unsigned(first + offset), offset * WIDTH)

    def energies_into(self, energies: Array) -> None:
        """The total energy of each lane."""
        words, gained = self.words, repeat(0.0, WIDTH)
        top: Any = 0.0
        for vertex in range(unsigned(len(words))):
            slot = unsigned(self.starts[vertex])
            while slot < self.starts[vertex + ONE] and self.neighbours[slot] < vertex:  # lower ones come first
                differ = words[vertex] ^ words[self.neighbours[slot]]
                gained = select(differ, gained + self.couplings[slot], gained)
                top += self.couplings[slot]
                slot += ONE
        store(energies, 0, gained * 2.0 - top)

    def observe(self, recorder: SpinRecorder, draw: int) -> None:
        vertices, minus = len(self.words) - self.ghosts, repeat(np.int32(0), WIDTH)
        for word in self.words:
            minus = select(word, minus + 1, minus)
        store(self.counts, 0, minus)
        self.energies_into(recorder.energies[draw])
        for lane in range(WIDTH):
            recorder.energies[draw, lane] /= vertices
            recorder.magnetizations[draw, lane] = (vertices - 2 * signed(self.counts[lane])) / vertices
        for vertex in range(recorder.states.shape[1]):
            store(recorder.states[draw, vertex], 0, select(self.words[vertex], repeat(np.uint8(1), WIDTH), 0))


@inline
def _one_plus_power_of_two(against: Vector, scales: Vector, may_overflow: bool) -> Vector:
    """1 + 2^(against·scales), roughly."""
    if may_overflow:
        exponent, scales = against * scales, repeat(np.float32(1), WIDTH)
        exponent = select(exponent < _LARGEST_POWER, exponent, _LARGEST_POWER)
        against = select(exponent > -_LARGEST_POWER, exponent, -_LARGEST_POWER)
    rounded = multiply_add(against, scales, _ROUNDER)
    rest = multiply_add(against, scales, repeat(np.float32(_ROUNDER), WIDTH) - rounded)
    fraction = multiply_add(multiply_add(multiply_add(rest, CUBIC[3], CUBIC[2]), rest, CUBIC[1]), rest, CUBIC[0])
    return multiply_add(fraction, reinterpret(reinterpret(rounded, np.uint32) << 23, np.float32), 1.0)


@inline
def _redraw(lanes: Lanes, rng: Rng, vertex: Word, noise_at: int) -> None:
    words, start, end = lanes.words, unsigned(lanes.starts[vertex]), unsigned(lanes.starts[vertex + ONE])
    against, slot = repeat(lanes.offsets[vertex], WIDTH), start
    while slot < end:
        against = select(words[lanes.neighbours[slot]], against + lanes.rough_couplings[slot], against)
        slot += ONE
    # In units of 2⁻¹⁶: the first 16 bits of each uniform, less the chance of plus.
    outcomes = _one_plus_power_of_two(against, load(lanes.scales, 0, WIDTH), lanes.may_overflow)
    plus = repeat(np.float32(_LEVELS), WIDTH) / outcomes
    excess = to_floats(load(lanes.noise, noise_at, WIDTH)) - plus
    minus = excess > lanes.doubts[vertex]
    in_doubt = minus ^ (excess > -lanes.doubts[vertex])
    while in_doubt:
        lane = unsigned(lowest_bit(in_doubt))
        field: Any = 0.0
        for slot in range(start, end):
            field += lanes.couplings[slot] * (1 - 2 * signed((words[lanes.neighbours[slot]] >> lane) & ONE))
        is_minus = takes_minus(
            (signed(lanes.noise[noise_at + signed(lane)]) + uniform(rng)) / _LEVELS, 2 * lanes.betas[lane] * field
        )
        minus = (minus & ~(ONE << lane)) | (unsigned(is_minus) << lane)
        in_doubt &= in_doubt - ONE
    words[vertex] = minus


def new_lanes(model: Model, beta: float) -> Lanes:
    """All lanes at `beta`, which is also the highest that any may be given."""
    starts, neighbours, edges = model.adjacency
    strengths = np.abs(model.couplings)
    unit = float(strengths.max(initial=0)) or 1.0
    # Sums of ±1 are exact. Other sums gather a rounding error at each term.
    rounding = 0 if model.has_one_strength else 2.0**-22 * (np.diff(starts) + 2)
    drift = np.minimum(2 * beta * model.at_vertices(strengths) * rounding, 8)
    lanes = Lanes(
        aligned_zeros(model.size, np.uint64),
        np.zeros(WIDTH),
        aligned_zeros(WIDTH, np.float32),
        starts,
        neighbours,
        frozen(model.couplings[edges]),
        frozen((model.couplings / unit)[edges], np.float32),
        frozen(model.at_vertices(model.couplings / unit) / -2, np.float32),
        # An error in the log odds moves the chance by a quarter as much, and the uniform's unseen bits add 1.
        frozen(_LEVELS * (1.5 * CUBIC_ERROR + drift) / 4 + 1.1, np.float32),
        unit,
        bool(3 * beta * model.at_vertices(strengths).max() > _LARGEST_POWER),
        len(model.pinned),
        int(model.has_ghost),
        aligned_zeros(_BATCH * WIDTH, np.uint16),
        aligned_zeros(WIDTH, np.int32),
    )
    for lane in range(WIDTH):
        lanes.set_beta(lane, beta)
    return lanes


def set_lane(lanes: Lanes, lane: int, colours: Array) -> None:
    bit = np.uint64(lane)
    lanes.words[:] = (lanes.words & ~(ONE << bit)) | (colours.astype(np.uint64) << bit)
