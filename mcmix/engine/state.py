"""A task is a tree of tuples. Its writable arrays are its state, and all else is its fixed model."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from mcmix.native.jit import Array, aligned_zeros

Task = TypeVar("Task")


def _is_state(node: Any) -> bool:
    return isinstance(node, np.ndarray) and node.flags.writeable and node.size > 0


def state_of(task: Any) -> Iterator[Array]:
    if isinstance(task, tuple):
        for child in task:
            yield from state_of(child)
    elif _is_state(task):
        yield task


def restore(task: Any, state: Sequence[Array]) -> None:
    for array, values in zip(state_of(task), state, strict=True):
        array[...] = values


def clone(task: Task) -> Task:
    """A copy with its own state and the same model."""
    node: Any = task
    if isinstance(node, tuple):
        make: Any = getattr(node, "_make", tuple)
        return make(map(clone, node))
    if not _is_state(node):
        return task
    copy: Any = aligned_zeros(node.size, node.dtype).reshape(node.shape)
    copy[...] = node
    return copy
