"""Read every study's own tables before the first fit, and report all their errors at once."""

import json
import sys
from pathlib import Path

from commonview.datasets import store
from commonview.datasets.tables.align import with_views
from commonview.datasets.tables.check import check_study
from commonview.errors import InputError, TooLargeError
from commonview.limits import MIN_GROUPS, too_few_groups
from commonview.study.specs import Check, typed


def run(local: bool) -> None:
    errors = []
    for study in typed(list[Check], json.load(sys.stdin)):
        try:
            data, samples, keep = check_study(study.parameters, study.methods)
            if samples.groups is not None and (count := len(set(samples.groups))) < MIN_GROUPS:
                print(f"Study {study.name}: {too_few_groups(count)} Its methods are only compared.")
            if study.ready:  # its job then need not read the files again
                for outdated in Path(study.ready).parent.glob("*.ready"):
                    outdated.unlink()
                store.write(study.ready, with_views(data, samples, keep))
        except InputError as error:
            # A cluster's nodes may have more memory than the machine that submits to them.
            if local or not isinstance(error, TooLargeError):
                errors.append(f"Study {study.name}: {error}")
    if errors:
        raise InputError("\n".join(["Nothing was fitted.", *errors]))
