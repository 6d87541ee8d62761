"""Multiview CCA in its MAXVAR form (Kettenring 1971; eq. 1 of Chen and Papalexakis)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import ClassVar

import numpy as np

from commonview.methods.declaring import estimator
from commonview.methods.embeddings import signs
from commonview.methods.linear import LinearEstimator, Ridged, choose_ridges, weights_per_view
from commonview.methods.spectra import Spectra


@estimator
class MCCA(Ridged, LinearEstimator):
    """Minimise Σ wₙ (‖Xₙ Uₙ − V‖² / M + λ‖Uₙ‖²) over V with uncorrelated, unit-variance columns.

    `transform` gives V and `transform_views` the Xₙ Uₙ. `n_components` is the paper's d.

    It learns from every sample that has two views. A sample's terms for the views that it lacks
    are left out of the sum, and V's covariance weighs it by the views that it has (van de Velden
    and Takane 2012).

    Parameters
    ----------
    view_weights : list of float or None
        The wₙ; equal by default.

    Attributes
    ----------
    eigenvalues_ : ndarray
        Of the weighted sum of the views' projections, at most Σ wₙ.
    correlations_ : ndarray
        The same on the scale of a correlation; CCA's for two views and no ridge.
    ridge_ : list of float
        Each view's λ.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(100, 3))
    >>> MCCA(1).fit([x, 2 * x, -x]).correlations_.round(6)
    array([1.])
    """

    _: KW_ONLY
    view_weights: Sequence[float] | None = None

    fewest_views: ClassVar[int | None] = 2

    def _fit(self, arrays: list[np.ndarray]) -> None:
        weights = weights_per_view(self.view_weights, len(arrays))
        self._fit_scalers(arrays)
        spectra = Spectra(arrays, self.scalers_, merge_duplicates=True)
        self.ridge_, kept = choose_ridges(spectra, self.ridge)
        if not spectra.present.all():
            spectra.weigh_samples(
                arrays, self.scalers_, weights.sum() / (weights @ spectra.present)
            )
        weight = np.repeat(weights, spectra.ranks)
        scale = np.sqrt(weight * np.concatenate(kept))
        values, vectors = spectra.leading(scale, self.n_components, self.n_components)
        self.eigenvalues_ = values
        alone = weights.max()  # what a component of one view scores without any other
        self.correlations_ = np.clip((values - alone) / (weights.sum() - alone), 0, 1)
        stacked = vectors * (scale / weight)[:, None] * np.sqrt(values)
        parts = [stacked[block] for block in spectra.blocks]
        flip = signs(np.vstack([b.loadings(p) for b, p in zip(spectra.bases, parts, strict=True)]))
        mixing = weights[:, None, None] * np.diag(1 / values)
        self._set_maps(spectra, [part * flip for part in parts], mixing)
