"""What every estimator shares: input checks, scaling, embedding in blocks, scoring, saving."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, fields
from itertools import combinations
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from commonview.errors import InputError, nearest, some
from commonview.files import PathLike
from commonview.methods import storage
from commonview.methods.covariates import FEWEST_OF_NEW_LEVEL, Adjustment, Covariates
from commonview.methods.normal_scores import joint_tables
from commonview.methods.scaling import Scaler
from commonview.methods.views import Aligned, Views, align, has_view, row_blocks
from commonview.parameters import check

# The shared embedding, and each view's own (None for a missing view).
Embedding = tuple[np.ndarray, list[Any]]
MAX_LANDMARKS = 20_000


@dataclass(repr=False, eq=False)
class Estimator(BaseEstimator):
    """Base of all methods. A subclass gives `_fit` and `_project`.

    Parameters
    ----------
    scaling : "standard", "center", "none", "gaussian" (ranks to normal scores) or "joint_gaussian"
        (normal scores refined with the other features' help, for tall data).
        Learned on the training rows, as are the means that fill missing cells.
    unit_length : scale each sample's embedding to length 1, which often helps clustering.
    manifold_components : if set, the shared embedding becomes this many of the smoothest
        functions on the graph that joins each training sample to its `n_neighbors` nearest. A new
        sample gets the mean of its neighbours. To cluster, set it to the number of clusters.
    """

    _: KW_ONLY
    scaling: str = "standard"
    unit_length: bool = False
    manifold_components: int | None = None
    n_neighbors: int = 10

    linear: ClassVar[bool] = True
    paired: ClassVar[bool] = True  # component j means the same in every view

    def fit(self, views: Views, y: Any = None, *, covariates: Any = None, **options: Any) -> Self:
        """Learn from a list or dict of arrays or DataFrames with samples in rows. `y` is ignored.

        The effects of `covariates`, a DataFrame, Series or array of numbers or classes, are removed
        from every feature first. The model keeps them, and then needs new samples' covariates too.

        A row that is all NaN in a view lacks that view. It is not trained on, and nor is one that
        lacks a covariate. `remarks_` says what was left out.
        """
        for field in fields(self):
            check(field.name, getattr(self, field.name), f"{type(self).__name__}: {field.name}")
        self.__dict__.pop("n_features_", None)
        self.__dict__.pop("view_names_", None)
        if isinstance(views, Mapping):
            self.view_names_ = list(views)
        aligned = align(views)
        used = aligned.complete()
        if covariates is not None:
            covariates = Covariates.of(aligned.per_sample(covariates, "covariates"))
            used &= covariates.known()
        arrays = aligned.rows(used)
        self.feature_names_, self.remarks_ = aligned.names, aligned.remarks
        if lacking := aligned.samples.sum() - used.sum():
            self.remarks_.append(
                f"Samples that lack a view or a covariate ({lacking}) were left out."
            )
        if len(arrays[0]) < 3:
            raise InputError(
                f"At least 3 samples with every view are needed, got {len(arrays[0])}."
            )
        self.__dict__.pop("adjustment_", None)
        if covariates is not None:
            self.adjustment_ = Adjustment.fit(arrays, covariates[used])
            arrays = self.adjustment_.apply(arrays, covariates[used])
        self._fit(arrays, **options)
        if self.manifold_components:
            from commonview.methods.neighbours import eigenmap

            self.landmarks_ = self._project([x[:: -(-len(x) // MAX_LANDMARKS)] for x in arrays])[0]
            self.coordinates_ = eigenmap(
                self.landmarks_, self.n_neighbors, self.manifold_components
            )
        self.n_features_ = [x.shape[1] for x in arrays]
        return self

    def transform(self, views: Views, covariates: Any = None) -> np.ndarray:
        """The shared embedding, samples × components.

        A missing view may be None, or a row of NaN. A sample is embedded from the views it has.
        """
        return np.concatenate([shared for shared, _ in self.embed_blocks(views, covariates)])

    def transform_views(self, views: Views, covariates: Any = None) -> list[Any]:
        """One embedding per view, from that view alone; NaN for a sample that lacks it."""
        blocks = zip(*(each for _, each in self.embed_blocks(views, covariates)), strict=True)
        return [None if parts[0] is None else np.concatenate(parts) for parts in blocks]

    def fit_transform(self, views: Views, y: Any = None, **options: Any) -> np.ndarray:
        return self.fit(views, y, **options).transform(views, options.get("covariates"))

    def score(self, views: Views, y: Any = None, covariates: Any = None) -> float:
        """The correlation between the views' embeddings, averaged over components."""
        if not self.paired:
            raise InputError(f"{type(self).__name__} does not pair components across views.")
        return float(correlations(self.transform_views(views, covariates)).mean())

    def save(self, path: PathLike) -> None:
        """Write the fitted model as a safetensors file, which `commonview.load` reads."""
        check_is_fitted(self)
        storage.save(self, path)

    def embed_blocks(self, views: Views, covariates: Any = None) -> Iterator[Embedding]:
        """Both kinds of embedding for one block of rows after another."""
        check_is_fitted(self)
        aligned = align(self.in_fitted_order(views), self.feature_names_)
        for i, (x, width) in enumerate(zip(aligned.arrays, self.n_features_, strict=True)):
            if x is not None and x.shape[1] != width:
                raise InputError(f"View {i} has {x.shape[1]} columns; the model expects {width}.")
        adjust = self._adjuster(aligned, covariates)
        for rows in row_blocks(len(aligned.samples), min(sum(self.n_features_), 8192)):
            yield self._embed_incomplete(adjust(rows))

    @property
    def covariate_names(self) -> list[str]:
        """The covariates that the model was fitted with."""
        return self.adjustment_.names if "adjustment_" in vars(self) else []

    def _adjuster(
        self, aligned: Aligned, covariates: Any, fewest: int = FEWEST_OF_NEW_LEVEL
    ) -> Callable[[slice], list[Any]]:
        """A function from some of the rows to their views, without the covariates' effects."""

        def cut(rows: slice) -> list[Any]:
            return [None if x is None else x[rows] for x in aligned.arrays]

        if covariates is None and self.covariate_names:
            raise InputError(
                f"The model adjusts for {some(self.covariate_names)}. Pass `covariates`."
            )
        if covariates is None:
            return cut
        if not self.covariate_names:
            raise InputError("The model was fitted without covariates.")
        own = self.adjustment_.conform(Covariates.of(aligned.per_sample(covariates, "covariates")))
        adjustment = self.adjustment_.extended(aligned.arrays, own, fewest)
        if len(new := adjustment.terms[len(self.adjustment_.terms) :]) and fewest > 1:
            listing = some(f"{name} {level}" for name, level in new)
            warnings.warn(
                f"New to the model, so centred on their own samples: {listing}.", stacklevel=4
            )
        return lambda rows: adjustment.apply(cut(rows), own[rows])

    def in_fitted_order(self, views: Views) -> Views:
        """A dict of views as a list, if the model knows their names."""
        if not (isinstance(views, Mapping) and hasattr(self, "view_names_")):
            return views
        for name in views.keys() - self.view_names_:
            raise InputError(
                f"The model has no view '{name}'. {nearest(name, map(str, self.view_names_))}"
            )
        return [views.get(name) for name in self.view_names_]

    def _embed_incomplete(self, arrays: list[Any]) -> Embedding:
        """Embed each sample from the views that it has."""
        given = [i for i, x in enumerate(arrays) if x is not None]
        present = np.array([has_view(arrays[i]) for i in given])
        shared, each = self._embed(arrays)
        if present.all():
            return shared, each
        patterns, pattern_of = np.unique(present, axis=1, return_inverse=True)
        for number, pattern in enumerate(patterns.T):
            rows, have = pattern_of == number, np.array(given)[pattern]
            if not pattern.all():
                own = [x[rows] if i in have else None for i, x in enumerate(arrays)]
                shared[rows] = self._embed(own)[0] if pattern.any() else np.nan
        for i, has in zip(given, present, strict=True):
            each[i][~has] = np.nan
        return shared, each

    def _embed(self, arrays: list[Any]) -> Embedding:
        shared, each = self._project(arrays)
        if self.manifold_components:
            from commonview.methods.neighbours import interpolate

            shared = interpolate(self.landmarks_, self.coordinates_, shared, self.n_neighbors)
        if self.unit_length:
            return unit_rows(shared), [None if z is None else unit_rows(z) for z in each]
        return shared, each

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "n_features_")

    def _fit(self, arrays: list[np.ndarray]) -> None:
        raise NotImplementedError

    def _project(self, arrays: list[Any]) -> Embedding:
        raise NotImplementedError

    def _fit_scalers(self, arrays: list[np.ndarray]) -> None:
        self.scalers_ = []
        tables = joint_tables(arrays) if self.scaling == "joint_gaussian" else None
        for i, x in enumerate(arrays):
            with _in_view(i):
                self.scalers_.append(Scaler.fit(x, self.scaling, tables[i] if tables else None))
                if not self.scalers_[i].variance.any():
                    raise InputError("every column is constant or missing.")

    def _scaled(
        self, arrays: list[Any], dtype: Any = np.float64, overwrite: bool = False
    ) -> list[Any]:
        scaled = []
        for i, (x, scaler) in enumerate(zip(arrays, self.scalers_, strict=True)):
            with _in_view(i):
                scaled.append(None if x is None else scaler.apply(x, dtype, overwrite))
        return scaled


