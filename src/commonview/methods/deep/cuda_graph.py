"""Replaying a full-batch step as one CUDA graph, which saves launching its kernels one by one."""

from collections.abc import Callable

import torch
from torch import Generator, Tensor

_WARM_UP_STEPS = 3


class Replay:
    """`step(learning rate)` as a graph. The warm-up's changes to `state` are undone."""

    def __init__(
        self, step: Callable[[Tensor], list[Tensor]], state: list[Tensor], noise: Generator
    ) -> None:
        self.step = step  # a graph holds addresses only, and `step` owns the batch
        self.rate, self.graph = state[0].new_zeros(()), torch.cuda.CUDAGraph()
        before = [tensor.clone() for tensor in state]
        with torch.cuda.device(noise.device):
            side = torch.cuda.Stream()
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                for _ in range(_WARM_UP_STEPS):
                    step(self.rate)
            torch.cuda.current_stream().wait_stream(side)
            self.graph.register_generator_state(noise)
            with torch.cuda.graph(self.graph, stream=side):
                self.terms = step(self.rate)
        for tensor, saved in zip(state, before, strict=True):
            tensor.copy_(saved)

    def __call__(self, rate: float) -> list[Tensor]:
        self.rate.fill_(rate)
        self.graph.replay()
        return [term.clone() for term in self.terms]
