"""Labels as numbers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray


def coded(labels: Sequence[str]) -> tuple[NDArray[np.str_], NDArray[np.intp]]:
    """The distinct labels in order, and each one's place there. Only the distinct are sorted."""
    distinct = list(set(labels))
    names, places = np.unique(distinct, return_inverse=True)
    place_of = dict(zip(distinct, places.tolist(), strict=True))
    return names, np.fromiter(map(place_of.__getitem__, labels), np.intp, len(labels))
