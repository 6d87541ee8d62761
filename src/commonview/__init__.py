"""Learn what several views of the same samples have in common.

Names load on first use, so that planning a workflow imports nothing heavy and only
deep methods import torch.
"""

from typing import Any

from commonview.registry import METHODS, resolve

__version__ = "0.1.0"

_PUBLIC = {
    **{method.target.partition(":")[2]: method.target for method in METHODS.values()},
    "InputError": "errors:InputError",
    "read_views": "datasets.tables.read:read_views",
    "load": "methods.storage:load",
    "join_views": "methods.views:join_views",
    "rademacher_bound": "methods.deep.penalty:rademacher_bound",
    "explain": "evaluation.explanation:explain",
    "permutation_test": "evaluation.significance:permutation_test",
}
__all__ = sorted(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'commonview' has no attribute {name!r}")
    return resolve(_PUBLIC[name])


def __dir__() -> list[str]:
    return __all__
