"""The jobs of one rule, and the look-ups that the rule makes by its `key` wildcard."""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from commonview.study.costs import Cost


@dataclass
class Job:
    inputs: list[str]
    spec: dict[str, Any]  # everything that the result depends on
    cost: Cost = field(default_factory=Cost)
    options: dict[str, Any] = field(default_factory=dict)  # how to run; changes no result


class _LookUp:
    """A method that knows its signature, which Snakemake would work out anew for every job."""

    def __init__(self, method: Callable) -> None:
        self.method = method

    def __get__(self, stage: "Stage", owner: type) -> Callable:
        bound: Any = partial(self.method, stage)
        bound.__signature__, bound.__name__ = inspect.signature(bound), self.method.__name__
        return bound


class Stage(dict[str, Job]):
    def __missing__(self, key: str) -> Job:
        raise LookupError(f"No study in the config asks for {key}.")

    @_LookUp
    def inputs(self, wildcards: Any) -> list[str]:
        return self[wildcards.key].inputs

    @_LookUp
    def spec(self, wildcards: Any) -> str:
        return json.dumps({"key": wildcards.key} | self[wildcards.key].spec, sort_keys=True)

    @_LookUp
    def options(self, wildcards: Any, output: Any) -> str:
        """Snakemake doesn't track a parameter whose function takes `output`, as wanted here."""
        return json.dumps(self[wildcards.key].options)

    @_LookUp
    def group(self, wildcards: Any) -> str | None:
        return self[wildcards.key].cost.group

    @_LookUp
    def threads(self, wildcards: Any) -> int:
        return self[wildcards.key].cost.threads

    @_LookUp
    def mem_mb(self, wildcards: Any, attempt: int) -> int:
        return round(self[wildcards.key].cost.megabytes) << (attempt - 1)

    @_LookUp
    def runtime(self, wildcards: Any, attempt: int) -> int:
        return self[wildcards.key].cost.minutes << (attempt - 1)

    @_LookUp
    def gpu(self, wildcards: Any) -> int:
        return int(self[wildcards.key].options["device"] != "cpu")
