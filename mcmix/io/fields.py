"""Splitting text into lines of fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice

from mcmix.io.source import Source
from mcmix.io.text import NUMBER

Row = tuple[int, list[str]]  # a line number and its fields

_QUOTED = r'"(?:[^"\n]|"")*"'
_GROUPED = re.compile(rf"{_QUOTED}|(?<![^\s,;])\([^()\n]*\)|\{{.*\}}|\s#\s.*")
_WORD = re.compile(rf"{_QUOTED}(?!\S)|\([^()]*\)(?!\S)|\{{.*\}}|\S+")
_SAMPLE = 200


def lines_of(text: str) -> Iterator[str]:
    """In pieces, because a list of all lines would take many times the text's memory."""

    def pieces() -> Iterator[list[str]]:
        start = 0
        while start < len(text):
            end = text.find("\n", start + (1 << 16))
            end = len(text) - text.endswith("\n") if end < 0 else end
            yield text[start:end].split("\n")
            start = end + 1

    return chain.from_iterable(pieces())


def _is_remark(line: str) -> bool:
    """`#label` may be data, so only a marker with no word attached to it is sure to start a comment."""
    return line[0] == "%" or (line[0] == "#" and not line[1:2].isalpha())


def _has_spaced_numbers(lines: list[str]) -> bool:
    """Whether tabs and commas are only spacing and decimal marks between numbers."""
    rows = [line.split() for line in lines[len(lines) > 2 :]]
    if any(re.search(r"^\t|\t *\t", line) for line in lines) and len({*map(len, rows)}) > 1:
        return False  # an empty cell
    if all(len(row) == 3 and "," not in row[0] + row[1] and NUMBER.fullmatch(row[2]) for row in rows):
        return not any("\t" in line for line in lines) or all(NUMBER.fullmatch(row[0]) for row in rows)
    are_numbers = all(NUMBER.fullmatch(word) and word[-1] != "," for row in rows for word in row)
    return are_numbers and max(map(len, rows)) > 1


class Fields:
    """The delimiter, None for white space, is the first of tab, semicolon and comma that most lines have."""

    def __init__(self, source: Source) -> None:
        self.source = source
        stripped = (line for line in lines_of(source.text) if line.strip())
        sample = list(islice((line for line in stripped if not _is_remark(line.lstrip())), _SAMPLE))
        bare = [_GROUPED.sub("x", line.rstrip("\t ") if "\t" not in line.strip() else line) for line in sample]
        self.delimiter: str | None = None
        for candidate in "\t;,|":
            count = sum(candidate in line for line in bare)
            single = sum(len(line.split()) == 1 and not re.search("[;,|]", line) for line in bare)
            if count and 2 * count >= len(bare) - single and not (candidate == "|" and count < len(bare) - 2):
                self.delimiter = candidate
                break
        if self.delimiter in ("\t", ",") and _has_spaced_numbers(bare):
            headed_by_tabs = self.delimiter == "\t" and all(" " not in line.strip() for line in bare[1:])
            self.delimiter = "\t" if headed_by_tabs and len({line.count("\t") for line in bare}) == 1 else None
        self.width = Counter(len(line.split(self.delimiter)) for line in bare).most_common(1)[0][0] if bare else 0
        self.comments: list[str] = []  # those above the data

    def _lines(self) -> Iterator[str]:
        """Comments become blank lines, so that line numbers hold."""
        text = self.source.text
        if "#" not in text and "%" not in text:
            yield from lines_of(text)
            return
        self.comments, has_begun, is_quoted = [], False, False
        for line in lines_of(text):
            bare = line.lstrip()
            if bare[:1] in ("#", "%") and not is_quoted:
                fits = len(bare.split(self.delimiter)) == self.width
                is_label = (
                    fits
                    and has_begun
                    and self.delimiter
                    and not NUMBER.fullmatch(bare[1:].split(self.delimiter)[0].strip())
                )
                if not is_label and (_is_remark(bare) or not fits):
                    self.comments += [] if has_begun else [bare]
                    yield "\0"
                    continue
            has_begun |= bool(bare)
            is_quoted ^= bool(self.delimiter and line.count('"') % 2)
            yield line

    def __iter__(self) -> Iterator[Row]:
        """A blank line has no fields, and a comment is left out."""
        rows = self._delimited(self.delimiter) if self.delimiter else self._spaced()
        return (row for row in rows if row[1] != ["\0"])

    def _spaced(self) -> Iterator[Row]:
        text = self.source.text
        if not any(mark in text for mark in '"({#'):
            yield from enumerate(map(str.split, self._lines()), 1)
            return
        for number, line in enumerate(self._lines(), 1):
            words = _WORD.findall(line)
            remark = next(
                (at for at, word in enumerate(words) if at and word[0] == "#" and (word == "#" or at > 1)), None
            )
            yield (
                number,
                [w[1:-1].replace('""', '"') if len(w) > 1 and w[0] == w[-1] == '"' else w for w in words[:remark]],
            )

    def _delimited(self, delimiter: str) -> Iterator[Row]:
        lines = (line + "\n" for line in self._lines()) if '"' in self.source.text else self._lines()
        reader, first_line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=False), 1
        try:
            for fields in reader:
                if reader.line_num > first_line and fields[-1].endswith("\n"):
                    raise csv.Error("a quote opens here and is never closed")
                yield first_line, fields
                first_line = reader.line_num + 1
        except csv.Error as error:
            raise self.source.error(str(error), first_line) from None
