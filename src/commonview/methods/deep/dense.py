"""The encoders of DCCA and DCCAE, which see a whole view."""

import copy
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from torch import Tensor

from commonview.errors import InputError
from commonview.methods.declaring import estimator
from commonview.methods.deep.base import DeepEstimator, Random
from commonview.methods.deep.branches import Branch, ModuleBranch, weights_of
from commonview.methods.deep.convolutions import Images, convolutional
from commonview.methods.deep.dropout import Dropout

# Views share a stack while padding them to one width costs less than a second round of calls.
_SHARED_WIDTH, _SHARED_ROWS = 128, 50_000


@estimator
class DenseEstimator(DeepEstimator):
    """Fully connected encoders, unless `image_shape` or `encoders` is given.

    Parameters
    ----------
    image_shape : (height, width), (channels, height, width) or None
        Views with that many features get a convolutional encoder, with ReLU and `dropout`.
    filters : list of int
        The number of filters in each of its layers.
    shift : int
        In training, move each of those images at random by up to this many pixels.
    encoders : list of torch.nn.Module or None
        One per view, giving at least `n_components` outputs. Copies are trained, from the weights
        that they have.
    """

    _: KW_ONLY
    image_shape: Sequence[int] | None = None
    filters: Sequence[int] = (16, 32, 64)
    shift: int = 0
    encoders: Sequence[Any] | None = None

    def _fit(self, arrays: list[np.ndarray], **options: Any) -> None:
        images = [self._is_image(x) for x in arrays]
        idle: dict[str, str] = {}
        if self.encoders is not None:
            idle |= dict.fromkeys(["image_shape", "dropout"], "your own encoders take its place")
        if self.encoders is not None or self.image_shape is None:
            idle |= dict.fromkeys(["filters", "shift"], "set image_shape, and not encoders")
        elif not any(images):
            raise InputError(f"No view has as many features as image_shape {self.image_shape}.")
        if (self.encoders is not None or all(images)) and not self.decodes:
            idle |= dict.fromkeys(["hidden", "activation"], "no network is fully connected")
        for name, reason in idle.items():
            if not np.array_equal(getattr(self, name), getattr(type(self), name)):
                raise InputError(f"{name} would have no effect: {reason}.")
        super()._fit(arrays, **options)

    def _is_image(self, x: Any) -> bool:
        return self.image_shape is not None and math.prod(self.image_shape) == x.shape[1]

    def _runs_users_code(self) -> bool:
        return self.encoders is not None or super()._runs_users_code()

    def _storable(self) -> tuple[Any, type]:
        model = copy.copy(self)  # the modules' weights are in `encoder_weights_`
        model.encoders = self.encoders and [None] * len(self.encoders)
        return model, type(self)

    def _branches(self, views: dict[int, Tensor], random: Random) -> list[Branch]:
        widths, rows = [x.shape[1] for x in views.values()], len(next(iter(views.values())))
        small = max(*widths, *self.hidden, 0) <= _SHARED_WIDTH and rows <= _SHARED_ROWS
        if small and self.encoders is None and self.image_shape is None:
            return [self._stacked(widths, random)]
        return [self._single(i, x, random) for i, x in views.items()]

    def _stacked(self, widths: list[int], random: Random) -> Branch:
        branch = Branch(widths, [self.n_components] * len(widths))
        branch.encoder = self._stack(branch.sizes(self.hidden), self.dropout, random)
        return branch

    def _single(self, view: int, x: Tensor, random: Random) -> Branch:
        if self.encoders is not None:
            if len(self.encoders) != len(self.scalers_) or self.encoders[view] is None:
                raise InputError("encoders must hold one module per view. Pass them to load() too.")
            module = copy.deepcopy(self.encoders[view])
        elif self.image_shape is not None and self._is_image(x):
            images = Images(self.image_shape, self.shift, random.noise)
            dropout = Dropout(self.dropout, random.noise)
            module = convolutional(images, self.filters, dropout, self.n_components, random.host)
        else:
            return self._stacked([x.shape[1]], random)
        branch = ModuleBranch(module, x)
        if branch.units[0] < self.n_components or not weights_of(module):
            raise InputError(
                f"Encoder {view} needs weights and {self.n_components} or more outputs."
            )
        return branch
