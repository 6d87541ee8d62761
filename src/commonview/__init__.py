"""Learn what several views of the same samples have in common.

Names load on first use, so that planning a workflow imports nothing heavy and only
deep methods import torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from commonview.datasets.store import Dataset as Dataset
    from commonview.datasets.tables.read import read_views as read_views
    from commonview.errors import CollapseWarning as CollapseWarning
    from commonview.errors import DivergenceError as DivergenceError
    from commonview.errors import InputError as InputError
    from commonview.evaluation.assessment import Assessment as Assessment
    from commonview.evaluation.assessment import assess_predictor as assess_predictor
    from commonview.evaluation.explanation import Explanation as Explanation
    from commonview.evaluation.explanation import explain as explain
    from commonview.evaluation.loadings import loadings as loadings
    from commonview.evaluation.loadings import variance_explained as variance_explained
    from commonview.evaluation.predictor import Predictor as Predictor
    from commonview.evaluation.significance import PermutationResult as PermutationResult
    from commonview.evaluation.significance import permutation_test as permutation_test
    from commonview.methods.adapter import Adapter as Adapter
    from commonview.methods.augmented import AugmentedMCCA as AugmentedMCCA
    from commonview.methods.augmented import AugmentedPARAFAC2 as AugmentedPARAFAC2
    from commonview.methods.base import Estimator as Estimator
    from commonview.methods.cca import CCA as CCA
    from commonview.methods.declaring import estimator as estimator
    from commonview.methods.deep.base import DeepEstimator as DeepEstimator
    from commonview.methods.deep.dcca import DCCA as DCCA
    from commonview.methods.deep.dccae import DCCAE as DCCAE
    from commonview.methods.deep.idccae import IDCCAE as IDCCAE
    from commonview.methods.deep.network import Batch as Batch
    from commonview.methods.deep.penalty import rademacher_bound as rademacher_bound
    from commonview.methods.gfa import GFA as GFA
    from commonview.methods.graph_baselines import SingleViews as SingleViews
    from commonview.methods.graph_baselines import SpectralConcatenation as SpectralConcatenation
    from commonview.methods.graph_fusion import GraphFusion as GraphFusion
    from commonview.methods.mcca import MCCA as MCCA
    from commonview.methods.parafac2 import PARAFAC2 as PARAFAC2
    from commonview.methods.pca import PCA as PCA
    from commonview.methods.raw import Raw as Raw
    from commonview.methods.sparse_cca import SparseCCA as SparseCCA
    from commonview.methods.storage import load as load
    from commonview.methods.views import join_views as join_views

__version__ = "0.1.0"
_EXPORTS = {
    "datasets.store": "Dataset",
    "datasets.tables.read": "read_views",
    "errors": "CollapseWarning DivergenceError InputError",
    "evaluation.assessment": "Assessment assess_predictor",
    "evaluation.explanation": "Explanation explain",
    "evaluation.loadings": "loadings variance_explained",
    "evaluation.predictor": "Predictor",
    "evaluation.significance": "PermutationResult permutation_test",
    "methods.adapter": "Adapter",
    "methods.augmented": "AugmentedMCCA AugmentedPARAFAC2",
    "methods.base": "Estimator",
    "methods.cca": "CCA",
    "methods.declaring": "estimator",
    "methods.deep.base": "DeepEstimator",
    "methods.deep.dcca": "DCCA",
    "methods.deep.dccae": "DCCAE",
    "methods.deep.idccae": "IDCCAE",
    "methods.deep.network": "Batch",
    "methods.deep.penalty": "rademacher_bound",
    "methods.gfa": "GFA",
    "methods.graph_baselines": "SingleViews SpectralConcatenation",
    "methods.graph_fusion": "GraphFusion",
    "methods.mcca": "MCCA",
    "methods.parafac2": "PARAFAC2",
    "methods.pca": "PCA",
    "methods.raw": "Raw",
    "methods.sparse_cca": "SparseCCA",
    "methods.storage": "load",
    "methods.views": "join_views",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:  # an editor reads the imports above
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'commonview' has no attribute {name!r}")
        return getattr(import_module(f"commonview.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
