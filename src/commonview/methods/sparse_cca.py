"""Sparse CCA with diagonal covariances (Witten, Tibshirani and Hastie 2009), by hard thresholds."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar

import numpy as np

from commonview.errors import InputError
from commonview.methods.base import seed_from
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import signs
from commonview.methods.linear import LinearEstimator
from commonview.methods.sparse_search import Search
from commonview.methods.views import presence


@estimator
class SparseCCA(LinearEstimator):
    """Maximise Σ cov(Xₐ uₐ, X_b u_b) over pairs of views, with few features in each unit vector u.

    Later components are found in what the earlier scores leave of each view. It learns from the
    samples that have two views, up to 100,000 at random.

    Parameters
    ----------
    n_selected : int, list of int or "auto"
        How many features a component keeps in each view. "auto" keeps those that correlate with
        the other views' scores at a false discovery rate of 5%, and at least one. If no few stand
        out and cross-validation favours many, it keeps all that correlate by a standard error.
    n_subsamples : int
        The number of random halves of the samples behind `selection_frequencies_`.
    random_state : int, RandomState or None
        Seeds those halves. The weights do not depend on it.

    Attributes
    ----------
    weights_ : list of ndarray
        For each view, scaled features × components, exactly 0 for a feature that is not kept.
    n_selected_ : ndarray
        Views × components: how many are kept.
    selection_frequencies_ : list of ndarray
        Like `weights_`: the share of halves that keep the feature, when they keep as many and
        start from the component. It ranks features; `permutation_test` says if there is a link.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x, y, z = (rng.normal(size=(100, width)) for width in (500, 300, 1))
    >>> x[:, :3] += 2 * z
    >>> y[:, :3] -= 2 * z
    >>> np.flatnonzero(SparseCCA(1, n_selected=3).fit([x, y]).weights_[1])
    array([0, 1, 2])
    """

    _: KW_ONLY
    scaling: str | Sequence[str] = "auto"
    n_selected: int | Sequence[int] | str = "auto"
    n_subsamples: int = 40
    random_state: Any = 0

    sparse: ClassVar[bool] = True
    fewest_views: ClassVar[int | None] = 2
    most_samples: ClassVar[int | None] = 100_000

    def _fit(self, arrays: list[np.ndarray]) -> None:
        self._fit_scalers(arrays)
        k, present = self.n_components, presence(arrays)
        views = self._scaled(arrays, np.float32)
        for x, scaler in zip(views, self.scalers_, strict=True):
            x -= scaler.scaled_mean.astype(np.float32)
            x /= np.sqrt(scaler.variance.mean(), dtype=np.float32)  # views count equally
        search, rng = (
            Search(views, present, self._sizes(len(arrays))),
            np.random.default_rng(seed_from(self.random_state)),
        )
        weights, frequencies = [], []
        for link in search.links(k):
            weights.append([w[0] for w in link.weights])
            if self.n_subsamples:
                frequencies.append(search.frequencies(link, self.n_subsamples, rng))
        if len(weights) < k:
            raise InputError(
                f"n_components is {k}, but the views span only {len(weights)} together."
            )
        self.weights_ = [np.array(own, float).T for own in zip(*weights, strict=True)]
        self.selection_frequencies_ = [np.array(own).T for own in zip(*frequencies, strict=True)]
        self.n_selected_ = np.array([np.count_nonzero(w, axis=0) for w in self.weights_])
        self._normalise(arrays, present)

    def _sizes(self, n_views: int) -> list[int] | None:
        if isinstance(self.n_selected, str):
            return None
        if np.ndim(self.n_selected) and np.size(self.n_selected) != n_views:
            raise InputError(
                f"n_selected has {np.size(self.n_selected)} entries for {n_views} views."
            )
        return np.broadcast_to(self.n_selected, n_views).tolist()

    def _normalise(self, arrays: list[np.ndarray], present: np.ndarray) -> None:
        """Give each view's score unit variance, and a say in the shared one by its agreement."""
        flip, each = signs(np.vstack(self.weights_)), []
        for x, w, has in zip(self._centred(arrays), self.weights_, present, strict=True):
            w *= flip / np.maximum((x @ w)[has].std(axis=0), 1e-300)
            w += 0  # no −0
            each.append(x @ w)
        total = np.sum(each, axis=0)
        says = np.array([(z * (total - z)).mean(axis=0) for z in each]).clip(1e-3) ** 2
        says /= np.maximum(np.einsum("vik,vk->ik", each, says).std(axis=0), 1e-300)
        self.mixing_ = says[:, None] * np.eye(self.n_components)

    def _feature_columns(self) -> dict[str, list[np.ndarray]]:
        frequencies = (
            {"selection_frequency": self.selection_frequencies_} if self.n_subsamples else {}
        )
        return {"weight": self.weights_} | frequencies
