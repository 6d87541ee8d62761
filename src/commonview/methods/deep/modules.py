"""Encoders that autograd differentiates: convolutions for images, and a user's own modules."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from commonview.errors import InputError


def convolutional(image_shape: Sequence[int], filters: Sequence[int], n_outputs: int) -> nn.Module:
    """3 × 3 convolutions with batch norm, then a linear layer.

    A layer halves the image unless it has as many filters as the one before.
    """
    *first, height, width = image_shape
    channels = first[0] if first else 1
    layers: list[nn.Module] = [nn.Unflatten(1, (channels, height, width))]
    for count in filters:
        stride = 1 if count == channels else 2
        convolution = nn.Conv2d(channels, count, 3, stride, padding=1, bias=False)
        layers += [convolution, nn.BatchNorm2d(count), nn.ReLU(inplace=True)]
        channels, height, width = count, -(-height // stride), -(-width // stride)
    layers += [nn.Flatten(), nn.Linear(channels * height * width, n_outputs)]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


class ModuleEncoder:
    """Gives a module, which maps samples × features to samples × units, the face of a `Stack`."""

    def __init__(self, module: nn.Module, dtype: torch.dtype = torch.float32) -> None:
        self.module, self.dtype = module, dtype
        trained = [p for p in module.parameters() if p.requires_grad]
        self.weights: list[Tensor] = [p for p in trained if p.ndim > 1]
        self.biases: list[Tensor] = [p for p in trained if p.ndim <= 1]
        self.buffers = list(module.buffers())

    def forward(self, x: Tensor, training: bool = False) -> Tensor:
        self.module.train(training)
        reduced = training and self.dtype != torch.float32
        with (
            torch.set_grad_enabled(training),
            torch.autocast(x.device.type, torch.bfloat16, reduced),
        ):
            self.output = self.module(x[0].T.contiguous())
        if self.output.ndim != 2:
            raise InputError(
                f"An encoder must give samples × units, got {tuple(self.output.shape)}."
            )
        return self.output.detach().T[None]

    def backward(self, gradient: Tensor) -> None:
        self.module.zero_grad(set_to_none=False)
        if self.output.requires_grad:
            self.output.backward(gradient[0].T.to(self.output.dtype))