def combine(embeddings: list[Any], mixing: np.ndarray) -> np.ndarray:
    """The shared embedding Σ zₙ Mₙ. The views that are present make up the others' share."""
    present = [i for i, z in enumerate(embeddings) if z is not None]
    shared: Any = sum(embeddings[i] @ mixing[i] for i in present)
    if len(present) < len(embeddings):
        shared = shared @ np.linalg.pinv(mixing[present].sum(axis=0), 1e-10) @ mixing.sum(axis=0)
    return shared


def standardised(z: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1; a constant column becomes 0."""
    z = z - z[0].astype(float)
    z -= z.mean(axis=0)
    deviation = z.std(axis=0)
    return z / np.where(deviation > 0, deviation, np.inf)


def correlations(embeddings: list[Any]) -> np.ndarray:
    """Each component's Pearson correlation, averaged over the pairs of views."""
    pairs = []
    for a, b in combinations([z for z in embeddings if z is not None], 2):
        if (both := ~np.isnan(a[:, 0] + b[:, 0])).any():
            pairs.append((standardised(a[both]) * standardised(b[both])).mean(axis=0))
    if not pairs:
        raise InputError("A correlation needs samples with at least two views.")
    return np.clip(np.mean(pairs, axis=0), -1, 1)


def signs(loadings: np.ndarray) -> np.ndarray:
    """The sign that makes each column's largest loading positive; the first one wins a tie."""
    size = np.abs(loadings)
    largest = (size >= size.max(axis=0) * (1 - 1e-6)).argmax(axis=0)
    return np.where(loadings[largest, np.arange(loadings.shape[1])] < 0, -1.0, 1.0)


def unit_rows(z: np.ndarray) -> np.ndarray:
    return z / np.maximum(np.linalg.norm(z, axis=1, keepdims=True), 1e-300)


@contextmanager
def _in_view(number: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"View {number}: {error}") from None
