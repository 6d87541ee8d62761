"""The script behind every rule: `launch.py JOB SPEC [OPTIONS]`, the last two being JSON.

It hands the job to a warm worker if there is one, and otherwise runs it. Either way the job
uses the package that this file is in, installed or not. Its own start must be quick, so it
imports little.
"""

import json
import os
import socket
import sys

WORKERS = "COMMONVIEW_WORKERS"


def run(arguments: list[str]) -> int:
    import gc
    import importlib.util
    import logging
    import traceback
    from pathlib import Path

    if "commonview" not in sys.modules:
        found = importlib.util.spec_from_file_location(
            "commonview", Path(__file__).parents[1] / "__init__.py"
        )
        assert found and found.loader
        sys.modules["commonview"] = importlib.util.module_from_spec(found)
        found.loader.exec_module(sys.modules["commonview"])
    from commonview.errors import DivergenceError, InputError

    logging.basicConfig(format="%(message)s")
    logging.getLogger("commonview").setLevel(logging.INFO)
    job, *documents = arguments
    try:
        gc.disable()  # importing makes many objects and no garbage
        module = importlib.import_module(f"commonview.jobs.{job}")
        gc.freeze()
        gc.enable()
        module.run(*map(json.loads, documents))
    except (InputError, DivergenceError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def _worker_kind(job: str, documents: list[str]) -> str:
    if job == "figure":
        return "drawing"
    return "deep" if len(documents) > 1 and json.loads(documents[1]).get("deep") else "plain"


def _delegate(arguments: list[str]) -> int | None:
    """Run the job in a warm worker. Workers have one thread, so wider jobs start afresh."""
    if not os.environ.get(WORKERS) or os.environ.get("OMP_NUM_THREADS") != "1":
        return None
    with socket.socket(socket.AF_UNIX) as worker:
        try:
            worker.connect(f"{os.environ[WORKERS]}/{_worker_kind(arguments[0], arguments[1:])}")
            socket.send_fds(worker, [b"."], [1, 2])
        except OSError:
            return None
        worker.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        if status := worker.recv(1):
            return status[0]
    print("Error: the job was killed, perhaps for lack of memory.", file=sys.stderr)
    return 137


if __name__ == "__main__":
    status = _delegate(sys.argv[1:])
    # Outputs are on disk by now, and tearing down the libraries takes longer than a small fit.
    os._exit(run(sys.argv[1:]) if status is None else status)
