"""Keeps the nodes' files out of the user's home, and ends a run by saying what it left out."""

from collections import defaultdict
from pathlib import Path

import pytest

from support.robots import SHARED


@pytest.fixture(scope="session", autouse=True)
def ros_home(tmp_path_factory):
    """ROS writes its logs there, and the nodes their black boxes."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROS_HOME", str(tmp_path_factory.mktemp("ros_home")))
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector):
    report = (yield).get_result()
    if report.skipped:
        # xdist reports one skip for each place, and a helper's import skips several files.
        report.longrepr = (str(collector.path), 1, report.longrepr[2])


def pytest_terminal_summary(terminalreporter):
    files_by_reason = defaultdict(list)
    for report in terminalreporter.stats.get("skipped", []):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        files_by_reason[reason].append(Path(report.fspath).name)
    lines = [
        f"{len(files)} skipped in {', '.join(sorted(set(files)))}: {reason}"
        for reason, files in sorted(files_by_reason.items())
    ]
    if not (SHARED / "robots").is_dir():
        lines.append("The vendors' robots are absent, so robots of example-robot-data stand in.")
    if lines:
        terminalreporter.section("not tested here")
        terminalreporter.line("\n".join(lines))
