"""The values that each parameter accepts.

They serve both the estimators and the config, which must be checked without importing those.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from commonview.datasets.locations import BENCHMARKS
from commonview.errors import InputError, nearest


@dataclass(frozen=True)
class Rule:
    wanted: str
    accepts: Callable[[Any], bool]
    choices: tuple[str, ...] = ()

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.wanted} or {other.wanted}",
            lambda value: self.accepts(value) or other.accepts(value),
            self.choices + other.choices,
        )


def _number(wanted: str, test: Callable[[Any], bool], kind: type = Real) -> Rule:
    def accepts(value: Any) -> bool:
        is_number = isinstance(value, kind) and not isinstance(value, bool)
        return is_number and test(value) and abs(value) < math.inf

    return Rule(wanted, accepts)


def _is(value: Any, *kinds: str) -> bool:
    """`isinstance` by the class's name, which needs no import."""
    return any(kind.__name__ in kinds for kind in type(value).__mro__)


def whole(low: int, high: int = 10**9) -> Rule:
    wanted = f"a whole number from {low} to {high:,}"
    return _number(wanted, lambda value: low <= value <= high, Integral)


def one_of(*choices: str) -> Rule:
    wanted = " or ".join(repr(choice) for choice in choices)
    return Rule(wanted, lambda value: isinstance(value, str) and value in choices, choices)


def list_of(rule: Rule, shortest: int = 0) -> Rule:
    def accepts(value: Any) -> bool:
        is_list = isinstance(value, list | tuple) or (_is(value, "ndarray") and value.ndim == 1)
        return is_list and len(value) >= shortest and all(map(rule.accepts, value))

    return Rule(f"a list{f' of at least {shortest}' * (shortest > 0)}, each {rule.wanted}", accepts)


NONE = Rule("null", lambda value: value is None)
FLAG = Rule("true or false", lambda value: _is(value, "bool"))
TEXT = Rule("text", lambda value: isinstance(value, str))
MAPPING = Rule("a mapping", lambda value: isinstance(value, dict))
POSITIVE = _number("a number above 0", lambda value: value > 0)
WEIGHT = _number("a number of 0 or more", lambda value: value >= 0)
RATE = _number("a number from 0 to below 1", lambda value: 0 <= value < 1)
MODULE = Rule("a torch.nn.Module", lambda value: _is(value, "Module"))
RANDOM = Rule("a RandomState", lambda value: _is(value, "RandomState"))
DEVICE = Rule(
    "'auto', 'cpu', 'cuda' or 'cuda:N'",
    lambda value: isinstance(value, str) and value.partition(":")[0] in ("auto", "cpu", "cuda"),
    ("auto", "cpu", "cuda"),
)

_OF_ONE_VIEW = (
    "auto",
    "standard",
    "center",
    "common",
    "gaussian",
    "counts",
    "tfidf",
    "log",
    "binary",
)

METHOD_RULES = {
    "n_components": whole(1, 10_000),
    "scaling": one_of(*_OF_ONE_VIEW, "joint_gaussian", "none") | list_of(one_of(*_OF_ONE_VIEW), 2),
    "unit_length": FLAG,
    "manifold_components": whole(1, 1000) | NONE,
    "random_state": whole(0, 2**32 - 1) | RANDOM | NONE,
    "ridge": WEIGHT | one_of("auto"),
    "view_weights": list_of(POSITIVE, 2) | NONE,
    "embedding": one_of("scores", "factors"),
    "n_init": whole(1),
    "max_iter": whole(1),
    "tol": WEIGHT,
    "aux_components": whole(1, 10_000) | NONE,
    "aux_weight": POSITIVE,
    "hidden": list_of(whole(1, 100_000)),
    "activation": one_of("relu", "sigmoid", "tanh"),
    "image_shape": list_of(whole(1), 2) | NONE,
    "filters": list_of(whole(1, 10_000), 1),
    "shift": whole(0, 10_000),
    "encoders": list_of(MODULE, 2) | NONE,
    "epochs": whole(1),
    "batch_size": whole(2) | NONE,
    "learning_rate": POSITIVE,
    "schedule": one_of("constant", "one_cycle"),
    "objective": one_of("canonical", "matched"),
    "covariance_ridge": POSITIVE,
    "reconstruction": WEIGHT,
    "rademacher": WEIGHT,
    "log_rademacher": WEIGHT,
    "top_k": whole(1),
    "l1": WEIGHT,
    "l2": WEIGHT,
    "dropout": RATE,
    "input_dropout": RATE,
    "early_stopping": FLAG,
    "validation_fraction": _number("a number between 0 and 1", lambda value: 0 < value < 1),
    "patience": whole(1),
    "smoothing": whole(1),
    "score_every": whole(1),
    "precision": one_of("float32", "bfloat16"),
    "cuda_graph": FLAG,
    "device": DEVICE,
    "n_neighbors": whole(2),
    "n_selected": whole(1) | list_of(whole(1), 2) | one_of("auto"),
    "n_subsamples": whole(0, 10_000),
}
RULES = METHOD_RULES | {
    # Datasets
    "rho": _number("a number from 0 to 1", lambda value: 0 <= value <= 1),
    "n_samples": whole(10),
    "boxes": whole(0, 100),
    "n_train": whole(10) | NONE,
    "digits": list_of(whole(0, 9), 2) | one_of("all"),
    "per_class": whole(1),
    "file": TEXT | NONE,
    "p": POSITIVE,
    "q": POSITIVE,
    "walks": whole(1),
    "walk_length": whole(2, 10_000),
    "window": whole(1),
    "views": MAPPING | TEXT,
    "id": TEXT | NONE | Rule("false", lambda value: value is False),
    "labels": MAPPING | NONE,
    "groups": MAPPING | NONE,
    "covariates": MAPPING | NONE,
    "outcome": MAPPING | NONE,
    "metadata": MAPPING | TEXT | NONE,
    "folds": FLAG,
    "set": one_of(*BENCHMARKS),
    # Metrics
    "matching": one_of("one_to_one", "majority"),
}


def check(rule: Rule | None, value: Any, where: str) -> None:
    """Refuse a value that the rule, if there is one, does not accept."""
    if rule is not None and not rule.accepts(value):
        hint = f" {nearest(value, rule.choices)}" if rule.choices and isinstance(value, str) else ""
        raise InputError(f"{where}: must be {rule.wanted}, not {value!r}.{hint}")
