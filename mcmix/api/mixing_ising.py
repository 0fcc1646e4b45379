"""`mcmix mixing ising`."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from mcmix.api.mixing_report import mixing_report
from mcmix.api.options import ModelInput, choose_from, names_in, refuse
from mcmix.api.session import session
from mcmix.api.spin_models import betas_of, blocks_of, load_systems
from mcmix.errors import McmixError, UsageError
from mcmix.io.lists import read_sets
from mcmix.io.report import Report
from mcmix.io.source import PathLike
from mcmix.mixing.ising import IsingMixing
from mcmix.mixing.spatial import spatial_mixing
from mcmix.spins.algorithms import ALGORITHMS, Setting
from mcmix.spins.observables import regime


def mixing_ising(
    graph: Any = None,
    *,
    lattice: str | None = None,
    beta: Any = None,
    temperature: Any = None,
    algorithm: str | Sequence[str] | None = None,
    epsilon: float = 0.25,
    censor: Any = None,
    spatial_radius: int | None = None,
    seed: int | None = None,
    threads: int | None = None,
    output: PathLike | None = None,
    format: str | None = None,
    plot: PathLike | None = None,
    **options: Unpack[ModelInput],
) -> Report:
    """How fast each spin chain mixes on this model, and the theorems about them."""
    with session(locals(), ModelInput) as current:
        betas, systems = betas_of(current), load_systems(current)
        if len(betas) * len(systems) > 1:
            raise UsageError("mixing takes one β and one size")
        system, model = systems[0], systems[0].model
        usual = [name for name, chain in ALGORITHMS.items() if name != "tempering" and not chain.objection(model)]
        algorithms = [choose_from(ALGORITHMS, name) for name in names_in(algorithm or usual)]
        for objection in filter(None, (chain.objection(model) for chain in algorithms)):
            raise McmixError(objection)
        if model.potts:
            refuse(current.given, ("spatial_radius", "censor"), "is for Ising spins")
        has_blocks = any(chain.name == "block" for chain in algorithms)
        if not has_blocks:
            refuse(current.given, ("blocks",), "belongs to -a block")
        runner = current.runner()
        mixing = IsingMixing(
            runner, Setting(model, betas[0], blocks_of(current, system) if has_blocks else None, runner.seed), epsilon
        )
        within = np.arange(len(model.pinned), model.size)[: (model.free + 1) // 2]
        if censor is not None:
            within = np.unique(model.places[read_sets(censor, "--censor", system.vertices)[1]]).astype(np.int64)
            within = within[within >= len(model.pinned)]
            if objection := mixing.why_not_monotone() or "none of the chains named is monotone" * (
                not any(c.is_monotone for c in algorithms)
            ):
                raise McmixError(f"--censor: {objection}")
        measured = {}
        for chain in algorithms:
            current.monitor.begin(f"Measuring {chain.name}")
            measured[chain.name] = mixing.measure(chain)
        theorems = mixing.theorems(algorithms, within, simulate=censor is not None)
        if spatial_radius is not None:
            theorems.append(spatial_mixing(model, betas[0], spatial_radius))
        content = {
            "states": 2**model.free if mixing.chains else None,
            "beta": betas[0],
            "regime": regime(model, betas[0]),
        }
        return mixing_report(current, system.about, content, measured, theorems)
