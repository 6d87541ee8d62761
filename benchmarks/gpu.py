"""The deep methods against cca-zoo on a CUDA device."""

import numpy as np
import torch

from benchmarks.deep import PLAIN, SYNTHETIC, against_zoo
from benchmarks.harness import note, planted
from commonview import DCCA, DCCAE


def cuda() -> None:
    if not torch.cuda.is_available():
        note("GPU", "not measured: no CUDA device")
        return
    for kind in (DCCA, DCCAE):
        for graph in (False, True):
            model = kind(hidden=(32, 32), epochs=2000, device="cuda", cuda_graph=graph, **PLAIN)
            against_zoo(
                f"GPU: {kind.__name__}, synthetic, cuda_graph={graph}; cca-zoo", model, SYNTHETIC
            )
    views = [x.astype(np.float32) for x in planted(50_000, (784, 784), 15)]
    for precision in ("float32", "bfloat16"):
        model = DCCAE(
            15,
            hidden=(1536,) * 3,
            epochs=50,
            reconstruction=1e-5,
            device="cuda",
            precision=precision,
            **PLAIN,
        )
        against_zoo(f"GPU: DCCAE, 1536 wide, {precision}; cca-zoo", model, views)


CASES = [cuda]
