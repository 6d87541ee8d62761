import errno
import fcntl
import os
import resource
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

import pandas as pd
import psutil
import pytest
import torch
from helpers import Project, wait_for

from commonview.errors import InputError
from commonview.jobs import devices
from commonview.study import session
from commonview.study.specs import Running

LONG_FIT = """
checkpoint_seconds: 0.2
device: cpu
studies:
  s:
    dataset: {name: synthetic}
    methods:
      dccae: {epochs: 400, batch_size: 50, dropout: 0.1, schedule: one_cycle, patience: 9999}
    seeds: 1
    figures: []
"""


@pytest.mark.parametrize("workers", [{}, {"COMMONVIEW_WORKERS": ""}], ids=["warm", "cold"])
def test_after_kill_9_the_same_command_continues_to_the_same_numbers(project, tmp_path, workers):
    project.configure(LONG_FIT)
    with subprocess.Popen(
        project.command(),
        cwd=project.folder,
        env=os.environ | workers,
        start_new_session=True,
        stderr=subprocess.DEVNULL,
    ) as run:
        wait_for(lambda: project.files("checkpoint"))
        family = psutil.Process(run.pid).children(recursive=True)
        os.killpg(run.pid, signal.SIGKILL)
    wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in family))
    assert not project.files("model.safetensors")
    project.run(env=workers)
    assert "Resuming" in next(project.folder.glob("logs/fit/**/*.log")).read_text()
    assert not project.files("checkpoint")
    uninterrupted = Project(tmp_path / "other")
    uninterrupted.configure(LONG_FIT)
    uninterrupted.run()
    pd.testing.assert_frame_equal(
        project.metrics("s"), uninterrupted.metrics("s"), check_exact=True
    )


def test_a_second_run_in_the_same_folder_is_refused(project):
    project.configure(LONG_FIT.replace("400", "99999").replace("9999}", "99999}"))
    with subprocess.Popen(
        project.command(), cwd=project.folder, start_new_session=True, stderr=subprocess.DEVNULL
    ) as run:
        try:
            wait_for(lambda: project.files("data.parquet"))
            assert "Another run is at work" in project.run(ok=False)
        finally:
            os.killpg(run.pid, signal.SIGKILL)


def test_one_failed_fit_stops_no_other_and_leaves_no_table(project):
    project.configure(
        "studies: {s: {dataset: {name: synthetic}, methods: {cca: {grid: {n_components: [1, "
        "9, 2]}}}, seeds: 2}}"
    )
    output = project.run(ok=False)
    assert "n_components is 9" in output and "logs/fit/synthetic/" in output
    assert len(project.files("provenance.json")) == 4
    assert not project.files("summary.csv")


def test_a_full_disk_leaves_nothing_that_passes_for_finished(project):
    project.configure(
        "studies: {s: {dataset: {name: synthetic}, methods: [raw], seeds: 1, figures: []}}"
    )
    project.run("--until", "dataset")

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    done = subprocess.run(
        project.command(), cwd=project.folder, preexec_fn=small_disk, capture_output=True, text=True
    )
    assert done.returncode and "embeddings.parquet: File too large" in done.stderr
    assert "Traceback" not in done.stderr
    assert not [path for path in (project.folder / "results/fits").rglob("*") if path.is_file()]
    project.run()
    assert project.metrics("s")["value"].between(0, 1).all()


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_asking_for_cuda_without_it_is_a_clear_error(project):
    project.configure(LONG_FIT.replace("cpu", "cuda"))
    assert "sees 0 CUDA devices" in project.run(ok=False)


@pytest.mark.parametrize("threads", [1, 2])
def test_jobs_keep_to_their_threads(project, threads):
    project.use_own_code()
    with (project.root / "src/commonview/jobs/fit.py").open("a") as file:
        file.write("import threadpoolctl, torch\n")
        file.write(
            "print({torch.get_num_threads(), *(p['num_threads'] for p in "
            "threadpoolctl.threadpool_info())})\n"
        )
    project.configure(LONG_FIT.replace("400", "2"))
    project.run(
        "--set-threads", f"fit_deep={threads}", "--until", "fit_deep", env={"OMP_NUM_THREADS": "8"}
    )
    expected = min(threads, psutil.cpu_count(logical=False))
    assert (
        next(project.folder.glob("logs/fit/**/*.log"))
        .read_text()
        .startswith((f"{{{threads}}}", f"{{{expected}"))
    )


def test_fits_spread_over_the_visible_cards_several_to_each(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for name, fake in {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "set_device": id,
        "current_device": lambda: 0,
        "get_arch_list": list,
    }.items():
        monkeypatch.setattr(torch.cuda, name, fake)

    def give_up(_):
        raise TimeoutError

    monkeypatch.setattr(devices.time, "sleep", give_up)
    small = Running("auto", fits_per_gpu=2)
    with ExitStack() as running:
        assert [running.enter_context(devices.device_for(small)) for _ in range(4)] == [
            "cuda:0",
            "cuda:1",
        ] * 2
        with pytest.raises(TimeoutError):
            running.enter_context(devices.device_for(small))
    with (
        devices.device_for(small),
        devices.device_for(replace(small, whole_gpu=True)) as large,
        devices.device_for(small) as next_small,
    ):
        assert (large, next_small) == ("cuda:1", "cuda:0")


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_a_slurm_job_does_not_fall_back_from_its_gpu(monkeypatch):
    with devices.device_for(Running("auto")) as device:
        assert device == "cpu"
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    with pytest.raises(InputError, match="SLURM gave"), devices.device_for(Running("auto")):
        pass


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_without_flock_a_second_run_is_refused_and_a_dead_one_is_not_in_the_way(
    code, tmp_path, monkeypatch
):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    script = f"""
import fcntl, pathlib, time
from commonview.study import session
def refuse(*_): raise OSError({code}, "")
fcntl.flock = refuse
session.lock(pathlib.Path())
print(flush=True)
time.sleep(60)
"""
    monkeypatch.setattr(fcntl, "flock", refuse)
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE
    ) as other:
        other.stdout.readline()
        with pytest.raises(InputError, match="Another run"):
            session.lock(tmp_path)
        other.kill()
    assert session.lock(tmp_path).is_locked
