"""The SLURM profile against a real one-node cluster with two fake GPUs.

Opt in with COMMONVIEW_TEST_SLURM=1, as root, with slurmctld, slurmd and munge installed. The
cluster listens on loopback only. The test refuses to run where SLURM is already configured.
"""

import os
import re
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pandas as pd
import psutil
import pytest
from helpers import ROOT, Project, wait_for

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("COMMONVIEW_TEST_SLURM"),
        reason="starts a SLURM cluster; set COMMONVIEW_TEST_SLURM=1",
    ),
    pytest.mark.xdist_group("slurm"),
]
ETC = Path("/etc/slurm")
PROFILE = [
    "--profile",
    ROOT / "profiles/slurm",
    "--slurm-no-account",
    "--latency-wait",
    3,
    "--cores",
    2,
]
# torch cannot use the fake cards, so deep fits ask for one and then train on the CPU.
PROFILE += [
    "--config",
    "device=cpu",
    "--set-resources",
    "fit_deep:gpu=1",
    "fit_deep:slurm_partition=gpu",
]
PROFILE += ["--slurm-init-seconds-before-status-checks", 2, "--seconds-between-status-checks", 2]


def output(*command):
    return subprocess.run(command, text=True, capture_output=True).stdout


@pytest.fixture(scope="module")
def slurm():
    if (
        (ETC / "slurm.conf").exists()
        or (ETC / "gres.conf").exists()
        or os.environ.get("SLURM_CONF")
        or any(p.name() in ("slurmctld", "slurmd") for p in psutil.process_iter())
    ):
        pytest.skip("SLURM is already set up here, and this test will not touch it")
    host = socket.gethostname().partition(".")[0]
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        home.chmod(0o755)
        for name in ("state", "spool"):
            (home / name).mkdir()
        for number, minor in enumerate((3, 5)):
            os.mknod(home / f"gpu{number}", stat.S_IFCHR | 0o666, os.makedev(1, minor))
        settings = {
            "ClusterName": "test",
            "SlurmctldHost": f"{host}(127.0.0.1)",
            "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
            "AuthInfo": f"socket={home}/munge.socket",
            "StateSaveLocation": home / "state",
            "SlurmdSpoolDir": home / "spool",
            "SlurmctldPidFile": home / "controller.pid",
            "SlurmdPidFile": home / "node.pid",
            "ProctrackType": "proctrack/linuxproc",
            "SelectType": "select/cons_tres",
            "SelectTypeParameters": "CR_Core_Memory",
            "SlurmdParameters": "config_overrides",
            "SchedulerParameters": "batch_sched_delay=0,sched_interval=1",
            "MinJobAge": 3600,
            "GresTypes": "gpu",
            "NodeName": f"{host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=16000 Gres=gpu:fake:2",
        }
        lines = [f"{key}={value}" for key, value in settings.items()]
        lines += [f"PartitionName=cpu Nodes={host} Default=YES", f"PartitionName=gpu Nodes={host}"]
        for name, text in {
            "slurm.conf": "\n".join(lines),
            "gres.conf": f"Name=gpu Type=fake File={home}/gpu[0-1]",
        }.items():
            (ETC / name).write_text(text + "\n")
            cleanup.callback((ETC / name).unlink)
        subprocess.run(["mungekey", "-c", "-k", home / "key"], check=True)
        files = [f"--{kind}-file={home}/{kind}" for kind in ("key", "pid", "log", "seed")]
        for daemon in (
            ["munged", "-F", "-f", f"--socket={home}/munge.socket", *files],
            ["slurmctld", "-D"],
            ["slurmd", "-D"],
        ):
            process = cleanup.enter_context(
                subprocess.Popen(daemon, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            )
            cleanup.callback(process.terminate)
            wait_for((home / "munge.socket").exists)
        cleanup.callback(output, "scancel", "--me")
        wait_for(lambda: "idle" in output("sinfo"))
        yield


def submitted(project):
    jobs = [
        dict(re.findall(r"(\S+?)=(\S*)", line))
        for line in output("scontrol", "-o", "show", "jobs").splitlines()
    ]
    return [job for job in jobs if job.get("WorkDir") == str(project.folder)]


def same_as_a_local_run(project):
    local = Project(project.folder.with_name("local"))
    shutil.copy(project.folder / "config.yaml", local.folder)
    local.run()
    pd.testing.assert_frame_equal(project.metrics("s"), local.metrics("s"), check_exact=True)


def test_a_grid_is_grouped_asks_for_the_right_resources_and_equals_a_local_run(slurm, tmp_path):
    project = Project(tmp_path / "cluster")
    project.configure(
        "studies: {s: {dataset: {name: synthetic}, methods: {cca: {}, dcca: {epochs: 5}}, "
        "seeds: 3}}"
    )
    log = project.run(*PROFILE)
    jobs = submitted(project)
    assert len(jobs) <= 5  # for 15 jobs that are not local
    (deep,) = (job for job in jobs if job["Partition"] == "gpu")
    assert re.search(r"gpu[:=]1\b", deep["TresPerJob"])
    assert not any("gpu" in job.get("TresPerJob", "") for job in jobs if job is not deep)
    assert all(
        job["TimeLimit"] != "UNLIMITED" and re.search(r"mem=\d", job["TRES"]) for job in jobs
    )
    assert all(job["Requeue"] == "1" for job in jobs)
    assert all(f"localrule {rule}:" in log for rule in ("aggregate", "figure", "page"))
    same_as_a_local_run(project)


def test_after_scancel_a_fit_resumes_to_the_same_numbers(slurm, tmp_path):
    project = Project(tmp_path / "cluster")
    project.configure("""
checkpoint_seconds: 0.2
studies:
  s:
    dataset: {name: synthetic}
    methods: {dcca: {epochs: 1500, batch_size: 50, dropout: 0.1, patience: 9999}}
    seeds: 1
    figures: []
""")
    with subprocess.Popen(
        project.command(*PROFILE), cwd=project.folder, start_new_session=True
    ) as run:
        try:
            wait_for(lambda: project.files("checkpoint"))
            output("scancel", "--partition=gpu")
            assert run.wait(240) == 0  # the profile retries
        finally:
            if run.poll() is None:
                os.killpg(run.pid, signal.SIGKILL)
    assert "Resuming" in next(project.folder.glob("logs/fit/**/*.log")).read_text()
    same_as_a_local_run(project)


def test_a_failure_in_a_group_costs_no_other_fit(slurm, tmp_path):
    project = Project(tmp_path / "cluster")
    project.configure(
        "studies: {s: {dataset: {name: synthetic}, methods: {cca: {grid: {n_components: [1, "
        "9, 2, 3]}}}, seeds: 1}}"
    )
    project.run(ok=False)
    old = {path: path.read_text() for path in project.files("provenance.json")}
    assert "n_components=9" in project.run(*PROFILE, "--retries", 1, "--forcerun", "fit", ok=False)
    assert len(project.files("provenance.json")) == 3
    assert all(path.read_text() != text for path, text in old.items())
    assert project.pending()[1] == ["cca"]
    first, retry = (job["MinMemoryNode"] for job in submitted(project)[-2:])
    assert first != retry
