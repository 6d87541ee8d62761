"""The reconstruction term of DCCAE and IDCCAE (Wang et al. 2015; eq. 5 of Kuschel et al.)."""

from dataclasses import KW_ONLY, dataclass

import torch

from commonview.methods.deep.base import DeepEstimator
from commonview.methods.deep.branches import Branch
from commonview.methods.deep.ramps import build_stack
from commonview.methods.deep.stack import glorot


@dataclass(repr=False, eq=False)
class Autoencoder(DeepEstimator):
    """Adds a decoder that mirrors `hidden` to each encoder.

    Parameters
    ----------
    reconstruction : λ, the weight of each view's squared error, summed over features and
        averaged over samples.
    """

    _: KW_ONLY
    reconstruction: float = 1e-4

    def _add_decoders(self, branches: list[Branch], device: torch.device) -> None:
        for branch in branches:
            shapes = [sizes[::-1] for sizes in branch.shapes(list(self.hidden))]
            branch.decoder = build_stack(
                glorot(shapes, device), self.activation, 0.0, self._dtype(device)
            )
