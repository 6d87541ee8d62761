"""The objective of DCCAE and IDCCAE (Wang et al. 2015; eq. 5 of Kuschel et al.)."""

from dataclasses import KW_ONLY
from typing import ClassVar

from torch import Tensor

from commonview.methods.declaring import estimator
from commonview.methods.deep.base import DeepEstimator
from commonview.methods.deep.network import Batch


@estimator
class Autoencoder(DeepEstimator):
    """Adds a decoder that mirrors `hidden` to each encoder.

    Parameters
    ----------
    reconstruction : float
        λ, the weight of the views' squared error, summed over features and averaged over samples.
    """

    _: KW_ONLY
    reconstruction: float = 1e-4

    decodes: ClassVar[bool] = True

    def loss(self, batch: Batch) -> Tensor:
        return self.reconstruction * batch.squared_error - batch.correlation
