"""Adam on one flat tensor, and its learning-rate schedules."""

import math

import torch
from torch import Tensor

WARM_UP = 0.1


class Adam:
    """The kernel behind `torch.optim.Adam(fused=True)`, called directly.

    The wrapper takes a second to import, and longer per step than a small network does.
    """

    def __init__(self, parameters: Tensor, gradient: Tensor) -> None:
        self.steps = parameters.new_zeros(())
        self.state = [torch.zeros_like(parameters), torch.zeros_like(parameters), self.steps]
        self._tensors: tuple[list[Tensor], ...] = (
            [parameters],
            [gradient],
            self.state[:1],
            self.state[1:2],
            [],
            [self.steps],
        )
        self._one = parameters.new_ones(())

    def step(self, rate: float | Tensor) -> None:
        self.steps += self._one
        torch._fused_adam_(
            *self._tensors,  # type: ignore[arg-type]
            lr=rate,  # type: ignore[arg-type]
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            eps=1e-8,
            amsgrad=False,
            maximize=False,
        )


def schedule_factor(schedule: str, progress: float) -> float:
    """The share of the learning rate at this fraction of the run: constant, or up and then down."""
    if schedule == "constant":
        return 1.0
    if progress < WARM_UP:
        return 0.04 + 0.96 * progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2
