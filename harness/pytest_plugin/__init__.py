"""Adds `pytest --benchmark` and the `eye_test` fixture. Without the flag it imports nothing
more.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from harness.core.errors import InputError
from harness.runner.job import OPTIONS, optional_path

if TYPE_CHECKING:
    from harness.pytest_plugin.eye_test import EyeTest
    from harness.pytest_plugin.session import Session

_FIXTURE = "eye_test"
_DESELECTED = pytest.StashKey[bool]()
_SESSION = pytest.StashKey["Session"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("eyechart")
    group.addoption(
        "--benchmark",
        action="store_true",
        dest="eyechart_benchmark",
        help="run the tests that use the eye_test fixture",
    )
    group.addoption(
        "--eyechart-out",
        metavar="DIR",
        help="the result set's folder, replaced each time (default: a new one in results/)",
    )
    group.addoption(
        "--eyechart-baseline",
        metavar="DIR",
        help="the result set to judge against (default: results/baseline)",
    )
    for name, option in OPTIONS.items():
        flags = [f"--eyechart-{flag[2:]}" for flag in option.flags.split()[0].split("/")]
        shared: dict[str, Any] = {"dest": f"eyechart_{name}", "default": None}
        if option.kind is bool:
            group.addoption(flags[0], action="store_true", help=option.help, **shared)
            group.addoption(flags[1], action="store_false", help=f"Undoes {flags[0]}.", **shared)
        else:
            group.addoption(
                *flags,
                action="append" if option.many else "store",
                type=option.kind,
                metavar=(option.metavar or "").replace("[", "{").replace("]", "}"),
                help=option.help.replace("%", "%%"),
                **shared,
            )


def _session(config: pytest.Config) -> "Session":
    if _SESSION not in config.stash:
        from harness.pytest_plugin.session import Session

        out, baseline = (config.getoption(f"eyechart_{name}") for name in ("out", "baseline"))
        typed = {name: config.getoption(f"eyechart_{name}") for name in OPTIONS}
        config.stash[_SESSION] = Session(
            config.rootpath, typed, optional_path(out), optional_path(baseline)
        )
        config.add_cleanup(config.stash[_SESSION].close)
    return config.stash[_SESSION]


@pytest.fixture(name=_FIXTURE)
def _eye_test(request: pytest.FixtureRequest, tmp_path: Path) -> "EyeTest":
    """Call it to run a network on a source, then state what the figures must be."""
    if not request.config.getoption("eyechart_benchmark"):
        pytest.skip("needs --benchmark")
    from harness.pytest_plugin.eye_test import EyeTest

    return EyeTest(_session(request.config), request.getfixturevalue("benchmark"), tmp_path)


class BaselineCheck(pytest.Item):
    """Runs last: single tests have too few episodes for a verdict, so it pools them all."""

    def runtest(self) -> None:
        config = self.config
        named = config.args_source == config.ArgsSource.ARGS and not all(
            map(os.path.isdir, config.args)
        )
        chose_tests = named or _DESELECTED in config.stash or bool(config.getoption("lf", False))
        _session(config).check_baseline(chose_tests)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def pytest_deselected(items: list[pytest.Item]) -> None:
    for item in items:
        if _FIXTURE in getattr(item, "fixturenames", ()):
            item.config.stash[_DESELECTED] = True


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(
    session: pytest.Session, config: pytest.Config, items: list[pytest.Item]
) -> None:
    ours = [item for item in items if _FIXTURE in getattr(item, "fixturenames", ())]
    if not config.getoption("eyechart_benchmark"):
        for item in ours:
            item.add_marker(pytest.mark.skip(reason="needs --benchmark"))
    elif ours:
        if hasattr(config, "workerinput"):
            raise pytest.UsageError(
                "--benchmark uses every core itself and times alone. Run it without -n."
            )
        try:
            _session(config).tests = len(ours)
        except InputError as error:
            raise pytest.UsageError(str(error)) from error
        items.append(
            BaselineCheck.from_parent(
                session, name="no_regression", nodeid="eyechart::no_regression"
            )
        )


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if _SESSION in config.stash:
        terminalreporter.section("eyechart")
        for line in config.stash[_SESSION].summary:
            terminalreporter.line(line)
