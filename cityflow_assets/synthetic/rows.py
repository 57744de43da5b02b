"""Rows in the making: integer arrays of cents, thousandths of a mile, seconds and label codes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rows = dict[str, Array]
Rng = np.random.Generator

NULL = np.int32(-(2**31))
MILE = 1000


def chance(rng: Rng, size: int, probability: float | Array) -> Array:
    return rng.random(size, np.float32) < probability


def noise(rng: Rng, size: int, sigma: float) -> Array:
    """Log-normal factors whose mean is 1."""
    factors: Array = np.exp(sigma * rng.standard_normal(size, np.float32) - sigma**2 / 2)
    return factors


def choose(rng: Rng, size: int, shares: dict[int, float]) -> Array:
    """Draw keys in proportion to their shares."""
    return quantiles(np.array(list(shares)), np.array(list(shares.values())), 1 << 16).take(
        rng.integers(0, 1 << 16, size, np.uint16)
    )


def quantiles(values: Array, weights: Array, size: int) -> Array:
    """A table in which a uniform index is a weighted draw, many times faster than a search."""
    ends = np.rint(np.cumsum(weights) * (size / weights.sum())).astype(np.intp)
    return np.repeat(values.astype(np.int32), np.diff(ends, prepend=0))


def whole(values: Array) -> Array:
    rounded: Array = np.rint(values).astype(np.int32)
    return rounded


def fee(applies: Array, cents: int | Array) -> Array:
    return applies.astype(np.int32) * cents
