"""How views are laid out on networks. A branch carries one or more views through one encoder."""

from typing import Any

import torch
from torch import Tensor

from commonview.methods.deep.modules import ModuleEncoder
from commonview.methods.deep.stack import Stack


class Branch:
    """One network of a stack per view. Data is shaped (networks, samples, inputs)."""

    def __init__(self, features: list[int], units: list[int], encoder: Any) -> None:
        self.features, self.units, self.encoder = features, units, encoder
        self.decoder: Stack | None = None

    def pack(self, views: list[Tensor]) -> Tensor:
        if len(views) == 1:
            return views[0][None]
        widest = max(self.features)
        return torch.stack([torch.nn.functional.pad(x, (0, widest - x.shape[1])) for x in views])

    def shapes(self, hidden: list[int]) -> list[list[int]]:
        """The sizes of the layers of each network, from input to code."""
        return [[p, *hidden, k] for p, k in zip(self.features, self.units, strict=True)]

    def layers(self, flat: Tensor) -> list[Tensor]:
        """The encoder's weights in `flat` as eq. 9 sees them: (views, neurons, inputs)."""
        return self.encoder.weights

    def state(self, view: int) -> dict[str, Tensor]:
        """One view's encoder by name, sharing memory with it. Weights are (inputs, neurons)."""
        state = {}
        for depth, (weight, bias) in enumerate(
            zip(self.encoder.weights, self.encoder.biases, strict=True)
        ):
            state[f"{depth}.weight"], state[f"{depth}.bias"] = (
                self._own(weight, view).mT,
                self._own(bias, view)[..., 0],
            )
        state["0.weight"] = state["0.weight"][: self.features[view]]
        return state

    def _own(self, stacked: Tensor, view: int) -> Tensor:
        return stacked[view]


class ChannelBranch(Branch):
    """One network per feature, for all views. A view's encoder has block-diagonal layers."""

    def pack(self, views: list[Tensor]) -> Tensor:
        return torch.cat([x.T for x in views])[:, :, None]

    def shapes(self, hidden: list[int]) -> list[list[int]]:
        return [[1, *hidden, 1]] * sum(self.features)

    def layers(self, flat: Tensor) -> list[Tensor]:
        weights, views = self.encoder.weights, range(len(self.features))
        if len(set(self.features)) == 1:
            return [weight.view(len(views), -1, weight.shape[2]) for weight in weights]
        return [self._own(w, view).view(1, -1, w.shape[2]) for w in weights for view in views]

    def _own(self, stacked: Tensor, view: int) -> Tensor:
        return stacked.split(self.features)[view]


class ModuleBranch(Branch):
    """One view through a torch module. A convolution's neuron is its filter."""

    encoder: ModuleEncoder

    def layers(self, flat: Tensor) -> list[Tensor]:
        places = [(int(w.storage_offset()), w.numel(), len(w)) for w in self.encoder.weights]
        return [flat[start : start + size].view(1, neurons, -1) for start, size, neurons in places]

    def state(self, view: int) -> dict[str, Tensor]:
        return self.encoder.module.state_dict()
