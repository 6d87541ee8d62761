"""The `commonview` command."""

import argparse
import os
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

from commonview import __version__
from commonview.errors import InputError
from commonview.jobs import launch
from commonview.study.paths import workflow_root

CONFIG = "config.yaml"


def init(folder: Path) -> None:
    names = [
        CONFIG,
        "data/genes.csv",
        "data/lipids.csv",
        "data/samples.csv",
        "profiles/slurm/config.yaml",
    ]
    if taken := [name for name in names if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} exists already. Nothing was written.")
    from commonview.datasets import example

    example.write(folder / "data")
    shutil.copytree(
        workflow_root() / "profiles/slurm", folder / "profiles/slurm", dirs_exist_ok=True
    )
    shutil.copyfile(workflow_root() / "config/template.yaml", folder / CONFIG)
    print(f"Wrote {folder / CONFIG} and example data. In that folder, run: commonview run")


def check(configfile: Path | None, directory: Path) -> None:
    config = configfile.absolute() if configfile else _config_in(directory)
    os.chdir(directory)
    from commonview.check import check_config

    check_config(config, workflow_root())


def embed(**arguments: Any) -> None:
    from commonview.embed import embed_files

    embed_files(**arguments)


def _config_in(directory: Path | str) -> Path:
    config = Path(directory, CONFIG).absolute()
    if not config.is_file():
        raise InputError(
            f"There is no {config}. Write one with `commonview init`, or pass --configfile."
        )
    return config


def run(options: list[str]) -> None:
    """Become Snakemake. Add the workflow and, unless given, the folder's config and all cores."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--directory", "-d", default=".")
    parser.add_argument("--configfile", "--configfiles")
    parser.add_argument(
        "--cores", "-c", "--jobs", "-j", "--profile", "--executor", "-e", nargs="?", const=True
    )
    parser.add_argument("--help", "-h", action="store_true")
    given, _ = parser.parse_known_args(options)
    if Path(given.directory).exists() and not (given.help or os.access(given.directory, os.W_OK)):
        raise InputError(
            f"{Path(given.directory).absolute()} is read-only. Pass another --directory."
        )
    added = [] if given.cores else ["--cores", "all"]
    if not (given.configfile or given.help):
        added += ["--configfile", str(_config_in(given.directory))]
    # --snakefile takes one value, so it ends --configfile's list before any target.
    command = [
        sys.executable,
        "-m",
        "snakemake",
        *added,
        "--snakefile",
        str(workflow_root() / "Snakefile"),
    ]
    os.execv(sys.executable, [*command, *options])


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="commonview", description="Learn what several views of the same samples share."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("init", help="write a commented config and example data").add_argument(
        "folder", nargs="?", default=Path(), type=Path
    )
    check = commands.add_parser("check", help="show what would be read and run, without fitting")
    check.add_argument("--configfile", type=Path, help=f"{CONFIG} by default")
    check.add_argument(
        "--directory", "-d", type=Path, default=Path(), help="the folder that paths are relative to"
    )
    commands.add_parser("run", help=f"run {CONFIG}; all options go to Snakemake")
    embed = commands.add_parser("embed", help="apply a saved model to new files")
    embed.add_argument("model", help="a .safetensors file, as in results/models/")
    embed.add_argument(
        "views",
        nargs="+",
        metavar="VIEW=FILE",
        help="a file, or '{file: ..., option: ...}' as in a config; views left out are missing",
    )
    embed.add_argument("--output", "-o", required=True, help="a .csv or .parquet file")
    embed.add_argument("--covariates", metavar="FILE", help="for a model that adjusts for some")
    embed.add_argument("--method", metavar="FILE.py:CLASS", help="the class of a plug-in's model")
    embed.add_argument("--id", help="the id column; by default the one used in training")
    embed.add_argument(
        "--features-in-rows",
        action="append",
        default=[],
        metavar="VIEW",
        help="this view's file has samples in columns",
    )
    embed.add_argument(
        "--sheet",
        action="append",
        default=[],
        metavar="VIEW=SHEET",
        help="the sheet of this view's workbook",
    )
    embed.add_argument(
        "--decimal", choices=[".", ","], help="the decimal mark, where a file is ambiguous"
    )
    return parser


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        if sys.argv[1:2] == ["run"]:
            run(sys.argv[2:])
        arguments = vars(_parser().parse_args())
        commands: Any = {"init": init, "check": check, "embed": embed}
        commands[arguments.pop("command")](**arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {launch.message(error)}")
