"""What a chain is, and the one compiled loop that drives them all."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from mcmix.native.bits import ONE
from mcmix.native.jit import Array, kernel, signed
from mcmix.native.rng import Rng, close_stream, new_stream, next_word, open_stream


class Chain(Protocol):
    """A `@compiled` named tuple of arrays. Its writable arrays are its whole state."""

    def advance(self, rng: Rng, steps: int) -> None:
        """Take steps. Splitting them over several calls must not change the outcome."""


class Recorder(Protocol):
    """A `@compiled` named tuple that holds the output arrays of a batch of draws."""

    def record(self, chain: Any, draw: int) -> None: ...


class Walker(NamedTuple):
    """A chain with its own random stream."""

    chain: Any
    stream: Array
    extra_step: Array  # 0 or 1, owed to the next leg

    def walk(self, recorder: Recorder, steps: int, draws: int, jitter: bool = False) -> None:
        """Record `draws` states, each `steps` after the last; with no draws, only take the steps.

        With `jitter`, a coin adds a step to each leg, so that a chain of period 2 reaches both halves
        of its space.
        """
        _walk(self.chain, self.stream, self.extra_step, recorder, steps, draws, jitter)


def new_walker(chain: Chain, seed: int, *key: int, jitter: bool = False) -> Walker:
    coin = new_stream(seed, *key, 0)[0] & ONE if jitter else 0
    return Walker(chain, new_stream(seed, *key), np.array([coin], np.int64))


@kernel
def _walk(
    chain: Chain, stream: Array, extra_step: Array, recorder: Recorder, steps: int, draws: int, jitter: bool
) -> None:
    rng = open_stream(stream)
    extra = extra_step[0]
    for draw in range(max(draws, 1)):
        chain.advance(rng, steps + extra)
        extra = 0
        if draws:
            recorder.record(chain, draw)
            if jitter:
                extra = signed(next_word(rng) & ONE)
    extra_step[0] = extra
    close_stream(rng, stream)
