"""`commonview check`: what would be read and run, without fitting or writing anything."""

from pathlib import Path

import yaml

from commonview.datasets.tables.check import check_study, describe
from commonview.errors import InputError, some
from commonview.study.config import load_config
from commonview.study.schema import read_yaml


def check_config(file: Path, root: Path) -> None:
    """Print each study. Raises at the end if any cannot run."""
    try:
        given = read_yaml(file)
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(given, dict):
        raise InputError(f"{file} must be a mapping, with `studies` in it.")
    errors = []
    for study in load_config(given, root, [file.parent]).studies:
        fits = len(study.datasets) * len(study.methods) * len(study.seeds)
        labels = some(dict.fromkeys(method.label for method in study.methods), 30)
        print(
            f"Study {study.name} ({study.description().dataset}): {fits:,} scored fits of {labels}"
        )
        if study.data.whole:
            try:
                found = check_study(study.datasets[0].parameters, study.built_in_methods)
                print(*(f"  {line}" for line in describe(*found)), sep="\n", flush=True)
            except InputError as error:
                print("  Cannot run; see below.", flush=True)
                errors.append(f"Study {study.name}: {error}")
    if errors:
        raise InputError("\n".join(errors))
