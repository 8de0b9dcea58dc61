"""`pytest --cudnncheck`: an error or a warning fails the test that drew it."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Generator
from pathlib import Path

import pytest

from . import _library
from ._watch import Watch

_MARKER = "cudnncheck_allow"
_PRINTED_FINDING = re.compile(r"^cudnncheck: (error|warning): .*\n(  .*\n)*", re.MULTILINE)
_RESTARTED = "CUDNNCHECK_RESTARTED_PYTEST"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--cudnncheck", action="store_true", help="Fail each test that misuses cuDNN or cuBLAS.")


def _restart_under_the_command() -> None:
    """The library can only be loaded when a process starts."""
    main = Path(sys.argv[0])
    if _RESTARTED in os.environ:
        raise pytest.UsageError("--cudnncheck: the library could not be preloaded into this Python.")
    if main.name not in ("pytest", "py.test") and main.parts[-2:] != ("pytest", "__main__.py"):
        raise pytest.UsageError(f"--cudnncheck cannot restart {main.name}. Start it with `cudnncheck run -- ...`.")
    bundled = Path(__file__).parent / "bin/cudnncheck"
    command = str(bundled) if bundled.exists() else shutil.which("cudnncheck")
    if command is None:
        raise pytest.UsageError("--cudnncheck: the cudnncheck command is not on PATH.")
    arguments = os.fsdecode(Path("/proc/self/cmdline").read_bytes()).split("\0")[1:-1]
    os.execve(
        command,
        [command, "run", "--allow-no-calls", "--", sys.executable, *arguments],
        os.environ | {_RESTARTED: "1"},
    )


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, None, None]:
    """Before pytest captures the output, and before any conftest.py runs."""
    if early_config.known_args_namespace.cudnncheck and not _library.is_loaded():
        _restart_under_the_command()
    os.environ.pop(_RESTARTED, None)
    yield


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", f"{_MARKER}(*rules): these findings of cudnncheck are expected; any by default.")
    if config.getoption("cudnncheck"):
        config.pluginmanager.register(_FailOnFindings(), "cudnncheck-findings")


def _rules_of(marker: pytest.Mark) -> list[str]:
    """They may also be given as `check` takes them, in a list or by a keyword."""
    given = [*marker.args, *marker.kwargs.values()] or ["*"]
    return [str(rule) for one in given for rule in (one if isinstance(one, list | tuple | set) else [one])]


class _FailOnFindings:
    def __init__(self) -> None:
        self._watch = Watch()

    def pytest_runtest_logstart(self) -> None:
        self._watch = Watch()  # what came before is no test's, and `cudnncheck run` reports it

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> None:
        allowed = [rule for marker in item.iter_markers(_MARKER) for rule in _rules_of(marker)]
        try:
            text = "\n".join(str(finding) for finding, _ in self._watch.take(allowed))
        except (_library.NotCheckingError, RuntimeWarning) as error:
            text = str(error)
        if not text:
            return
        if call.excinfo is not None and not call.excinfo.errisinstance(pytest.skip.Exception):
            item.add_report_section(call.when, "cudnncheck", text)
            return
        try:
            pytest.fail(text, pytrace=False)
        except pytest.fail.Exception:
            call.excinfo = pytest.ExceptionInfo.from_current()

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """The library has printed the same into the capture."""
        shown = report.longreprtext + "".join(text for title, text in report.sections if "cudnncheck" in title)

        def unless_shown(printed: re.Match[str]) -> str:
            return "" if printed[0].partition("\n")[2].rstrip() in shown else printed[0]

        sections = [
            (title, _PRINTED_FINDING.sub(unless_shown, text) if "stderr" in title else text)
            for title, text in report.sections
        ]
        report.sections = [(title, text) for title, text in sections if text]
