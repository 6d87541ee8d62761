"""Every method, dataset, metric and figure that a config can name without a plug-in's path.

A target is "module:name". Its parameters and their defaults are those of its signature.
"""

from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Method:
    target: str
    title: str
    deep: bool = False
    core: bool = False  # has the Rademacher penalty unless the config says otherwise
    baseline: bool = False  # does not look for what the views share
    first: str | None = None  # the method whose embedding is this one's auxiliary view
    plugin: bool = False
    linear: bool = False  # filled in from the class
    incomplete: bool = False  # learns from samples that lack a view


METHODS = {
    "raw": Method("commonview.methods.raw:Raw", "Raw", baseline=True, incomplete=True),
    "pca": Method("commonview.methods.pca:PCA", "PCA", baseline=True, incomplete=True),
    "best_view": Method(
        "commonview.methods.graph_baselines:SingleViews",
        "Best single view",
        baseline=True,
        incomplete=True,
    ),
    "spectral": Method(
        "commonview.methods.graph_baselines:SpectralConcatenation",
        "Spectral concatenation",
        baseline=True,
        incomplete=True,
    ),
    "cca": Method("commonview.methods.cca:CCA", "CCA"),
    "mcca": Method("commonview.methods.mcca:MCCA", "MCCA", incomplete=True),
    "sparse_cca": Method("commonview.methods.sparse_cca:SparseCCA", "Sparse CCA", incomplete=True),
    "gfa": Method("commonview.methods.gfa:GFA", "GFA", incomplete=True),
    "parafac2": Method("commonview.methods.parafac2:PARAFAC2", "PARAFAC2"),
    "augmented_mcca": Method(
        "commonview.methods.augmented:AugmentedMCCA", "MCCA + aux", first="parafac2"
    ),
    "augmented_parafac2": Method(
        "commonview.methods.augmented:AugmentedPARAFAC2", "PARAFAC2 + aux", first="mcca"
    ),
    "graph_fusion": Method(
        "commonview.methods.graph_fusion:GraphFusion", "Graph fusion", incomplete=True
    ),
    "dcca": Method("commonview.methods.deep.dcca:DCCA", "DCCA", deep=True),
    "core_dcca": Method("commonview.methods.deep.dcca:DCCA", "CoreDCCA", deep=True, core=True),
    "dccae": Method("commonview.methods.deep.dccae:DCCAE", "DCCAE", deep=True),
    "core_dccae": Method("commonview.methods.deep.dccae:DCCAE", "CoreDCCAE", deep=True, core=True),
    "idccae": Method("commonview.methods.deep.idccae:IDCCAE", "IDCCAE", deep=True),
    "core_idccae": Method(
        "commonview.methods.deep.idccae:IDCCAE", "CoreIDCCAE", deep=True, core=True
    ),
}
# The classes that a model's file may name.
_STORED = [method.target for method in METHODS.values()] + [
    f"commonview.methods.{part}"
    for part in (
        "adapter:Adapter",
        "scaling:Scaler",
        "preparation:Preparation",
        "gfa_solver:Loadings",
        "covariates:Adjustment",
    )
]
_STORED += [
    f"commonview.evaluation.{part}"
    for part in ("predictor:Predictor", "predictor:Candidate", "heads:Head")
]
STORED = {target.partition(":")[2]: target for target in _STORED}
# The Core penalty's strength when the config gives neither of its weights.
CORE_DEFAULT = {"log_rademacher": 0.3}


@dataclass(frozen=True)
class Metric:
    target: str
    title: str
    views: str = "shared"  # scored by default: "shared", "each" view, or "all" views together
    needs: str | None = "labels"
    higher_is_better: bool = True


