"""Answer each line of standard input, a kind and a target, with that target's signature."""

import inspect
import json
import os
import sys
from dataclasses import asdict
from typing import Any

from commonview.errors import InputError
from commonview.plugins import locate, parameters_of, running
from commonview.study.signatures import Signature

# What the workflow gives to a dataset's or a metric's function, if that asks for it.
_GIVEN = {"dataset": ["files", "seed"], "metric": ["labels", "truth", "seed"], "method": []}


def run() -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a module prints is no answer
    for line in sys.stdin:
        kind, target = json.loads(line)
        try:
            with running(f"Reading the signature of {target}"):
                answer: Any = asdict(describe(kind, target))
        except InputError as error:
            answer = str(error)
        print(json.dumps(answer), file=answers, flush=True)


def describe(kind: str, target: str) -> Signature:
    thing = locate(target)
    every = parameters_of(thing)
    named = {n: p for n, p in every.items() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)}
    given = [*list(named)[: kind == "metric"], *(n for n in _GIVEN[kind] if n in named)]
    own = {name: p.default for name, p in named.items() if name not in given}
    signature = Signature(
        {name: _plain(value) for name, value in own.items()},
        [name for name, value in own.items() if value is inspect.Parameter.empty],
        given,
        list(own) * target.startswith("commonview."),
        any(p.kind is p.VAR_KEYWORD for p in every.values()),
    )
    if kind == "method":
        _add_traits(signature, thing, target)
    return signature


def _add_traits(signature: Signature, kind: Any, target: str) -> None:
    from commonview.methods.adapter import Adapter, common_parameters, is_native
    from commonview.methods.base import Estimator, checked_parameters

    if not (isinstance(kind, type) and {"fit", "transform"} <= {*dir(kind)}):
        raise InputError(f"{target} must be a class with fit(views) and transform(views).")
    if is_native(kind) and issubclass(kind, Estimator):
        signature.checked, signature.deep = checked_parameters(kind), kind.deep
        signature.paired, signature.linear = bool(kind.paired), kind.linear
        signature.incomplete = kind.fewest_views is not None
    else:
        signature.checked = common_parameters(kind)
        signature.defaults |= {name: getattr(Adapter, name) for name in signature.checked}


def _plain(value: Any) -> Any:
    """A default that a config could not spell equals nothing in one."""
    try:
        return json.loads(json.dumps(value))
    except (TypeError, ValueError):
        return {"object": type(value).__name__}
