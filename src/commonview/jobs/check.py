"""Read every study's own tables before the first fit, and report all their errors at once."""

from pathlib import Path

from commonview.datasets import store
from commonview.datasets.tables.align import with_views
from commonview.datasets.tables.check import check_study
from commonview.errors import InputError, TooLargeError
from commonview.files import read_json
from commonview.limits import MIN_GROUPS, too_few_groups
from commonview.study import paths


def run(spec: dict) -> None:
    spec, errors = read_json(spec["document"]), []
    for study in spec["studies"]:
        try:
            data, samples, keep = check_study(study["parameters"], study["methods"])
            if samples.groups is not None and (count := len(set(samples.groups))) < MIN_GROUPS:
                print(
                    f"Study {study['name']}: {too_few_groups(count)} Its methods are only compared."
                )
            if study["dataset"]:  # its job then need not read the files again
                ready = Path(paths.ready_file(study["dataset"]))
                for outdated in ready.parent.glob(f"*{ready.suffix}"):
                    outdated.unlink()
                store.write(ready, with_views(data, samples, keep))
        except InputError as error:
            # A cluster's nodes may have more memory than the machine that submits to them.
            if spec["local"] or not isinstance(error, TooLargeError):
                errors.append(f"Study {study['name']}: {error}")
    if errors:
        raise InputError("\n".join(["Nothing was fitted.", *errors]))