METRICS = {
    "subspace_distance": Metric(
        "commonview.evaluation.subspace:largest", "Distance, largest angle", "each", "truth", False
    ),
    "subspace_distance_smallest": Metric(
        "commonview.evaluation.subspace:smallest",
        "Distance, smallest angle",
        "each",
        "truth",
        False,
    ),
    "correlation": Metric(
        "commonview.evaluation.correlation:mean", "Mean correlation", "all", None
    ),
    "first_correlation": Metric(
        "commonview.evaluation.correlation:first", "First correlation", "all", None
    ),
    "spectral_accuracy": Metric(
        "commonview.evaluation.spectral:spectral_accuracy", "Spectral accuracy"
    ),
    "kmeans_accuracy": Metric(
        "commonview.evaluation.clustering:kmeans_accuracy", "k-means accuracy"
    ),
    "kmeans_nmi": Metric("commonview.evaluation.clustering:kmeans_nmi", "k-means NMI"),
    "kmeans_ari": Metric("commonview.evaluation.clustering:kmeans_ari", "k-means ARI"),
    "svm_accuracy": Metric("commonview.evaluation.classification:svm_accuracy", "SVM accuracy"),
    "classifier_accuracy": Metric(
        "commonview.evaluation.classification:classifier_accuracy", "Classifier accuracy"
    ),
    "balanced_accuracy": Metric(
        "commonview.evaluation.classification:balanced_accuracy", "Balanced accuracy"
    ),
    "auc": Metric("commonview.evaluation.classification:auc", "AUC"),
    "r2": Metric("commonview.evaluation.classification:r2", "R²", needs="outcome"),
    "rmse": Metric(
        "commonview.evaluation.classification:rmse",
        "Root mean squared error",
        needs="outcome",
        higher_is_better=False,
    ),
}


@dataclass(frozen=True)
class Part:
    """A file that a dataset is built from, cached on its own."""

    target: str
    seeded: bool = False
    fixed: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Data:
    target: str
    shape: tuple[int, int]  # samples and features, roughly, for asking a cluster for resources
    views: tuple[str, ...]
    metrics: dict[str, dict[str, Any]]
    methods: tuple[str, ...]
    figures: tuple[str, ...] = ("scores", "embeddings")
    has: tuple[str, ...] = ("labels",)  # of "labels", "truth" and "splits"
    n_components: int | None = 2  # None: as many as the data allows, up to five
    dense: dict[str, Any] = field(default_factory=dict)  # defaults for DCCA and DCCAE
    seeds: int = 5
    seeded: bool = True
    source: str | None = None  # a key of `datasets.locations.SOURCES`
    parts: dict[str, Part] = field(default_factory=dict)
    headline: tuple[str, ...] = ()  # parameters spelled out in paths
    whole: str | None = None  # the part with all of a user's rows, which get a significance test
    folds: bool = False  # seeds are folds of the same samples
    shows_training: bool = False  # its paper scores the training rows
    restarts: bool = False  # every seed has the same samples, and all of them train
    plugin: bool = False
    scaling: str | None = None  # for all methods, in place of their own defaults
    only_file: str | None = None  # of its source, with the parameters filled in


