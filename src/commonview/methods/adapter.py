"""Anyone's method with commonview's input checks, scaling, scoring and saving."""

from copy import deepcopy
from dataclasses import fields, replace
from typing import Any, Self

import numpy as np

from commonview.errors import InputError
from commonview.methods.base import Estimator
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, combine, standardised
from commonview.plugins import accepted, parameters_of, running

_PROBED_ROWS = 2000


@estimator
class Adapter(Estimator):
    """Run any object with `fit(views)` and `transform(views)` as a commonview estimator.

    It is given lists of scaled arrays with no missing cell, and may return one embedding or one
    per view. A view's own embedding never depends on the other views, which would make them look
    linked: if it would, those are held at their means.

    Parameters
    ----------
    method : object
        It is copied, not changed.

    Attributes
    ----------
    method_ : object
        The fitted copy.

    Examples
    --------
    >>> class FirstColumns:
    ...     def fit(self, views): ...
    ...     def transform(self, views):
    ...         return [x[:, :1] for x in views]
    >>> x = np.random.default_rng(0).normal(size=(50, 3))
    >>> round(Adapter(FirstColumns()).fit([x, -x]).score([x, -x]), 6)
    1.0
    """

    method: Any = None

    def __sklearn_clone__(self) -> Self:
        # scikit-learn's rules for constructors need not hold for the method.
        fresh = replace(self, method=deepcopy(self.method))
        return fresh.set_output(**self._sklearn_output_config)

    @property
    def paired(self) -> bool:  # type: ignore[override]
        return vars(self).get("mixing_", ()) is not None

    def _storable(self) -> tuple[Any, type]:
        return self, type(self.method)

    def _fit(self, arrays: list[np.ndarray]) -> None:
        self._fit_scalers(arrays)
        self.method_ = deepcopy(self.method)
        with running(f"{type(self.method).__name__}.fit"):
            self.method_.fit(self._scaled(arrays))
        self.flips_: list[Any] = [1.0] * len(arrays)
        self.mixing_, self.is_separate_ = None, False
        views = self._scaled([x[:: -(-len(x) // _PROBED_ROWS)] for x in arrays])
        outputs = self._outputs(views)
        if len(outputs) > 1:
            moved = [np.roll(x, 1, axis=0) for x in views]
            self.is_separate_ = all(
                np.allclose(z, self._outputs(_only(i, views, moved))[i], 1e-5, 1e-5 * z.std())
                for i, z in enumerate(outputs)
            )
        each = self._each(views, views, outputs)
        if len({z.shape for z in each}) == 1:
            first = standardised(each[0])
            self.flips_ = [np.where((first * standardised(z)).sum(0) < 0, -1, 1) for z in each]
            sizes = np.array([z.std(axis=0) for z in each])
            shares = (sizes > 0) / np.maximum(sizes, 1e-300) / len(each)
            self.mixing_ = shares[:, None, :] * np.eye(sizes.shape[1])
        constant = not all(np.ptp(z, axis=0).any() for z in outputs)
        self.collapsed_ = "its embedding is constant" if constant else None

    def _project(self, arrays: list[Any]) -> Embedding:
        given = self._scaled(arrays)
        means = self._means(next(len(x) for x in given if x is not None))
        views = [mean if x is None else x for x, mean in zip(given, means, strict=True)]
        outputs = self._outputs(views)
        each = self._each(given, views, outputs)
        if len(outputs) == 1 or self.mixing_ is None:
            return np.hstack(outputs), each
        return combine(each, self.mixing_), each

    def _means(self, n_rows: int) -> list[np.ndarray]:
        return [np.broadcast_to(s.scaled_mean, (n_rows, len(s.mean))) for s in self.scalers_]

    def _each(self, given: list[Any], views: list[Any], outputs: list[np.ndarray]) -> list[Any]:
        each: list[Any] = [None] * len(views)
        for i in (i for i, x in enumerate(given) if x is not None):
            if not self.is_separate_:
                outputs = self._outputs(_only(i, views, self._means(len(views[i]))), finite=False)
            each[i] = np.nan_to_num(outputs[i % len(outputs)], posinf=0, neginf=0) * self.flips_[i]
        return each

    def _outputs(self, views: list[np.ndarray], finite: bool = True) -> list[np.ndarray]:
        name = f"{type(self.method_).__name__}.transform"
        with running(name):
            found = self.method_.transform([x.copy() for x in views])
            found = list(found.values()) if isinstance(found, dict) else found
            several = isinstance(found, list | tuple) or np.ndim(found) == 3
            outputs = [np.asarray(z, float) for z in (found if several else [found])]
        outputs = [z[:, None] if z.ndim == 1 else z for z in outputs]
        shapes, n = [z.shape for z in outputs], len(views[0])
        if len(shapes) not in (1, len(views)) or any(s[:-1] != (n,) or 0 in s for s in shapes):
            raise InputError(
                f"{name} must return one embedding or one per view, each with a row for each of "
                f"the {n} samples. It gave the shapes {shapes[:10]}."
            )
        if finite and not all(np.isfinite(z).all() for z in outputs):
            raise InputError(f"{name} returned NaN or infinite values.")
        return outputs


def _only(view: int, views: list[np.ndarray], others: list[np.ndarray]) -> list[np.ndarray]:
    return [*others[:view], views[view], *others[view + 1 :]]


def is_native(kind: type) -> bool:
    """Whether it is an `Estimator` whose public methods are commonview's, and so all agree."""
    return issubclass(kind, Estimator) and all(
        method.__module__.startswith("commonview.")
        for method in (kind.fit, kind.transform, kind.transform_views)
    )


def common_parameters(kind: type) -> list[str]:
    """Those of the adapter that a config can set, since the class has none of that name."""
    return [field.name for field in fields(Estimator) if field.name not in parameters_of(kind)]


def build(kind: type, given: dict[str, Any], offered: dict[str, Any]) -> Estimator:
    """An estimator with the given parameters, and those of the offered that it takes."""
    values = accepted(kind, offered) | given
    if is_native(kind):
        return kind(**values)
    common = {name: values.pop(name) for name in common_parameters(kind) if name in values}
    common |= {} if "scaling" in common_parameters(kind) else {"scaling": "none"}
    with running(f"Creating {kind.__name__}"):
        return Adapter(kind(**values), **common)
