"""The deep methods on a CUDA device, against plain torch and, if it is installed, cca-zoo."""

from functools import partial
from importlib.util import find_spec

import numpy as np
import torch

from benchmarks.harness import compare, note, planted
from benchmarks.plain import PLAIN, fit_like
from commonview import DCCA, DCCAE


def cuda() -> None:
    if not torch.cuda.is_available():
        note("GPU", "not measured: no CUDA device")
        return
    small, large = (
        [x.astype(np.float32) for x in planted(*shape)]
        for shape in ((400, (5, 5), 2), (50_000, (784, 784), 15))
    )
    cases = [
        (
            f"{kind.__name__}, 32-32, cuda_graph={graph}",
            kind(hidden=(32, 32), epochs=1000, cuda_graph=graph),
            small,
        )
        for kind in (DCCA, DCCAE)
        for graph in (False, True)
    ]
    wide = partial(DCCAE, 15, hidden=(1536,) * 3, epochs=20, reconstruction=1e-5)
    cases += [(f"DCCAE, 1536 wide, {p}", wide(precision=p), large) for p in ("float32", "bfloat16")]
    for name, model, views in cases:
        model.set_params(device="cuda", **PLAIN)
        compare(
            f"GPU: {name}; plain torch",
            partial(model.fit, views),
            partial(fit_like, model, views),
            lambda ours, theirs: (ours.history_["correlation"][-1], theirs),
            0.05,
        )
        if all(map(find_spec, ("cca_zoo", "lightning", "tensorly"))):
            from benchmarks.deep import against_zoo

            against_zoo(f"GPU: {name}; cca-zoo", model, views, repeats=1)


CASES = [cuda]
