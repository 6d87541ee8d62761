"""The real signature of a target, without importing it here.

Another process imports it, and the answer is kept for as long as the target's code stays the same.
"""

import json
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from commonview.errors import InputError
from commonview.files import remembered
from commonview.jobs import launch
from commonview.sources import Code


@dataclass
class Signature:
    defaults: dict[str, Any]  # of the parameters that a config can set
    required: list[str]
    given: list[str]  # the parameters that the workflow fills in
    checked: list[str]  # those that mean what they do in commonview
    open: bool  # it takes any other name too
    deep: bool = False
    paired: bool = True
    linear: bool = False
    incomplete: bool = False


class Signatures(ExitStack):
    """A context in which signatures can be asked for."""

    def __init__(self) -> None:
        super().__init__()
        self.code, self._known = Code(), dict[str, Signature]()
        self._process: Any = None

    def of(self, kind: str, target: str) -> Signature:
        if (question := json.dumps([kind, target])) not in self._known:
            key = (
                question + self.code.digest(target) + self.code.digest("commonview.jobs.describe:")
            )
            self._known[question] = Signature(
                **remembered(key.encode(), lambda: self._ask(question))
            )
        return self._known[question]

    def _ask(self, question: str) -> dict[str, Any]:
        running = self._process and self._process.poll() is None
        self._process = (
            self._process
            if running
            else self.enter_context(
                subprocess.Popen(
                    launch.command("describe"),
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
        )
        print(question, file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline() or '"Importing it ended Python."')
        if isinstance(answer, str):
            raise InputError(answer)
        return answer
