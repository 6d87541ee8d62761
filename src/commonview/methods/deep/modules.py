"""Encoders that autograd differentiates: convolutions for images, and a user's own modules."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from commonview.errors import InputError


class Images(nn.Module):
    """Turns rows into images. In training, each moves at random by up to `shift` pixels."""

    def __init__(self, shape: tuple[int, int, int], shift: int) -> None:
        super().__init__()
        if shift >= min(shape[1:]):
            raise InputError(f"shift is {shift}, but the images are {shape[1]} × {shape[2]}.")
        self.shape, self.shift = shape, shift

    def forward(self, x: Tensor) -> Tensor:
        images = x.unflatten(1, self.shape)
        if not (self.training and self.shift):
            return images
        padded = nn.functional.pad(images, [self.shift] * 4)
        windows = padded.unfold(2, self.shape[1], 1).unfold(3, self.shape[2], 1)
        down, across = torch.randint(2 * self.shift + 1, (2, len(x)), device=x.device)
        return windows[torch.arange(len(x), device=x.device), :, down, across]


def convolutional(
    image_shape: Sequence[int], filters: Sequence[int], shift: int, n_outputs: int
) -> nn.Module:
    """3 × 3 convolutions with batch norm, then a linear layer.

    A layer halves the image unless it has as many filters as the one before.
    """
    *first, height, width = image_shape
    channels = first[0] if first else 1
    layers: list[nn.Module] = [Images((channels, height, width), shift)]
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
