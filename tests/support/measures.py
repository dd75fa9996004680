"""A measure that worker processes can import."""

import numpy as np

from filterd.core.errors import SourceError


def size_of(path):
    if not (size := path.stat().st_size):
        raise SourceError("it is empty")
    return {"size": np.array(size)}
