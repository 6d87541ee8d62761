"""The one training loop: batches, schedule, early stopping, history and checkpoints."""

import logging
import math
import sys
from collections.abc import Callable
from functools import partial
from operator import mul
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor
from tqdm import tqdm

from commonview.errors import DivergenceError, InputError
from commonview.methods.deep.checkpoint import Checkpoint
from commonview.methods.deep.cuda_graph import Replay
from commonview.methods.deep.devices import has_bfloat16
from commonview.methods.deep.network import Batch, Network
from commonview.methods.deep.optimiser import Adam, schedule_factor
from commonview.methods.deep.stack import Stack

log = logging.getLogger(__name__)
# Reading a step's loss makes the host wait for the device, so losses are read in bulk.
_STEPS_PER_READ = 500
# With fewer multiplications in a pass, threads spend longer waiting for each other than working.
_WORTH_THREADS = 2**23


class Trainer:
    """Trains on `rows` of `data`. `measure` returns named scores; "tune_score" picks the epoch."""

    def __init__(
        self,
        network: Network,
        data: list[Tensor],
        rows: Tensor,
        measure: Callable[[], dict[str, float]] | None,
        shuffler: Generator,
    ) -> None:
        self.network, self.data, self.rows, self.measure = network, data, rows, measure
        self.settings = s = network.settings
        self.adam, self.shuffler = Adam(network.flat, len(network.weights), s.l2), shuffler
        self.batch_size = int(min(s.batch_size or len(rows), len(rows)))
        if s.cuda_graph and self.batch_size < len(rows):
            raise InputError("cuda_graph needs a full batch.")
        reduced = s.precision == "bfloat16" and has_bfloat16(network.device)
        self.dtype = torch.bfloat16 if reduced else torch.float32
        self.zero = torch.zeros((), device=network.device)
        self.n_batches = len(rows) // self.batch_size
        self.weights = (self.zero + 1, *(torch.full_like(t, w) for w, t in network.penalties()))
        self.note: Any = Tensor.item if self.zero.is_cpu else Tensor.detach
        # A stack writes over its gradients, provided that the loss uses it.
        self.accumulates = s._runs_users_code() or not all(
            isinstance(b.encoder, Stack) for b in network.branches
        )
        self.epoch = self.best_epoch = 0
        self.best_score = -math.inf
        self.best = [tensor.clone() for tensor in network.tensors] if s.early_stopping else []
        self.history: dict[str, np.ndarray] = {}
        self._unread: list[Any] = []

    @np.errstate(all="ignore")  # a divergence shows in the loss
    def run(self, checkpoint: Checkpoint | None) -> None:
        threads = torch.get_num_threads()
        if len(self.network.flat) * self.batch_size < _WORTH_THREADS:
            torch.set_num_threads(1)
        try:
            self._run(checkpoint)
        finally:
            torch.set_num_threads(threads)

    def _run(self, checkpoint: Checkpoint | None) -> None:
        s = self.settings
        # Having freed one large block, glibc keeps smaller ones for reuse. Otherwise it hands
        # each step's activations back to the system, and page faults take a third of the time.
        np.empty(30_000_000, np.uint8)
        self.network.train()
        step = self._full_batch_step() if self.batch_size == len(self.rows) else None
        if checkpoint and (state := checkpoint.read()):
            self._restore(state)
            log.info("Resuming from the checkpoint at epoch %d.", self.epoch)
        interval = 0.2 if sys.stderr.isatty() else 30
        with tqdm(
            total=s.epochs,
            initial=self.epoch,
            unit="epoch",
            delay=5,
            mininterval=interval,
            maxinterval=60,
        ) as bar:
            while self.epoch < s.epochs and not self._out_of_patience():
                if step:
                    self._unread.append(step(self._rate(0)))
                else:
                    self._shuffled_epoch()
                self.epoch += 1
                if self.measure and (self.epoch % s.score_every == 0 or self.epoch == s.epochs):
                    self.network.eval()
                    self._score(self.measure())
                    self.network.train()
                if len(self._unread) >= _STEPS_PER_READ:
                    self._read_losses()
                if checkpoint and checkpoint.due():
                    checkpoint.write(self._state())
                bar.update()
        self._finish()

    def _step(self, inputs: list[Tensor], rate: Any) -> list[Tensor]:
        """Learn from one batch, and return the terms that `_read_losses` names."""
        network, s = self.network, self.settings
        if self.accumulates:
            self.adam.gradient.zero_()
        with torch.enable_grad():
            batch = Batch(network, inputs)
            terms = s.loss(batch), *(term for _, term in network.penalties())
        squares = network.weights.dot(network.weights) if s.l2 else self.zero
        self.adam.step(terms, self.weights, rate)
        error = batch.squared_error if s.decodes else self.zero
        return list(map(self.note, (batch.correlation, error, squares, *terms)))

    def _inputs(self, rows: Tensor) -> list[Tensor]:
        """A batch in the networks' precision and, if it is to be reconstructed, their layout."""
        inputs = [x.index_select(1, rows).mT for x in self.data]
        inputs = inputs if self.dtype == torch.float32 else [x.to(self.dtype) for x in inputs]
        # torch transposes a matrix in blocks, but a stack of them cell by cell.
        turn = self.settings.decodes
        return [x[0].contiguous()[None] if turn and len(x) == 1 else x for x in inputs]

    def _full_batch_step(self) -> Callable[[float], Any]:
        step = partial(self._step, [x.contiguous() for x in self._inputs(self.rows)])
        if self.settings.cuda_graph and self.network.device.type == "cuda":
            return Replay(step, self.network.tensors + self.adam.state, self.network.noise)
        return step

    def _shuffled_epoch(self) -> None:
        # Batches are equal, since a small last one would correlate by chance. The rest sit out.
        order = torch.randperm(len(self.rows), generator=self.shuffler).to(self.rows.device)
        for i, rows in enumerate(self.rows[order].split(self.batch_size)[: self.n_batches]):
            self._unread.append(self._step(self._inputs(rows), self._rate(i)))

    def _rate(self, batch: int) -> float:
        s = self.settings
        progress = (self.epoch + batch / self.n_batches) / s.epochs
        return float(s.learning_rate) * schedule_factor(s.schedule, progress)

    def _column(self, name: str) -> np.ndarray:
        if name not in self.history:
            self.history[name] = np.full(self.settings.epochs, np.nan)
        return self.history[name]

    def _read_losses(self) -> None:
        if not self._unread:
            return
        steps, self._unread = self._unread, []
        gather: Any = np.array if self.zero.is_cpu else lambda each: torch.stack(each).cpu().numpy()
        columns = [gather(each).astype(float) for each in zip(*steps, strict=True)]
        correlation, error, squares, own, *terms = columns
        penalty = self.settings.l2 * squares + sum(map(mul, map(float, self.weights[1:]), terms))
        named = {"correlation": correlation, "reconstruction": error, "penalty": penalty}
        for name, values in ({"loss": own + penalty} | named).items():
            means = values.reshape(-1, self.n_batches).mean(1)
            if not np.isfinite(means).all():
                raise DivergenceError(f"the {name} is no longer finite")
            self._column(name)[self.epoch - len(means) : self.epoch] = means

    def _score(self, scores: dict[str, float]) -> None:
        for name, value in scores.items():
            self._column(name)[self.epoch - 1] = value
        s = self.settings
        if s.early_stopping:
            recent = self.history["tune_score"][
                max(self.epoch - s.smoothing * s.score_every, 0) : self.epoch
            ]
            smoothed = np.nanmean(recent)
            # A mean of fewer scores is noisier, so it is only a fallback for short runs.
            if self.best_epoch < s.smoothing * s.score_every or smoothed > self.best_score:
                self.best_score, self.best_epoch = float(smoothed), self.epoch
                _copy(self.best, self.network.tensors)

    def _out_of_patience(self) -> bool:
        s = self.settings
        return s.early_stopping and self.epoch - self.best_epoch >= s.patience * s.score_every

    def _finish(self) -> None:
        self.network.eval()
        self._read_losses()
        self.history = {name: column[: self.epoch] for name, column in sorted(self.history.items())}
        if self.settings.early_stopping:
            _copy(self.network.tensors, self.best)
        else:
            self.best_epoch = self.epoch
        first, last = self.history["loss"][[0, self.best_epoch - 1]]
        if last > 1000 * (abs(first) + 1):
            raise DivergenceError(f"the loss rose from {first:.3g} to {last:.3g}")

    def _live(self) -> list[Tensor]:
        return self.network.tensors + self.adam.state + self.best

    def _state(self) -> dict[str, Tensor]:
        self._read_losses()
        state = {f"tensor {i}": tensor for i, tensor in enumerate(self._live())}
        state |= {f"history {name}": torch.from_numpy(v) for name, v in self.history.items()}
        progress = [self.epoch, self.best_epoch, self.best_score]
        state["progress"] = torch.tensor(progress, dtype=torch.float64)
        return state | {name: each.get_state() for name, each in self._generators().items()}

    def _generators(self) -> dict[str, Generator]:
        noise = self.network.noise
        return {"random on cpu": self.shuffler, f"random on {noise.device.type}": noise}

    def _restore(self, state: dict[str, Tensor]) -> None:
        _copy(self._live(), [state[f"tensor {i}"] for i in range(len(self._live()))])
        for name, tensor in state.items():
            if name.startswith("history "):
                self.history[name.removeprefix("history ")] = tensor.numpy().copy()
        epoch, best_epoch, self.best_score = state["progress"].tolist()
        self.epoch, self.best_epoch = int(epoch), int(best_epoch)
        for name, generator in self._generators().items():
            generator.set_state(state.get(name, generator.get_state()))


def _copy(targets: list[Tensor], sources: list[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
