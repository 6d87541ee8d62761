"""What every estimator shares: input checks, scaling, embedding in blocks, scoring, saving."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, fields, replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from commonview.errors import InputError, nearest, some
from commonview.files import PathLike
from commonview.methods import storage
from commonview.methods.covariates import FEWEST_OF_NEW_LEVEL, Adjustment, Covariates
from commonview.methods.declaring import estimator
from commonview.methods.embeddings import Embedding, correlations, unit_rows
from commonview.methods.normal_scores import joint_tables
from commonview.methods.preparation import fit_preparations, once_prepared, prepare, scalings_of
from commonview.methods.scaling import Scaler
from commonview.methods.views import Aligned, Views, align, has_view, in_view, own_rows, row_blocks
from commonview.parameters import METHOD_RULES, check, one_of

MAX_LANDMARKS = 20_000


class _Unset:
    """What a fitted model has where its method or its data gave it nothing else."""

    view_names_: list[str] | None = None
    id_column_: str | None = None
    scaling_: Any = None
    preparations_: Sequence[Any] = ()
    n_samples_: int | None = None
    adjustment_: Any = None
    collapsed_: str | None = None
    converged_: bool | None = None
    best_epoch_: int | None = None
    history_: Mapping[str, np.ndarray] = {"epoch": np.zeros(0, int)}
    _sklearn_output_config: Mapping[str, str] = {}  # the name under which `clone` keeps it


@estimator
class Estimator(_Unset, TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Base of all methods. A subclass gives `_fit` and `_project`.

    Parameters
    ----------
    scaling : str or list of str
        For all views, or for each. "auto" picks from a view's values: "counts" removes depth and
        takes logarithms, "tfidf" is for sparse text, "log" for skewed abundances, "binary" for 0
        and 1, and "standard" for other measurements. "center" only subtracts means, "common" then
        divides the whole view by one number, and "none" does nothing. "gaussian" turns ranks into
        normal scores, and "joint_gaussian" refines those with the other features' help, for tall
        data. Learned on the training rows, as are the means that fill missing cells.
    unit_length : bool
        Scale each sample's embedding to length 1, which often helps clustering.
    manifold_components : int or None
        If set, the shared embedding becomes this many of the smoothest functions on the training
        samples' neighbour graph, and a new sample gets the mean of its neighbours. To cluster,
        set it to the number of clusters.
    n_neighbors : int
        Each sample's number of neighbours in that graph.

    Attributes
    ----------
    n_features_ : list of int
        Each view's width.
    n_samples_ : int
        The number of samples that it learned from.
    scaling_ : list of str
        Each view's scaling, with "auto" decided.
    feature_names_ : list
        Each view's column names, or None for an array.
    view_names_ : list of str or None
        The views' names, if they came in a dict.
    remarks_ : list of str
        What was left out of the views, and why.
    collapsed_ : str or None
        Why the embedding means nothing, if it does.
    """

    _: KW_ONLY
    scaling: str | Sequence[str] = "standard"
    unit_length: bool = False
    manifold_components: int | None = None
    n_neighbors: int = 10

    linear: ClassVar[bool] = False  # in the scaled features, so that the test can use all rows
    sparse: ClassVar[bool] = False  # looks for links among few features, and so does its test
    best_view: ClassVar[bool] = False  # a study gives it the score of its best view
    paired: ClassVar[bool] = True  # component j means the same in every view
    deep: ClassVar[bool] = False
    reduces: ClassVar[bool] = True  # a view's embedding is something other than its features
    fewest_views: ClassVar[int | None] = None  # of a sample that it learns from; None is all
    most_samples: ClassVar[int | None] = None  # past which it learns from so many, at random

    def fit(self, views: Views, y: Any = None, *, covariates: Any = None) -> Self:
        """Learn from the samples that have every covariate, and as many views as the method needs.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
            Samples are in rows. A row that is all NaN lacks that view.
        y : None
            Ignored.
        covariates : DataFrame, Series or array, optional
            Numbers or classes, whose effects are removed from every feature first. The model
            keeps them, and then needs new samples' covariates too.

        Returns
        -------
        self
        """
        return self._fit_views(views, covariates)

    def _fit_views(self, views: Views, covariates: Any, **options: Any) -> Self:
        for name in checked_parameters(type(self)):
            check(METHOD_RULES.get(name), getattr(self, name), f"{type(self).__name__}: {name}")
        for name in ("n_features_", "view_names_", "adjustment_"):
            self.__dict__.pop(name, None)
        if isinstance(views, Mapping):
            self.view_names_ = list(views)
        aligned = align(views)
        used = aligned.having(self.fewest_views)
        if covariates is not None:
            covariates = Covariates.of(aligned.per_sample(covariates, "covariates"))
            used &= covariates.known()
        self.feature_names_, self.remarks_ = aligned.names, aligned.remarks
        left_out = aligned.samples.sum() - used.sum()
        if self.most_samples and used.sum() > self.most_samples:
            self.remarks_.append(f"It learned from {self.most_samples:,} random samples.")
            used[
                np.random.default_rng(0).permutation(np.flatnonzero(used))[self.most_samples :]
            ] = False
        arrays, self.n_samples_ = aligned.rows(used), int(used.sum())
        self._require_samples(arrays, left_out)
        self.scaling_ = scalings_of(arrays, self.scaling)
        self.preparations_ = fit_preparations(arrays, self.scaling_)
        arrays = prepare(arrays, self.preparations_)
        if covariates is not None:
            self.adjustment_ = Adjustment.fit(arrays, covariates[used])
            arrays = self.adjustment_.apply(arrays, covariates[used])
        self._fit(arrays, **options)
        if self.manifold_components:
            from commonview.methods.neighbours import eigenmap

            sample = [x[:: -(-len(x) // MAX_LANDMARKS)] for x in arrays]
            self.landmarks_ = self._plain()._embed_incomplete(sample)[0]
            self.coordinates_ = eigenmap(
                self.landmarks_, self.n_neighbors, self.manifold_components
            )
        self.n_features_ = [x.shape[1] for x in arrays]
        return self

    def _require_samples(self, arrays: list[np.ndarray], left_out: int) -> None:
        needed = {None: "every view", 1: "any view"}.get(self.fewest_views, "two views")
        if left_out:
            self.remarks_.append(
                f"Samples without {needed} or a covariate ({left_out}) were left out."
            )
        if len(arrays[0]) < 3:
            hint = " MCCA and GFA learn from samples that lack a view." * bool(
                left_out and not self.fewest_views
            )
            raise InputError(
                f"At least 3 samples with {needed} are needed, got {len(arrays[0])}.{hint}"
            )
        for i, x in enumerate(arrays):
            if (count := has_view(x).sum()) < 3:
                raise InputError(f"View {i}: at least 3 samples are needed, got {count}.")

    def transform(self, views: Views, covariates: Any = None) -> Any:
        """Embed each sample from the views that it has.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
            A missing view may be None, or a row of NaN.
        covariates : DataFrame, Series or array, optional
            Needed if `fit` had any.

        Returns
        -------
        ndarray of shape (samples, components)
            The shared embedding; a DataFrame if `set_output` says so.
        """
        aligned = self._aligned(views)
        shared = np.concatenate([z for z, _ in self._embed_blocks(aligned, covariates)])
        return self._as_output(shared, aligned)

    def transform_views(self, views: Views, covariates: Any = None) -> list[Any]:
        """Embed each view on its own.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        covariates : DataFrame, Series or array, optional
            Both as in `transform`.

        Returns
        -------
        list of ndarray
            NaN for a sample that lacks the view, and None for a view that is None.
        """
        blocks = zip(*(each for _, each in self.embed_blocks(views, covariates)), strict=True)
        return [None if parts[0] is None else np.concatenate(parts) for parts in blocks]

    def fit_transform(self, views: Views, y: Any = None, **options: Any) -> Any:
        """Fit, and embed the same samples.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        y : None
            Ignored.
        **options
            The keyword arguments of `fit`.

        Returns
        -------
        ndarray of shape (samples, components)
        """
        covariates = {key: options[key] for key in options.keys() & {"covariates"}}
        return self.fit(views, **options).transform(views, **covariates)

    def score(self, views: Views, y: Any = None, covariates: Any = None) -> float:
        """Measure how well the views' embeddings agree. Use held-out samples.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        y : None
            Ignored.
        covariates : DataFrame, Series or array, optional
            Needed if `fit` had any.

        Returns
        -------
        float
            Their correlation, averaged over components and pairs of views.
        """
        if not self.paired:
            raise InputError(f"{type(self).__name__} does not pair components across views.")
        return float(correlations(self.transform_views(views, covariates)).mean())

    def save(self, path: PathLike) -> None:
        """Write the fitted model as a safetensors file, which `commonview.load` reads.

        Parameters
        ----------
        path : str or Path

        Raises
        ------
        InputError
            If the model holds something that only pickle could store.
        """
        check_is_fitted(self)
        storage.save(path, *self._storable())

    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose what `transform` and `fit_transform` return.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            A pandas DataFrame has the first DataFrame's index. None changes nothing.

        Returns
        -------
        self
        """
        if transform is not None:
            check(one_of("default", "pandas", "polars"), transform, "set_output")
            self._sklearn_output_config = {"transform": transform}
        return self

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of the shared embedding.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            Such as "cca0" and "cca1".
        """
        check_is_fitted(self)
        shared = self._embed([np.zeros((2, width)) for width in self.n_features_])[0]
        return self._names_of(shared)

    def _names_of(self, shared: np.ndarray) -> np.ndarray:
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{j}" for j in range(shared.shape[1])], object)

    def _as_output(self, shared: np.ndarray, aligned: Aligned) -> Any:
        kind = self._sklearn_output_config.get("transform", get_config()["transform_output"])
        if kind == "pandas":
            import pandas as pd

            return pd.DataFrame(shared, aligned.index, self._names_of(shared))
        if kind == "polars":
            import polars

            return polars.DataFrame(shared, list(self._names_of(shared)), orient="row")
        return shared

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters, with those that a subclass's `**kwargs` hands on.

        Parameters
        ----------
        deep : bool
            Also those of parameters that are estimators.

        Returns
        -------
        dict
        """
        hands_on = inspect.getfullargspec(type(self).__init__).varkw
        inherited = {field.name: getattr(self, field.name) for field in fields(self) if hands_on}
        return inherited | super().get_params(deep)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # it takes several
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _plain(self) -> Self:
        """A copy whose shared embedding has a column per component."""
        model = copy(self)
        model.unit_length, model.manifold_components = False, None
        return model

    def _storable(self) -> tuple[Any, type]:
        """What to save, and the one class in it that a reader may have to supply."""
        return self, type(self)

    def _other_embeddings(self, shared: np.ndarray) -> dict[str, np.ndarray]:
        """Those that a study scores beside the shared one."""
        return {}

    def _settled(self) -> dict[str, Any]:
        """What the fit chose for itself, for a study's record."""
        names = ("ridge", "n_selected", "n_factors", "trust")
        return {
            n: np.asarray(own).tolist()
            for n in names
            if (own := vars(self).get(f"{n}_")) is not None
        }

    def _feature_columns(self) -> dict[str, list[np.ndarray]]:
        """What the table of loadings adds for this method: per view, features × components."""
        return {}

    def embed_blocks(self, views: Views, covariates: Any = None) -> Iterator[Embedding]:
        """Embed one block of rows after another, to save memory.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        covariates : DataFrame, Series or array, optional
            Both as in `transform`.

        Returns
        -------
        iterator of (ndarray, list of ndarray)
            The shared embedding, and each view's own.
        """
        return self._embed_blocks(self._aligned(views), covariates)

    def _aligned(self, views: Views) -> Aligned:
        check_is_fitted(self)
        aligned = align(self._in_fitted_order(views), self.feature_names_)
        for i, (x, width) in enumerate(zip(aligned.arrays, self.n_features_, strict=True)):
            if x is not None and x.shape[1] != width:
                raise InputError(f"View {i} has {x.shape[1]} columns; the model expects {width}.")
        return aligned

    def _embed_blocks(self, aligned: Aligned, covariates: Any) -> Iterator[Embedding]:
        adjust = self._adjuster(aligned, covariates)
        for rows in row_blocks(len(aligned.samples), min(sum(self.n_features_), 8192)):
            yield self._embed_incomplete(adjust(rows))

    @property
    def covariate_names(self) -> list[str]:
        """The covariates that the model was fitted with."""
        return self.adjustment_.names if self.adjustment_ else []

    def _adjuster(
        self, aligned: Aligned, covariates: Any, fewest: int = FEWEST_OF_NEW_LEVEL
    ) -> Callable[[slice], list[Any]]:
        """A function from some rows to their prepared views, less the covariates' effects."""

        def cut(rows: slice) -> list[Any]:
            return prepare(
                [None if x is None else x[rows] for x in aligned.arrays], self.preparations_
            )

        if covariates is None and self.covariate_names:
            raise InputError(
                f"The model adjusts for {some(self.covariate_names)}. Pass `covariates`."
            )
        if covariates is None:
            return cut
        if not self.covariate_names:
            raise InputError("The model was fitted without covariates.")
        adjustment, own = self._adjustment_for(aligned, covariates, fewest)
        if len(new := adjustment.terms[len(self.adjustment_.terms) :]) and fewest > 1:
            listing = some(f"{name} {level}" for name, level in new)
            warnings.warn(
                f"New to the model, so centred on their own samples: {listing}.", stacklevel=4
            )
        return lambda rows: adjustment.apply(cut(rows), own[rows])

    def _adjustment_for(
        self, aligned: Aligned, covariates: Any, fewest: int = FEWEST_OF_NEW_LEVEL
    ) -> tuple[Adjustment, Covariates]:
        own = self.adjustment_.conform(Covariates.of(aligned.per_sample(covariates, "covariates")))
        new = self.adjustment_.is_new(own)
        arrays = prepare(aligned.rows(new), self.preparations_)
        return self.adjustment_.extended(arrays, own[new], fewest), own

    def _in_fitted_order(self, views: Views) -> Views:
        """A dict of views as a list, if the model knows their names."""
        if not (isinstance(views, Mapping) and self.view_names_):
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
        return "n_features_" in vars(self)

    def _fit(self, arrays: list[np.ndarray]) -> None:
        raise NotImplementedError

    def _project(self, arrays: list[Any]) -> Embedding:
        raise NotImplementedError

    def _fit_scalers(self, arrays: list[np.ndarray]) -> None:
        self.scalers_ = []
        names = scalings_of(arrays, once_prepared(self.scaling_))
        tables = joint_tables(arrays) if names[0] == "joint_gaussian" else None
        for i, x in enumerate(arrays):
            with in_view(i):
                scaler = Scaler.fit(own := own_rows(x), names[i], tables[i] if tables else None)
                if not scaler.variance.any():
                    raise InputError("every column is constant or missing.")
            if (share := len(own) / len(x)) < 1:
                scaler = replace(scaler, variance=scaler.variance * share, complete=False)
            self.scalers_.append(scaler)

    def _scaled(
        self, arrays: list[Any], dtype: Any = np.float64, overwrite: bool = False
    ) -> list[Any]:
        scaled = []
        for i, (x, scaler) in enumerate(zip(arrays, self.scalers_, strict=True)):
            with in_view(i):
                scaled.append(None if x is None else scaler.apply(x, dtype, overwrite))
        return scaled


def checked_parameters(kind: type) -> list[str]:
    """Those that commonview defines. A subclass may give its own any name and meaning."""
    ours = next(each for each in kind.__mro__ if each.__module__.startswith("commonview."))
    return [field.name for field in fields(ours)]


def seed_from(random_state: Any) -> int:
    """A RandomState moves on by one draw, as in scikit-learn."""
    if random_state is None:
        random_state = np.random.RandomState()
    if isinstance(random_state, np.random.RandomState):
        return int.from_bytes(random_state.bytes(4))
    return int(random_state)
