"""Calling the Python function behind a command, and printing what it returns."""

import gc
import os
import sys
import warnings
from typing import Any, cast

import click

import mcmix
from mcmix.cli.config import merged, read_config
from mcmix.cli.terminal import Terminal, show_report
from mcmix.engine.monitor import current_monitor
from mcmix.errors import ConvergenceWarning, UsageError

NOT_CONVERGED = 3


def _with_config(options: dict[str, Any]) -> dict[str, Any]:
    from mcmix.api.options import OUTPUTS, flag
    from mcmix.io.outputs import check_paths

    context = click.get_current_context()
    given = {
        name: value
        for name, value in options.items()
        if context.get_parameter_source(name) != click.core.ParameterSource.DEFAULT
    }
    if (path := given.pop("config", None)) is not None:
        given = merged(read_config(path, context), given)
        check_paths({"--config": path}, {flag(name): given[name] for name in (*OUTPUTS, "checkpoint") if name in given})
    return given


def _print(report: Any, form: str | None, stream: Any) -> None:
    from mcmix.io.report import write_report

    if form is None and stream.isatty():
        show_report(report, stream)
    else:
        write_report(stream.buffer, report, form or "csv")
    stream.flush()


def run(function: str, options: dict[str, Any], writes_draws: bool = False) -> int:
    """Returns the exit status."""
    from mcmix.api.options import OUTPUTS

    terminal, given = cast(Terminal, current_monitor.get()), _with_config(options)
    as_json, terminal.quiet = given.pop("json", False), given.pop("quiet", False)
    if writes_draws:
        given.setdefault("output", "-")
    stdout_is_taken = any(given.get(name) in ("-", "/dev/stdout") for name in OUTPUTS)
    if as_json and given.get("output") in ("-", "/dev/stdout"):
        raise UsageError("--json puts the report on stdout, so the results need -o FILE")
    command = getattr(mcmix, function)
    gc.freeze()
    gc.enable()
    if cache := sys.modules.get("mcmix.native.cache"):
        cache.compile_listeners.append(terminal.compiling)
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ConvergenceWarning)
            result = command(**given)
        report = result.report if writes_draws else result
        if as_json or "output" not in given:
            _print(report, "json" if as_json else given.get("format"), sys.stderr if stdout_is_taken else sys.stdout)
    except BrokenPipeError:
        terminal.pause()
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    for warning in caught:
        terminal.warn(str(warning.message))
    return NOT_CONVERGED if any(warning.category is ConvergenceWarning for warning in caught) else 0
