"""Placing the polynomials where the outcome lies: the default support, and a stretched axis."""

import numpy as np
from scipy import special

from quetelet.core.arrays import Floats
from quetelet.distribution.bernstein import Bernstein
from quetelet.distribution.observations import Observations

# The default support runs from the first of these quantiles to the last.
_PROBABILITIES = special.expit(np.linspace(-1, 1, 21) * special.logit(0.99))
# Past either limit a polynomial in y itself misses the tails: one side of the median this many
# times as long as the other, or a range this many times as long as the middle half of the data.
_SKEWED, _FAR_FLUNG = 1.5, 15.0


def suited_to(order: int, data: Observations, link: str) -> Bernstein | None:
    """Choose a support that outliers cannot move, and stretch the axis if the data need it."""
    values, weights = typical_values(data.low, data.high, data.weights)
    if not len(values) or np.ptp(values) == 0:
        return None
    weights = _population_weights(values, weights, data)
    quantiles = weighted_quantiles(values, weights, np.r_[_PROBABILITIES, 0.25, 0.5, 0.75])
    grid, (first_quartile, median, third_quartile) = quantiles[:-3], quantiles[-3:]
    low, high = float(grid[0]), float(grid[-1])
    if low == high:
        return Bernstein(order, (float(values.min()), float(values.max())))
    shorter, longer = sorted([median - low, high - median])
    skewed = longer > _SKEWED * shorter
    far_flung = np.ptp(values) > _FAR_FLUNG * (third_quartile - first_quartile)
    # Order 1 asks for a straight line, and tied quantiles say nothing about the shape.
    untied = np.equal.outer(grid, grid).sum(axis=1) == 1
    if order == 1 or untied.sum() < 6 or not (skewed or far_flung):
        return Bernstein(order, (low, high))
    # Take the stretch under which the quantiles correlate best with a normal distribution's.
    candidates = np.meshgrid(grid, (high - low) * np.geomspace(1e-8, 1, 49))
    centres, widths = (candidate.ravel() for candidate in candidates)
    stretched = np.arcsinh((grid[untied] - centres[:, None]) / widths[:, None])
    # A tail lost to late entry would pass for skewness, so try several sizes of it, relative to
    # the sample. Any other fit with so many hidden is refused, and guessing would bend its axis.
    late_entry = link == "cloglog" and data.truncation and np.isfinite(data.truncation[0]).all()
    hidden = np.array([0, 0.1, 0.3, 1, 3] if late_entry else [0])
    normal = special.ndtri((hidden + _PROBABILITIES[untied, None]) / (1 + hidden))
    normal = (normal - normal.mean(axis=0)) / normal.std(axis=0)
    best = np.argmax((stretched @ normal).max(axis=1) / stretched.std(axis=1))
    return Bernstein(order, (low, high), (float(centres[best]), float(widths[best])))


def weighted_quantiles(values: Floats, weights: Floats, probabilities: Floats) -> Floats:
    """Return quantiles that are the same for repeated rows as for frequency weights."""
    # The nudge stops rounding in the summed weights from choosing between two neighbours.
    return np.quantile(values, probabilities - 1e-9, weights=weights, method="inverted_cdf")


def typical_values(low: Floats, high: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Return the middle or the one finite end of each interval that has one, and its weight."""
    start, end = np.where(np.isfinite(low), low, high), np.where(np.isfinite(high), high, low)
    finite = np.isfinite(start)
    return start[finite] / 2 + end[finite] / 2, weights[finite]


def _population_weights(values: Floats, weights: Floats, data: Observations) -> Floats:
    """Weight each value by how many people it stands for, enrolled or not.

    Otherwise a tail that few rows could show would be left to a straight line. These are the first
    steps of Efron and Petrosian's iteration, whose limit is erratic in just such tails.
    """
    if data.truncation is None:
        return weights
    order = np.argsort(values)
    first = np.searchsorted(values[order], data.truncation[0], side="left")
    last = np.searchsorted(values[order], data.truncation[1], side="right")
    own, size = weights[order] / data.weights.sum(), len(values) + 1
    people = own
    for _ in range(5):
        below = np.r_[0, np.cumsum(people)] / people.sum()
        screened = data.weights / data.weights.sum() / np.maximum(below[last] - below[first], 1e-6)
        in_view = np.cumsum(np.bincount(first, screened, size) - np.bincount(last, screened, size))
        people = own / np.maximum(in_view[:-1], own)
    return np.take(people, np.argsort(order))
