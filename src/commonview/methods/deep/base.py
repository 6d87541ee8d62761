"""What the deep estimators share: their parameters, and fitting from start to finish."""

import hashlib
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import KW_ONLY, replace
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch import Generator, Tensor

from commonview.errors import CollapseWarning, DivergenceError, InputError
from commonview.files import PathLike
from commonview.methods.base import Estimator, seed_from
from commonview.methods.declaring import estimator
from commonview.methods.deep.branches import Branch
from commonview.methods.deep.checkpoint import Checkpoint
from commonview.methods.deep.devices import resolve_device
from commonview.methods.deep.dropout import Dropout
from commonview.methods.deep.head import Head
from commonview.methods.deep.network import Batch, Network
from commonview.methods.deep.stack import Stack
from commonview.methods.deep.trainer import Trainer
from commonview.methods.embeddings import Embedding, combine, correlations, unit_rows
from commonview.methods.views import Views, align
from commonview.plugins import accepted
from commonview.sources import Code

# While training, the linear CCA behind a score is fitted on at most this many rows.
SCORING_ROWS = 10_000
_POOLS = ThreadpoolController()


class Random(NamedTuple):
    host: Generator  # for weights and the order of rows, the same on every device
    noise: Generator  # for dropout and shifts


@estimator
class DeepEstimator(Estimator):
    """Train one encoder per view on a subclass's `loss`, and fit a linear CCA to their codes.

    Parameters
    ----------
    n_components : int
        The number of correlations, and the dimension of the embedding.
    hidden : list of int
        The widths of the hidden layers.
    activation : {"relu", "sigmoid", "tanh"}
        Their nonlinearity.
    epochs : int
        The most passes over the training rows.
    batch_size : int or None
        The rows in a step. None is all of them.
    learning_rate : float
        Adam's.
    schedule : {"constant", "one_cycle"}
        "one_cycle" warms the learning rate up and then anneals it.
    objective : {"canonical", "matched"}
        "canonical" is the papers'. "matched" pairs the views' whitened outputs one to one, and
        with small batches finds weak components that "canonical" loses.
    covariance_ridge : float
        Added to the codes' covariances in the loss.
    rademacher : float
        The weight of the Core penalty, eq. 10. A good value depends on the network.
    log_rademacher : float
        The weight of its logarithm per layer, whose good values carry over.
    top_k : int
        The penalty's K: how many neurons of a layer count.
    l1 : float
        The weight of Σ|w| over all weight matrices.
    l2 : float
        The weight of Σw² over them.
    dropout : float
        The share of the encoders' hidden units that a step leaves out.
    input_dropout : float
        The same for their inputs.
    early_stopping : bool
        Keep the weights that scored best on held-out rows.
    validation_fraction : float
        The share of rows held out for that, unless `fit` is given `tune` views.
    patience : int
        Training ends this many scores after the best.
    smoothing : int
        The number of successive scores that are averaged.
    score_every : int
        The epochs between scores.
    precision : {"float32", "bfloat16"}
        "bfloat16" trains the networks, never the CCA, in reduced precision, on a GPU or a
        processor with instructions for it.
    cuda_graph : bool
        Replay each step as a CUDA graph; for two dense views at full batch.
    device : {"cpu", "cuda", "cuda:N", "auto"}
        Where to train. "auto" is a usable card if there is one.
    random_state : int, RandomState or None
        Seeds the weights, batches and dropout.

    Attributes
    ----------
    correlations_ : ndarray
        On the training rows, so optimistic. `score` measures held-out rows.
    history_ : dict of ndarray
        The loss, its terms and any scores, with one entry per epoch.
    encoder_weights_ : list of dict
        Each view's encoder, as arrays by name.
    n_iter_ : int
        The epochs that were run.
    best_epoch_ : int
        The epoch whose weights were kept.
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
    random_state: Any = 0

    deep: ClassVar[bool] = True
    decodes: ClassVar[bool] = False

    def loss(self, batch: Batch) -> Tensor:
        """Say what training minimises. The penalties on the weights are added to it.

        Parameters
        ----------
        batch : Batch
            Its `views`, `codes`, `correlation` and, with decoders, `reconstructions` and
            `squared_error`.

        Returns
        -------
        Tensor
            A scalar.
        """
        raise NotImplementedError

    def fit(
        self,
        views: Views,
        y: Any = None,
        *,
        covariates: Any = None,
        tune: Views | None = None,
        tune_covariates: Any = None,
        tune_score: Callable[..., float] | None = None,
        monitor: Callable[[list[np.ndarray]], dict[str, float]] | None = None,
        checkpoint: Checkpoint | PathLike | None = None,
        overwrite: bool = False,
    ) -> Self:
        """Train the encoders, and then the linear CCA.

        Parameters
        ----------
        views : list or dict of arrays or DataFrames
        y : None
        covariates : DataFrame, Series or array, optional
            All three as in `Estimator.fit`.
        tune : list or dict of arrays or DataFrames, optional
            Held-out views to stop on, in place of `validation_fraction`.
        tune_covariates : DataFrame, Series or array, optional
            Their covariates.
        tune_score : callable, optional
            From their embeddings to a score to maximise; the mean correlation by default. If it
            has an argument `training`, that is a function that gives the training embeddings.
        monitor : callable, optional
            From the embeddings of `views` to a dict of values for `history_`.
        checkpoint : str or Path, optional
            A file to save progress to and resume from.
        overwrite : bool
            Scale float32 views in place, to save memory.

        Returns
        -------
        self
        """
        tuning = {"tune": tune, "tune_covariates": tune_covariates, "tune_score": tune_score}
        return self._fit_views(
            views, covariates, **tuning, monitor=monitor, checkpoint=checkpoint, overwrite=overwrite
        )

    def _branches(self, views: dict[int, Tensor], random: Random) -> list[Branch]:
        """Fresh encoders for these numbered views."""
        raise NotImplementedError

    def _stack(self, sizes: list[list[int]], dropout: float, random: Random) -> Stack:
        return Stack(sizes, self.activation, Dropout(dropout, random.noise), random.host)

    def _network(self, views: list[Tensor], random: Random) -> Network:
        branches = self._branches(dict(enumerate(views)), random)
        for branch in branches if self.decodes else []:
            branch.decoder = self._stack([s[::-1] for s in branch.sizes(self.hidden)], 0, random)
        return Network(branches, self, views, random.noise)

    def _fit(self, arrays: list[np.ndarray], **options: Any) -> None:
        tune, tune_score, checkpoint = (options[k] for k in ("tune", "tune_score", "checkpoint"))
        device = resolve_device(self.device)
        if tune_score and tune is None:
            raise InputError("tune_score needs the tune views that it scores.")
        self._fit_scalers(arrays)
        views = self._tensors(arrays, options["overwrite"] and not self.manifold_components)
        tune_views = []
        if tune is not None:
            aligned = align(self._in_fitted_order(tune), self.feature_names_)
            aligned.arrays = self._adjuster(aligned, options["tune_covariates"], fewest=1)(
                slice(None)
            )
            tune_views = self._tensors(aligned.rows(aligned.having()))
        if checkpoint is not None:
            checkpoint = self._keyed(checkpoint, views + tune_views)
        with self._seeded(seed_from(self.random_state), device) as random:
            network = self._network(views, random)
            data = network.pack(views)
            rows, held_out = self._split(network, tune_views, data, random)
            measure = self._measure(network, data, rows, held_out, tune_score, options["monitor"])
            trainer = Trainer(network, data, rows, measure, random.host)
            try:
                trainer.run(checkpoint)
                codes = network.encode(data, torch.arange(len(views[0]), device=device))
                head = Head(codes, network.objective)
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
            {
                name: tensor.detach().cpu().numpy().copy()
                for name, tensor in branch.state(view).items()
            }
            for branch in trainer.network.branches
            for view in range(len(branch.features))
        ]
        self.code_means_ = np.split(head.mean, head.cuts)
        self.weights_, self.mixing_ = head.weights, head.mixing
        self.correlations_ = head.correlations
        self.collapsed_ = head.collapse()
        if self.collapsed_:
            message = f"{type(self).__name__} collapsed: {self.collapsed_}. Weaken the penalties."
            warnings.warn(message, CollapseWarning, stacklevel=6)

    def _tensors(self, arrays: list[Any], overwrite: bool = False) -> list[Any]:
        return [
            None if x is None else torch.from_numpy(x)
            for x in self._scaled(arrays, np.float32, overwrite)
        ]

    def _split(
        self, network: Network, tune: list[Tensor], data: list[Tensor], random: Random
    ) -> tuple[Tensor, tuple[list[Tensor], Tensor] | None]:
        """The rows to train on, and the data and rows to score."""
        rows = torch.arange(n := data[0].shape[1], device=network.device)
        if tune:
            return rows, (network.pack(tune), torch.arange(len(tune[0]), device=network.device))
        if not self.early_stopping:
            return rows, None
        count = max(round(n * self.validation_fraction), 3)
        if n - count < 3:
            raise InputError(f"{n} samples are too few to hold some out. Set early_stopping=False.")
        order = torch.randperm(n, generator=random.host).to(network.device)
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
        every = torch.arange(data[0].shape[1], device=network.device)
        sample = every if monitor else rows[:: -(-len(rows) // SCORING_ROWS)]

        def final(each: list[np.ndarray]) -> list[np.ndarray]:
            return [unit_rows(z) for z in each] if self.unit_length else each

        def measure() -> dict[str, float]:
            codes = network.encode(data, sample)
            head = Head(codes[:, rows] if monitor else codes, network.objective)
            scores = monitor(head.embed(codes)) | network.complexity() if monitor else {}
            if held_out:
                each = head.embed(network.encode(*held_out))
                scores["tune_score"] = scores["tune_correlation"] = correlations(each).mean()
                if tune_score:
                    offered = {"training": lambda: final(head.embed(network.encode(data, rows)))}
                    scores["tune_score"] = tune_score(final(each), **accepted(tune_score, offered))
            return scores

        return measure

    def _keyed(self, checkpoint: Checkpoint | PathLike, views: list[Tensor]) -> Checkpoint:
        if not isinstance(checkpoint, Checkpoint):
            checkpoint = Checkpoint(Path(checkpoint))
        settings = sorted((self.get_params(deep=False) | {"device": None}).items())
        code = Code().digest(*(f"{each.__module__}:" for each in (type(self), DeepEstimator)))
        key = hashlib.sha256(repr((checkpoint.key, settings, code, torch.__version__)).encode())
        for x in views:
            key.update(repr(x.shape).encode())
            key.update(x.numpy().data)
        return replace(checkpoint, key=key.hexdigest())

    def _project(self, arrays: list[Any]) -> Embedding:
        each: list[Any] = [None] * len(arrays)
        with self._seeded(0, torch.device("cpu")) as random:
            for i, x in enumerate(self._tensors(arrays)):
                if x is not None:
                    (branch,) = self._branches({i: x}, random)
                    for name, tensor in branch.state(0).items():
                        tensor.copy_(torch.tensor(self.encoder_weights_[i][name]))
                    codes = branch.eval()(branch.pack([x]).mT).flatten(0, 1).numpy()
                    each[i] = (codes.T - self.code_means_[i]) @ self.weights_[i]
        return combine(each, self.mixing_), each

    def _runs_users_code(self) -> bool:
        return not type(self).__module__.startswith("commonview.")

    @contextmanager
    def _seeded(self, seed: int, device: torch.device) -> Iterator[Random]:
        """Generators of the fit's own. A user's code draws from torch's, so borrows those."""
        borrow, cards = self._runs_users_code(), [device.index] * (device.type == "cuda")
        # numpy's matrices here are tiny, and its idle threads would spin against torch's.
        with (
            torch.random.fork_rng(cards, borrow),
            torch.no_grad(),
            _POOLS.limit(limits=1, user_api="blas"),
        ):
            host = noise = torch.default_generator if borrow else Generator()
            if cards:
                noise = torch.cuda.default_generators[device.index] if borrow else Generator(device)
            yield Random(host.manual_seed(seed), noise.manual_seed(seed))
