"""A job's key: the part of its files' paths that its settings alone decide."""

from collections.abc import Iterable
from typing import Any

from commonview.files import digest

MODEL, EMBEDDINGS, HISTORY, PROVENANCE = (
    "model.safetensors",
    "embeddings.parquet",
    "history.parquet",
    "provenance.json",
)
ANSWERS = ("significance", "parts", "loadings", "variance", "follows")  # an explanation's tables


def key(
    name: str, parameters: dict[str, Any], usual: dict[str, Any], headline: Iterable[str]
) -> str:
    """`name/rho=0.5/1a2b3c4d`: headline parameters spelled out, and a digest of the rest."""
    spelled = {k: v for k in headline if (v := parameters.get(k, usual.get(k))) is not None}
    rest = {k: v for k, v in parameters.items() if k not in spelled}
    return "/".join([name, *(f"{k}={v}" for k, v in spelled.items()), digest(rest)])


def seed_folder(seed: int | None) -> str:
    return "all_rows" if seed is None else f"seed={seed}"


def data_file(key: str) -> str:
    return f"results/data/{key}/data.parquet"


def ready_file(spec: dict[str, Any]) -> str:
    """Where the check before a run leaves a dataset that it has read, for that dataset's job."""
    return f"results/data/{spec['key']}/{digest(spec, 16)}.ready"


def fit_file(key: str, name: str) -> str:
    return f"results/fits/{key}/{name}"


def table_file(study: str, name: str) -> str:
    return f"results/tables/{study}/{name}"


def explanation_file(key: str, name: str) -> str:
    return f"results/explanations/{key}/{name}.parquet"


def figure_file(study: str, name: str, kind: str = "png") -> str:
    return f"results/figures/{study}/{name}.{kind}"


def model_file(study: str, label: str) -> str:
    return f"results/models/{study}/{label}.safetensors"