_DEEP = ("raw", "pca", "cca", "dcca", "dccae", "core_dccae")
_FIRST_VIEW = {"splits": ["tune", "test"], "views": ["x"]}
_OCCLUDED: dict[str, Any] = {
    "views": ("x", "y"),
    "metrics": {"spectral_accuracy": _FIRST_VIEW, "correlation": {}},
    "methods": _DEEP,
    "figures": ("scores", "samples", "embeddings", "training"),
    "has": ("labels", "splits"),
    "n_components": 10,
    "headline": ("boxes",),
}
_CLUSTERED: dict[str, Any] = {
    "metrics": {"kmeans_accuracy": {}, "kmeans_nmi": {}, "kmeans_ari": {}},
    "methods": ("raw", "mcca", "parafac2", "augmented_mcca", "augmented_parafac2"),
    "seeds": 10,
}
_CLUSTERING = ("raw", "best_view", "spectral", "mcca", "graph_fusion")
# The figures of a user's tables that show the model of all rows.
OF_A_MODEL = (
    "components",
    "sample_scores",
    "view_scores",
    "loadings",
    "circle",
    "heatmap",
    "metadata",
)
_BANDS = ("first_bands", "last_bands")
_CORA = {
    f"{name}_{size}": Part(f"commonview.datasets.cora:{name}", True, {"dimensions": size})
    for name, size in [
        ("node2vec", 32),
        ("node2vec", 64),
        ("deepwalk", 32),
        ("deepwalk", 64),
        ("line", 32),
    ]
}
DATASETS = {
    "synthetic": Data(
        "commonview.datasets.synthetic:build",
        (400, 10),
        ("x", "y"),
        {"subspace_distance": {}, "subspace_distance_smallest": {}, "correlation": {}},
        ("cca", "dcca", "dccae", "core_dccae", "idccae", "core_idccae"),
        ("scores",),
        ("truth", "splits"),
        headline=("rho",),
        shows_training=True,
    ),
    "occluded_digits": Data("commonview.datasets.occluded_digits:build", (1797, 128), **_OCCLUDED),
    "occluded_mnist": Data(
        "commonview.datasets.occluded_mnist:build", (70_000, 1568), source="mnist", **_OCCLUDED
    ),
    "xrmb": Data(
        "commonview.datasets.xrmb:build",
        (1_626_000, 385),
        ("acoustic", "articulatory"),
        {"svm_accuracy": _FIRST_VIEW | {"views": ["acoustic"]}},
        _DEEP,
        ("scores", "training"),
        ("labels", "splits"),
        n_components=90,
        seeds=1,
        seeded=False,
        source="xrmb",
    ),
    "mfeat": Data(
        "commonview.datasets.mfeat:build",
        (700, 643),
        ("fac", "fou", "kar", "pix", "zer"),
        n_components=6,
        source="mfeat",
        **_CLUSTERED,
    ),
    "cora": Data(
        "commonview.datasets.cora:build",
        (2708, 224),
        tuple(_CORA),
        n_components=6,
        source="cora",
        parts=_CORA,
        restarts=True,
        **_CLUSTERED,
    ),
    "cora_netmf": Data(
        "commonview.datasets.cora:netmf",
        (2708, 96),
        ("window_20", "window_40", "window_80"),
        n_components=6,
        seeded=False,
        source="cora",
        restarts=True,
        **_CLUSTERED,
    ),
    "salinas_a": Data(
        "commonview.datasets.hyperspectral:salinas_a",
        (2100, 204),
        _BANDS,
        n_components=6,
        source="salinas_a",
        **_CLUSTERED,
    ),
    "indian_pines": Data(
        "commonview.datasets.hyperspectral:indian_pines",
        (2100, 200),
        _BANDS,
        n_components=6,
        **_CLUSTERED,
    ),
    "rail": Data(
        "commonview.datasets.rail:build",
        (1000, 6),
        ("environment", "train"),
        source="rail",
        parts={"accidents": Part("commonview.datasets.rail:accidents")},
        **_CLUSTERED,
    ),
    "multiview": Data(
        "commonview.datasets.multiview:build",
        (2000, 10_000),
        (),
        _CLUSTERED["metrics"],
        _CLUSTERING,
        ("scores",),
        n_components=None,
        seeds=3,
        source="multiview",
        scaling="auto",
        restarts=True,
        only_file="{set}.mat",
    ),
    "tables": Data(
        "commonview.datasets.tables.folds:build",
        (0, 0),
        (),
        {
            "correlation": {},
            "first_correlation": {},
            **{
                name: {"splits": ["tune", "test"]}
                for name in ("classifier_accuracy", "balanced_accuracy", "auc", "r2", "rmse")
            },
        },
        ("raw", "pca", "cca", "sparse_cca", "gfa"),
        ("scores", *OF_A_MODEL, "training"),
        ("splits",),
        n_components=None,
        dense={"input_dropout": 0.2},
        parts={"aligned": Part("commonview.datasets.tables.align:align")},
        whole="aligned",
        folds=True,
        scaling="auto",
    ),
}
# `tables` with `folds: false`.
UNSPLIT_TABLES = replace(
    DATASETS["tables"],
    metrics=_CLUSTERED["metrics"],
    methods=_CLUSTERING,
    has=(),
    seeds=3,
    folds=False,
    restarts=True,
)
# What is assumed of a plug-in's dataset, which is not known until it is built.
PLUGGED_DATA = Data(
    "",
    (10_000, 1000),
    (),
    {"correlation": {}, "first_correlation": {}},
    ("raw", "pca", "cca", "parafac2"),
    has=("labels", "truth", "splits"),
    plugin=True,
)

FIGURES = {
    name: f"commonview.reporting.figures.{name}:draw"
    for name in (
        "scores",
        "complexity",
        "samples",
        "embeddings",
        "training",
        "subspaces",
        "augmentation",
        *OF_A_MODEL,
    )
}
