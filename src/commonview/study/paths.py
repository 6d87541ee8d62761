"""Where files are within the results folder. A job's key is the part that its settings decide."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from commonview.files import digest

MODEL, EMBEDDINGS, HISTORY, PROVENANCE = FIT_FILES = (
    "model.safetensors",
    "embeddings.parquet",
    "history.parquet",
    "provenance.json",
)
TABLES = (
    "metrics.parquet",
    "runs.parquet",
    "correlations.parquet",
    *(f"{t}.{kind}" for t in ("summary", "table", "ranks") for kind in ("csv", "md", "tex")),
)
ANSWERS = ("significance", "parts", "loadings", "variance", "follows")  # an explanation's tables
PLOTTED = ("samples", "top_features")  # and what it leaves for the figures
SAMPLE_SCORES, CHOSEN = "sample_scores.csv", "chosen.json"
REPORT, FINDINGS = "report.html", "report.txt"


def workflow_root() -> Path:
    """The folder with the Snakefile: inside an installed package, or the checkout."""
    package = Path(__file__).parents[1]
    return package / "_workflow" if (package / "_workflow").is_dir() else package.parents[1]


def key(
    name: str, parameters: dict[str, Any], usual: dict[str, Any], headline: Iterable[str]
) -> str:
    """`name/rho=0.5/1a2b3c4d`: headline parameters spelled out, and a digest of the rest."""
    values = usual | parameters
    spelled = {k: values[k] for k in headline if isinstance(values.get(k), int | float)}
    rest = {k: v for k, v in parameters.items() if k not in spelled}
    return "/".join([name, *(f"{k}={v}" for k, v in spelled.items()), digest(rest)])


def seed_folder(seed: int | None) -> str:
    return "all_rows" if seed is None else f"seed={seed}"


def data_file(key: str) -> str:
    return f"data/{key}/data.parquet"


def ready_name(spec: Any) -> str:
    """Under this name the check before a run leaves tables that it has read, for their job."""
    return f"{digest(spec, 16)}.ready"


def fit_file(key: str, name: str) -> str:
    return f"fits/{key}/{name}"


def score_file(key: str) -> str:
    return f"scores/{key}.json"


def table_file(study: str, name: str) -> str:
    return f"tables/{study}/{name}"


def explanation_file(key: str, name: str) -> str:
    return f"explanations/{key}/{name}.parquet"


def figure_file(study: str, name: str, kind: str = "png") -> str:
    return f"figures/{study}/{name}.{kind}"


def model_file(study: str, label: str) -> str:
    return f"models/{study}/{label}.safetensors"


def model_list(study: str) -> str:
    """It says of each method why its model is not stored, and is empty if it is."""
    return f"stamps/models/{study}.json"


def prediction_files(study: str, name: str) -> list[str]:
    """A predictor, its scores, and its predictions of held-out samples."""
    return [
        model_file(study, name),
        *(table_file(study, f"{name}_{t}.csv") for t in ("scores", "held_out")),
    ]


def answers(
    study: str, figures: list[str], explained: bool, predictors: Iterable[str] = ()
) -> list[str]:
    """A study's tables, figures and predictors."""
    tables = [*TABLES, *[*(f"{table}.csv" for table in ANSWERS), SAMPLE_SCORES, CHOSEN] * explained]
    drawn = [figure_file(study, figure, kind) for figure in figures for kind in ("png", "pdf")]
    drawn += [file for name in predictors for file in prediction_files(study, name)]
    return [table_file(study, table) for table in tables] + drawn + [model_list(study)] * explained
