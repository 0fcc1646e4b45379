"""Notes, progress bars and tables for a person to read."""

import os
import sys
import threading
from contextlib import suppress
from typing import IO, Any

from mcmix.engine.monitor import Monitor
from mcmix.io.text import printable

_DELAY = 0.4  # seconds; a shorter activity shows no bar
_MOST_ROWS = 60
_FOOTED = ("size", "beta", "algorithm", "samples", "seed", "converged", "compare")


class Terminal(Monitor):
    def __init__(self) -> None:
        self.quiet = False
        self._lock = threading.RLock()
        self._bar: Any = None
        self._timer: threading.Timer | None = None
        self._activity: tuple[str, float | None] | None = None
        self._done = 0.0
        self._has_compiled = False

    def _say(self, text: str) -> None:
        with self._lock, suppress(OSError):
            if self._bar:
                self._bar.console.print(printable(text), markup=False, highlight=False, emoji=False, soft_wrap=True)
            else:
                print(printable(text), file=sys.stderr)

    def note(self, text: str) -> None:
        if not self.quiet:
            self._say(text)

    def warn(self, text: str) -> None:
        self._say(f"warning: {text}")

    def fail(self, text: str) -> None:
        self.pause()
        self._say(f"error: {text}")

    def compiling(self) -> None:
        if not self._has_compiled:
            self._has_compiled = True
            self.note("compiling for this processor; later runs will start at once")

    def begin(self, activity: str, total: float | None = None) -> None:
        if self.quiet or not sys.stderr.isatty():
            return
        with self._lock:
            self._activity, self._done = (activity, total), 0.0
            if self._bar:
                self._show()
            elif self._timer is None:
                self._timer = threading.Timer(_DELAY, self._show)
                self._timer.start()

    def _show(self) -> None:
        from rich import console, progress

        with self._lock:
            if self._activity is None:
                return
            if self._bar is None:
                columns = (
                    progress.TextColumn("{task.description}"),
                    progress.BarColumn(),
                    progress.TaskProgressColumn(),
                )
                times = (progress.TimeElapsedColumn(), progress.TimeRemainingColumn())
                screen = console.Console(file=sys.stderr)
                self._bar = progress.Progress(
                    *columns, *times, console=screen, transient=True, redirect_stdout=False, redirect_stderr=False
                )
                self._bar.start()
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(self._activity[0], total=self._activity[1], completed=self._done)

    def progress(self, units: float) -> None:
        with self._lock:
            self._done += units
            if self._bar:
                self._bar.advance(self._bar.task_ids[0], units)

    def pause(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._bar:
                self._bar.stop()
            self._bar = self._timer = self._activity = None

    def restore(self) -> None:
        """From a signal handler, where no lock may be taken: clear the line and show the cursor."""
        if self._bar:
            os.write(2, b"\r\x1b[2K\x1b[?25h")


def _cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.{3 if abs(value) < 0.01 else 6}g}"
    return "" if value is None else printable(str(value))


def _show_records(screen: Any, records: list[dict[str, Any]], caption: str = "") -> None:
    from rich import box, table, text

    names = [name for name in records[0] if any(record[name] not in (None, "") for record in records)]
    constant = [name for name in names if name in _FOOTED and len({record[name] for record in records}) == 1]
    rows = [[name, *(_cell(record[name]) for record in records)] for name in names if name not in constant]
    is_numeric = [not any(isinstance(record[row[0]], str) for record in records) for row in rows]
    if len(records) <= 6 and len(rows) > 9 and "note" not in names:  # few records of many fields read better upright
        is_numeric = [False, *[True] * len(records)]
    else:
        rows = [list(column) for column in zip(*rows, strict=True)]
    shown = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for name, numeric in zip(rows[0], is_numeric, strict=True):
        heading = name.replace("_", " ") if "note" in names else name
        shown.add_column(text.Text(heading), justify="right" if numeric else "left", overflow="fold")
    for row in rows[1:]:
        shown.add_row(*map(text.Text, row))
    screen.print(shown)
    footer = [caption, *(f"{name} {_cell(records[0][name])}" for name in constant)]
    screen.print(text.Text(" " + printable(" · ".join(filter(None, footer))), "dim"))


def show_report(report: Any, stream: IO[str]) -> None:
    from rich.console import Console

    from mcmix.io.report import records_of, row_count

    screen, table, caption = Console(file=stream), report.table, report.get("comparing", "")
    if "q_two_sided" in table:
        order = table["p_two_sided"].argsort(kind="stable")[:_MOST_ROWS]
        caption += (
            f" · the {len(order)} most significant of {row_count(table):,} pairs; -o FILE has all, with every column"
        )
        shown = ("a", "b", "observed", "expected", "ses", "p_two_sided", "q_two_sided")
        table = {name: table[name][order] for name in shown} | {"seed": table["seed"]}
    records = records_of(table)
    for kind in dict.fromkeys(record.get("kind") for record in records):
        _show_records(
            screen,
            [{k: v for k, v in record.items() if k != "kind"} for record in records if record.get("kind") == kind],
            caption,
        )
