"""A quiet console for `commonview run`: progress, then failures or findings.

It is a Snakemake logger plugin. Snakemake's own output still goes to its log file.
"""

import contextlib
import io
import logging
import re
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

from snakemake_interface_logger_plugins.base import LogHandlerBase
from snakemake_interface_logger_plugins.common import LogEvent
from snakemake_interface_logger_plugins.registry import LoggerPluginRegistry
from tqdm import tqdm

from commonview.study import paths

MAX_CAUSES, CAUSE_LINES, MAX_MESSAGE_LINES, MAX_FINDINGS = 3, 3, 20, 24
_REPORTS = 5  # of progress, when not on a terminal
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_VERDICT = re.compile(r"share at least|no evidence|test found|Nothing was tested|^- Predicting")
_SAID_OTHERWISE = re.compile(
    r"At least one job did not|Exiting because a job|CalledProcessError in|--keep-incomplete|"
    r"^The report |Removing output files"
)


def _say(text: str) -> None:
    tqdm.write(_CONTROL.sub("", text), sys.stderr)


class LogHandler(LogHandlerBase):
    writes_to_stream = has_filter = has_formatter = True
    writes_to_file = needs_rulegraph = False
    latest: "LogHandler | None" = None

    def __post_init__(self) -> None:
        LogHandler.latest = self
        self.bar: Any = None
        self.started, self.reported, self.lines = time.monotonic(), 0, 0
        self.failed: dict[str, str] = {}  # each log's cause
        self.full_log, self.is_up_to_date = "", False

    def emit(self, record: logging.LogRecord) -> None:
        event, message, fields = getattr(record, "event", None), record.getMessage(), vars(record)
        if event == LogEvent.PROGRESS:
            self._progress(fields["done"], fields["total"])
        elif event == LogEvent.RUN_INFO and self.bar is None:
            self._progress(0, fields["stats"]["total"])
        elif event == LogEvent.JOB_ERROR:
            self._failure(fields)
        elif event == LogEvent.GROUP_ERROR:
            for job in fields["job_error_info"]:
                self._failure(job, quietly=True)
        elif message.startswith("Nothing to be done"):
            self.is_up_to_date = True
        elif message.startswith("Complete log"):
            self.full_log = message.partition(": ")[2]
        elif record.levelno >= logging.WARNING and not _SAID_OTHERWISE.search(message):
            text = re.sub(r"^WorkflowError[^\n]*:\n", "Error: ", message.strip()).splitlines()
            for line in text[: max(MAX_MESSAGE_LINES - self.lines, 0)]:
                _say(line)
            self.lines += len(text)

    def _progress(self, done: int, total: int) -> None:
        if self.bar is None:
            shape = "{percentage:3.0f}% {bar} {n} of {total} jobs, {remaining} left"
            self.bar = tqdm(total=total, bar_format=shape, smoothing=0, disable=None, leave=False)
            if self.bar.disable:
                _say(f"Running {total:,} job{'s' * (total != 1)}.")
        if not self.bar.disable:
            self.bar.update(done - self.bar.n)
        elif self.reported < (step := _REPORTS * done // max(total, 1)) < _REPORTS:
            left = (time.monotonic() - self.started) * (total - done) / done
            _say(f"{done:,} of {total:,} jobs done, about {tqdm.format_interval(left)} left.")
            self.reported = step

    def _failure(self, job: dict[str, Any], quietly: bool = False) -> None:
        """A group reports all of its members, and those that did not fail have no error logged."""
        logs = [
            str(log).removesuffix(" (check log file(s) for error details)") for log in job["log"]
        ]
        lines = []
        with contextlib.suppress(OSError, IndexError):
            lines = Path(logs[0]).read_text(errors="replace").strip().splitlines()
        errors = [i for i, line in enumerate(lines) if re.match(r"[\w.]*(Error|Exception)\b", line)]
        if errors or not quietly:
            cause = lines[errors[-1] :][:CAUSE_LINES] if errors else lines[-CAUSE_LINES:]
            text = "\n".join(line[:600] for line in cause) or job.get("rule_msg") or ""
            self.failed[logs[0] if logs else job["rule_name"]] = (
                text or "It ended without a message."
            )
        elif logs:
            self.failed.setdefault(logs[-1], "A group of jobs failed.")

    def finish(self, succeeded: bool) -> None:
        if self.bar is not None:
            self.bar.close()
        causes = Counter({} if succeeded else self.failed.values())
        for cause, count in causes.most_common(MAX_CAUSES):
            log = next(log for log, own in self.failed.items() if own == cause)
            _say(f"{'A job' if count == 1 else f'{count:,} jobs'} failed; see {log}\n{cause}")
        if len(causes) > MAX_CAUSES:
            _say(f"Jobs failed for {len(causes) - MAX_CAUSES} more causes.")
        if causes and self.full_log:
            _say(f"The whole log is {self.full_log}")


def run(arguments: list[str], directory: Path) -> int:
    """Run Snakemake in this process, and return its exit status."""
    from snakemake import cli

    LoggerPluginRegistry().register_plugin(
        "snakemake_logger_plugin_commonview", sys.modules[__name__]
    )
    results, started = directory.absolute() / "results", time.time()
    sys.argv = ["snakemake", "--logger", "commonview", *arguments]
    with contextlib.redirect_stderr(said := io.StringIO()):  # it names its profiles there
        try:
            parser, settings = cli.parse_args(sys.argv[1:])
        except (SystemExit, Exception) as error:
            cause = (
                said.getvalue().strip().rpartition("\n")[2]
                if isinstance(error, SystemExit)
                else error
            )
            parser = None
    if parser is None:
        _say(f"{cause}\nSee `commonview run --help`.")
        return 2
    try:
        succeeded = cli.args_to_api(settings, parser)
    except Exception as error:
        _say(f"Error: {error}")
        succeeded = False
    handler, report = LogHandler.latest, results / paths.REPORT
    if handler:
        handler.finish(succeeded)
    wanted = handler and handler.is_up_to_date and not settings.targets
    if report.exists() and (wanted or report.stat().st_mtime >= started):
        _show_findings(results / paths.FINDINGS)
        print(f"The report {'' if succeeded else 'of the other studies '}is {report}")
    return int(not succeeded)


def _chief(lines: list[str], count: int) -> list[str]:
    """A study's title and its main verdict, and then the other lines in turn."""
    ranked = sorted(range(len(lines)), key=lambda i: bool(i) and not _VERDICT.search(lines[i]))
    return [lines[i] for i in sorted(ranked[:count])]


def _show_findings(file: Path) -> None:
    """Each study gets its share of the lines."""
    with contextlib.suppress(OSError):
        studies = re.split(r"\n(?!- )", file.read_text(encoding="utf-8", errors="replace").strip())
        each = [own.splitlines() for own in studies]
        share = max(
            n
            for n in range(MAX_FINDINGS + 1)
            if sum(min(len(own), n) for own in each) <= MAX_FINDINGS
        )
        lines = [line for own in each for line in _chief(own, share)]
        more = ["The report has more findings."] * (len(lines) < sum(map(len, each)))
        text = _CONTROL.sub("", "\n".join(["", *lines, *more, ""]))
        print(text.encode(sys.stdout.encoding, "replace").decode(sys.stdout.encoding))
