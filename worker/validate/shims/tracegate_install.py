"""Makes a virtual environment once, and installs the worktree's projects in it, editable."""

from __future__ import annotations

import importlib.util
import os
import re
import shutil
import site
import subprocess
import sys
import venv
from pathlib import Path

# What backends that ask git for the version take in its place.
VERSION_VARIABLES = [
    "SETUPTOOLS_SCM_PRETEND_VERSION",
    "PDM_BUILD_SCM_VERSION",
    "POETRY_DYNAMIC_VERSIONING_BYPASS",
    "UV_DYNAMIC_VERSIONING_BYPASS",
    "PBR_VERSION",
]


def install(environment: Path, arguments: list[str], version: str | None = None) -> bool:
    pip = importlib.util.find_spec("pip")
    if pip is None or pip.origin is None:
        print("pip is missing. Install it for this Python.")
        return False
    # The host's pip, run by the environment's Python, saves installing one.
    runner = Path(pip.origin).with_name("__pip-runner__.py")
    command = [str(environment / "bin/python"), str(runner if runner.exists() else runner.parent), "install"]
    options = ["--quiet", "--no-index", "--no-deps", "--no-compile", "--no-build-isolation", "--isolated"]
    variables = dict(
        os.environ, PATH=f"{environment}/bin:{os.environ['PATH']}", PIP_ROOT_USER_ACTION="ignore"
    )
    variables.update((name, version) for name in VERSION_VARIABLES if version)
    return subprocess.run([*command, *options, *arguments], env=variables, check=False).returncode == 0


def create(environment: Path, fetched: Path) -> bool:
    venv.create(environment, symlinks=True)
    wheels = [str(it) for it in sorted(fetched.glob("*.whl"))]
    is_whole = not wheels or install(environment, wheels)
    for source in sorted(it for it in fetched.glob("*") if it.is_dir()):
        # A build writes beside its source, and what was fetched is read-only.
        is_whole &= install(environment, [str(shutil.copytree(source, Path.home() / source.name))])
    has_pytest = any(fetched.glob("pytest-*"))
    if not has_pytest or fetched.with_name("undeclared").exists():
        # The project names no dependency, or none could be fetched: the host's packages stand in.
        hosts = [*site.getsitepackages(), site.getusersitepackages()]
        own = next(environment.glob("lib/*/site-packages"))
        (own / "zz-host.pth").write_text("".join(f"{it}\n" for it in hosts))
    if not has_pytest and importlib.util.find_spec("pytest") is None:
        environment.with_name("no-pytest").touch()
    return is_whole


def version_of(project: Path) -> str:
    """A source archive knows its version. Otherwise a high one meets what dependants ask for."""
    notes = project / "PKG-INFO"
    found = (
        re.search(r"^Version: (\S+)", notes.read_text(errors="replace"), re.MULTILINE)
        if notes.is_file()
        else None
    )
    return found[1] if found else "999.0.0"


def main(fetched: Path, scratch: Path, *projects: Path) -> int:
    chosen = fetched.with_name("python")
    python = chosen.read_text() if chosen.exists() else sys.executable
    if python != sys.executable and os.path.exists(python):
        os.execv(python, [python, *sys.argv])
    environment = scratch / "venv"
    is_whole = environment.exists() or create(environment, fetched)
    if projects and not any(fetched.glob("*")):
        print("No build backend was fetched, so the tests import the project from its folder.")
        return 0
    for project in projects:
        is_whole &= install(environment, ["--editable", str(project)], version_of(project))
    return int(not is_whole)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
