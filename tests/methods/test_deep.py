import gc
import weakref
from functools import partial
from itertools import product
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch
from helpers import planted
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn.base import clone
from torch import nn

from commonview import CCA, DCCA, DCCAE, IDCCAE, MCCA, load, rademacher_bound
from commonview.errors import CollapseWarning, DivergenceError
from commonview.methods.deep import cuda_graph
from commonview.methods.deep.checkpoint import Checkpoint
from commonview.methods.deep.convolutions import Images
from commonview.methods.deep.devices import resolve_device

VIEWS, _ = planted(300)


@pytest.mark.parametrize(("widths", "linear"), [((6, 5), CCA), ((6, 5, 7), MCCA)])
def test_networks_without_hidden_layers_find_the_linear_solution(widths, linear):
    views, _ = planted(300, widths)
    model = DCCA(hidden=(), epochs=600, learning_rate=0.02, l2=0, early_stopping=False).fit(views)
    assert_allclose(model.correlations_, linear(ridge=0).fit(views).correlations_, atol=2e-3)


def test_matched_units_find_weak_components_in_small_batches():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5000, 20))
    rho = np.r_[0.9, 0.3, 0.3, np.zeros(17)]
    views = [x, rho * x + np.sqrt(1 - rho**2) * rng.normal(size=x.shape)]
    model = DCCA(8, hidden=(), epochs=10, batch_size=20, learning_rate=0.01, schedule="one_cycle")
    model.set_params(objective="matched", early_stopping=False).fit(views)
    assert_allclose(model.correlations_[:3], rho[:3], atol=0.04)


def test_matched_units_need_codes_of_one_width():
    with pytest.raises(ValueError, match="n_components outputs"):
        IDCCAE(objective="matched").fit(VIEWS)


@pytest.mark.parametrize("kind", [DCCA, DCCAE, IDCCAE])
@pytest.mark.parametrize(
    "options", [{}, {"batch_size": 100, "precision": "bfloat16", "schedule": "one_cycle"}]
)
def test_a_link_that_cca_misses_is_found_on_new_rows(kind, options):
    x = np.random.default_rng(0).normal(size=(1200, 2))
    train, test = ([part, np.abs(part)] for part in (x[:600], x[600:]))
    assert CCA(1).fit(train).score(test) < 0.2
    assert (
        kind(1, hidden=(32,), epochs=150, learning_rate=0.01, **options).fit(train).score(test)
        > 0.9
    )


@pytest.mark.parametrize("penalty", [{"rademacher": 0.1}, {"log_rademacher": 0.3}])
def test_the_penalty_lowers_the_bound(penalty):
    def bound(**options):
        model = DCCAE(hidden=(16,), epochs=300, early_stopping=False, **options).fit(VIEWS)
        return rademacher_bound(
            [model.encoder_weights_[0][f"{i}.weight"] for i in (0, 1)], VIEWS[0]
        )

    assert bound(**penalty) < 0.8 * bound()


def test_early_stopping_restores_the_best_smoothed_epoch():
    scores = iter([0, 0, 9, 0, 0, 5, 5, 5, 0, 0, 0, 0, 0, 0])
    model = DCCA(epochs=100, smoothing=3, patience=5).fit(
        VIEWS, tune=VIEWS, tune_score=lambda _: next(scores)
    )
    assert (model.best_epoch_, model.n_iter_, len(model.history_["loss"])) == (8, 13, 13)
    assert_array_equal(
        model.transform(VIEWS), DCCA(epochs=8, early_stopping=False).fit_transform(VIEWS)
    )


@pytest.mark.parametrize("options", [{}, {"image_shape": (2, 3), "shift": 1}])
@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_seeds_matter_and_torchs_generator_is_never_touched(options):
    before = torch.get_rng_state()

    def monitor(_):
        assert torch.equal(torch.get_rng_state(), before)
        return {}

    models = (DCCA(epochs=3, dropout=0.2, random_state=s, **options) for s in (0, 1))
    assert not np.allclose(*(model.fit_transform(VIEWS, monitor=monitor) for model in models))
    assert torch.equal(torch.get_rng_state(), before)


def test_a_users_dropout_follows_the_seed_and_leaves_torchs_generator_as_it_was():
    encoders = [nn.Sequential(nn.Dropout(0.5), nn.Linear(p, 2)) for p in (6, 5)]
    before, model = torch.get_rng_state(), DCCA(epochs=3, encoders=encoders)
    first = model.fit_transform(VIEWS)
    assert torch.equal(torch.get_rng_state(), before)
    torch.rand(1)
    assert_array_equal(model.fit_transform(VIEWS), first)


def test_tiny_batches_stay_finite():
    model = DCCAE(3, hidden=(8,), epochs=3, batch_size=2).fit(VIEWS)
    assert ((model.history_["correlation"] >= 0) & (model.history_["correlation"] <= 1)).all()
    assert np.isfinite(model.transform(VIEWS)).all()


