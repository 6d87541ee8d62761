"""Read every study's own tables before the first fit, and report all their errors at once."""

from pathlib import Path

from commonview.datasets import store
from commonview.datasets.tables.check import check_study
from commonview.errors import InputError, TooLargeError
from commonview.files import read_json
from commonview.study import paths


def run(spec: dict) -> None:
    spec, errors = read_json(spec["document"]), []
    for study in spec["studies"]:
        try:
            _, blocks = check_study(study["parameters"], study["methods"])
            if study["dataset"]:  # its job then need not read the files again
                ready = Path(paths.ready_file(study["dataset"]))
                for outdated in ready.parent.glob(f"*{ready.suffix}"):
                    outdated.unlink()
                store.write(ready, blocks)
        except InputError as error:
            # A cluster's nodes may have more memory than the machine that submits to them.
            if spec["local"] or not isinstance(error, TooLargeError):
                errors.append(f"Study {study['name']}: {error}")
    if errors:
        raise InputError("\n".join(["Nothing was fitted.", *errors]))
