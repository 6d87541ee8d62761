"""Deep canonically correlated autoencoders (Wang et al. 2015)."""

from commonview.methods.declaring import estimator
from commonview.methods.deep.autoencoder import Autoencoder
from commonview.methods.deep.dense import DenseEstimator


@estimator
class DCCAE(Autoencoder, DenseEstimator):
    """DCCA's objective minus each view's reconstruction error.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> DCCAE(2, hidden=(16,), epochs=20, log_rademacher=0.1).fit_transform([x, x**3]).shape
    (200, 2)
    """
