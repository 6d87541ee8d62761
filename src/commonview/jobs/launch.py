"""The script behind every rule: `launch.py JOB --NAME VALUE...`, for the job's `run(NAME=...)`.

It hands the job to a warm worker if there is one, and otherwise runs it. Either way the job
uses the package that this file is in, installed or not. Its own start must be quick, so it
imports little.
"""

import json
import os
import socket
import sys

WORKERS = "COMMONVIEW_WORKERS"


def command(job: str, *arguments: str) -> list[str]:
    return [sys.executable, "-P", __file__, job, *arguments]


def message(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _arguments(words: list[str], kinds: dict) -> dict:
    """A path stands for itself, and anything else is JSON."""
    from pathlib import Path

    from commonview.study.specs import typed

    given: dict[str, list[str]] = {}
    for word in filter(None, words):
        if word.startswith("--"):
            values = given[word[2:]] = []
        else:
            values.append(word)
    found = {}
    for name, values in given.items():
        if kinds[name] in (Path, Path | None):
            found[name] = Path(*values) if values else None
        else:
            found[name] = typed(
                kinds[name], values if kinds[name] == list[Path] else json.loads(*values)
            )
    return found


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
    from commonview.errors import DivergenceError, InputError, PluginError

    logging.basicConfig(format="%(message)s")
    logging.getLogger("commonview").setLevel(logging.INFO)
    try:
        gc.disable()  # importing makes many objects and no garbage
        job = importlib.import_module(f"commonview.jobs.{arguments[0]}").run
        gc.freeze()
        gc.enable()
        job(**_arguments(arguments[1:], job.__annotations__))
    except (InputError, DivergenceError, OSError) as error:
        if isinstance(error, PluginError):
            traceback.print_exception(error.__cause__)
        print(f"Error: {message(error)}", file=sys.stderr)
        return 1
    except Exception:
        traceback.print_exc()
        return 1
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


def _worker_kind(arguments: list[str]) -> str:
    if arguments[0] == "explain" and '"deep": true' in " ".join(arguments):
        return "deep"
    return {"figure": "drawing", "fit_deep": "deep"}.get(arguments[0], "plain")


def _delegate(arguments: list[str]) -> int | None:
    """Run the job in a warm worker. Workers have one thread, so wider jobs start afresh."""
    if not os.environ.get(WORKERS) or os.environ.get("OMP_NUM_THREADS") != "1":
        return None
    with socket.socket(socket.AF_UNIX) as worker:
        try:
            worker.connect(f"{os.environ[WORKERS]}/{_worker_kind(arguments)}")
            socket.send_fds(worker, [b"."], [0, 1, 2])
        except OSError:
            return None
        worker.sendall(json.dumps([arguments, dict(os.environ)]).encode() + b"\n")
        if status := worker.recv(1):
            return status[0]
    print("Error: the job was killed, perhaps for lack of memory or disk space.", file=sys.stderr)
    return 137


if __name__ == "__main__":
    status = _delegate(sys.argv[1:])
    # Outputs are on disk by now, and tearing down the libraries takes longer than a small fit.
    os._exit(run(sys.argv[1:]) if status is None else status)
