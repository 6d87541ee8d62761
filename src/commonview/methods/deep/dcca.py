"""Deep CCA (Andrew et al. 2013), generalised to any number of views."""

from dataclasses import dataclass

from commonview.methods.deep.dense import DenseEstimator


@dataclass(repr=False, eq=False)
class DCCA(DenseEstimator):
    """Maximise the canonical correlations of f(X) and g(Y).

    The parameters are those of `DeepEstimator` and `DenseEstimator`.

    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> DCCA(1, hidden=(16,), epochs=300).fit([x, x**2]).score([x, x**2]) > 0.5
    True
    """
