"""Reading a long file of a few regular columns at NumPy's speed."""

import io
import re
import warnings
from itertools import islice

import numpy as np

from mcmix.io.fields import Fields, Row, lines_of
from mcmix.io.source import Array
from mcmix.io.text import NUMBER

HEAD_LINES = 100  # these may hold titles and a header, and are read the general way
_MOST_COLUMNS, _LONGEST_WORD = 8, 48

Column = tuple[list[str] | None, Array]
"""The distinct words and each line's place among them; or None and each line's number."""


def _type_of(sample: list[str], is_padded: bool) -> str:
    if all(re.fullmatch(r"-?\d{1,18}", word, re.ASCII) for word in sample) and not is_padded:
        return "i8"
    is_decimal = all(NUMBER.fullmatch(word) and "," not in word for word in sample) and "." in "".join(sample)
    if is_decimal and len(set(sample)) > 0.8 * len(sample):
        return "f8"
    return f"S{(max((len(word.encode()) for word in sample), default=0) + 1) // 8 * 8 + 8}"


def _has_padded_integer(body: bytes) -> bool:
    """007 and +7 are other labels than 7."""
    for start in range(0, len(body), 1 << 20):
        piece = np.frombuffer((b"" if start else b"\n") + body[max(start - 2, 0) : start + (1 << 20)], np.uint8)
        is_first = (piece[:-2] < ord("-")) | (piece[:-2] == ord(";")) | (piece[:-2] == ord("|"))
        is_pad = (piece[1:-1] == ord("0")) | (piece[1:-1] == ord("+"))
        if (is_first & is_pad & (piece[2:] - np.uint8(ord("0")) < 10)).any():
            return True
    return False


def distinct_integers(values: Array) -> tuple[Array, Array]:
    """As `np.unique` with its inverse, without a sort where the values are dense."""
    if not len(values) or values.min() < 0 or values.max() > 4 * len(values) + 1000:
        return np.unique(values, return_inverse=True)
    present = np.zeros(int(values.max()) + 1, bool)
    present[values] = True
    return np.flatnonzero(present), (np.cumsum(present, dtype=np.int32) - 1)[values]


def _distinct_words(values: Array) -> Column | None:
    """Sorting a hash of each word is many times faster than sorting the words."""
    words = np.ascontiguousarray(values).view(np.uint64).reshape(len(values), -1)
    hashes = words[:, 0]
    for part in words.T[1:]:
        hashes = (hashes ^ (hashes >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + part
    order = np.argsort(hashes)
    hashes = hashes[order]
    is_first, places = np.append(True, hashes[1:] != hashes[:-1]), np.empty(len(values), np.int32)
    places[order], distinct = np.cumsum(is_first, dtype=np.int32) - 1, words[order[is_first]]
    if words.shape[1] > 1 and not (distinct.take(places, axis=0) == words).all():
        return None
    return b"\n".join(distinct.view(values.dtype).ravel().tolist()).decode().split("\n"), places


def _column(values: Array) -> Column | None:
    if values.dtype.kind == "f":
        return (None, values.copy()) if np.isfinite(values).all() else None
    if values.dtype.kind == "S":
        return _distinct_words(values)
    distinct, places = distinct_integers(values)
    return list(map(str, distinct.tolist())), places


def _table(body: bytes, types: list[str], delimiter: str | None) -> Array | None:
    """Words keep their bytes. If one fills its field it may have been cut, and the field is widened."""
    try:
        with warnings.catch_warnings(action="ignore"):
            table = np.loadtxt(io.BytesIO(body), ",".join(types) + ",", None, delimiter, encoding="latin-1", ndmin=1)
    except ValueError:
        return None
    columns = [table[name] for name in table.dtype.names or ()]
    is_full = [column.dtype.kind == "S" and bool(column[:, None].view(np.uint8)[:, -1].any()) for column in columns]
    if not any(is_full):
        return table
    wider = [
        f"S{column.itemsize + 16}" if full else kind for column, full, kind in zip(columns, is_full, types, strict=True)
    ]
    return _table(body, wider, delimiter) if table.itemsize < _LONGEST_WORD * len(types) else None


def read_columns(fields: Fields, head: list[Row]) -> list[Column] | None:
    """The lines after `head`; None unless they are all alike, without quotes, comments or brackets."""
    text, (line, last) = fields.source.text, head[-1] if head else (0, [])
    start = sum(len(skipped) + 1 for skipped in islice(lines_of(text), line))
    if (
        not 1 <= len(last) <= _MOST_COLUMNS
        or start >= len(text)
        or any(text.find(mark, start) >= 0 for mark in '"#%({')
    ):
        return None
    body = text[start:].encode()
    if fields.delimiter is None and (b"\x85" in body or b"\xa0" in body):  # as Latin-1, these would pass for spaces
        return None
    samples = zip(*(row for _, row in head[len(head) // 2 :] if len(row) == len(last)), strict=True)
    is_padded = _has_padded_integer(body)
    table = _table(body, [_type_of(list(sample), is_padded) for sample in samples], fields.delimiter)
    del body
    if table is None or not len(table):
        return None
    columns = [_column(table[name]) for name in table.dtype.names or ()]
    return None if None in columns else [column for column in columns if column]
