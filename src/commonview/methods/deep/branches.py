"""How views are laid out on networks. A branch carries one or more views through one encoder."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from commonview.errors import InputError


class Branch(nn.Module):
    """One network of a stack per view. Batches are shaped (networks, inputs, samples)."""

    encoder: Any

    def __init__(self, features: list[int], units: list[int]) -> None:
        super().__init__()
        self.features, self.units = features, units
        self.decoder: Any = None

    def forward(self, x: Tensor) -> Tensor:
        return self.encoder.forward(x)

    def sizes(self, hidden: Sequence[int]) -> list[list[int]]:
        """The widths of each network, from input to code."""
        return [[p, *hidden, k] for p, k in zip(self.features, self.units, strict=True)]

    def pack(self, views: list[Tensor]) -> Tensor:
        """The views as (networks, samples, inputs)."""
        if len(views) == 1:
            return views[0][None]
        widest = max(self.features)
        return torch.stack([nn.functional.pad(x, (0, widest - x.shape[1])) for x in views])

    def unpack(self, batch: Tensor, widths: list[int]) -> list[Tensor]:
        """Each view's samples × width."""
        return [self.own(batch, i).flatten(0, -2)[:width].T for i, width in enumerate(widths)]

    def own(self, stacked: Tensor, view: int) -> Tensor:
        return stacked[view]

    def layers(self) -> list[Tensor]:
        """The encoder's weights as eq. 9 sees them: (views, neurons, inputs)."""
        return [weight.detach() for weight in weights_of(self.encoder)]

    def state(self, view: int) -> dict[str, Tensor]:
        """One view's encoder by name, sharing memory with it. Weights are (inputs, neurons)."""
        state: dict[str, Tensor] = {}
        for depth, layer in enumerate(self.encoder.layers):
            weight, bias = (self.own(p.detach(), view) for p in layer)
            state |= {f"{depth}.weight": weight.mT, f"{depth}.bias": bias[..., 0]}
        return state | {"0.weight": state["0.weight"][: self.features[view]]}


class ChannelBranch(Branch):
    """One network per feature, for all views. A view's encoder has block-diagonal layers."""

    def sizes(self, hidden: Sequence[int]) -> list[list[int]]:
        return [[1, *hidden, 1]] * sum(self.features)

    def pack(self, views: list[Tensor]) -> Tensor:
        return torch.cat([x.T for x in views])[:, :, None]

    def own(self, stacked: Tensor, view: int) -> Tensor:
        return stacked.split(self.features)[view]

    def layers(self) -> list[Tensor]:
        weights, views = super().layers(), range(len(self.features))
        if len(set(self.features)) == 1:
            return [weight.view(len(views), -1, weight.shape[2]) for weight in weights]
        return [self.own(w, view).view(1, -1, w.shape[2]) for w in weights for view in views]


class ModuleBranch(Branch):
    """One view through a module from samples × features to samples × units."""

    def __init__(self, module: nn.Module, x: Tensor) -> None:
        code = module.to("cpu", torch.float32).eval()(x[:2].contiguous())
        if code.ndim != 2:
            raise InputError(f"An encoder must give samples × units, got {tuple(code.shape)}.")
        super().__init__([x.shape[1]], [code.shape[1]])
        self.encoder = module

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, torch.bfloat16, x.dtype != torch.float32, False):
            return self.encoder(x[0].T.contiguous()).T[None]

    def layers(self) -> list[Tensor]:
        """A convolution's neuron is its filter, in whatever order that lies in memory."""
        shapes = [(w, len(w), w[0].numel()) for w in super().layers()]
        return [w.as_strided((1, n, size), (0, size, 1)) for w, n, size in shapes]

    def state(self, view: int) -> dict[str, Tensor]:
        return self.encoder.state_dict()


def weights_of(module: nn.Module) -> list[Tensor]:
    """The trained matrices and filters, as against biases and norms' scales."""
    named = module.named_parameters()
    return [p for name, p in named if p.requires_grad and p.ndim > 1 and "bias" not in name]
