"""The encoders of DCCA and DCCAE, which see a whole view."""

import copy
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import torch
from torch import Tensor

from commonview.errors import InputError
from commonview.methods.deep.base import DeepEstimator
from commonview.methods.deep.branches import Branch, ModuleBranch
from commonview.methods.deep.modules import ModuleEncoder, convolutional
from commonview.methods.deep.stack import Stack, glorot

# Views share a stack while padding them to one width costs less than a second round of calls.
_SHARED_WIDTH, _SHARED_ROWS = 128, 50_000


@dataclass(repr=False, eq=False)
class DenseEstimator(DeepEstimator):
    """Fully connected encoders, unless one of these is given.

    Parameters
    ----------
    image_shape : (height, width) or (channels, height, width). Views with that many features get
        a convolutional encoder with these `filters`.
    shift : in training, move each of those images at random by up to this many pixels.
    encoders : one `torch.nn.Module` per view, giving at least `n_components` outputs. Copies are
        trained, from the weights that they have.
    """

    _: KW_ONLY
    image_shape: Sequence[int] | None = None
    filters: Sequence[int] = (16, 32, 64)
    shift: int = 0
    encoders: Sequence[Any] | None = None

    def _branches(self, views: dict[int, Tensor], device: torch.device) -> list[Branch]:
        if self.shift and (self.image_shape is None or self.encoders is not None):
            raise InputError(
                "shift is for the built-in convolutions: set image_shape, not encoders."
            )
        widths = [x.shape[1] for x in views.values()]
        if self.encoders is None and self.image_shape is None:
            rows = len(next(iter(views.values())))
            if max(*widths, *self.hidden, 0) <= _SHARED_WIDTH and rows <= _SHARED_ROWS:
                return [self._stacked(widths, device)]
        return [self._single(i, x, device) for i, x in views.items()]

    def _stacked(self, widths: list[int], device: torch.device) -> Branch:
        branch = Branch(widths, [self.n_components] * len(widths), None)
        weights = glorot(branch.shapes(list(self.hidden)), device)
        branch.encoder = Stack(weights, self.activation, self.dropout, self._dtype(device))
        return branch

    def _single(self, view: int, x: Tensor, device: torch.device) -> Branch:
        if self.encoders is not None:
            if len(self.encoders) != len(self.scalers_) or self.encoders[view] is None:
                raise InputError("encoders must hold one module per view. Pass them to load() too.")
            module = copy.deepcopy(self.encoders[view])
        elif self.image_shape is not None and math.prod(self.image_shape) == x.shape[1]:
            module = convolutional(self.image_shape, self.filters, self.shift, self.n_components)
        elif self.image_shape is None or math.prod(self.image_shape) in [
            len(s.mean) for s in self.scalers_
        ]:
            return self._stacked([x.shape[1]], device)
        else:
            raise InputError(f"No view has as many features as image_shape {self.image_shape}.")
        encoder = ModuleEncoder(module.to(device, torch.float32), self._dtype(device))
        units = encoder.forward(x[:2].T[None].to(device)).shape[1]
        if units < self.n_components or not encoder.weights:
            raise InputError(
                f"Encoder {view} needs weights and {self.n_components} or more outputs."
            )
        return ModuleBranch([x.shape[1]], [units], encoder)
