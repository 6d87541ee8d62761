"""Replaying a full-batch step as one CUDA graph, which saves launching its kernels one by one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_WARM_UP_STEPS = 3


def capture(step: Callable[[Any], Any], state: list[Tensor]) -> Callable[[float], Any]:
    """Return `step(learning rate)` as a graph. The warm-up's changes to `state` are undone."""
    device = state[0].device
    rate = torch.zeros((), device=device)
    before = [tensor.clone() for tensor in state]
    with torch.cuda.device(device):
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_STEPS):
                step(rate)
        torch.cuda.current_stream().wait_stream(side)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            terms = step(rate)
    for tensor, saved in zip(state, before, strict=True):
        tensor.copy_(saved)

    def replay(learning_rate: float) -> Any:
        rate.fill_(learning_rate)
        graph.replay()
        return tuple(term.clone() if isinstance(term, Tensor) else term for term in terms)

    return replay
