"""The checkpoint: an SQLite file of what each group of tasks has returned, and of its latest state.

A resumed run starts from the top, is handed the stored outputs in place of computing them, and
goes on from the stored state. So no command needs code of its own to resume.
"""

import hashlib
import io
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from mcmix.atomic import replacing
from mcmix.errors import McmixError
from mcmix.native.jit import Array

FORMAT_VERSION = 1
_STATE = -1  # the position of a group's state; its label is the number of calls behind it
_SCHEMA = """CREATE TABLE records (
    name TEXT, position INTEGER, label TEXT, arrays BLOB, digest TEXT, PRIMARY KEY (name, position))"""

Nested = Sequence[Sequence[Array]]  # arrays for each task


def _encode(nested: Iterable[Iterable[Array]]) -> bytes:
    buffer = io.BytesIO()
    for arrays in map(list, nested):
        for array in (np.array(len(arrays)), *arrays):
            np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _decode(blob: bytes) -> list[tuple[Array, ...]]:
    buffer, nested = io.BytesIO(blob), []
    while buffer.tell() < len(blob):
        count = int(np.load(buffer, allow_pickle=False))
        nested.append(tuple(np.load(buffer, allow_pickle=False) for _ in range(count)))
    return nested


def _digest(name: str, position: int, label: str, blob: bytes) -> str:
    return hashlib.sha256(repr((name, position, label)).encode() + blob).hexdigest()


def _put(database: sqlite3.Connection, name: str, position: int, label: str, blob: bytes) -> None:
    row = (name, position, label, blob)
    database.execute("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?, ?)", (*row, _digest(*row)))


class Checkpoint:
    def __init__(self, path: Path, fingerprint: str, seed: int) -> None:
        """Open the checkpoint of the run with this fingerprint. A new one takes `seed`."""
        self.path, self._lock = path, threading.Lock()
        self.resumed = path.exists()
        with self._guarded("cannot be used"):
            if not self.resumed:
                about = json.dumps({"format": FORMAT_VERSION, "fingerprint": fingerprint, "seed": seed})
                with replacing(path) as draft, closing(sqlite3.connect(draft)) as database, database:
                    database.execute(_SCHEMA)
                    _put(database, "", 0, about, b"")
        with self._guarded("is damaged, or is not a checkpoint"):
            self._database = sqlite3.connect(path, check_same_thread=False)
            try:
                self.seed = self._verified_seed(fingerprint)
            except BaseException:
                self._database.close()
                raise

    @contextmanager
    def _guarded(self, fault: str) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except (sqlite3.Error, OSError, UnicodeError, TypeError) as error:
            raise McmixError(f"{self.path} {fault} ({error})") from None

    def _verified_seed(self, fingerprint: str) -> int:
        query = self._database.execute
        if query("PRAGMA integrity_check").fetchone() != ("ok",):
            raise sqlite3.DatabaseError("its pages are inconsistent")
        for *row, digest in query("SELECT name, position, label, arrays, digest FROM records"):
            if _digest(*row) != digest:
                raise sqlite3.DatabaseError("a record fails its checksum")
        about = json.loads(query("SELECT label FROM records WHERE name = ''").fetchone()[0])
        if about["format"] > FORMAT_VERSION:
            raise McmixError(f"{self.path} has checkpoint format {about['format']}; it needs a newer mcmix")
        if about["fingerprint"] != fingerprint:
            raise McmixError(
                f"{self.path} is the checkpoint of a run with other input or options; "
                "repeat that command, or name another file"
            )
        return int(about["seed"])

    def _get(self, name: str, position: int, column: str) -> list[tuple[str, bytes]]:
        with self._guarded("cannot be read"):
            query = f"SELECT label, {column} FROM records WHERE name = ? AND position = ?"
            return self._database.execute(query, (name, position)).fetchall()

    def calls_done(self, name: str) -> int:
        return sum(int(label) for label, _ in self._get(name, _STATE, "NULL"))

    def outputs(self, name: str, position: int, call: str) -> list[tuple[Array, ...]]:
        rows = self._get(name, position, "arrays")
        if not rows or rows[0][0] != call:
            raise McmixError(f"{self.path} does not hold the steps that this run takes; name another file")
        return _decode(rows[0][1])

    def state(self, name: str) -> Nested:
        return _decode(self._get(name, _STATE, "arrays")[0][1])

    def save(self, name: str, calls: int, latest: Sequence[tuple[str, Nested]], state: Nested) -> None:
        """Add the outputs of the latest calls and the state after them, in one transaction."""
        with self._guarded("cannot be written"), self._database as database:
            for position, (call, outputs) in enumerate(latest, calls - len(latest)):
                _put(database, name, position, call, _encode(outputs))
            _put(database, name, _STATE, str(calls), _encode(state))

    def close(self) -> None:
        self._database.close()
