"""Dropout that draws from a generator of its own."""

import torch
from torch import Generator, Tensor, nn


class Dropout(nn.Module):
    def __init__(self, rate: float, noise: Generator) -> None:
        super().__init__()
        self.rate, self.noise = float(rate), noise

    def forward(self, x: Tensor) -> Tensor:
        return x * self.mask(x) if self.rate and self.training else x

    def mask(self, x: Tensor) -> Tensor:
        """Laid out like x. A random word decides four units, far quicker than `bernoulli_`."""
        mask = torch.empty_like(x)
        words = torch.empty(-(-x.numel() // 4), dtype=torch.int64, device=x.device)
        draws = words.random_(-(2**63), None, generator=self.noise).view(torch.int16)
        kept = draws.as_strided(x.shape, mask.stride()).ge_(int(self.rate * 2**16) - 2**15)
        return mask.copy_(kept).mul_(1 / (1 - self.rate))
