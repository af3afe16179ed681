"""Running means and standard deviations, with their Monte Carlo errors."""

import numpy as np

from quetelet.core.arrays import Floats

# A Monte Carlo estimate and its standard error.
Summary = tuple[Floats, Floats]


class Moments:
    """Summarises replicates as they arrive, in memory that does not grow with their number."""

    def __init__(self, width: int, powers: int = 4) -> None:
        self.count = 0
        self._origin = np.zeros(width)
        # Two powers are enough for everything but `sd`.
        self._sums = np.zeros((powers, width))

    def add(self, values: Floats) -> None:
        """Take in a row for each replicate."""
        if not self.count and len(values):
            # Powers of distances from the first values lose no digits to a large mean.
            self._origin = values.mean(axis=0)
        power = distance = values - self._origin
        for order, total in enumerate(self._sums):
            power = power * distance if order else power
            total += power[0] if len(power) == 1 else np.ones(len(power)) @ power
        self.count += len(values)

    def mean(self) -> Summary:
        """The mean over replicates."""
        m1, m2 = self._sums[:2] / self.count
        return self._origin + m1, np.sqrt(np.maximum(m2 - m1**2, 0) / (self.count - 1))

    def sd(self) -> Summary:
        """The standard deviation. Its error uses the fourth moment, and assumes no normality."""
        m1, m2, m3, m4 = self._sums / self.count
        variance = np.maximum(m2 - m1**2, 0)
        fourth = m4 - 4 * m3 * m1 + 6 * m2 * m1**2 - 3 * m1**4
        spread = np.sqrt(np.maximum(fourth - variance**2, 0) / self.count)
        error = np.divide(spread, 2 * np.sqrt(variance), where=variance > 0, out=spread * 0)
        return np.sqrt(variance * self.count / (self.count - 1)), error

    def root_mean(self) -> Summary:
        """The square root of the mean, for values that are squares."""
        mean, error = self.mean()
        return np.sqrt(mean), error / (2 * np.sqrt(mean))
