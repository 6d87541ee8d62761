"""Saving a training run, so that it can go on as if it had never stopped."""

import hashlib
import logging
import time
from dataclasses import dataclass, field
from pathlib import Path

from safetensors.torch import load, save
from torch import Tensor

from commonview.files import atomic

log = logging.getLogger(__name__)


@dataclass
class Checkpoint:
    """A file of tensors, sealed with a hash of them and of `key`.

    The estimator adds its data, parameters and code to the key. Whatever else changes the run,
    such as a custom tuning score, belongs in the key that you give.
    """

    path: Path
    key: str = ""
    seconds: float = 30.0  # between saves
    keep: bool = False  # leave the file when the fit ends, for a caller with more to do
    _saved: float = field(default_factory=time.monotonic, init=False)

    def due(self) -> bool:
        return time.monotonic() - self._saved >= self.seconds

    def write(self, state: dict[str, Tensor]) -> None:
        body = save({name: tensor.detach().cpu().contiguous() for name, tensor in state.items()})
        with atomic(self.path) as scratch, scratch.open("wb") as file:
            file.write(self._seal(body))
            file.write(body)
        self._saved = time.monotonic()

    def read(self) -> dict[str, Tensor] | None:
        if not self.path.exists():
            return None
        with self.path.open("rb") as file:
            seal, body = file.read(32), file.read()
        if seal != self._seal(body):
            log.warning(
                "Ignoring %s: it is damaged, or from other data, settings or code.", self.path
            )
            return None
        return load(body)

    def _seal(self, body: bytes) -> bytes:
        seal = hashlib.sha256(self.key.encode())
        seal.update(body)
        return seal.digest()
