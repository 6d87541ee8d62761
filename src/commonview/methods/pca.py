"""Principal component analysis, the baseline that ignores which view a feature is in."""

from typing import Any, ClassVar

import numpy as np

from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, signs
from commonview.methods.linear import LinearEstimator
from commonview.methods.spectra import Spectra


@estimator
class PCA(LinearEstimator):
    """`transform` is the PCA of the concatenated views; `transform_views` is each view's own.

    A view of lower rank than `n_components` gives fewer columns. A sample that lacks a view is
    at that view's mean.

    Attributes
    ----------
    explained_variance_ : ndarray
        The variance of each column of `transform`.
    joint_weights_ : list of ndarray
        Each view's part of the concatenation's principal axes.

    Examples
    --------
    >>> x = np.random.default_rng(0).normal(size=(50, 6))
    >>> PCA(2).fit_transform([x[:, :3], x[:, 3:]]).shape
    (50, 2)
    """

    paired: ClassVar[bool] = False
    fewest_views: ClassVar[int | None] = 1

    def _fit(self, arrays: list[np.ndarray]) -> None:
        self._fit_scalers(arrays)
        spectra = Spectra(arrays, self.scalers_)
        deviations = np.sqrt(spectra.variances)
        k = self.n_components
        self.explained_variance_, vectors = spectra.leading(deviations, k, k)
        joint = vectors * deviations[:, None]
        self.weights_, axes = [], []
        for basis, block in zip(spectra.bases, spectra.blocks, strict=True):
            own = basis.loadings(np.eye(len(basis.variances))[:, :k] / deviations[block][:k])
            self.weights_.append(own * signs(own))
            axes.append(basis.loadings(joint[block] / basis.variances[:, None]))
        flip = signs(np.vstack(axes))
        self.joint_weights_ = [each * flip for each in axes]

    def _project(self, arrays: list[Any]) -> Embedding:
        centred = self._centred(arrays)
        present = [i for i, x in enumerate(centred) if x is not None]
        shared: Any = sum(centred[i] @ self.joint_weights_[i] for i in present)
        own = zip(centred, self.weights_, strict=True)
        return shared, [None if x is None else x @ weights for x, weights in own]
