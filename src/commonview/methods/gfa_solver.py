"""Variational Bayes for group factor analysis with spike-and-slab loadings.

View m is Xₘ = Z Wₘᵀ + μₘ + noise, with a precision τ for each feature. Factor k's loading on a
feature of view m is 0 with probability 1 − θₘₖ, and otherwise normal with precision αₘₖ. Missing
cells are left out of the likelihood.

Coordinate ascent alone takes hundreds of iterations to turn the factors towards the views, since
the likelihood is flat that way. So the turn is solved for directly (Klami et al. 2015).
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import optimize
from scipy.special import expit, logit
from sklearn.utils.extmath import randomized_svd

from commonview.methods.singular import varimax
from commonview.methods.views import has_view

_DENSE_STEPS = 12  # with no spike, while the factors turn
_FIRST_PRUNING = 16  # the step by which the spikes have shown a sparse factor's evidence
_LEAST_NOISE = 1e-3  # of a feature's variance
_FEWEST_TO_WEIGH = 200  # features
_FEWEST_CARRIERS = 5  # the effective number of samples behind a feature's variance
_PRICE = 3.0  # the log evidence that a view's part in a factor must bring


class Observed:
    """One view's observed cells."""

    def __init__(self, scaled: np.ndarray, given: np.ndarray, pooled: bool) -> None:
        """`given` is NaN where a cell is missing, and `scaled` is overwritten.

        `pooled` is for counts and the like, whose mean variance is 1. A shallow sample is noisier,
        and would get a factor to itself, so among many features its precision is weighted down.
        `x` and `holes` are multiplied by those weights.
        """
        has = has_view(given)
        x, holes = (each if has.all() else each[has] for each in (scaled, np.isnan(given)))
        x[holes] = 0
        self.weights = np.ones(len(x), x.dtype)
        if pooled and x.shape[1] >= _FEWEST_TO_WEIGH:
            sizes = np.einsum("id,id->i", x, x) / (x.shape[1] - holes.sum(axis=1))
            # In steps, so that samples share their posterior covariances.
            self.weights[:] = 2 ** -(np.round(4 * np.log2(sizes.clip(0.5, 16))) / 4)
            x *= self.weights[:, None]
        self.x, self.rows, self.pooled = x, np.flatnonzero(has), pooled
        self.holed_rows, self.holed_columns = (np.flatnonzero(holes.any(axis=a)) for a in (1, 0))
        self.holes = (
            holes[self.holed_rows][:, self.holed_columns] * self.weights[self.holed_rows, None]
        )
        self.counts = len(x) - holes.sum(axis=0)


@dataclass
class Loadings:
    """One view's posterior, as far as new samples need it."""

    means: np.ndarray  # features × factors
    variances: np.ndarray
    intercepts: np.ndarray
    precisions: np.ndarray  # τ


