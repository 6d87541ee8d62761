"""Spreading a workstation's deep fits over its GPUs. Snakemake counts GPUs but assigns none."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from commonview.registry import resolve


@contextmanager
def device_for(options: dict[str, Any]) -> Iterator[str]:
    """The device that this job should use, reserved for as long as the block lasts."""
    if not options["deep"]:
        yield "cpu"
        return
    import torch

    device = resolve("methods.deep.base:resolve_device")(options["device"])
    if device.type == "cpu" or device.index is not None:
        yield str(device)
        return
    count = torch.cuda.device_count()
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = visible.split(",")[:count] if visible else list(map(str, range(count)))
    # SLURM numbers each job's cards from 0, so jobs there must not see each other's locks.
    folder = Path(
        tempfile.gettempdir(), f"commonview-gpus-{os.getuid()}-{os.environ.get('SLURM_JOB_ID', '')}"
    )
    with reserve(cards, options["fits_per_gpu"], options["whole_gpu"], folder) as index:
        torch.cuda.set_device(index)
        yield f"cuda:{index}"


@contextmanager
def reserve(cards: list[str], slots: int, whole: bool, folder: Path) -> Iterator[int]:
    """Wait for a slot, or a whole card, and yield the card's place in `cards`.

    Every card's first slot is tried before any card's second. The system frees a dead job's locks.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    wishes = [list(range(slots))] if whole else [[slot] for slot in range(slots)]
    while True:
        for wish in wishes:
            for index, card in enumerate(cards):
                with ExitStack() as held:
                    try:
                        for slot in wish:
                            name = f"{card.strip().replace('/', '_')}.{slot}"
                            held.enter_context(FileLock(folder / name, blocking=False))
                    except Timeout:
                        continue
                    yield index
                    return
        time.sleep(0.5)
