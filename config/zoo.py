"""cca-zoo's nonlinear estimators, without the feature importances that each of their fits computes.

Those embed the samples once more for every feature, which takes minutes on text, and change no
embedding.
"""

from typing import Any

import numpy as np
from cca_zoo import nonparametric


class _WithoutImportances:
    def _feature_importances(self, views: list[Any]) -> list[np.ndarray]:
        return [np.zeros(x.shape[1]) for x in views]


class KGCCA(_WithoutImportances, nonparametric.KGCCA):
    """Kernel generalised CCA."""


class ManifoldCCA(_WithoutImportances, nonparametric.ManifoldCCA):
    """CCA regularised by each view's neighbour graph."""
