"""Canonical correlation analysis of two views (Hotelling 1936)."""

import numpy as np

from commonview.errors import InputError
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import signs
from commonview.methods.linear import LinearEstimator, Ridged, choose_ridges
from commonview.methods.singular import leading_singular
from commonview.methods.spectra import Spectra


@estimator
class CCA(Ridged, LinearEstimator):
    """Maximise aᵀ Cxy b subject to aᵀ (Cxx + λI) a = bᵀ (Cyy + λI) b = 1.

    Attributes
    ----------
    correlations_ : ndarray
        The objective of each pair. These are the canonical correlations without a ridge, and lie
        below the training correlations with one. `score` measures held-out rows.
    ridge_ : list of float
        Each view's λ.

    Examples
    --------
    >>> from sklearn.datasets import load_linnerud
    >>> CCA(3, ridge=0).fit(load_linnerud(return_X_y=True)).correlations_.round(3)
    array([0.796, 0.201, 0.073])
    """

    def _fit(self, arrays: list[np.ndarray]) -> None:
        if len(arrays) != 2:
            raise InputError(f"CCA takes two views, got {len(arrays)}. Use MCCA for more.")
        self._fit_scalers(arrays)
        spectra = Spectra(arrays, self.scalers_, merge_duplicates=True)
        k = self.n_components
        if k > min(spectra.ranks):
            raise InputError(f"n_components is {k}, but the views' ranks are {spectra.ranks}.")
        self.ridge_, kept = choose_ridges(spectra, self.ridge)
        x_root, y_root = (np.sqrt(each)[:, None] for each in kept)
        cross = spectra.cross(0, 1)
        left, values, right = leading_singular(x_root * cross * y_root.T, k)
        self.correlations_ = np.minimum(values, 1)
        a, b = x_root * left, y_root * right
        flip = signs(spectra.bases[0].loadings(a))
        a, b = (each * flip / np.linalg.norm(each, axis=0) for each in (a, b))
        deviation_of_sum = np.sqrt(2 + 2 * (a * (cross @ b)).sum(axis=0))
        self._set_maps(spectra, [a, b], np.stack([np.diag(1 / deviation_of_sum)] * 2))
