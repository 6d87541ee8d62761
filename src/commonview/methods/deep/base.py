"""What the deep estimators share: their parameters, and fitting from start to finish."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Tensor

from commonview.errors import CollapseWarning, DivergenceError, InputError
from commonview.files import PathLike
from commonview.methods.base import Embedding, Estimator, combine, correlations, unit_rows
from commonview.methods.deep.branches import Branch
from commonview.methods.deep.checkpoint import Checkpoint
from commonview.methods.deep.head import Head
from commonview.methods.deep.network import Network
from commonview.methods.deep.trainer import Trainer
from commonview.methods.views import Views, align
from commonview.sources import code_digest

# While training, the linear CCA behind a score is fitted on at most this many rows.
SCORING_ROWS = 10_000
_POOLS = ThreadpoolController()


@dataclass(repr=False, eq=False)
class DeepEstimator(Estimator):
    """Train one encoder per view to maximise the mean of the top canonical correlations.

    Parameters
    ----------
    n_components : the number of correlations.
    hidden, activation : the hidden layers' widths, and "relu", "sigmoid" or "tanh".
    epochs, batch_size : `batch_size=None` is full batch.
    learning_rate, schedule : Adam's; "constant", or "one_cycle" to warm up and then anneal.
    objective : "canonical", the papers', or "matched", which pairs the views' whitened outputs
        one to one. With small batches, "matched" finds weak components that "canonical" loses.
    covariance_ridge : added to the codes' covariances in the loss.
    rademacher : the weight of the Core penalty, eq. 10. A good value depends on the network.
    log_rademacher : the weight of its logarithm per layer, whose good values carry over.
    top_k : the paper's K.
    l1, l2 : the weights of Σ|w| and Σw² over all weight matrices.
    dropout, input_dropout : rates for the encoders' hidden units and inputs.
    early_stopping : keep the weights with the best mean of the last `smoothing` tuning scores.
        Scores are taken every `score_every` epochs; training ends `patience` scores after the best.
    validation_fraction : the rows held out for that, unless `fit` is given `tune` views.
    precision : "bfloat16" trains the networks, never the CCA, in reduced precision, on a GPU or a
        processor with instructions for it.
    cuda_graph : replay each step as a CUDA graph; for two dense views at full batch.
    device : "cpu", "cuda", "cuda:N" or "auto".

    `fit` also takes `tune` (held-out views, with `tune_covariates`),
    `tune_score` (their embeddings → a score to
    maximise; the mean correlation by default), `monitor` (training embeddings → named values
    for the history), `checkpoint` (a file to save to and resume from) and `overwrite` (scale
    float32 views in place, to save memory).

    Attributes
    ----------
    correlations_ : on the training rows, so optimistic. `score` measures held-out rows.
    history_ : one array per quantity, one entry per epoch.
    encoder_weights_ : each view's encoder by name.
    collapsed_ : None, or why the embedding means nothing.
    n_iter_, best_epoch_
    """

    n_components: int = 2
    _: KW_ONLY
    hidden: Sequence[int] = (128, 128)
    activation: str = "relu"
    epochs: int = 500
    batch_size: int | None = 1000
    learning_rate: float = 1e-3
    schedule: str = "constant"
    objective: str = "canonical"
    covariance_ridge: float = 1e-4
    rademacher: float = 0.0
    log_rademacher: float = 0.0
    top_k: int = 1
    l1: float = 0.0
    l2: float = 1e-4
    dropout: float = 0.0
    input_dropout: float = 0.0
    early_stopping: bool = True
    validation_fraction: float = 0.2
    patience: int = 30
    smoothing: int = 5
    score_every: int = 1
    precision: str = "float32"
    cuda_graph: bool = False
    device: str = "cpu"
    random_state: int | None = 0

    linear: ClassVar[bool] = False

    def _branches(self, views: dict[int, Tensor], device: torch.device) -> list[Branch]:
        """Fresh encoders for these numbered views."""
        raise NotImplementedError

    def _add_decoders(self, branches: list[Branch], device: torch.device) -> None:
        """Only autoencoders have any."""

    def _fit(
        self,
        arrays: list[np.ndarray],
        tune: Views | None = None,
        tune_score: Callable[[list[np.ndarray]], float] | None = None,
        monitor: Callable[[list[np.ndarray]], dict[str, float]] | None = None,
        checkpoint: Checkpoint | PathLike | None = None,
        overwrite: bool = False,
        tune_covariates: Any = None,
    ) -> None:
        device = resolve_device(self.device)
        if tune_score and tune is None:
            raise InputError("tune_score needs the tune views that it scores.")
        self._fit_scalers(arrays)
        views = self._tensors(arrays, overwrite and not self.manifold_components)
        tune_views = []
        if tune is not None:
            aligned = align(self.in_fitted_order(tune), self.feature_names_)
            aligned.arrays = self._adjuster(aligned, tune_covariates, fewest=1)(slice(None))
            tune_views = self._tensors(aligned.rows(aligned.complete()))
        if checkpoint is not None:
            checkpoint = self._keyed(checkpoint, views + tune_views)
        with _isolated(self.random_state, device):
            branches = self._branches(dict(enumerate(views)), device)
            self._add_decoders(branches, device)
            network = Network(branches, self, views, device)
            data = network.pack(views)
            rows, held_out = self._split(len(views[0]), network, tune_views, data)
            if self.cuda_graph and not (
                network.units == [self.n_components] * 2
                and (self.batch_size or len(rows)) >= len(rows)
            ):
                raise InputError(
                    "cuda_graph needs two views, n_components outputs and a full batch."
                )
            measure = self._measure(network, data, rows, held_out, tune_score, monitor)
            trainer = Trainer(network, data, rows, measure)
            try:
                trainer.run(checkpoint)
                codes = network.encode(data, torch.arange(len(views[0]), device=device))
                head = Head(codes, network.units, network.correlation)
            except DivergenceError as error:
                raise DivergenceError(
                    f"{type(self).__name__} diverged by epoch {trainer.epoch + 1}: {error}. "
                    "Lower learning_rate, or scale the views."
                ) from None
        self._keep(trainer, head)
        if checkpoint is not None and not checkpoint.keep:
            checkpoint.path.unlink(missing_ok=True)

    def _keep(self, trainer: Trainer, head: Head) -> None:
        self.history_ = {"epoch": np.arange(1, trainer.epoch + 1), **trainer.history}
        self.n_iter_, self.best_epoch_ = trainer.epoch, trainer.best_epoch
        self.encoder_weights_ = [
            {name: tensor.cpu().numpy().copy() for name, tensor in branch.state(view).items()}
            for branch in trainer.network.branches
            for view in range(len(branch.features))
        ]
        self.code_means_ = np.split(head.mean, head.cuts)
        self.weights_, self.mixing_, self.correlations_ = (
            head.weights,
            head.mixing,
            head.correlations,
        )
        self.collapsed_ = head.collapse()
        if self.collapsed_:
            message = f"{type(self).__name__} collapsed: {self.collapsed_}. Weaken the penalties."
            warnings.warn(message, CollapseWarning, stacklevel=4)

    def _tensors(self, arrays: list[Any], overwrite: bool = False) -> list[Any]:
        return [
            None if x is None else torch.from_numpy(x)
            for x in self._scaled(arrays, np.float32, overwrite)
        ]

    def _split(
        self, n: int, network: Network, tune: list[Tensor], data: list[Tensor]
    ) -> tuple[Tensor, tuple[list[Tensor], Tensor] | None]:
        """The rows to train on, and the data and rows to score."""
        rows = torch.arange(n, device=network.device)
        if tune:
            return rows, (network.pack(tune), torch.arange(len(tune[0]), device=network.device))
        if not self.early_stopping:
            return rows, None
        count = max(round(n * self.validation_fraction), 3)
        if n - count < 3:
            raise InputError(f"{n} samples are too few to hold some out. Set early_stopping=False.")
        order = torch.randperm(n).to(network.device)
        return order[count:], (data, order[:count])

    def _measure(
        self,
        network: Network,
        data: list[Tensor],
        rows: Tensor,
        held_out: tuple[list[Tensor], Tensor] | None,
        tune_score: Callable | None,
        monitor: Callable | None,
    ) -> Callable[[], dict[str, float]] | None:
        if not (held_out or monitor):
            return None
        sample = rows if monitor else rows[:: -(-len(rows) // SCORING_ROWS)]

        def measure() -> dict[str, float]:
            codes = network.encode(data, sample)
            head = Head(codes, network.units, network.correlation)
            scores = monitor(head.embed(codes)) | network.complexity() if monitor else {}
            if held_out:
                each = head.embed(network.encode(*held_out))
                scores["tune_score"] = scores["tune_correlation"] = correlations(each).mean()
                if tune_score:
                    scores["tune_score"] = tune_score(
                        [unit_rows(z) for z in each] if self.unit_length else each
                    )
            return scores

        return measure

    def _keyed(self, checkpoint: Checkpoint | PathLike, views: list[Tensor]) -> Checkpoint:
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint(Path(checkpoint))
        settings = sorted((self.get_params(deep=False) | {"device": None}).items())
        code = code_digest(type(self).__module__, __name__)
        key = hashlib.sha256(repr((checkpoint.key, settings, code, torch.__version__)).encode())
        for x in views:
            key.update(repr(x.shape).encode())
            key.update(x.numpy().data)
        return replace(checkpoint, key=key.hexdigest())

    def _project(self, arrays: list[Any]) -> Embedding:
        each: list[Any] = [None] * len(arrays)
        cpu = torch.device("cpu")
        with _isolated(0, cpu):
            for i, x in enumerate(self._tensors(arrays)):
                if x is not None:
                    (branch,) = self._branches({i: x}, cpu)
                    for name, tensor in branch.state(0).items():
                        tensor.copy_(torch.tensor(self.encoder_weights_[i][name]))
                    codes = branch.encoder.forward(branch.pack([x]).mT).flatten(0, 1).numpy()
                    each[i] = (codes.T - self.code_means_[i]) @ self.weights_[i]
        return combine(each, self.mixing_), each

    def _dtype(self, device: torch.device) -> torch.dtype:
        """A processor that has to emulate bfloat16 is far quicker in float32."""
        reduced = self.precision == "bfloat16"
        if reduced and device.type == "cpu":
            reduced = _has_bfloat16()
        return torch.bfloat16 if reduced else torch.float32


def _has_bfloat16() -> bool:
    found: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(found.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def resolve_device(name: str) -> torch.device:
    count = torch.cuda.device_count() if name != "cpu" and torch.cuda.is_available() else 0
    device = torch.device(("cuda" if count else "cpu") if name == "auto" else name)
    if device.type == "cuda" and (device.index or 0) >= count:
        raise InputError(
            f"device is '{name}', but torch {torch.__version__} sees {count} CUDA devices. "
            "Use 'cpu' or 'auto', or check the driver and CUDA_VISIBLE_DEVICES."
        )
    return device


@contextmanager
def _isolated(seed: int | None, device: torch.device) -> Iterator[None]:
    """Seed torch, leaving the caller's random state and settings as they were."""
    cards = [device.index or 0] if device.type == "cuda" else []
    # numpy's matrices here are tiny, and its idle threads would spin against torch's.
    with torch.random.fork_rng(cards), torch.no_grad(), _POOLS.limit(limits=1, user_api="blas"):
        seed = int(np.random.default_rng().integers(2**32)) if seed is None else seed
        torch.default_generator.manual_seed(seed)
        for card in cards:
            with torch.cuda.device(card):
                torch.cuda.manual_seed(seed)
        yield
