"""Choose among the candidates of a linear model those that recur across resamples of the rows.

Stepwise regression needs only cross-products, and a resample's are sums of those of its blocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from featwright.kinds import Floats, Indices
from featwright.search import thresholds

BLOCKS = 20
_RESAMPLES, _RESAMPLED = 20, 0.75
# At each step on all rows, this many of the best go on to compete in the resamples.
_RIVALS = 5
_SWEEPS = 2
# A candidate, whose length is at most 1, adds nothing if the chosen leave this little of it.
_NO_LENGTH = 1e-5


@dataclass(frozen=True, eq=False)
class Regression:
    """A stepwise regression. A candidate's gain is the fall in the log of the squared error.

    Attributes:
        products: The cross-products of the candidates, and then of the target's components.
        prices: The gain that each candidate must have.
        preferences: A factor on each one's gain, which decides between near twins.
    """

    products: Floats
    prices: Floats
    preferences: Floats
    most: int

    def choose(self, start: Sequence[int] = (), rivals: set[int] | None = None) -> list[int]:
        """Add the best while any is worth its price, and then let each be replaced or dropped.

        Args:
            rivals: Receives the candidates that came near to being chosen.
        """
        chosen = list(start)
        for _ in range(_SWEEPS):
            chosen = self.extend(chosen, rivals)
            before = set(chosen)
            for each in chosen[::-1]:
                place = chosen.index(each)
                del chosen[place]
                chosen[place:place] = self._best(chosen, rivals)
            if set(chosen) == before:
                break
        return chosen

    def extend(self, start: Sequence[int], rivals: set[int] | None = None) -> list[int]:
        """Add the best while any is worth its price."""
        chosen = list(start)
        while len(chosen) < self.most and (best := self._best(chosen, rivals)):
            chosen += best
        return chosen

    def law(self, start: Sequence[int]) -> list[int]:
        """The choice by gain alone, if it does as well as the preferred one with half as many.

        Where they gain much, those are likely the true formulas, which plainer ones only approach.
        """
        usual = self.choose(start)
        if self.gain_of(usual) < thresholds.GAIN_OF_A_LAW:
            return []
        half = replace(self, most=len(usual) // 2)
        exact = replace(half, preferences=np.ones(len(self.prices))).choose()
        gain, slack = self.gain_of(exact), self.prices.min()
        if self.gain_of(usual) - gain > slack:
            return []
        # A twin that gains no more than the plain formula is no law.
        return exact if gain - self.gain_of(half.choose()) > slack else []

    def _best(self, chosen: Sequence[int], rivals: set[int] | None) -> list[int]:
        """A list of the one candidate to add, which is empty if none is worth its price."""
        gains = self.gains(chosen)
        discounts = 1 - self.preferences**thresholds.PLAINNESS_POWER
        merits = gains - np.minimum(gains, thresholds.MOST_DISCOUNTED) * discounts
        if rivals is not None:
            near = np.flatnonzero(2 * gains > self.prices)
            rivals.update(near[np.argsort(-merits[near], kind="stable")[:_RIVALS]].tolist())
        is_worth_it = gains > self.prices
        return [int(np.where(is_worth_it, merits, -1).argmax())] if is_worth_it.any() else []

    def gains(self, chosen: Sequence[int]) -> Floats:
        """What each candidate adds to the chosen."""
        count, products = len(self.prices), self.products
        shared = self._shared(chosen)
        lengths = products.diagonal() - np.square(shared).sum(axis=0)
        along = products[count:, :count] - shared[:, count:].T @ shared[:, :count]
        left, lengths = lengths[count:].sum(), lengths[:count]
        if left <= 1e-6 * products.diagonal()[count:].sum():  # the rest is rounding
            return np.zeros(count)
        shares = np.square(along).sum(axis=0) / (left * lengths.clip(_NO_LENGTH))
        return -np.log1p(-shares.clip(max=1 - 1e-9)) * (lengths > _NO_LENGTH)

    def gain_of(self, chosen: Sequence[int]) -> float:
        """What the chosen gain together."""
        count = len(self.prices)
        total = self.products.diagonal()[count:].sum()
        share = np.square(self._shared(chosen)[:, count:]).sum() / (total + 1e-300)
        return float(-np.log1p(-min(share, 1 - 1e-9)))

    def _shared(self, chosen: Sequence[int]) -> Floats:
        """Everything's coordinates on an orthonormal basis of the chosen."""
        rows = self.products[list(chosen)]
        factor = np.linalg.cholesky(rows[:, list(chosen)] + 1e-10 * np.eye(len(rows)))
        return np.linalg.inv(factor) @ rows


def recurrence(
    regression: Regression, columns: Floats, blocks: Indices, start: Sequence[int], seed: int
) -> Floats:
    """The share of resamples that choose each candidate.

    Args:
        columns: [row, column], whose cross-products the regression has.
        blocks: The block of each row. A resample has three quarters of the blocks.
        start: Candidates that every resample begins with, and may drop.
    """
    rivals, count = set(start), len(regression.prices)
    regression.choose(start, rivals)
    among, shares = sorted(rivals), np.zeros(count)
    if not among:
        return shares
    columns = columns[:, [*among, *range(count, columns.shape[1])]]
    parts = (columns[blocks == block] for block in np.unique(blocks))
    products = np.array([part.T @ part for part in parts])
    prices, preferences = regression.prices[among], regression.preferences[among]
    random, size = np.random.default_rng(seed), max(int(_RESAMPLED * len(products)), 1)
    for _ in range(_RESAMPLES):
        drawn = products[random.permutation(len(products))[:size]].sum(axis=0)
        resample = Regression(drawn, prices, preferences, regression.most)
        shares[[among[each] for each in resample.choose(list(map(among.index, start)))]] += 1
    return shares / _RESAMPLES


def steadiest(regression: Regression, shares: Floats, start: Sequence[int]) -> list[int]:
    """Choose on all rows among the candidates that recur, and of twins the one that does most."""
    prices = np.where(shares >= thresholds.LEAST_RECURRENCE, regression.prices, np.inf)
    preferences = regression.preferences * shares
    chosen = replace(regression, prices=prices, preferences=preferences).choose(start)
    # Twins split the resamples between them, so a clear gain may have none that recurs enough.
    prices = np.where(shares > 0, regression.prices * thresholds.PRICE_OF_RARITY, np.inf)
    return replace(regression, prices=prices, preferences=preferences).extend(chosen)
