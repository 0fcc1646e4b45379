"""The on-disk cache of compiled kernels.

Numba's own cache hashes only the file that defines a kernel, so it runs stale code after a helper
changes, and two processes that compile different signatures at once can overwrite each other's
entry. This one keys the folder by all kernel sources and gives each signature its own file.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

from mcmix.atomic import replacing

_KERNEL_PACKAGES = ("native", "engine", "margins", "spins", "mixing", "io")

compile_listeners: list[Callable[[], None]] = []
"""Called whenever a kernel is not in the cache and must be compiled."""


@cache
def cache_folder() -> Path:
    import platformdirs

    digest = hashlib.sha256(f"{numba.__version__} {sys.version}".encode())
    for package in _KERNEL_PACKAGES:
        for source in sorted((Path(__file__).parents[1] / package).glob("*.py")):
            digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir()
    return Path(root, "mcmix", digest.hexdigest()[:20])


class KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def _file(self, signature: Any, codegen: Any) -> Path:
        key = repr((signature, codegen.magic_tuple(), numba.config.BOUNDSCHECK))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:20]}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Kernels use none of Numba's runtime, so loading one skips the import of its whole library.
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            stored = pickle.loads(self._file(signature, context.codegen()).read_bytes())
            return CompileResult._rebuild(context, *stored)
        for listener in compile_listeners:
            listener()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        file = self._file(signature, result.codegen)
        with suppress(OSError):  # with nowhere to write, every run compiles
            file.parent.mkdir(parents=True, exist_ok=True)
            with replacing(file) as draft:
                draft.write_bytes(dumps(result._reduce()))
