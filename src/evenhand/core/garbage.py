"""Fewer searches for cycles, while a command builds records that last as long as it does."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS_BETWEEN_SEARCHES = 100_000


@contextmanager
def rare_collections() -> Iterator[None]:
    earlier = gc.get_threshold()
    gc.set_threshold(earlier[0] and max(earlier[0], _OBJECTS_BETWEEN_SEARCHES))  # 0 is off
    try:
        yield
    finally:
        gc.set_threshold(*earlier)
