"""`python -m benchmarks [GROUP | GROUP.CASE ...]`; by default all but the slow `steps`."""

import os
import platform
import sys
import warnings
from importlib import import_module

for library in ("OMP", "OPENBLAS", "MKL"):
    os.environ[f"{library}_NUM_THREADS"] = os.environ.get("THREADS", "1")
warnings.simplefilter("ignore")

print(
    f"{platform.platform()}, {os.environ['OMP_NUM_THREADS']} thread(s); medians of alternating runs"
)
print("| Work | Ours | Peer | Peer / ours | Extra memory, ours / peer | Answer, ours / peer |")
print("|---|---|---|---|---|---|", flush=True)
for choice in sys.argv[1:] or ["deep", "kernels", "linear", "real_data", "workflow", "gpu"]:
    group, _, only = choice.partition(".")
    for case in import_module(f"benchmarks.{group}").CASES:
        if only in ("", case.__name__):
            case()
