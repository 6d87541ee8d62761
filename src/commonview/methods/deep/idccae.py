"""Identifiable DCCAE, with one small network per feature (Lyu and Fu 2020)."""

from collections.abc import Sequence
from dataclasses import KW_ONLY

from torch import Tensor

from commonview.errors import InputError
from commonview.limits import MAX_CHANNELS
from commonview.methods.declaring import estimator
from commonview.methods.deep.autoencoder import Autoencoder
from commonview.methods.deep.base import Random
from commonview.methods.deep.branches import Branch, ChannelBranch
from commonview.methods.deep.dropout import Dropout
from commonview.methods.deep.ramps import MAX_KINKS, Ramps
from commonview.methods.deep.stack import Stack


@estimator
class IDCCAE(Autoencoder):
    """DCCAE whose encoders and decoders act on each feature alone; CCA then mixes the features.

    It suits views that are linear mixtures bent by a different function in each feature.
    `hidden` is one channel's.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=(200, 3))
    >>> IDCCAE(2, epochs=20).fit_transform([x, x**3]).shape
    (200, 2)
    """

    _: KW_ONLY
    hidden: Sequence[int] = (48,)

    def _branches(self, views: dict[int, Tensor], random: Random) -> list[Branch]:
        widths = [x.shape[1] for x in views.values()]
        if sum(widths) > MAX_CHANNELS:
            raise InputError(
                f"IDCCAE takes up to {MAX_CHANNELS} features in all, got {sum(widths)}."
            )
        if self.n_components > min(widths):
            raise InputError(
                f"n_components is {self.n_components}, but the views have {widths} features."
            )
        branch = ChannelBranch(widths, widths)
        branch.encoder = self._stack(branch.sizes(self.hidden), self.dropout, random)
        return [branch]

    def _stack(self, sizes: list[list[int]], dropout: float, random: Random) -> Stack:
        kinked = len(self.hidden) == 1 and self.hidden[0] <= MAX_KINKS and self.activation == "relu"
        kind = Ramps if kinked and not dropout else Stack
        return kind(sizes, self.activation, Dropout(dropout, random.noise), random.host)
