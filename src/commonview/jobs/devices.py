"""Spreading a workstation's deep fits over its GPUs. Snakemake counts GPUs but assigns none."""

import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from commonview.errors import InputError
from commonview.study.specs import Running

_GIVEN_A_GPU = ("SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")


@contextmanager
def device_for(running: Running) -> Iterator[str]:
    """The device that this job should use, reserved for as long as the block lasts."""
    if running.device == "cpu":
        yield "cpu"
        return
    import torch

    from commonview.methods.deep.devices import resolve_device, usable_cards

    device = resolve_device(running.device)
    if device.type == "cpu" and any(map(os.environ.get, _GIVEN_A_GPU)):
        raise InputError(
            f"SLURM gave this job a GPU, but torch {torch.__version__} cannot use it, and its time "
            "limit is a GPU's. Check the node's driver and torch's build, or set `device: cpu`."
        )
    if device.type == "cpu" or ":" in running.device:
        yield str(device)
        return
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    cards = {i: visible.split(",")[i] if visible else str(i) for i in usable_cards()}
    # SLURM numbers each job's cards from 0, so jobs there must not see each other's locks.
    folder = Path(
        tempfile.gettempdir(), f"commonview-gpus-{os.getuid()}-{os.environ.get('SLURM_JOB_ID', '')}"
    )
    with reserve(cards, running.fits_per_gpu, running.whole_gpu, folder) as index:
        torch.cuda.set_device(index)
        yield f"cuda:{index}"


@contextmanager
def reserve(cards: dict[int, str], slots: int, whole: bool, folder: Path) -> Iterator[int]:
    """Wait for a slot, or a whole card, and yield the card's key in `cards`.

    Every card's first slot is tried before any card's second. The system frees a dead job's locks.
    """
    folder.mkdir(mode=0o700, exist_ok=True)
    wishes = [list(range(slots))] if whole else [[slot] for slot in range(slots)]
    while True:
        for wish in wishes:
            for index, card in cards.items():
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
