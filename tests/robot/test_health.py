import pytest

from harness.core import machine

PI_4 = "devices/platform/soc/soc:firmware/get_throttled"
PI_5 = "devices/platform/soc@107c000000/soc@107c000000:firmware/get_throttled"


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Into a folder that stands for both /sys and the PATH."""
    monkeypatch.setattr(machine, "_SYS", tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))

    def file(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return file


@pytest.mark.parametrize("path", [PI_4, PI_5])
def test_each_pi_gives_its_flags(write, path):
    assert machine.health() == {"temperature_c": None, "throttled": None}
    write(path, "50005\n")
    write("class/thermal/thermal_zone0/temp", "81500\n")
    assert machine.health() == {"temperature_c": 81.5, "throttled": "0x50005"}


def test_a_pi_without_the_file_is_asked(write):
    write("vcgencmd", "#!/bin/sh\necho throttled=0xe0008").chmod(0o755)
    assert machine.health()["throttled"] == "0xe0008"


@pytest.mark.parametrize(
    ("readings", "during", "words"),
    [
        (["0x50005"], True, "slowed by undervoltage and throttling while it was timed"),
        (["0x0", "0x80008", "0x80000"], True, "soft temperature limit while it was timed"),
        (["0x0", "0x20000"], True, "a capped clock while it was timed"),
        (["0x50000", "0x50000"], False, "undervoltage and throttling since it booted"),
    ],
)
def test_flags_are_said_in_words(readings, during, words):
    flags = machine.flags_over(readings)
    assert machine.was_throttled(flags) == during
    assert words in machine.throttling_in_words(flags)


@pytest.mark.parametrize("readings", [[], [None], ["0x0", "0x0"]])
def test_a_healthy_machine_gets_no_words(readings):
    flags = machine.flags_over(readings)
    assert not machine.was_throttled(flags)
    assert machine.throttling_in_words(flags) is None
