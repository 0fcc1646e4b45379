"""Writing a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_drafts: set[Path] = set()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft beside `path` that takes its place if the block succeeds, and vanishes if not."""
    target = path.resolve()  # a symbolic link keeps pointing at the new content
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.part")
    _drafts.add(draft)
    try:
        draft.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        draft.replace(target)
    finally:
        _drafts.discard(draft)
        with suppress(OSError):
            draft.unlink()


def discard_drafts() -> None:
    """For a process that is about to end at once."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()
