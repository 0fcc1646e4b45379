"""What every command does around its own work: check options, open outputs, start the runner, report."""

import dataclasses
import hashlib
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

import mcmix
from mcmix.api.options import INPUTS, OUTPUTS, check_values, flag, names_in
from mcmix.engine.monitor import current_monitor
from mcmix.errors import ConvergenceWarning, McmixError
from mcmix.io.data import Reading
from mcmix.io.outputs import check_paths, format_of, opened
from mcmix.io.plots import PLOT_FORMATS
from mcmix.io.report import TABLE_FORMATS, Report, Table, write_report
from mcmix.io.source import is_path
from mcmix.io.text import counted

if TYPE_CHECKING:
    from mcmix.engine.runner import Runner

_FORMATS = {
    "plot": PLOT_FORMATS,
    "trace": ("csv", "npz"),
    "per_vertex": ("csv",),
    "per_edge": ("csv",),
    "labels": ("csv",),
}


def _digest(value: Any) -> bytes:
    """Of what a run's draws depend on. File names are not part of it, and their content is."""
    if dataclasses.is_dataclass(value):
        return _digest([getattr(value, field.name) for field in dataclasses.fields(value)])
    if isinstance(value, list | tuple):
        return hashlib.sha256(b"".join(map(_digest, value))).digest()
    if isinstance(value, np.ndarray):
        return hashlib.sha256(f"{value.dtype}{value.shape}".encode() + value.tobytes()).digest()
    return hashlib.sha256(repr(value).encode()).digest()


class Session:
    def __init__(self, given: Mapping[str, Any], streams: dict[str, Any], stack: ExitStack) -> None:
        self.given, self.streams, self._stack = given, streams, stack
        self.monitor = current_monitor.get()
        self.reading = cast(Reading, given)  # the readers look only at their own options
        self.seed = int(given.get("seed", int.from_bytes(os.urandom(4))))
        self.formats = {
            name: format_of(given[name], None, known, known[0], flag(name))
            for name, known in _FORMATS.items()
            if name in given
        }

    def runner(self, *identity: Any) -> "Runner":
        """`identity` is everything that shapes the tasks, beside the options for stepping."""
        from mcmix.engine.runner import Runner
        from mcmix.engine.threads import Threads, usable_cores

        given, checkpoint = self.given, None
        executor: Any = Threads(given.get("threads") or usable_cores())
        if "scheduler" in given:
            from mcmix.engine.cluster import Cluster

            executor = Cluster(given["scheduler"])
            if not executor.has_workers():
                self.monitor.note(f"waiting for workers to join {given['scheduler']}")
        self._stack.callback(executor.close)
        if "checkpoint" in given:
            from mcmix.engine.checkpoint import Checkpoint

            stepping = [given.get(name) for name in ("burn_in", "thin", "chains", "gamma")]
            fingerprint = _digest([identity, given.get("algorithm", "auto"), stepping]).hex()
            checkpoint = Checkpoint(Path(given["checkpoint"]), fingerprint, self.seed)
            self._stack.callback(checkpoint.close)
            if given.get("seed", checkpoint.seed) != checkpoint.seed:
                raise McmixError(f"{checkpoint.path} is the checkpoint of a run with the seed {checkpoint.seed}")
            self.seed = checkpoint.seed
            if checkpoint.resumed:
                self.monitor.note(f"resuming from {checkpoint.path}")
        return Runner(self.seed, executor, checkpoint, given.get("max_time"))

    def report(
        self, about: dict[str, Any], content: dict[str, Any], table: Table | None = None, rows_key: str | None = None
    ) -> Report:
        """A table goes to `output` as well, if there is one."""
        self.monitor.pause()
        report = Report({"version": mcmix.__version__, "seed": self.seed, "input": about} | content, table, rows_key)
        if table is not None and "output" in self.streams:
            write_report(self.streams["output"], report, self.formats["output"])
        return report

    def note_run(self, run: Mapping[str, Any], doubt: str = "") -> None:
        if run.get("unique"):
            self.monitor.note("these sums have only one solution, so every draw is the same")
        else:
            steps = f"burn-in {run['burn_in']:,} and spacing {run['thin']:,} (step: {run['step_unit']})"
            self.monitor.note(
                f"{run['algorithm']}: {counted(run['samples'], 'draw')}, {counted(run['chains'], 'chain')}, "
                f"{steps}; seed {self.seed}"
            )
        if run["converged"] is False:
            warn_not_converged(doubt)


def warn_not_converged(doubt: str) -> None:
    warnings.warn(f"not converged: {doubt}", ConvergenceWarning, stacklevel=4)


@contextmanager
def session(arguments: Mapping[str, Any], options: Any, writes_table: bool = True) -> Iterator[Session]:
    """`arguments` are those of a command's function, and `options` is the type of its shared ones."""
    shared = arguments.get("options", {})
    for name in shared.keys() - options.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {name!r}")
    given = {name: value for name, value in {**arguments, **shared}.items() if value is not None and name != "options"}
    check_values(given)
    outputs = {name: given[name] for name in OUTPUTS if name in given}
    code = [name.rsplit(":", 1)[0] for name in names_in(given.get("stat", ())) if isinstance(name, str) and ":" in name]
    check_paths(
        {flag(name): given[name] for name in INPUTS if is_path(given.get(name))}
        | {f"--stat {path}": path for path in code},
        {flag(name): given[name] for name in (*OUTPUTS, "checkpoint") if name in given},
    )
    with opened(outputs) as streams, ExitStack() as stack:
        current = Session(given, streams, stack)
        if writes_table:
            current.formats["output"] = format_of(
                given.get("output"), given.get("format"), TABLE_FORMATS, "csv", "the table"
            )
        yield current
