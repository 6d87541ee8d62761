"""The built-in encoder of images."""

import math
from collections.abc import Sequence

import torch
from torch import Generator, Tensor, nn

from commonview.errors import InputError
from commonview.methods.deep.dropout import Dropout


class Images(nn.Module):
    """Turns rows into images. In training, each moves at random by up to `shift` pixels."""

    def __init__(self, shape: Sequence[int], shift: int, noise: Generator) -> None:
        super().__init__()
        self.shape, self.shift, self.noise = (1, *map(int, shape))[-3:], int(shift), noise
        if shift >= min(self.shape[1:]):
            raise InputError(f"shift is {shift}, but the images are {shape[-2]} × {shape[-1]}.")

    def forward(self, x: Tensor) -> Tensor:
        images = x.unflatten(1, self.shape)
        if not (self.training and self.shift):
            return images
        padded = nn.functional.pad(images, [self.shift] * 4)
        windows = padded.unfold(2, self.shape[1], 1).unfold(3, self.shape[2], 1)
        down, across = torch.randint(
            2 * self.shift + 1, (2, len(x)), generator=self.noise, device=x.device
        )
        return windows[torch.arange(len(x), device=x.device), :, down, across]


def convolutional(
    images: Images,
    filters: Sequence[int],
    dropout: Dropout,
    n_outputs: int,
    random: Generator,
) -> nn.Module:
    """3 × 3 convolutions with batch norm, then a linear layer.

    A layer halves the image unless it has as many filters as the one before.
    """

    def drawn(layer: nn.Module) -> nn.Module:
        """torch's usual start, from our generator."""
        layer.load_state_dict(
            {k: torch.empty(v.shape) for k, v in layer.state_dict().items()}, assign=True
        )
        limit = 1 / math.sqrt(layer.get_parameter("weight").shape[1:].numel())
        for parameter in layer.parameters():
            parameter.data.uniform_(-limit, limit, generator=random)
        return layer

    channels, height, width = images.shape
    layers: list[nn.Module] = [images]
    for count in map(int, filters):
        stride = 1 if count == channels else 2
        convolution = nn.Conv2d(channels, count, 3, stride, padding=1, bias=False, device="meta")
        layers += [
            drawn(convolution),
            nn.BatchNorm2d(count),
            nn.Sequential(nn.ReLU(inplace=True), dropout),
        ]
        channels, height, width = count, -(-height // stride), -(-width // stride)
    layers += [nn.Flatten(), drawn(nn.Linear(channels * height * width, n_outputs, device="meta"))]
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
