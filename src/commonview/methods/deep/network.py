"""All of a fit's networks as one module, and what a loss sees of a batch."""

from functools import cached_property
from typing import Any

import torch
from torch import Generator, Tensor, nn

from commonview.methods.deep.branches import Branch, weights_of
from commonview.methods.deep.dropout import Dropout
from commonview.methods.deep.objective import choose_objective
from commonview.methods.deep.penalty import LogProduct, log_constant

_ALIGNMENT = 16  # floats; cuDNN needs its parameters to start at a multiple of 16 bytes


class Network(nn.Module):
    """`settings` is the estimator. `views` are the scaled training views, for eq. 9's constant."""

    def __init__(
        self, branches: list[Branch], settings: Any, views: list[Tensor], noise: Generator
    ) -> None:
        super().__init__()
        self.parts = nn.ModuleList(branches).to(noise.device)
        self.branches, self.settings, self.noise, self.device = (
            branches,
            settings,
            noise,
            noise.device,
        )
        self.units = [units for branch in branches for units in branch.units]
        self.input_dropout = Dropout(settings.input_dropout, noise)
        self.objective = choose_objective(settings, self.units, self.device)
        self._flatten()
        layers = [layer for branch in branches for layer in branch.layers()]
        self.log_product = LogProduct(self.flat, layers, settings.top_k)
        depths = [len(weights_of(branch.encoder)) for branch in branches for _ in branch.features]
        self.log_constant = sum(map(log_constant, depths, views))

    def _flatten(self) -> None:
        """Move the parameters and their gradients into `flat`, so that one operation updates all.

        The weights come first. They, and the whole, are leaves that a penalty can be written in.
        """
        weights = weights_of(self)
        parameters = list(
            dict.fromkeys(weights + [p for p in self.parameters() if p.requires_grad])
        )
        sizes = [-(-p.numel() // _ALIGNMENT) * _ALIGNMENT for p in parameters]
        values = torch.zeros(sum(sizes) + 1, device=self.device)
        gradients, start = torch.zeros_like(values), 0
        for p, size in zip(parameters, sizes, strict=True):
            p.data = values.as_strided(p.shape, p.stride(), start).copy_(p)
            p.grad = gradients.as_strided(p.shape, p.stride(), start)
            start += size
        count = sum(sizes[: len(weights)])
        self.flat, self.weights = (x.detach().requires_grad_() for x in (values, values[:count]))
        self.flat.grad, self.weights.grad = gradients, gradients[:count]
        self.tensors = [values, *self.buffers()]

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        inputs = list(map(self.input_dropout, inputs)) if self.settings.input_dropout else inputs
        return [branch.forward(x) for branch, x in zip(self.branches, inputs, strict=True)]

    def pack(self, views: list[Tensor]) -> list[Tensor]:
        """Lay scaled views out for the branches, on the device."""
        each = iter(views)
        return [b.pack([next(each) for _ in b.features]).to(self.device) for b in self.branches]

    def encode(self, data: list[Tensor], rows: Tensor) -> Tensor:
        """The codes of these rows, shaped (units of all views, samples)."""
        parts = rows.split(max(64, min(1024, 2**22 // self._widest)))
        codes = (self([x.index_select(1, part).mT for x in data]) for part in parts)
        return torch.cat([torch.cat([z.flatten(0, 1) for z in each]) for each in codes], dim=1)

    @cached_property
    def _widest(self) -> int:
        return max(w.shape[:-1].numel() for b in self.branches for w in weights_of(b.encoder))

    def penalties(self) -> list[tuple[float, Tensor]]:
        """What every method adds to its loss, as weights and terms. `l2` is Adam's weight decay."""
        s, terms = self.settings, []
        if s.l1:
            terms.append((s.l1, self.weights.abs().sum()))
        if s.rademacher:  # eq. 10
            terms.append((s.rademacher, self.log_product(self.log_constant).exp()))
        if s.log_rademacher:
            terms.append((s.log_rademacher / self.log_product.count, self.log_product()))
        return terms

    def complexity(self) -> dict[str, float]:
        """The three measures of the encoders that the paper's Fig. 1 compares."""
        weights = torch.cat([w.flatten() for b in self.branches for w in weights_of(b.encoder)])
        return {
            "l1_norm": float(weights.abs().sum()),
            "l2_norm": float(weights.norm()),
            "log_bound": float(self.log_product(self.log_constant)),
        }


class Batch:
    """What a deep method's `loss` is written in. All are tensors, computed on first use.

    Parameters
    ----------
    network : torch.nn.Module
        The fit's encoders and decoders.
    inputs : list of Tensor
        Some training rows, as the network lays them out.

    Attributes
    ----------
    views : list of Tensor
        Each scaled view, samples × features.
    codes : list of Tensor
        Each view's encoder's output, samples × units.
    reconstructions : list of Tensor
        Each view's decoder's output, if the method has decoders.
    correlation : Tensor
        The mean of the codes' top canonical correlations, or the estimator's other `objective`.
    squared_error : Tensor
        Of the reconstructions, summed over views and features and averaged over samples.
    """

    def __init__(self, network: Network, inputs: list[Tensor]) -> None:
        self._network, self._inputs, self._codes = network, inputs, network.forward(inputs)

    @cached_property
    def _decoded(self) -> list[Tensor]:
        return [
            b.decoder.forward(z) for b, z in zip(self._network.branches, self._codes, strict=True)
        ]

    def _each(self, packed: list[Tensor], widths: str) -> list[Tensor]:
        pairs = zip(self._network.branches, packed, strict=True)
        return [own.float() for b, x in pairs for own in b.unpack(x, getattr(b, widths))]

    @cached_property
    def views(self) -> list[Tensor]:
        return self._each(self._inputs, "features")

    @cached_property
    def codes(self) -> list[Tensor]:
        return self._each(self._codes, "units")

    @cached_property
    def reconstructions(self) -> list[Tensor]:
        return self._each(self._decoded, "features")

    @cached_property
    def correlation(self) -> Tensor:
        return self._network.objective(self._codes)

    @cached_property
    def squared_error(self) -> Tensor:
        pairs = zip(self._decoded, self._inputs, strict=True)
        first, *rest = (nn.functional.mse_loss(y, x, reduction="sum") for y, x in pairs)
        return sum(rest, first) / self._inputs[0].shape[2]
