"""Debian's ARM Python under QEMU's user mode, with eyechart installed as docs/robot.md says.

Packages are unpacked into a folder and never installed, so this needs neither root nor binfmt_misc.
"""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
_APT_LINE = re.compile(r"^sudo apt-get install (.+)\n", re.MULTILINE)
# pip takes 32-bit wheels only if its Python's ELF header says ARM, and that Python is now a script.
_SHOW_PIP_THE_PROGRAM = """
import builtins, io, sys

def open_program(file, *arguments, **options):
    return io.open({program!r} if file == sys.executable else file, *arguments, **options)

if any(word.endswith("/pip") for word in sys.orig_argv[1:2]):
    builtins.open = open_program
"""


def _output(*command, **how):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **how).stdout


def _mirror():
    """The Debian archive that this machine's own apt uses."""
    if named := os.environ.get("EYECHART_DEBIAN_MIRROR"):
        return named
    found = re.search(r"'(\S+/debian)/dists/", _output("apt-get", "update", "--print-uris"))
    assert found, "this machine's apt has no Debian archive. Set EYECHART_DEBIAN_MIRROR."
    return found[1]


def _unpack(folder, release, architecture, packages):
    """With all that they depend on, unless `folder` has them already."""
    stamp, state = folder / "packages.txt", folder / "apt"
    if stamp.exists() and stamp.read_text().split() == packages:
        return
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("apt/lists/partial", "apt/archives/partial", "usr/lib"):
        (folder / part).mkdir(parents=True)
    (folder / "lib").symlink_to("usr/lib")
    (state / "status").touch()
    (state / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {_mirror()} {release} main\n")
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "Dir::Cache": state,
        "Dir::State": state,
        "Dir::State::status": state / "status",
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    _output(*apt, "update")
    _output(*apt, "install", "--download-only", "--no-install-recommends", *packages)
    for package in (state / "archives").glob("*.deb"):
        extract = 'dpkg-deb --fsys-tarfile "$0" | tar -x --keep-directory-symlink -C "$1"'
        _output("bash", "-o", "pipefail", "-c", extract, package, folder)
    shutil.rmtree(state)
    stamp.write_text(" ".join(packages))


def _qemu(cache, name):
    """Trixie's, since Bookworm's QEMU 7.2 crashes in LiteRT."""
    _unpack(
        cache / "qemu", "trixie", _output("dpkg", "--print-architecture").strip(), ["qemu-user"]
    )
    return cache / "qemu/usr/bin" / name


class System(NamedTuple):
    release: str
    architecture: str
    qemu: str
    cpu: str
    heading: str  # of its install lines in the manual

    def _manual(self):
        page = (ROOT / "docs/robot.md").read_text()
        section = page.split(f"### {self.heading}\n")[1].split("\n#")[0]
        return "".join(re.findall(r"```sh\n(.*?)```", section, re.DOTALL))

    def _emulate_python(self, root, qemu):
        """`python3` becomes a script, so that an emulated process can start another."""
        python = root / "usr/bin/python3"
        if not python.is_symlink():
            return
        # QEMU redirects only some system calls into `root`, and `venv` copies pip with others.
        for settings in root.glob("usr/lib/python3.*/_sysconfigdata_*.py"):
            wheels = "/usr/share/python-wheels"
            settings.write_text(settings.read_text().replace(f"'{wheels}", f"'{root}{wheels}"))
        hook = root / "usr/lib" / python.resolve().name / "sitecustomize.py"
        hook.unlink(missing_ok=True)
        hook.write_text(_SHOW_PIP_THE_PROGRAM.format(program=str(python.resolve())))
        # Installing would have linked BLAS and LAPACK into the library path.
        libraries = [*root.glob("usr/lib/*/blas"), *root.glob("usr/lib/*/lapack")]
        search = "LD_LIBRARY_PATH=" + ":".join(map(str, libraries))
        start = shlex.join(map(str, [qemu, "-cpu", self.cpu, "-L", root, "-E", search]))
        script = f'#!/bin/sh\nexec {start} -0 "$0" {shlex.quote(str(python.resolve()))} "$@"\n'
        python.unlink()
        python.write_text(script)
        python.chmod(0o755)

    def install(self, cache):
        """Runs the manual's lines, and returns the Python of the environment that they make."""
        root, lines = cache / f"{self.release}-{self.architecture}", self._manual()
        _unpack(root, self.release, self.architecture, _APT_LINE.search(lines)[1].split())
        self._emulate_python(root, _qemu(cache, self.qemu))
        script = _APT_LINE.sub("", lines).replace("~/", f"{shlex.quote(str(root))}/")
        script = script.replace("python3 ", f"{shlex.quote(str(root))}/usr/bin/python3 ")
        # pip reads this as "do not compile", which would take minutes under emulation.
        env = os.environ | {"PYTHONPATH": "", "PIP_COMPILE": "0"}
        subprocess.run(["sh", "-exc", script], check=True, cwd=ROOT, env=env)
        return root / "eye/bin/python"


SYSTEMS = {
    "bookworm-64": System("bookworm", "arm64", "qemu-aarch64", "cortex-a72", "64-bit Pi OS"),
    "trixie-64": System("trixie", "arm64", "qemu-aarch64", "cortex-a76", "64-bit Pi OS"),
    "bookworm-32": System("bookworm", "armhf", "qemu-arm", "cortex-a7", "32-bit Pi OS"),
}