def test_a_collapse_says_so():
    with pytest.warns(CollapseWarning):
        model = DCCA(hidden=(8,), l2=100, learning_rate=0.01, epochs=400, early_stopping=False).fit(
            VIEWS
        )
    assert "ridge" in model.collapsed_


@pytest.mark.parametrize("kind", [DCCA, DCCAE, IDCCAE, partial(DCCA, objective="matched")])
@pytest.mark.parametrize("rate", [1e4, 1e30])
def test_a_divergence_says_so(kind, rate):
    with pytest.raises(DivergenceError, match="learning_rate"):
        kind(learning_rate=rate, epochs=50, early_stopping=False).fit(VIEWS)


def test_a_users_own_modules_are_copied_trained_and_reloaded(tmp_path):
    def encoders():
        torch.manual_seed(0)
        return [
            nn.Sequential(nn.Linear(p, 9), nn.BatchNorm1d(9), nn.Tanh(), nn.Linear(9, 4))
            for p in (6, 5)
        ]

    given = encoders()
    model = DCCAE(encoders=given, epochs=150, log_rademacher=0.1).fit(VIEWS)
    assert model.score(VIEWS) > CCA().fit(VIEWS).score(VIEWS) - 0.03
    assert torch.equal(given[0][0].weight, encoders()[0][0].weight)
    model.save(tmp_path / "model")
    assert_array_equal(
        load(tmp_path / "model", encoders=encoders()).transform(VIEWS), model.transform(VIEWS)
    )
    with pytest.raises(ValueError, match="load"):
        load(tmp_path / "model").transform(VIEWS)


def test_an_image_view_gets_convolutions(tmp_path):
    views, _ = planted(300, (36, 5))
    model = DCCAE(
        image_shape=(6, 6),
        filters=(4, 4),
        hidden=(8,),
        epochs=100,
        learning_rate=0.01,
        log_rademacher=0.1,
    )
    model.fit(views).save(tmp_path / "model")
    assert model.encoder_weights_[0]["1.weight"].shape == (4, 1, 3, 3)
    assert load(tmp_path / "model").score(views) > 0.8


def test_training_moves_each_image_by_its_own_offset_and_embedding_does_not():
    torch.manual_seed(0)
    image = np.arange(1, 41, dtype=np.float32).reshape(2, 4, 5)
    rows, images = (
        torch.tensor(image).flatten().expand(200, -1),
        Images(image.shape, 1, torch.default_generator),
    )
    moves = {
        ndimage.shift(image, (0, down, across), order=0).tobytes()
        for down, across in product((-1, 0, 1), repeat=2)
    }
    assert {each.tobytes() for each in images(rows).numpy()} == moves
    assert (images.eval()(rows).numpy() == image).all()


@pytest.mark.parametrize(
    ("options", "cause"), [({}, "set image_shape"), ({"image_shape": (2, 3)}, "2 × 3")]
)
def test_a_shift_that_cannot_apply_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        DCCA(shift=2, **options).fit(VIEWS)


class InterruptError(Exception):
    pass


def interrupted(model, views, path, epoch=7):
    """Fit until `epoch`, and return the list of epochs that the next fit will add to."""
    seen = []

    def monitor(_):
        seen.append(None)
        if len(seen) == epoch:
            raise InterruptError
        return {}

    with pytest.raises(InterruptError):
        clone(model).fit(views, monitor=monitor, checkpoint=Checkpoint(path, seconds=0))
    seen.clear()
    return seen


@pytest.mark.parametrize(
    "options", [{"dropout": 0.2}, {"image_shape": (2, 3), "filters": (4,), "shift": 1}]
)
def test_a_resumed_fit_ends_with_the_same_numbers(options, tmp_path):
    model = DCCAE(
        epochs=15, batch_size=50, schedule="one_cycle", input_dropout=0.1, smoothing=2, **options
    )
    seen = interrupted(model, VIEWS, tmp_path / "state")
    resumed = clone(model).fit(
        VIEWS, monitor=lambda _: seen.append(None) or {}, checkpoint=tmp_path / "state"
    )
    assert len(seen) == 15 - 6
    assert_array_equal(resumed.transform(VIEWS), model.fit_transform(VIEWS))
    assert_array_equal(resumed.history_["loss"], model.history_["loss"])
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("change", ["data", "parameters", "code", "flipped bit", "truncated"])
def test_a_foreign_or_damaged_checkpoint_is_never_used(change, tmp_path, monkeypatch):
    model, views, path = DCCA(epochs=10, hidden=(8,)), VIEWS, tmp_path / "state"
    seen = interrupted(model, views, path)
    content = path.read_bytes()
    if change == "data":
        views = [x[::-1] for x in VIEWS]
    elif change == "parameters":
        model.set_params(l2=0.1)
    elif change == "code":
        monkeypatch.setattr("commonview.sources.Code.digest", lambda *_: "edited")
    else:
        path.write_bytes(
            content[:-1] + bytes([content[-1] ^ 1]) if change == "flipped bit" else content[:999]
        )
    model.fit(views, monitor=lambda _: seen.append(None) or {}, checkpoint=path)
    assert len(seen) == 10


