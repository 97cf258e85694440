"""Choose terms by their evidence: how much each raises the log of the marginal likelihood.

Near a fitted model the loss is quadratic, so the evidence follows from cross-products alone. It
allows for a term's flexibility, so a flag, a curve and a large table compete fairly.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.linalg import solve_triangular

from featwright.kinds import Floats, Indices
from featwright.search.additive.loss import Quadratic
from featwright.search.additive.regression import Fit

# Each chosen term by its place, with its penalty.
Chosen: TypeAlias = dict[int, float]

# The penalties that are tried, as shares of the rows' whole weight.
_PENALTIES = np.geomspace(1e-6, 0.3, 12)
# Terms are padded to one of these widths, and each width is solved in one batch.
_WIDTHS = (2, 9, 24, 66)
_SWEEPS = 3


def penalties_for(near: Quadratic, largest_effect: float) -> Floats:
    mass = near.weights.sum(axis=0).mean()
    return (mass * _PENALTIES).clip(near.dispersion / largest_effect**2)


def evidence(
    grams: Floats, moments: Floats, penalties: Floats, dispersion: float
) -> tuple[Floats, Floats]:
    """The evidence of each term under its best penalty, and that penalty.

    Args:
        grams: [output, term, column, column], of what the model does not have already.
        moments: [output, term, column], likewise.
    """
    sizes, axes = np.linalg.eigh(grams)
    sizes, along = sizes.clip(0)[..., None], np.square(moments[:, :, None] @ axes)[:, :, 0, :, None]
    gains = along / (dispersion * (sizes + penalties)) - np.log1p(sizes / penalties)
    by_penalty = gains.sum(axis=(0, 2)) / 2
    return by_penalty.max(axis=1), penalties[by_penalty.argmax(axis=1)]


class Screen:
    """Measures the evidence for adding a term to a fitted model."""

    def __init__(self, fit: Fit) -> None:
        near = self._near = fit.quadratic()
        self._penalties = penalties_for(near, fit.loss.largest_effect)
        self._roots = np.sqrt(near.weights.T[:, :, None]).astype(np.float32)
        self._pulls = (near.slopes / np.sqrt(near.weights)).T[:, None].astype(np.float32)
        scaled = fit.design * self._roots
        factors = np.linalg.cholesky(scaled.mT @ scaled + np.diag(fit.penalties))
        self._axes = (np.linalg.inv(factors) @ scaled.mT).astype(np.float32)

    def __call__(self, columns: Floats) -> float:
        scaled = columns.astype(np.float32) * self._roots
        shared = self._axes @ scaled
        gram = (scaled.mT @ scaled - shared.mT @ shared).astype(np.float64)
        moments = (self._pulls @ scaled).astype(np.float64)
        return float(evidence(gram[:, None], moments, self._penalties, self._near.dispersion)[0][0])


@dataclass(frozen=True, eq=False)
class EvidenceStepwise:
    """A choice among some terms, on the cross-products of their columns.

    Attributes:
        gram: [output, column, column]. The first column is the intercept.
        moments: [output, column].
        spans: The columns of each term.
        prices: The evidence that each must have, to be worth a place.
        rivals: [term, term]: those that may not both be chosen.
        kept: The terms that stay whatever their evidence.
    """

    gram: Floats
    moments: Floats
    spans: Sequence[slice]
    prices: Floats
    rivals: np.ndarray
    penalties: Floats
    dispersion: float
    most: int
    kept: Collection[int] = ()

    def choose(self, start: Sequence[int] = (), sweeps: int = _SWEEPS) -> Chosen:
        """Add the best term while one is worth it. Then let each in turn be replaced."""
        chosen: Chosen = {}
        for term in dict.fromkeys([*self.kept, *start]):
            chosen[term] = float(self.penalties[len(self.penalties) // 2])
        if not start:
            self._fill(chosen)
        for _ in range(sweeps):
            before = set(chosen)
            for term in list(chosen)[::-1]:
                del chosen[term]
                self._add(chosen, term if term in self.kept else None)
            self._fill(chosen)
            self._exchange(chosen)
            if set(chosen) == before:
                break
        return chosen

    def stand_ins(self, chosen: Chosen) -> list[int]:
        """For each chosen term, the one that would best take its place."""
        found = []
        for term in chosen:
            merits = self.merits({each: chosen[each] for each in chosen if each != term})[0]
            merits[term] = -np.inf
            if merits.max() > 0:
                found.append(int(merits.argmax()))
        return found

    def merits(self, chosen: Chosen) -> tuple[Floats, Floats]:
        """Each term's evidence beside the chosen ones, less its price; and its penalty."""
        columns, factors = self._factorised(chosen)
        both = np.concatenate([self.gram[:, columns], self.moments[:, columns, None]], axis=2)
        solved = np.array(
            [
                solve_triangular(factor, right, lower=True, check_finite=False)
                for factor, right in zip(factors, both, strict=True)
            ]
        )
        left = self.moments - (solved[:, None, :, -1] @ solved[:, :, :-1])[:, 0]
        merits, penalties = np.empty((2, len(self.spans)))
        for terms, places, is_real, own in self._batches:
            shared = solved.mT[:, places] * is_real[..., None]
            merits[terms], penalties[terms] = evidence(
                own - shared @ shared.mT, left[:, places] * is_real, self.penalties, self.dispersion
            )
        merits -= self.prices
        merits[self.rivals[list(chosen)].any(axis=0)] = -np.inf
        return merits, penalties

    def _add(self, chosen: Chosen, term: int | None = None) -> bool:
        merits, penalties = self.merits(chosen)
        best = int(merits.argmax()) if term is None else term
        if is_added := term is not None or merits[best] > 0:
            chosen[best] = float(penalties[best])
        return is_added

    def _fill(self, chosen: Chosen) -> None:
        while len(chosen) < min(self.most, len(self.spans)) and self._add(chosen):
            pass

    def _exchange(self, chosen: Chosen) -> None:
        """Take out a term that stands in for two, where those two are worth more without it."""
        for term in [each for each in chosen if self.prices[each] > self.prices.min()]:
            if term in self.kept or len(chosen) >= self.most:
                continue
            trial = {each: penalty for each, penalty in chosen.items() if each != term}
            merits, penalties = self.merits(trial)
            merits[self.prices >= self.prices[term]] = -np.inf
            if merits.max() > 0:
                trial[int(merits.argmax())] = float(penalties[merits.argmax()])
                self._add(trial)
                if self._worth(trial) > self._worth(chosen):
                    chosen.clear()
                    chosen.update(trial)

    def _worth(self, chosen: Chosen) -> float:
        columns, factors = self._factorised(chosen)
        solved = np.linalg.solve(factors, self.moments[:, columns, None])
        widths = [self.spans[each].stop - self.spans[each].start for each in chosen]
        prior = len(factors) * np.dot(widths, np.log(list(chosen.values()))) / 2
        posterior = np.log(np.einsum("kii->ki", factors)).sum()
        fit = np.square(solved).sum() / self.dispersion / 2
        return float(fit + prior - posterior - self.prices[list(chosen)].sum())

    def _factorised(self, chosen: Chosen) -> tuple[Indices, Floats]:
        spans = [self.spans[each] for each in chosen]
        columns = np.r_[(0, *spans)]
        ridge = np.repeat(list(chosen.values()), [each.stop - each.start for each in spans])
        own = self.gram[:, columns[:, None], columns] + np.diag(np.r_[1e-12, ridge])
        return columns, np.linalg.cholesky(own)

    @cached_property
    def _batches(self) -> list[tuple[Indices, Indices, np.ndarray, Floats]]:
        """The terms of each width, their padded columns, which of those are real, and the gram."""
        starts, stops = np.array([(each.start, each.stop) for each in self.spans]).T
        sizes, batches = np.searchsorted(_WIDTHS, stops - starts), []
        for size in np.unique(sizes):
            terms = np.flatnonzero(sizes == size)
            places = starts[terms, None] + np.arange((stops - starts)[terms].max())
            is_real = places < stops[terms, None]
            places = places * is_real
            own = self.gram[:, places[:, :, None], places[:, None]]
            batches.append((terms, places, is_real, own * is_real[:, :, None] * is_real[:, None]))
        return batches
