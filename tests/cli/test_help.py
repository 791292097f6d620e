import re

from typer.main import get_command
from typer.testing import CliRunner

import harness
from harness.cli.app import app
from harness.runner.job import OPTIONS


def sections(*command):
    text = CliRunner().invoke(app, [*command, "--help"], terminal_width=80).output
    assert max(map(len, text.splitlines())) <= 80
    return dict(re.findall(r"^(\w.*):\n((?:  .*\n)+)", text, re.MULTILINE))


def test_every_command_is_listed_once_under_a_task():
    listed = re.findall(r"^  ([a-z]+) ", "".join(sections().values()), re.MULTILINE)
    assert sorted(listed) == sorted(get_command(app).commands)


def test_options_are_listed_under_their_group():
    for command in (["run"], ["limits"], ["alert", "fit"]):
        shown = sections(*command)
        for name, option in OPTIONS.items():
            if name != "sources":
                assert re.split("[ /]", option.flags)[0] in shown[option.group]


def test_every_public_name_loads():
    assert {"run", "InputError", "nightly", "preview"} <= set(dir(harness))
    assert all(getattr(harness, name).__name__ == name for name in dir(harness))
