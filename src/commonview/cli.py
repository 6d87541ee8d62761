"""The `commonview` command."""

import argparse
import os
import re
import shlex
import shutil
import sys
import warnings
from pathlib import Path
from typing import Any

from commonview import __version__
from commonview.errors import InputError
from commonview.files import write_text
from commonview.jobs import launch
from commonview.study.paths import workflow_root

CONFIG = "config.yaml"
# With any of these, Snakemake's own output is what was asked for.
_SHOWING = re.compile(
    r"-[nptqlvSD]|--(dry-?run|report|lint|logger|printshellcmds|quiet|touch|version|unlock|archive|"
    r"(detailed-)?summary|(debug-|d3)?dag|(rule|file)graph|(list|cleanup|delete)(-.*)?)"
)
_RUN_HELP = (
    "Run the studies of a config, and print their findings and the report's path. Only what an "
    "edit affects is computed again. Any other option goes to Snakemake; see `snakemake --help`."
)


def init(folder: Path, files: list[Path]) -> None:
    if folder.is_file():
        raise InputError(
            f"{folder} is a file. Give the new folder first: commonview init DIR FILE FILE"
        )
    example = [] if files else ["data/genes.csv", "data/lipids.csv", "data/samples.csv"]
    if taken := [
        n for n in (CONFIG, *example, "profiles/slurm/config.yaml") if (folder / n).exists()
    ]:
        raise InputError(f"{folder / taken[0]} exists already. Nothing was written.")
    if files:
        from commonview.suggest import suggest

        found = suggest(files, folder)
        write_text(folder / CONFIG, found.config)
        print(*found.lines, sep="\n", end="\n" * bool(found.lines))
    else:
        from commonview.datasets.example import write

        write(folder / "data")
        shutil.copyfile(workflow_root() / "config/template.yaml", folder / CONFIG)
    shutil.copytree(
        workflow_root() / "profiles/slurm", folder / "profiles/slurm", dirs_exist_ok=True
    )
    if files and found.problem:
        raise InputError(f"Wrote {folder / CONFIG}, but it needs an edit. {found.problem}")
    what = ". Its comments suggest what to add" if files else " and example data"
    print(f"Wrote {folder / CONFIG}{what}. Next: commonview run -d {shlex.quote(str(folder))}")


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


def _run_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="commonview run", description=_RUN_HELP, allow_abbrev=False
    )
    add = parser.add_argument
    add("--directory", "-d", default=".", metavar="DIR", help="the folder to work in")
    add("--configfile", "--configfiles", metavar="FILE", help=f"that folder's {CONFIG} by default")
    add("--cores", "-c", nargs="?", const=True, metavar="N", help="all by default")
    add("--profile", dest="cores", metavar="DIR", help="such as profiles/slurm, for a cluster")
    add(
        "--jobs",
        "-j",
        "--executor",
        "-e",
        dest="cores",
        nargs="?",
        const=True,
        help=argparse.SUPPRESS,
    )
    add("--dry-run", "-n", action="store_true", help="list what would run")
    add("--verbose", action="store_true", help="show Snakemake's own output")
    return parser


def run(options: list[str]) -> None:
    """Run Snakemake, with the workflow and, unless given, the folder's config and all cores."""
    # A cluster of short options, such as -np, is Snakemake's to read.
    clusters = [option for option in options if re.fullmatch(r"-[npqtkFf]{2,}", option)]
    given, _ = _run_parser().parse_known_args([o for o in options if o not in clusters])
    if Path(given.directory).exists() and not os.access(given.directory, os.W_OK):
        raise InputError(
            f"{Path(given.directory).absolute()} is read-only. Pass another --directory."
        )
    added = [] if given.cores else ["--cores", "all"]
    if not given.configfile:
        added += ["--configfile", str(_config_in(given.directory))]
    # --snakefile takes one value, so it ends --configfile's list before any target.
    added += ["--snakefile", str(workflow_root() / "Snakefile")]
    arguments = added + [option for option in options if option != "--verbose"]
    named = {option.partition("=")[0] for option in options} | {
        f"-{c}" for own in clusters for c in own
    }
    if given.verbose or any(map(_SHOWING.fullmatch, named)):
        os.execv(sys.executable, [sys.executable, "-m", "snakemake", *arguments])
    from commonview import console

    sys.exit(console.run(arguments, Path(given.directory)))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="commonview", description="Learn what several views of the same samples share."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    init = commands.add_parser("init", help="write a config for your files, or for example data")
    init.add_argument("folder", nargs="?", default=Path(), type=Path, metavar="DIR")
    init.add_argument(
        "files", nargs="*", type=Path, metavar="FILE", help="two or more views, and any metadata"
    )
    check = commands.add_parser("check", help="show what would be read and run, without fitting")
    check.add_argument("--configfile", type=Path, help=f"{CONFIG} by default")
    check.add_argument(
        "--directory", "-d", type=Path, default=Path(), help="the folder that paths are relative to"
    )
    commands.add_parser("run", help=f"run {CONFIG}, and write the report")
    embed = commands.add_parser("embed", help="apply a saved model to new files")
    embed.add_argument("model", help="a .safetensors file, as in results/models/")
    embed.add_argument("--method", metavar="FILE.py:CLASS", help="the class of a plug-in's model")
    predict = commands.add_parser("predict", help="apply a study's predictor to new files")
    predict.add_argument("model", help="results/models/<study>/predictor.safetensors")
    predict.set_defaults(predicts=True)
    for command in (embed, predict):
        _add_new_files(command)
    return parser


def _add_new_files(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "views",
        nargs="+",
        metavar="VIEW=FILE",
        help="a file, or '{file: ..., option: ...}' as in a config; views left out are missing",
    )
    command.add_argument("--output", "-o", required=True, help="a .csv or .parquet file")
    command.add_argument("--covariates", metavar="FILE", help="for a model that adjusts for some")
    command.add_argument("--id", help="the id column; by default the one used in training")
    command.add_argument(
        "--features-in-rows",
        action="append",
        default=[],
        metavar="VIEW",
        help="this view's file has samples in columns",
    )
    command.add_argument(
        "--sheet",
        action="append",
        default=[],
        metavar="VIEW=SHEET",
        help="the sheet of this view's workbook",
    )
    command.add_argument(
        "--decimal", choices=[".", ","], help="the decimal mark, where a file is ambiguous"
    )


def main() -> None:
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        if sys.argv[1:2] == ["run"]:
            run(sys.argv[2:])
        arguments = vars(_parser().parse_args())
        commands: Any = {"init": init, "check": check, "embed": embed, "predict": embed}
        commands[arguments.pop("command")](**arguments)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {launch.message(error)}")
