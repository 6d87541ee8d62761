"""The deep methods against cca-zoo with Lightning, and against plain torch."""

import logging
from functools import partial
from typing import Any

import lightning
import numpy as np
import torch
from cca_zoo import deep as zoo
from sklearn.preprocessing import scale
from torch import nn
from torch.utils.data import DataLoader

from benchmarks.harness import compare, note, planted, timed
from benchmarks.plain import PLAIN, correlation, mlp
from commonview import CCA, DCCA, DCCAE, IDCCAE
from commonview.datasets import synthetic

logging.disable(logging.INFO)
SYNTHETIC = [scale(x[:400]).astype(np.float32) for x in synthetic.build({}, 0).views.values()]


def against_zoo(name: str, model: Any, views: list[np.ndarray], repeats: int = 3) -> None:
    """The answer is the mean canonical correlation of the codes on the training rows."""
    k, tensors = model.n_components, [torch.from_numpy(x) for x in views]

    def peer() -> Any:
        torch.manual_seed(0)
        encoders = [mlp(x.shape[1], *model.hidden, k) for x in views]
        theirs: Any = zoo.DCCA(k, encoders, reg_covar=1e-4)
        if isinstance(model, DCCAE):
            decoders = [mlp(k, *model.hidden[::-1], x.shape[1]) for x in views]
            lam = model.reconstruction * k * views[0].shape[1]  # they average over features
            theirs = zoo.DCCAE(k, encoders, decoders, lam=lam / (1 + lam), reg_covar=1e-4)
        if model.batch_size:
            loader = DataLoader(zoo.MultiviewDataset(views), model.batch_size, shuffle=True)
        else:  # a ready-made batch on the device: faster than their docs' loader
            loader = DataLoader([{"views": [x.to(model.device) for x in tensors]}], None)  # type: ignore[arg-type]
        quiet = dict.fromkeys(
            ["logger", "enable_progress_bar", "enable_checkpointing", "enable_model_summary"], False
        )
        lightning.Trainer(
            max_epochs=model.epochs, accelerator=model.device, devices=1, **quiet
        ).fit(theirs, loader)
        return theirs.cpu()

    def answers(ours: Any, theirs: Any) -> tuple[float, float]:
        codes = [z.detach().numpy() for z in theirs(tensors)]
        return ours.correlations_.mean(), CCA(k, ridge=0).fit(codes).correlations_.mean()

    compare(name, partial(model.fit, views), peer, answers, 0.05, repeats)


def small() -> None:
    for kind in (DCCA, DCCAE):
        model = kind(hidden=(32, 32), epochs=2000, **PLAIN)
        against_zoo(f"{kind.__name__}, synthetic, 2000 epochs; cca-zoo", model, SYNTHETIC)


def mnist_sized() -> None:
    views = [x.astype(np.float32) for x in planted(20_000, (784, 784), 10)]
    model = DCCAE(
        10, hidden=(1024, 1024), epochs=2, reconstruction=1e-5, **PLAIN | {"batch_size": 1000}
    )
    against_zoo("DCCAE, MNIST's shape, 1024-1024, batches of 1000; cca-zoo", model, views)
    # Each weight is used in three products a step, except that the inputs need no gradient.
    flops = 2 * 40_000 * (3 * 4 * (784 + 1024 + 10) * 1024 - 2 * 784 * 1024)
    a = torch.randn(1024, 1024)
    rate = 2 * 1024**3 / min(timed(partial(torch.mm, a, a))[0] for _ in range(10))
    ours = flops / timed(partial(model.fit, views))[0]
    note("That fit's rate; torch.mm in float32", f"{ours / 1e9:.0f} and {rate / 1e9:.0f} GFLOP/s")


def _module_per_channel(views: list[np.ndarray], epochs: int) -> float:
    torch.manual_seed(0)
    columns = [torch.from_numpy(x).split(1, dim=1) for x in views]
    encoders, decoders = (
        [nn.ModuleList(mlp(1, 48, 1) for _ in view) for view in columns] for _ in range(2)
    )
    optimiser = torch.optim.Adam(nn.ModuleList(encoders + decoders).parameters(), fused=True)
    for _ in range(epochs):
        encoded, error = [], torch.zeros(())
        for view, fs, gs in zip(columns, encoders, decoders, strict=True):
            codes = [f(x) for f, x in zip(fs, view, strict=True)]
            decoded = torch.cat([g(z) for g, z in zip(gs, codes, strict=True)], 1)
            error = error + ((decoded - torch.cat(view, 1)) ** 2).sum(1).mean()
            encoded.append(torch.cat(codes, 1))
        found = correlation(encoded, 2)
        optimiser.zero_grad()
        (1e-4 * error - found).backward()
        optimiser.step()
    return found.item()


def channelwise() -> None:
    wide = [x.astype(np.float32) for x in planted(400, (100, 100))]
    for views, epochs in ((SYNTHETIC, 600), (wide, 50)):
        compare(
            f"IDCCAE, {views[0].shape[1]} channels, {epochs} epochs; a module per channel",
            partial(IDCCAE(epochs=epochs, **PLAIN).fit, views),
            partial(_module_per_channel, views, epochs),
            lambda ours, theirs: (ours.history_["correlation"][-1], theirs),
            0.05,
        )


def penalty() -> None:
    images = [x.astype(np.float32) for x in planted(3000, (784, 784), 10)]
    for name, kind, options, views in [
        ("DCCA, synthetic", DCCA, {"hidden": (32, 32), "epochs": 300}, SYNTHETIC),
        ("DCCAE, synthetic", DCCAE, {"hidden": (32, 32), "epochs": 300}, SYNTHETIC),
        ("IDCCAE, synthetic", IDCCAE, {"epochs": 300}, SYNTHETIC),
        (
            "DCCAE, MNIST's shape, K = 20",
            DCCAE,
            {"hidden": (512, 512), "epochs": 1, "batch_size": 1000, "top_k": 20},
            images,
        ),
    ]:
        core, plain = (kind(**PLAIN | options, log_rademacher=weight) for weight in (0.3, 0))
        compare(
            f"Core penalty, {name}; the same without",
            partial(core.fit, views),
            partial(plain.fit, views),
            repeats=21,
        )


CASES = [small, mnist_sized, channelwise, penalty]
