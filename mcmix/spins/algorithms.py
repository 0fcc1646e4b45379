"""The registry of spin chains, what each applies to, and what a step of each costs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcmix.native.rng import new_stream
from mcmix.spins.block_dynamics import block_dynamics, block_work
from mcmix.spins.blocks import Blocks
from mcmix.spins.heat_bath import Glauber, Scan, new_bath
from mcmix.spins.lanes import WIDTH, new_lanes
from mcmix.spins.model import Model
from mcmix.spins.monotone import MonotoneClusters
from mcmix.spins.percolation import new_coins, new_percolation
from mcmix.spins.spins import new_spins
from mcmix.spins.swendsen_wang import swendsen_wang
from mcmix.spins.tempering import tempering
from mcmix.spins.wolff import wolff

_CALIBRATION = 1  # the key of the stream that sizes a Wolff step


@dataclass(frozen=True)
class Setting:
    model: Model
    beta: float
    blocks: Blocks | None = None
    seed: int = 0
    single: bool = False  # a step is one vertex, block or cluster, and not a sweep of them

    def work(self, per_vertex: float, per_edge: float) -> float:
        return 30 + per_vertex * self.model.size + per_edge * len(self.model.low)


@dataclass(frozen=True)
class Algorithm:
    name: str
    make: Callable[[Setting], Any]
    sweep_work: Callable[[Setting], float]  # in nominal nanoseconds
    step_unit: str = "sweep"
    single_unit: str = "sweep"
    for_potts: bool = False
    uses_bonds: bool = False
    is_monotone: bool = False
    lanes: int = 1  # the chains that one of these runs

    def objection(self, model: Model) -> str:
        """Why the chain cannot run on this model, if it cannot."""
        if model.potts and not self.for_potts:
            return f"{self.name} is defined for Ising spins only, not for the Potts model"
        if model.potts and self.uses_bonds and model.has_negative:
            return f"{self.name} has no bond for a negative Potts coupling or field; use scan or glauber"
        return ""


def _blocks_of(setting: Setting) -> Blocks:
    assert setting.blocks is not None
    return setting.blocks


def _block(setting: Setting) -> Any:
    blocks = _blocks_of(setting)
    return block_dynamics(setting.model, setting.beta, blocks, 1 if setting.single else len(blocks.cuts))


def _glauber(setting: Setting) -> Glauber:
    model = setting.model
    return Glauber(new_spins(model), new_bath(model, setting.beta), 1 if setting.single else model.free)


def _monotone(setting: Setting, isolated_only: bool) -> MonotoneClusters:
    model = setting.model
    return MonotoneClusters(new_percolation(model, setting.beta, new_spins(model)), new_coins(model), isolated_only)


def _bath_work(setting: Setting) -> float:
    return setting.work(1.5 + 4 * (setting.model.potts or 0), 1.2)


ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm(
            "swendsen-wang",
            lambda setting: swendsen_wang(setting.model, setting.beta),
            lambda setting: setting.work(3 if setting.model.potts else 1, 1.7),
            for_potts=True,
            uses_bonds=True,
        ),
        Algorithm(
            "wolff",
            lambda s: wolff(s.model, s.beta, None if s.single else new_stream(s.seed, _CALIBRATION)),
            lambda setting: setting.work(6, 3),
            step_unit="fixed number of clusters",
            single_unit="cluster",
            for_potts=True,
            uses_bonds=True,
        ),
        Algorithm(
            "glauber",
            _glauber,
            lambda setting: 1.5 * _bath_work(setting),
            single_unit="vertex update",
            for_potts=True,
            is_monotone=True,
        ),
        Algorithm(
            "scan",
            lambda setting: Scan(new_spins(setting.model), new_bath(setting.model, setting.beta)),
            _bath_work,
            for_potts=True,
            is_monotone=True,
        ),
        Algorithm(
            "block",
            _block,
            lambda setting: block_work(setting.model, _blocks_of(setting)),
            single_unit="block update",
            is_monotone=True,
        ),
        Algorithm(
            "isolated-vertex",
            lambda setting: _monotone(setting, isolated_only=True),
            lambda setting: setting.work(0.3, 1),
            uses_bonds=True,
            is_monotone=True,
        ),
        Algorithm(
            "monotone-sw",
            lambda setting: _monotone(setting, isolated_only=False),
            lambda setting: setting.work(2, 1.7),
            uses_bonds=True,
            is_monotone=True,
        ),
        Algorithm(
            "tempering",
            lambda setting: tempering(setting.model, setting.beta),
            lambda setting: 600 + setting.work(11, 4),
        ),
    )
}

LANE_SCAN = Algorithm(
    "scan", lambda setting: new_lanes(setting.model, setting.beta), lambda setting: setting.work(11, 3), lanes=WIDTH
)
"""The same chain as `scan`, for many chains."""
