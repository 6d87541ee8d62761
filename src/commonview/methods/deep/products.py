"""A layer's batched product, by the quickest route for its shape."""

import torch
from torch import Tensor

# torch sends float32 products to MKL, which leaves AVX-512 unused on AMD processors. oneDNN
# uses it on all of them, and pays off from about this many multiplications.
LARGE = 2**24


def _onednn(a: Tensor, b: Tensor) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(a[0].contiguous(), b[0].T, None, "none", [], "")[None]


def _has_onednn() -> bool:
    """The operator is private, so it is tried before it is trusted."""
    try:
        works = _onednn(torch.ones(1, 2, 3), torch.ones(1, 3, 4)).sum() == 24
    except (AttributeError, RuntimeError, TypeError):
        return False
    return bool(works) and torch.backends.cpu.get_cpu_capability() == "AVX512"


ONEDNN = _has_onednn()


def product(a: Tensor, b: Tensor, out: Tensor | None = None) -> Tensor:
    networks, rows, inner = a.shape
    large = networks == 1 and rows * inner * b.shape[2] >= LARGE
    if large and ONEDNN and a.is_cpu and a.dtype == torch.float32:
        return _onednn(a, b) if out is None else out.copy_(_onednn(a, b))
    if out is not None and out.dtype != a.dtype:
        return out.copy_(a @ b)
    return (torch.mul if inner == 1 else torch.bmm)(a, b, out=out)
