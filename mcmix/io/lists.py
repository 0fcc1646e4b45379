"""Reading one value for each row, column or vertex, and lists of their names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mcmix.errors import McmixError
from mcmix.io.grid import MISSING, NUMERIC, TEXT, Grid, grid_of_rows, read_grid
from mcmix.io.source import Array, is_path, read_source
from mcmix.limits import MAX_ITEMS, require_size


def _grid(value: Any, name: str) -> Grid:
    """From a file, a mapping or series, or a sequence of values or of rows."""
    if is_path(value):
        source = read_source(value)
        return _grid(source.arrays(), source.name) if source.is_npy else read_grid(source)
    if isinstance(value, Mapping) or (hasattr(value, "items") and hasattr(value, "iloc")):
        return grid_of_rows(name, [("", "value"), *value.items()])
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not hasattr(items, "__iter__"):
        raise McmixError(f"{name}: must be a file or a sequence")
    return grid_of_rows(name, (item if isinstance(item, list | tuple | set) else [item] for item in items))


@dataclass
class Column:
    grid: Grid
    ids: Array
    rows: Array  # where each value stands
    labels: list[str] | None

    def numbers(self, what: str) -> Array:
        return self.grid.numbers(self.ids, self.rows, what)

    def without_first(self) -> "Column":
        return Column(self.grid, self.ids[1:], self.rows[1:], self.labels and self.labels[1:])


def _column(grid: Grid, start: int, in_rows: bool, numeric: bool) -> Column:
    """The last field of each line, labelled by the others; or, `in_rows`, the last line under its labels."""
    if in_rows:
        ids = grid.row_ids(len(grid) - 1)
        ids, labels = ids[ids != 0], [word for word in grid.row(start) if word] if len(grid) - start == 2 else None
        ids = ids[int(len(ids) > 1 and grid.kinds[ids[0]] == TEXT and grid.kinds[ids[1]] == NUMERIC) :]
        if labels and len(labels) < len(ids):
            raise grid.error(start, f"has {len(labels)} labels for the {len(ids)} values below it")
        return Column(grid, ids, np.full(len(ids), len(grid) - 1), labels and labels[len(labels) - len(ids) :])
    rows = np.arange(start, len(grid))
    if grid.delimiter is None:
        last = grid.widths[rows] - 1
    else:
        used = [place for place in range(min(int(grid.widths[rows].max()), 64)) if grid.column(place, rows).any()]
        numbers = [place for place in used if np.mean(grid.kinds[grid.column(place, rows)] == NUMERIC) > 0.5]
        place = ((numeric and len(numbers) == 1 and numbers) or used or [0])[-1]
        if len(used) > 1 and place == used[0]:  # the labels follow the values
            return Column(grid, grid.column(place, rows), rows, grid.words_of(grid.column(used[1], rows)))
        last = np.full(len(rows), place)
    ids = grid.ids.take(grid.starts[rows] + last, mode="clip") * (grid.widths[rows] > last)
    if not last.any():
        return Column(grid, ids, rows, None)
    labels = [
        " ".join(filter(None, grid.row(row)[:end])) for row, end in zip(rows.tolist(), last.tolist(), strict=True)
    ]
    return Column(grid, ids, rows, labels if any(labels) else None)


def _layout_of_sums(grid: Grid) -> tuple[int, bool]:
    """The first row that is no title or header, and whether the values are all on the last line."""

    def count(row: int, kind: int = NUMERIC) -> int:
        return int(np.count_nonzero(grid.kinds[grid.row_ids(row)] == kind))

    last, has_corner = len(grid) - 1, grid.row_ids(0)[0] == 0
    start = next(
        (
            row
            for row in range(min(last, 12))
            if count(row) > count(row, TEXT) // 2 or grid.kinds[grid.row_ids(row)[-1]] == NUMERIC
        ),
        min(last, 12),
    )
    if start == last and count(last) > 1 + has_corner:
        return start - (start > 0 and count(start - 1, TEXT) >= count(last)), True
    if start == 0:
        return int(has_corner and last > 0 and grid.row_ids(1)[0] != 0), False
    # Below a header, a line of the data's shape is data, however mistyped.
    filled = [np.count_nonzero(grid.row_ids(row)) for row in range(start + 1)]
    header = next((row for row in range(start) if filled[row] == filled[-1] and row + 1 not in grid.breaks), start - 1)
    is_mistyped = re.fullmatch(r"\d+\w{1,2}|[lOo]|inf\w*|#.*!", grid.row(header)[-1])
    return header + (not is_mistyped and not count(header, MISSING)), False


def read_sums(value: Any, name: str, what: str = "the sum") -> tuple[Array, list[str] | None]:
    """Whole numbers, one on each line or all on one, with or without labels and a header."""
    if not is_path(value) and not hasattr(value, "items"):
        sums = np.asarray(value) if isinstance(value, np.ndarray | range) else np.zeros(0)
        if (
            sums.dtype.kind in "iu"
            and sums.size == max(sums.shape, default=0) > 0
            and 0 <= sums.min() <= sums.max() <= MAX_ITEMS
        ):
            require_size(int(sums.sum()), "ones", name)
            return sums.astype(np.int64).ravel(), None
    grid = _grid(value, name)
    start, in_rows = _layout_of_sums(grid)
    column = _column(grid, start, in_rows, numeric=True)
    if column.labels and re.fullmatch(r"totals?|sum", column.labels[-1], re.IGNORECASE):
        column = Column(grid, column.ids[:-1], column.rows[:-1], column.labels[:-1])
    sums, labels = column.numbers(what), column.labels
    if (wrong := (sums < 0) | (sums % 1 != 0) | (sums > MAX_ITEMS)).any():
        cause = f"{what} {grid.word(column.ids[np.argmax(wrong)])} must be a whole number from 0 to {MAX_ITEMS:,}"
        raise grid.error(column.rows[np.argmax(wrong)], cause)
    if labels and not in_rows and not start and all(re.fullmatch(r"[\d .]*", label) for label in labels):
        are_ids = all(label.isdecimal() for label in labels) and (np.diff([float(label) for label in labels]) > 0).all()
        if not are_ids or len(labels) < 3 or not sums.any():
            raise grid.error(
                0, "several lines hold several numbers; put one on each line, all on one, or a header above labels"
            )
    require_size(int(sums.sum()), "ones", grid.source.name)
    return sums.astype(np.int64), labels


@dataclass
class Names:
    """The rows, columns or vertices that another file may refer to: by label, or from 0 if they have none."""

    noun: str
    count: int
    labels: Sequence[str] | None = None

    @cached_property
    def _places(self) -> dict[str, int]:
        places: dict[str, int] = {}
        for place, label in enumerate(self.labels or ()):
            places[label] = -2 if label in places else place
        return places

    def find(self, word: str) -> int:
        """-1 if there is none, and -2 if there are several."""
        if self.labels is None:
            return int(word) if re.fullmatch(r"[0-9]{1,18}", word) and int(word) < self.count else -1
        return self._places.get(word, -1)

    def locate(self, grid: Grid, words: Sequence[str], rows: Any) -> Array:
        places = np.fromiter(map(self.find, words), np.int64, len(words))
        if len(wrong := np.flatnonzero(places < 0)):
            cause = "names several" if places[wrong[0]] == -2 else "is none of the"
            known = (
                f"{self.noun}s" if self.labels is not None else f"{self.noun}s, which count from 0 to {self.count - 1}"
            )
            raise grid.error(rows[wrong[0]], f"{words[wrong[0]]!r} {cause} {known}")
        return places

    def text(self) -> list[str]:
        return list(self.labels) if self.labels is not None else list(map(str, range(self.count)))


def read_values(value: Any, name: str, names: Names, numeric: bool) -> tuple[Array, Column]:
    """The places that a file gives values for, by label or else all in order, and those values."""
    grid = _grid(value, name)
    in_rows = len(grid) <= 2 and np.count_nonzero(grid.row_ids(len(grid) - 1)) == names.count > 2
    column = _column(grid, 0, in_rows, numeric)
    is_word = grid.kinds[column.ids[0]] == TEXT
    if column.labels is None or (names.labels is None and names.find(column.labels[-1]) < 0):
        column = column.without_first() if len(column.ids) == names.count + 1 and (is_word or column.labels) else column
        if len(column.ids) != names.count:
            raise grid.source.error(f"has {len(column.ids):,} values, for {names.count:,} {names.noun}s")
        return np.arange(names.count), column
    if not column.labels[0] or (is_word and (numeric or names.find(column.labels[0]) == -1)):
        column = column.without_first()
    places = names.locate(grid, column.labels or [], column.rows)
    order = np.argsort(places, kind="stable")
    if (clash := (np.diff(places[order]) == 0) & (np.diff(column.ids[order]) != 0)).any():
        earlier, later = column.rows[order[np.argmax(clash) :][:2]]
        raise grid.error(later, f"gives another value than line {grid.line(earlier)} for the same {names.noun}")
    return places, column


def read_groups(value: Any, name: str, names: Names) -> Array:
    places, column = read_values(value, name, names, numeric=False)
    groups = np.zeros(names.count, np.int64)
    groups[places] = column.ids
    if not groups.all():
        raise column.grid.source.error(f"gives no group for the {names.noun} {names.text()[int(np.argmin(groups))]!r}")
    return np.unique(groups, return_inverse=True)[1]


def read_sets(value: Any, name: str, names: Names) -> tuple[Array, Array]:
    """A set on each line: the line's number and the place of every member."""
    grid, lines, words = _grid(value, name), [], []
    for row in range(len(grid)):
        fields = [word for word in grid.row(row) if word]
        members = [" ".join(fields)] if names.find(" ".join(fields)) >= 0 else fields
        is_header = (
            row == 0
            and len(grid) > 1
            and all(
                re.fullmatch(r"(names?|labels?|genes?|species|vert(ex|ices)|nodes?|ids?|x)", w, re.IGNORECASE)
                and names.find(w) < 0
                for w in members
            )
        )
        if not is_header:
            lines += [row] * len(members)
            words += members
    return np.array(lines, np.int64), names.locate(grid, words, lines)


def read_pairs(value: Any, name: str, first: Names, second: Names) -> tuple[Array, Array]:
    if not is_path(value) and not len(value):
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    grid = _grid(value, name)
    top = grid.row_ids(0)
    is_header = (grid.kinds[top[:2]] == TEXT).all() and first.find(grid.word(top[0])) == second.find(
        grid.word(top[min(1, len(top) - 1)])
    ) == -1
    rows = np.arange(int(bool(is_header) and len(grid) > 1), len(grid))
    if (short := grid.column(1, rows) == 0).any() or (
        grid.delimiter is None and (short := grid.widths[rows] > 2).any()
    ):
        raise grid.error(rows[np.argmax(short)], "must hold one pair; a label with a space needs quotes")
    sides = [grid.words_of(grid.column(place, rows)) for place in (0, 1)]
    if any(
        side.find(word) == -1 for side, words in zip((first, second), sides, strict=True) for word in words[:1]
    ) and all(word.isdecimal() for words in sides for word in words):
        numbered = [Names(side.noun, side.count) for side in (first, second)]
        if not any(side.labels and any(label.isdecimal() for label in side.labels) for side in (first, second)):
            first, second = numbered
    return first.locate(grid, sides[0], rows), second.locate(grid, sides[1], rows)
