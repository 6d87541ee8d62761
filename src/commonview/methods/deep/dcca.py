"""Deep CCA (Andrew et al. 2013), generalised to any number of views."""

from torch import Tensor

from commonview.methods.declaring import estimator
from commonview.methods.deep.dense import DenseEstimator
from commonview.methods.deep.network import Batch


@estimator
class DCCA(DenseEstimator):
    """Maximise the canonical correlations of f(X) and g(Y).

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> DCCA(1, hidden=(16,), epochs=300).fit([x, x**2]).score([x, x**2]) > 0.5
    True
    """

    def loss(self, batch: Batch) -> Tensor:
        return -batch.correlation