@dataclass
class Factors:
    means: np.ndarray  # samples × factors
    covariances: np.ndarray  # one for each pattern of missing cells
    pattern: np.ndarray  # each sample's

    def second_moment(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        z, counts = (
            self.means[rows],
            np.bincount(self.pattern[rows], weights, len(self.covariances)),
        )
        return z.T * weights @ z + np.tensordot(counts, self.covariances, 1)

    def divergences(self) -> np.ndarray:
        """From the prior, for each factor on its own."""
        variances = np.einsum("pkk->pk", self.covariances)
        each = np.bincount(self.pattern) @ (variances - np.log(variances) - 1)
        return (each + (self.means**2).sum(axis=0)) / 2


def patterns(views: list[Observed], n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's number, shared by samples with the same cells, and each number's weights."""
    marks = np.zeros((n_samples, len(views) + 1))
    for m, view in enumerate(views):
        holed = view.rows[view.holed_rows]
        marks[view.rows, m], marks[holed, -1] = view.weights, holed + 1
    kinds, pattern = np.unique(marks, axis=0, return_inverse=True)
    return pattern.ravel(), kinds[:, :-1]


def infer(
    views: list[Observed], loadings: list[Loadings], pattern: np.ndarray, has: np.ndarray
) -> Factors:
    """The factors' posterior."""
    k = loadings[0].means.shape[1]
    precision, pull = np.tile(np.eye(k), (len(has), 1, 1)), np.zeros((len(pattern), k))
    for m, (view, own) in enumerate(zip(views, loadings, strict=True)):
        weighted, single = own.means * own.precisions[:, None], view.x.dtype
        precision += has[:, m, None, None] * (
            own.means.T @ weighted + np.diag(own.precisions @ own.variances)
        )
        pull[view.rows] += view.x @ weighted.astype(single) - np.outer(
            view.weights, own.intercepts @ weighted
        )
        if view.holes.size:
            at, rows = view.holed_columns, view.rows[view.holed_rows]
            each = own.means[at, :, None] * weighted[at, None]
            np.einsum("dkk->dk", each)[:] += own.variances[at] * own.precisions[at, None]
            lost = view.holes @ each.reshape(len(at), -1).astype(single)
            precision[pattern[rows]] -= lost.reshape(len(rows), k, k)
            pull[rows] += view.holes @ (weighted[at] * own.intercepts[at, None]).astype(single)
    covariances = np.linalg.inv(precision)
    means = np.empty_like(pull)
    sizes = np.bincount(pattern)
    alone = sizes[pattern] == 1
    means[alone] = np.einsum("ik,ikl->il", pull[alone], covariances[pattern[alone]])
    for number in np.flatnonzero(sizes > 1):
        means[pattern == number] = pull[pattern == number] @ covariances[number]
    return Factors(means, covariances, pattern)


class View:
    """One view's part of the model while it is fitted."""

    def __init__(self, data: Observed, k: int) -> None:
        self.data, width = data, data.x.shape[1]
        self.counts = np.full(width, data.weights.sum(dtype=float))
        self.counts[data.holed_columns] -= data.holes.sum(axis=0)
        self.counts = np.maximum(self.counts, 1e-3)
        self.sums = data.x.sum(axis=0, dtype=float)
        self.squares = np.einsum("id,id,i->d", data.x, data.x, 1 / data.weights, dtype=float)
        self.spread = np.maximum(self.squares - self.sums**2 / self.counts, 0) / self.counts
        self.live = self.spread > 1e-9 * self.squares / self.counts
        if data.pooled:
            # A count that few samples have looks precise, and would sway a new one that has it.
            fourth = np.einsum("id,id->d", *[data.x * data.x] * 2, dtype=float)
            carriers = np.einsum("id,id->d", data.x, data.x, dtype=float) ** 2 / (fourth + 1e-300)
            self.live &= carriers >= min(_FEWEST_CARRIERS, np.quantile(carriers, 0.9))
        tau = np.zeros(width)
        tau[self.live] = 1 / self.spread[self.live]
        self.q = Loadings(np.zeros((width, k)), np.zeros((width, k)), self.sums / self.counts, tau)
        self.alpha = np.full(k, 1 / self.spread[self.live].mean())
        self.theta, self.on = np.full(k, 0.5), np.ones(k, bool)
        self.evidence, self.explained = np.zeros((2, k))

    def update(self, z: Factors, sparse: bool) -> float:
        """Update the loadings, their priors and the noise. Return the view's part of the bound."""
        q, (cross, gram, totals) = self.q, self._moments(z)
        w, tau, live = np.asfortranarray(q.means), q.precisions, self.live
        own = np.einsum("dkk->dk", gram)
        precision = tau[:, None] * own + self.alpha
        divergence = 0.0

        def through(k: int) -> np.ndarray:
            return w @ gram[0, k] if len(gram) == 1 else np.einsum("dl,dl->d", gram[:, k], w)

        for k in np.flatnonzero(self.on).tolist():
            pull = tau * (cross[:, k] - through(k) + own[:, k] * w[:, k])
            slab, shrinkage = pull / precision[:, k], self.alpha[k] / precision[:, k]
            log_ratio = (np.log(shrinkage) + pull * slab) / 2
            included = expit(log_ratio + logit(self.theta[k])) * live if sparse else live
            if sparse:
                log_ratio = np.logaddexp(
                    log_ratio + np.log(self.theta[k]), np.log1p(-self.theta[k])
                )
            w[:, k], second = included * slab, included * (slab**2 + 1 / precision[:, k])
            q.variances[:, k] = second - w[:, k] ** 2
            self.evidence[k] = log_ratio.sum()
            divergence += (pull @ w[:, k] - (tau * own[:, k]) @ second / 2) - self.evidence[k]
            self.alpha[k] = (included.sum() + 1e-9) / (second.sum() + 1e-12)
            if sparse:
                self.theta[k] = (included.sum() + 0.5) / (live.sum() + 1)
        q.means, q.intercepts = w, (self.sums - (totals * w).sum(axis=1)) / self.counts
        fitted = w @ gram[0] if len(gram) == 1 else np.einsum("dkl,dl->dk", gram, w)
        self.explained = (w * (2 * cross - own * w)).sum(axis=0) / (self.spread @ self.counts)
        errors = (w * (fitted - 2 * cross) + own * q.variances).sum(axis=1) / self.counts
        noise = np.maximum(self.spread + errors, _LEAST_NOISE * self.spread)[live]
        noise *= self.counts[live] / self.data.counts[live]
        tau[live] = 1 / noise
        return self.data.counts[live] @ np.log(tau[live]) / 2 - divergence

    def _moments(self, z: Factors) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Σ xz and Σ zzᵀ about each feature's own means, and Σ z, over its observed cells."""
        data, means = self.data, z.means[self.data.rows]
        gram, totals = z.second_moment(data.rows, data.weights)[None], (data.weights @ means)[None]
        counts = self.counts[:1]
        if data.holes.size:
            counts, single, rows = self.counts, data.x.dtype, data.rows[data.holed_rows]
            gram, totals = (np.repeat(each, len(counts), axis=0) for each in (gram, totals))
            each = z.covariances[z.pattern[rows]] + z.means[rows, :, None] * z.means[rows, None]
            lost = data.holes.T @ each.reshape(len(rows), -1).astype(single)
            gram[data.holed_columns] -= lost.reshape(-1, *gram.shape[1:])
            totals[data.holed_columns] -= data.holes.T @ z.means[rows].astype(single)
        centres = totals / counts[:, None]
        cross = (means.astype(data.x.dtype).T @ data.x).T - self.sums[:, None] * centres
        return cross, gram - totals[:, :, None] * centres[:, None], totals

    def switch_off(self, factors: np.ndarray) -> None:
        self.on &= ~factors
        for each in (self.q.means, self.q.variances, self.evidence, self.explained):
            each[..., factors] = 0

    def keep(self, factors: np.ndarray) -> None:
        self.q.means, self.q.variances = self.q.means[:, factors], self.q.variances[:, factors]
        self.alpha, self.theta, self.on, self.evidence, self.explained = (
            each[factors]
            for each in (self.alpha, self.theta, self.on, self.evidence, self.explained)
        )

    def turn(self, rotation: np.ndarray) -> None:
        q = self.q
        q.means, q.variances = q.means @ rotation, q.variances @ rotation**2
        self.alpha = self.live.sum() / ((q.means**2 + q.variances).sum(axis=0) + 1e-12)


def solve(
    data: list[Observed],
    n_samples: int,
    k: int,
    max_iter: int,
    tol: float,
    seed: int,
) -> tuple[list[View], int, bool]:
    """The views with the factors that are left, the iterations, and whether they were enough."""
    pattern, has = patterns(data, n_samples)
    z = _start(data, n_samples, k, seed)
    views = [View(each, z.means.shape[1]) for each in data]
    cells, before = sum(view.counts.sum() for view in views), -np.inf
    for step in range(max_iter):
        bound = sum(view.update(z, step >= _DENSE_STEPS) for view in views) - z.divergences().sum()
        changed = step >= _FIRST_PRUNING and _prune(views, z)
        if not len(views[0].on):
            return views, step + 1, True
        if step == _DENSE_STEPS - 1:
            _turn_to_few_features(views)
        elif 0 < step < _DENSE_STEPS:
            _turn_to_views(views, z)
        elif step > _FIRST_PRUNING and not changed and bound - before < tol * cells:
            return views, step + 1, True
        before = -np.inf if changed else bound
        z = infer(data, [view.q for view in views], pattern, has)
    return views, max_iter, False


def _start(data: list[Observed], n_samples: int, k: int, seed: int) -> Factors:
    """The principal components of all views' own, each in units of its view's largest by chance."""
    parts = []
    for view in data:
        x = (view.x - view.x.mean(axis=0)) / np.sqrt(view.weights)[:, None]
        x /= np.maximum(x.std(axis=None if view.pooled else 0), 1e-30)
        left, values, _ = randomized_svd(x, min(k, *x.shape), n_iter=2, random_state=seed)
        parts.append(np.zeros((n_samples, len(values))))
        parts[-1][view.rows] = left * values * len(x) ** 0.5 / (len(x) ** 0.5 + x.shape[1] ** 0.5)
    means = np.linalg.svd(np.hstack(parts), full_matrices=False)[0][:, :k] * np.sqrt(n_samples)
    return Factors(means, 1e-3 * np.eye(means.shape[1])[None], np.zeros(n_samples, int))


def _turn_to_views(views: list[View], z: Factors) -> None:
    """W ← W R and Z ← Z R⁻ᵀ, for the R under which the priors fit best."""
    n, k = z.means.shape
    moment, widths = (
        z.second_moment(np.arange(n), np.ones(n)),
        np.array([v.live.sum() for v in views]),
    )
    grams = np.array([v.q.means.T @ v.q.means + np.diag(v.q.variances.sum(axis=0)) for v in views])

    def cost(flat: np.ndarray) -> tuple[float, np.ndarray]:
        inverse = np.linalg.inv(r := flat.reshape(k, k))
        turned, images = inverse @ moment @ inverse.T, grams @ r
        sizes = (images * r).sum(axis=1)
        value = np.trace(turned) / 2 + widths @ np.log(sizes).sum(axis=1) / 2
        value -= (widths.sum() - n) * np.linalg.slogdet(r)[1]
        slope = (images * (widths[:, None] / sizes)[:, None]).sum(axis=0)
        slope -= inverse.T @ turned + (widths.sum() - n) * inverse.T
        return value / widths.sum(), slope.ravel() / widths.sum()

    found = optimize.minimize(
        cost, np.eye(k).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 40}
    )
    for view in views:
        view.turn(found.x.reshape(k, k))


def _turn_to_few_features(views: list[View]) -> None:
    """Factors of the same views can be mixed at will. Unmix them, if that leaves heavy tails."""
    active = np.array([view.evidence > _PRICE for view in views])
    kinds = np.unique(active, axis=1, return_inverse=True)[1].ravel()
    for kind in np.flatnonzero(np.bincount(kinds) > 1):
        own = np.flatnonzero(kinds == kind)
        if not (members := list(compress(views, active[:, own[0]]))):
            continue
        w = np.vstack([v.q.means[v.live][:, own] * v.alpha[own].mean() ** 0.5 for v in members])
        turn = varimax(w)
        tails = ((w @ turn) ** 4).mean(axis=0) / (((w @ turn) ** 2).mean(axis=0) ** 2 + 1e-300)
        if tails.mean() > 3 + np.sqrt(24 / len(w)):
            rotation = np.eye(len(kinds))
            rotation[np.ix_(own, own)] = turn
            for view in views:
                view.turn(rotation)


def _prune(views: list[View], z: Factors) -> bool:
    """Switch off what the evidence does not pay for, and say whether there was any such."""
    evidence, on = np.array([v.evidence for v in views]), np.array([v.on for v in views])
    weak = on & (evidence < _PRICE)
    weak |= on & ((evidence * ~weak).sum(axis=0) < z.divergences())
    for view, own in zip(views, weak, strict=True):
        view.switch_off(own)
        view.keep((on & ~weak).any(axis=0))
    return bool(weak.any())