def test_asking_for_a_missing_gpu_is_a_clear_error():
    with pytest.raises(ValueError, match="CUDA devices"):
        DCCA(device=f"cuda:{torch.cuda.device_count()}").fit(VIEWS)


def test_the_graphs_step_trains_like_the_usual_one():
    model = DCCAE(epochs=20, batch_size=None, early_stopping=False, log_rademacher=0.1)
    assert_allclose(
        clone(model).set_params(cuda_graph=True).fit(VIEWS).history_["loss"],
        model.fit(VIEWS).history_["loss"],
        atol=1e-4,
    )


@pytest.mark.parametrize(
    "option",
    [{"hidden": (7,)}, {"activation": "tanh"}, {"dropout": 0.3}, {"filters": (3,)}],
    ids=str,
)
@pytest.mark.parametrize("kind", [DCCA, DCCAE])
@pytest.mark.parametrize("encoder", ["dense", "images", "own"])
@pytest.mark.filterwarnings("ignore:.*collapsed")
def test_a_parameter_works_or_is_refused(encoder, kind, option):
    views, _ = planted(60, (6, 6))
    given = {"images": {"image_shape": (2, 3)}, "own": {"encoders": [nn.Linear(6, 2)] * 2}}
    model = kind(epochs=2, **given.get(encoder, {}))
    usual = clone(model).fit(views).history_["loss"]
    try:
        assert (model.set_params(**option).fit(views).history_["loss"] != usual).any()
    except ValueError as error:
        assert f"{min(option)} would have no effect" in str(error)


def test_a_loss_in_plain_torch_trains_like_the_built_in_one():
    class Plain(DCCAE):
        def loss(self, batch):
            x, y = (torch.linalg.qr(z - z.mean(0)).Q for z in batch.codes)
            pairs = zip(batch.reconstructions, batch.views, strict=True)
            error = sum(((a - b) ** 2).sum(1).mean() for a, b in pairs)
            return self.reconstruction * error - torch.linalg.svdvals(x.T @ y).mean()

    settings = {"hidden": (8,), "epochs": 20, "reconstruction": 0.1, "covariance_ridge": 1e-9}
    plain, built_in = (kind(**settings).fit(VIEWS).history_ for kind in (Plain, DCCAE))
    for name in ("loss", "correlation", "reconstruction"):
        assert_allclose(plain[name], built_in[name], atol=1e-3)


def test_training_is_the_same_without_torchs_private_functions(monkeypatch):
    model = DCCAE(hidden=(8,), epochs=10, log_rademacher=0.1)
    expected = clone(model).fit_transform(VIEWS)
    monkeypatch.delattr(torch, "_fused_adam_")
    assert_allclose(model.fit_transform(VIEWS), expected, atol=1e-4)


@pytest.mark.parametrize(
    ("cards", "name", "expected"),
    [
        ([(6, 1)], "auto", "cpu"),
        ([(6, 1), (8, 9)], "auto", "cuda:1"),
        ([(8, 0), (8, 0), (13, 0)], "cuda", "cuda:2"),
        ([(7, 0)], "cuda", "kernels for 0"),
        ([(7, 0), (9, 0)], "cuda:0", "kernels for 1"),
    ],
)
def test_the_current_card_is_used_and_only_one_that_torch_has_kernels_for(
    cards, name, expected, monkeypatch
):
    for function, fake in {
        "is_available": lambda: True,
        "device_count": lambda: len(cards),
        "current_device": lambda: 2 * (len(cards) == 3),
        "get_device_capability": cards.__getitem__,
        "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90a", "sm_100", "compute_120"],
    }.items():
        monkeypatch.setattr(torch.cuda, function, fake)
    if "kernels" in expected:
        with pytest.raises(ValueError, match=expected):
            resolve_device(name)
    else:
        assert str(resolve_device(name)) == expected


def test_a_graph_keeps_its_batch_alive(monkeypatch):
    monkeypatch.setattr(torch, "cuda", MagicMock())
    batch = torch.ones(3)
    replay = cuda_graph.Replay(
        partial(lambda x, rate: [x.sum()], batch), [torch.ones(1)], MagicMock()
    )
    alive = weakref.ref(batch)
    del batch
    gc.collect()
    assert alive() is not None and replay(0.1) == [3]
