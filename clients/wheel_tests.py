"""Runs the tests that ship in a package's wheel, in worker processes, so that a crash fails only its test."""

import argparse
import ctypes
import faulthandler
import importlib.util
import json
import os
import subprocess
import sys
import zlib
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

PASS_MARK = 0.95
SECONDS_PER_TEST = 900


@dataclass
class Suite:
    package: str
    # A suite that compiles a whole file's kernels at once is sampled by file.
    sampled_by_file: bool
    is_wanted: Callable[[Any], bool]


SUITES = {
    "numba-cuda": Suite(
        "numba.cuda.tests",
        sampled_by_file=False,
        is_wanted=lambda test: test.path.parent.name not in ("benchmarks", "core", "cudasim", "nocuda"),
    ),
    "warp": Suite(
        "warp.tests",
        sampled_by_file=True,
        # The examples are whole simulations, sized for a GPU.
        is_wanted=lambda test: test.cls and "_cuda" in test.name and test.path.name != "test_examples.py",
    ),
}


def in_sample(name: str, percent: int) -> bool:
    """A fixed choice, and a larger sample holds every smaller one."""
    return zlib.crc32(name.encode()) % 100 < percent


class Journal:
    """The outcome of each test, on disk. A test is entered as failed before it starts."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, test: str, outcome: str, detail: str = "") -> None:
        with self.path.open("a") as file:
            print(json.dumps([test, outcome, detail]), file=file)

    def read(self) -> dict[str, tuple[str, str]]:
        lines = self.path.read_text().splitlines() if self.path.exists() else []
        return {test: (outcome, detail) for test, outcome, detail in map(json.loads, lines)}


class Worker:
    """A pytest plug-in that runs the chosen tests that the journal lacks."""

    def __init__(self, suite: Suite, journal: Journal, percent: int) -> None:
        self.suite, self.journal, self.percent = suite, journal, percent
        self.reports: list[pytest.TestReport] = []

    # pytest would work out a module's name from its path, and numba-cuda's lie elsewhere than their names say.
    def pytest_collect_directory(self, path: Path, parent: pytest.Collector) -> pytest.Collector:
        return pytest.Dir.from_parent(parent, path=path)

    def pytest_pycollect_makemodule(self, module_path: Path, parent: pytest.Collector) -> pytest.Module:
        name = ".".join([self.suite.package, *module_path.relative_to(parent.config.rootpath).with_suffix("").parts])

        class Module(pytest.Module):
            def _getobj(self) -> object:
                return importlib.import_module(name)

        return Module.from_parent(parent, path=module_path)

    @pytest.fixture(scope="class")
    def initialize_from_pytest_config(self, request: pytest.FixtureRequest) -> None:
        """numba-cuda's tests ask for this, and its wheel leaves it out."""
        request.cls._dump_failed_filechecks = False

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            self.journal.write(report.nodeid, "failed", report.longreprtext)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        done = self.journal.read()
        items[:] = [
            test
            for test in items
            if test.nodeid not in done
            and self.suite.is_wanted(test)
            and (self.suite.sampled_by_file or in_sample(test.nodeid, self.percent))
        ]

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.reports.clear()
        self.journal.write(nodeid, "failed", "it crashed or ran out of time")
        faulthandler.dump_traceback_later(SECONDS_PER_TEST, exit=True, file=sys.__stdout__ or 1)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self.reports.append(report)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        worst = min(self.reports, key=lambda report: ["failed", "skipped", "passed"].index(report.outcome))
        self.journal.write(nodeid, worst.outcome, "" if worst.passed else worst.longreprtext)
        no_context = (3, 201)
        if worst.failed and ctypes.CDLL("libcuda.so.1").cuCtxSynchronize() not in (0, *no_context):
            # The error is sticky, and would fail every later test.
            os._exit(1)


def run_workers(files: list[str], journal: Journal) -> None:
    with journal.path.with_suffix(".log").open("a") as log:
        while files:
            before = len(journal.read())
            worker = subprocess.run(
                [sys.executable, *sys.argv, "--worker", *files], stdout=log, stderr=log, check=False
            )
            if worker.returncode == 0:
                return
            started = list(journal.read())[before:]
            if not started:
                sys.exit(f"the tests did not start; see {log.name}")
            last_file = started[-1].partition("::")[0]
            files = files[files.index(last_file) if last_file in files else 0 :]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("--percent", type=int, default=100, help="the size of the sample")
    parser.add_argument("--files", nargs="+", help="test files to use in place of all, relative to the tests' package")
    parser.add_argument("--resume", action="store_true", help="run only what failed or was left out in this folder")
    parser.add_argument("--worker", nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    suite, journal = SUITES[options.suite], Journal(Path(f"{options.suite}.jsonl").absolute())
    package = importlib.util.find_spec(suite.package)
    assert package and package.origin
    root = Path(package.origin).parent

    if options.worker:
        # Tests that read what a kernel prints need the real standard output.
        arguments = [
            "-s",
            "-pno:terminal",
            "-pno:cacheprovider",
            "--continue-on-collection-errors",
            f"--rootdir={root}",
        ]
        files = [str(root / file) for file in options.worker]
        status = pytest.main([*arguments, *files], [Worker(suite, journal, options.percent)])
        sys.exit(status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED, pytest.ExitCode.NO_TESTS_COLLECTED))

    files = options.files or sorted(str(file.relative_to(root)) for file in root.rglob("test_*.py"))
    earlier = journal.read() if options.resume else {}
    journal.path.write_text("")
    for test, (outcome, detail) in earlier.items():
        if outcome != "failed" or test.partition("::")[0] not in files:
            journal.write(test, outcome, detail)
    run_workers([file for file in files if not suite.sampled_by_file or in_sample(file, options.percent)], journal)

    results = journal.read()
    for test, (outcome, detail) in results.items():
        if outcome == "failed":
            print(f"FAILED {test}: {detail.strip().rpartition(chr(10))[2][:200]}")
    counts = Counter(outcome for outcome, _ in results.values())
    ran = counts["passed"] + counts["failed"]
    print(f"{counts['passed']} of {ran} passed in a {options.percent}% sample; {counts['skipped']} skipped themselves")
    sys.exit(ran == 0 or counts["passed"] < PASS_MARK * ran)


if __name__ == "__main__":
    main()
