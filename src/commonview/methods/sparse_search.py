"""Finding a few features in each view that move together.

Each view in turn keeps the features that correlate most with the other views' scores, and weighs
them by that correlation. Among thousands of features this has many fixed points, and the usual
start, the dense solution, may be mostly noise. Unless it ends far beyond chance, the search also
starts from the most correlated pairs of single features, all at once.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from commonview.methods.views import row_blocks

FALSE_DISCOVERIES = 0.05
_STARTS, _ROUNDS = 128, ((2, 32), (2, 8), (3, 1))  # so many steps, and the starts kept after them
_ANNEALING = (0.7, 0.7, 0.7, 0.8, 0.8, 1, 1)  # of the threshold, step by step from a dense start
_BY_CHANCE = 5  # features of each view that pass the search's threshold without a link
_MOST_PRODUCTS = 3e10  # multiplications spent on looking for pairs
_MOST_STEPS, _FOLDS = 100, 10
_DECISIVE = 12  # times the log of the number of features: a merit that noise does not reach


@dataclass
class Link:
    """Several candidates side by side."""

    weights: list[np.ndarray]  # per view, candidates × features, of unit length
    scores: list[np.ndarray]  # per view, candidates × samples
    merit: np.ndarray

    def covariance(self) -> float:
        """Of the first candidate, summed over the pairs of views."""
        return sum(a[0] @ b[0] for a, b in combinations(self.scores, 2))

    def best(self, count: int) -> "Link":
        kept = np.argsort(-self.merit, kind="stable")[:count]
        return Link(
            [w[kept] for w in self.weights], [z[kept] for z in self.scores], self.merit[kept]
        )


class Search:
    def __init__(
        self, views: list[np.ndarray], present: np.ndarray, sizes: Sequence[int] | None
    ) -> None:
        """`views` are centred, 0 where a sample lacks one, and overwritten."""
        self.views, self.present, self.sizes = views, present, sizes
        self.freedom = np.maximum(present.sum(axis=1) - 2, 1)
        self._floors = [1e-3 * _lengths(x.T) for x in views]
        self._measure()

    def _measure(self) -> None:
        lengths = [_lengths(x.T) for x in self.views]
        self.inverses = [(d > f) / (d + 1e-30) for d, f in zip(lengths, self._floors, strict=True)]

    def links(self, count: int) -> Iterator[Link]:
        """One after another. Each is regressed out of the views when the next is asked for."""
        for _ in range(count):
            if sum(inverse.any() for inverse in self.inverses) < 2:
                return
            link = self._next()
            yield link
            for x, z in zip(self.views, link.scores, strict=True):
                x -= (unit := _unit(z)).T * (unit @ x)
            self._measure()

    def _next(self) -> Link:
        scores = self._dense(count=8, steps=5)  # mixtures of the first few dense components
        for leniency in _ANNEALING:
            scores = (found := self._step(scores, leniency=leniency)).scores
        found = found.best(1)
        decisive = _DECISIVE * np.log(sum(x.shape[1] for x in self.views))
        if found.merit[0] > decisive:
            return self._settled(found.scores)
        dense, paired = self._dense(), self._searched(self._pair_starts())
        if self.sizes:
            return max(
                map(self._settled, (dense, found.scores, paired.scores)), key=Link.covariance
            )
        found = max(found, paired, key=lambda link: link.merit[0])
        if found.merit[0] <= decisive and self._is_spread_out():
            return self._step(dense, [self._above_noise(v, dense) for v in range(len(dense))])
        return self._settled(found.scores)

    def _is_spread_out(self) -> bool:
        """Whether all features together hold up on held-out samples, and better than a few do."""
        n = self.present.shape[1]
        held = np.random.default_rng(0).permutation(n) % _FOLDS == np.arange(_FOLDS)[:, None]
        dense = self._dense(~held)
        few = self._step(dense, rows=~held)
        for _ in range(3):
            few = self._step(few.scores, rows=~held)

        def held_out(weights: list[np.ndarray]) -> float:
            pairs = zip(weights, self.views, strict=True)
            own = [(w @ x.T * held).sum(axis=0, keepdims=True) for w, x in pairs]
            return max(float(_unit(z)[0] @ self._target(v, own)[0]) for v, z in enumerate(own))

        every = [_unit(self._target(v, dense) @ x) for v, x in enumerate(self.views)]
        return held_out(every) > max(held_out(few.weights), 1.5 / n**0.5)

    def _above_noise(self, v: int, scores: list[np.ndarray]) -> int:
        """The number of features that correlate by more than a standard error."""
        r = self._target(v, scores)[0] @ self.views[v] * self.inverses[v]
        return int((r**2 * self.freedom[v] > 1).sum()) or 1

    def _searched(self, starts: list[np.ndarray]) -> Link:
        link = self._step(starts, joint=True)
        for steps, kept in _ROUNDS:
            for _ in range(steps):
                link = self._step(link.scores)
            link = link.best(kept)
        return link

    def _settled(self, scores: list[np.ndarray]) -> Link:
        """Iterate to a fixed point, with the given sizes or those that the correlations support."""
        link, sizes = Link([np.zeros(1)] * len(scores), scores, np.zeros(1)), self.sizes
        for step in range(_MOST_STEPS):
            if not self.sizes and step < 4:  # then they are held, or a feature could come and go
                sizes = [self._discoveries(v, link.scores) for v in range(len(self.views))]
            link, before = self._step(link.scores, sizes), link
            moved = max(
                np.abs(a - b).max() for a, b in zip(link.weights, before.weights, strict=True)
            )
            if moved < 1e-4 and (self.sizes or step >= 3):
                break
        return link

    def frequencies(self, link: Link, count: int, rng: np.random.Generator) -> list[np.ndarray]:
        """How often each feature is among as many as `link` has, in halves of the samples."""
        n = self.present.shape[1]
        halves = rng.permuted(np.tile(np.arange(n) < (n + 1) // 2, (count, 1)), axis=1)
        sizes = [int(np.count_nonzero(w)) or 1 for w in link.weights]
        for _ in range(2):
            link = self._step([z * halves for z in link.scores], sizes, rows=halves)
        return [(w != 0).mean(axis=0) for w in link.weights]

    def _step(
        self,
        scores: list[np.ndarray],
        sizes: Sequence[int] | None = None,
        joint: bool = False,
        rows: Any = True,
        leniency: float = 1,
    ) -> Link:
        """Update each view in turn, keeping so many features or else those past a threshold.

        With `joint`, a view's own score is part of what it follows.
        """
        scores, weights = list(scores), []
        evidence, ceiling = np.zeros((2, len(scores[0])))
        for v, x in enumerate(self.views):
            w = self._target(v, scores, joint) @ x
            if sizes:
                size, cut = np.abs(w), max(x.shape[1] - sizes[v], 0)
                candidate = np.repeat(np.arange(len(w)), x.shape[1] - cut)
                feature = np.argpartition(size, cut, axis=1)[:, cut:].ravel()
                shrinkage = self.inverses[v][feature] > 0
            else:
                size = np.abs(w * self.inverses[v])
                limit = np.minimum(size.max(axis=1), leniency * self._threshold(v))
                candidate, feature = np.divmod(np.flatnonzero(size >= limit[:, None]), x.shape[1])
                r = size[candidate, feature]
                shrinkage = 1 - 0.8 * (limit[candidate] / (r + 1e-30)) ** 2
                # Beforehand, a feature has one chance in their number to take part.
                gains = np.logaddexp(0, self._information(v, r) - np.log(x.shape[1]))
                evidence += np.bincount(candidate, gains, len(w))
            weights.append(np.zeros_like(w))
            weights[v][candidate, feature] = w[candidate, feature] * shrinkage
            used: Any = np.unique(feature)
            used = used if 8 * len(used) < x.shape[1] else slice(None)
            weights[v][:, used] = _unit(weights[v][:, used])
            scores[v] = weights[v][:, used] @ x[:, used].T * rows
        # Features that share a factor of their own view repeat each other's evidence.
        for v in [] if sizes else range(len(scores)):
            ceiling += self._information(
                v, (_unit(scores[v]) * self._target(v, scores)).sum(axis=1)
            )
        return Link(weights, scores, np.minimum(evidence, ceiling))

    def _target(self, v: int, scores: list[np.ndarray], joint: bool = False) -> np.ndarray:
        others = [z for i, z in enumerate(scores) if joint or i != v]
        return _unit(sum(others[1:], others[0]) * self.present[v])

    def _threshold(self, v: int) -> float:
        t = -stdtrit(self.freedom[v], min(_BY_CHANCE / self.views[v].shape[1], 0.05) / 2)
        return float(t / np.hypot(t, self.freedom[v] ** 0.5))

    def _information(self, v: int, correlation: Any) -> np.ndarray:
        """The log likelihood ratio against no correlation."""
        return -self.freedom[v] / 2 * np.log(np.maximum(1 - correlation**2, 1e-6))

    def _discoveries(self, v: int, scores: list[np.ndarray]) -> int:
        """By Benjamini and Hochberg's rule, and at least one."""
        r = np.abs(self._target(v, scores)[0] @ self.views[v] * self.inverses[v]).astype(float)
        t = r * np.sqrt(self.freedom[v] / np.maximum(1 - r * r, 1e-12))
        p = 2 * stdtr(self.freedom[v], -np.sort(t[t > 1.9])[::-1])
        passed = p <= FALSE_DISCOVERIES * np.arange(1, len(p) + 1) / len(r)
        return int(np.flatnonzero(passed).max(initial=0)) + 1

    def _pair_starts(self) -> list[np.ndarray]:
        """The most correlated pairs of features of any two views."""
        pairs = list(combinations(range(len(self.views)), 2))
        count = -(-_STARTS // len(pairs))
        starts: list[list[np.ndarray]] = [[] for _ in self.views]
        for a, b in pairs:
            i, j, signs = self._pairs(a, b, count, _MOST_PRODUCTS / len(pairs))
            own = {
                a: _unit(self.views[a][:, i].T),
                b: _unit(self.views[b][:, j].T) * signs[:, None],
            }
            for v, each in enumerate(starts):
                each.append(own.get(v, 0 * own[a]))
        return [np.vstack(each) for each in starts]

    def _dense(self, rows: Any = True, count: int = 1, steps: int = 12) -> list[np.ndarray]:
        """By power iteration, from a sum of features. `rows` may hold several sets of samples."""
        rng = np.random.default_rng(0)
        scores = [
            rng.standard_normal((count, x.shape[1]), x.dtype) @ x.T * rows for x in self.views
        ]
        for _ in range(steps):
            for v, x in enumerate(self.views):
                scores[v] = _unit(self._target(v, scores) @ x) @ x.T * rows
        return scores

    def _pairs(self, a: int, b: int, count: int, budget: float) -> tuple[np.ndarray, ...]:
        """Features of view a, each one's best partner in view b, and the signs between them."""
        x, y = (self.views[v] * self.inverses[v] for v in (a, b))
        probes = np.arange(x.shape[1])
        if x.size * y.shape[1] > budget and 2 * len(x) < min(x.shape[1], y.shape[1]):
            strength = np.einsum("ij,ij->j", y @ y.T @ x, x)
            probes = np.argsort(-strength)[: max(int(budget / y.size), count)]
        probed, best = np.ascontiguousarray(x[:, probes].T), np.empty(len(probes), x.dtype)
        for block in row_blocks(len(probes), y.shape[1], max(2**19, 128 * y.shape[1])):
            r = probed[block] @ y
            best[block] = np.maximum(r.max(axis=1), -r.min(axis=1))
        top = np.argsort(-best, kind="stable")[:count]
        partners = np.abs(r := probed[top] @ y).argmax(axis=1)
        return probes[top], partners, np.sign(r[np.arange(len(top)), partners])


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / (_lengths(rows)[:, None] + 1e-30)
